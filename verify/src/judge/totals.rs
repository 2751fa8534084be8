//! Running totals in records that are not keyed by what is counted.
//!
//! Their steps depend on the order in which partitions are read, but their highest value does not.

use std::collections::BTreeMap;
use std::fmt;

use super::row::{Projection, Row, distinct, group};

/// With fewer steps than this, values could be distinct and end alike by chance.
const MIN_STEPS: usize = 3;
/// Sums of floats differ with their order by about this much.
const ROUNDING: f64 = 1e-12;

#[derive(Clone)]
pub struct Total {
    pub field: String,
    /// The field that says whose total it is, if there are several totals.
    by: Option<String>,
}

impl Total {
    /// Each way in which `field` is a total in all of these fault-free runs.
    pub fn find(runs: &[Vec<&Row>], steady: &[String], field: &str) -> Vec<Self> {
        let owners = steady.iter().cloned().map(Some).chain([None]);
        let totals = owners.map(|by| Self { field: field.to_owned(), by });
        let fits = |total: &Self, run: &Vec<&Row>| {
            total.never_repeats(run) && total.wrong_peaks(&runs[0], run).is_empty()
        };
        totals.filter(|total| runs.iter().all(|run| fits(total, run))).collect()
    }

    fn never_repeats(&self, rows: &[&Row]) -> bool {
        let steps = [self.by.as_slice(), std::slice::from_ref(&self.field)].concat();
        rows.iter().all(|row| row.number(&self.field).is_some())
            && distinct(rows, self.by.as_slice()) * MIN_STEPS <= rows.len()
            && distinct(rows, &steps) == rows.len()
    }

    /// Pairs of the record that should hold a total's highest value, and the one that does.
    pub fn wrong_peaks<'a, 'b>(
        &self,
        expected: &[&'a Row<'b>],
        actual: &[&'a Row<'b>],
    ) -> Vec<[&'a Row<'b>; 2]> {
        let actual = self.peaks(actual);
        let wrong = self.peaks(expected).into_iter().filter_map(|(owner, (wanted, should))| {
            let &(got, does) = actual.get(&owner)?;
            ((got - wanted).abs() > wanted.abs() * ROUNDING).then_some([should, does])
        });
        wrong.collect()
    }

    fn peaks<'a, 'b>(&self, rows: &[&'a Row<'b>]) -> BTreeMap<Projection<'a>, (f64, &'a Row<'b>)> {
        let peaks = group(rows, self.by.as_slice()).into_iter().filter_map(|(owner, rows)| {
            let steps = rows.into_iter().filter_map(|row| Some((row.number(&self.field)?, row)));
            Some((owner, steps.max_by(|a, b| a.0.total_cmp(&b.0))?))
        });
        peaks.collect()
    }
}

impl fmt::Display for Total {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the highest {}", self.field)?;
        self.by.as_ref().map_or(Ok(()), |by| write!(f, " of each {by}"))
    }
}
