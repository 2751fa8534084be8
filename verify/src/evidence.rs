//! What one case was judged on, as a file. The tests here judge those in `traces/` again, with no
//! app and no cluster; `traces/README.md` says how they are recorded.

use serde::{Deserialize, Serialize};
use sim_core::{Offset, TopicPartition};

use crate::schedule::Schedule;
use crate::trace::Finished;
use crate::workload::Records;

/// A record's place, key and value.
type Entry = (TopicPartition, Offset, Option<String>, Option<String>);

#[derive(Serialize, Deserialize)]
pub struct Evidence {
    schedule: Schedule,
    reference: Finished,
    run: Finished,
    /// Of the fault-free runs, and then of `run`.
    outputs: Vec<Vec<Entry>>,
}

impl Evidence {
    pub fn new(
        schedule: &Schedule,
        reference: &Finished,
        fault_free: &[Records],
        run: &Finished,
    ) -> Self {
        let text =
            |bytes: &Option<bytes::Bytes>| Some(String::from_utf8_lossy(bytes.as_ref()?).into());
        let entries = |records: &Records| {
            let all = records.iter();
            all.map(|(at, it)| (at.clone(), it.offset, text(&it.key), text(&it.value))).collect()
        };
        let facts_of = |run: &Finished| {
            let mut run = run.clone();
            run.trace.moments.retain(|moment| moment.fact.is_some());
            run
        };
        let outputs = fault_free.iter().chain([&run.output]).map(entries).collect();
        Self {
            schedule: schedule.clone(),
            reference: facts_of(reference),
            run: facts_of(run),
            outputs,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use sim_core::Record;

    use super::*;
    use crate::diagnosis::{Habits, diagnose};
    use crate::judge::{Judge, Terms};

    fn records(entries: Vec<Entry>) -> Records {
        let record = |(at, offset, key, value): Entry| {
            let [key, value] = [key, value].map(|text| text.map(Into::into));
            (at, Record { offset, key, value, ..Record::default() })
        };
        entries.into_iter().map(record).collect()
    }

    /// The id of the cause, or "held".
    fn judge_again(Evidence { schedule, reference, run, outputs }: Evidence) -> &'static str {
        let mut outputs: Vec<_> = outputs.into_iter().map(records).collect();
        let output = outputs.pop().unwrap();
        let judge = Judge::learn(Terms::of("invoices"), &outputs).unwrap();
        let differences = judge.compare(&output);
        if differences.is_empty() {
            return "held";
        }
        diagnose(&reference, &Habits::of(&[&reference]), &schedule, &run, &differences).id
    }

    #[test]
    fn each_recorded_run_gets_the_answer_that_it_is_named_for() {
        let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/traces")).unwrap();
        let mut judged = 0;
        for path in folder.map(|entry| entry.unwrap().path()) {
            if path.extension().is_some_and(|it| it == "json") {
                let evidence = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
                assert_eq!(judge_again(evidence), path.file_stem().unwrap());
                judged += 1;
            }
        }
        assert!(judged >= 10, "only {judged} traces");
    }
}
