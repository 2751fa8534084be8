//! Which APIs, versions and error codes the compared histories reached.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::codes::NONE;
use crate::history::{Step, Transcript, error_codes};

#[derive(Default)]
pub struct Coverage(BTreeMap<String, ApiCoverage>);

#[derive(Default)]
struct ApiCoverage {
    requests: usize,
    /// Replies without any error.
    clean: usize,
    versions: BTreeSet<i16>,
    codes: BTreeSet<i64>,
}

impl Coverage {
    pub fn add(&mut self, transcript: &Transcript) {
        for (number, outcome) in transcript.outcomes.iter().enumerate() {
            for (&answered, reply) in outcome.released.iter().chain([(&number, &outcome.reply)]) {
                let Step::Send(request) = &transcript.steps[answered] else {
                    continue;
                };
                let api = self.0.entry(request.api.clone()).or_default();
                let codes = error_codes(reply);
                api.requests += usize::from(answered == number);
                api.clean +=
                    usize::from(reply.is_object() && codes.iter().all(|&code| code == NONE));
                api.versions.insert(request.version);
                api.codes.extend(codes.into_iter().filter(|&code| code != NONE));
            }
        }
    }

    pub fn requests(&self) -> usize {
        self.0.values().map(|api| api.requests).sum()
    }

    pub fn has_seen(&self, api: &str, code: i64) -> bool {
        self.0.get(api).is_some_and(|api| api.codes.contains(&code))
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{:27}{:>9}{:>10}  {:10}error codes",
            "API", "requests", "no error", "versions"
        )?;
        for (name, api) in &self.0 {
            let codes: Vec<String> = api.codes.iter().map(i64::to_string).collect();
            let share = 100 * api.clean / api.requests;
            writeln!(
                f,
                "{name:27}{:>9}{share:>9}%  {:9} {}",
                api.requests,
                ranges(&api.versions),
                codes.join(" ")
            )?;
        }
        Ok(())
    }
}

fn ranges(versions: &BTreeSet<i16>) -> String {
    let versions: Vec<i16> = versions.iter().copied().collect();
    let runs = versions.chunk_by(|one, next| one + 1 == *next).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(",")
}
