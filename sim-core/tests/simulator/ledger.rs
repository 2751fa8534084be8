//! What the producers were told, checked against what a read_committed consumer gets.

use std::collections::BTreeMap;

use sim_core::{Isolation, TopicPartition};

use crate::harness::Harness;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Told {
    /// No commit was ever sent.
    NotCommitted,
    Unknown,
    Committed,
}

pub struct Attempt {
    /// Its writer's name, and the group that it stages its own number for.
    pub writer: &'static str,
    /// Each gets one record, whose value is the attempt's number.
    pub partitions: Vec<TopicPartition>,
    pub told: Told,
}

/// An attempt's number is its index.
#[derive(Default)]
pub struct Ledger(pub Vec<Attempt>);

impl Ledger {
    pub fn acknowledged_commits(&self) -> usize {
        self.0.iter().filter(|attempt| attempt.told == Told::Committed).count()
    }

    pub fn audit(&self, kafka: &Harness) -> Result<(), String> {
        let view = kafka.cluster.view();
        let mut seen: BTreeMap<usize, Vec<TopicPartition>> = BTreeMap::new();
        for state in &view.partitions {
            if state.last_stable_offset != state.log_end {
                return Err(format!(
                    "{} is stuck at {}",
                    state.partition, state.last_stable_offset
                ));
            }
            for record in kafka.cluster.visible_records(&state.partition, Isolation::ReadCommitted)
            {
                let number = str::from_utf8(&record.value.unwrap()).unwrap().parse().unwrap();
                seen.entry(number).or_default().push(state.partition.clone());
            }
        }
        let mut last_visible = BTreeMap::new();
        for (number, attempt) in self.0.iter().enumerate() {
            match (seen.get(&number), attempt.told) {
                (None, Told::NotCommitted | Told::Unknown) => {}
                (Some(found), Told::Committed | Told::Unknown) if *found == attempt.partitions => {
                    last_visible.insert(attempt.writer, number as i64);
                }
                (found, told) => {
                    return Err(format!(
                        "transaction {number} is {told:?} on {:?}, but shows on {found:?}",
                        attempt.partitions
                    ));
                }
            }
        }
        let committed =
            view.offsets.iter().filter_map(|offset| Some((&*offset.group, offset.committed?.0)));
        let committed: BTreeMap<_, _> = committed.collect();
        if committed == last_visible {
            Ok(())
        } else {
            Err(format!("offsets are {committed:?}, but output says {last_visible:?}"))
        }
    }
}
