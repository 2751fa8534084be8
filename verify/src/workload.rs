//! The input of every run, and the steps in which it is fed.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::ensure;
use sim_core::{Outcome, Record, TopicPartition};

/// The fault comes in the second wave. Skipped input is lost only once a later commit passes it,
/// and with some clients the transaction after a failed one fails too, so two more must follow.
pub const WAVES: usize = 4;

const DEFAULT_RECORDS: usize = 30;
const MAX_PARTITIONS: usize = 1000;

pub type Records = Vec<(TopicPartition, Record)>;

/// What an upstream producer writes between two rests of the app: plainly, or in transactions.
pub type Wave = Vec<(Records, Option<Outcome>)>;

pub struct Workload {
    pub is_generated: bool,
    waves: Vec<Records>,
    /// One transaction before each wave, and one after the last.
    aborted: Vec<Records>,
}

impl Workload {
    /// Records with unique keys and values `{"id":N}`, on every partition in every wave.
    pub fn generated(topics: &[(String, i32)]) -> anyhow::Result<Self> {
        let partitions: Vec<_> = partitions(topics).take(MAX_PARTITIONS + 1).collect();
        ensure!(
            partitions.len() <= MAX_PARTITIONS,
            "the input has over {MAX_PARTITIONS} partitions"
        );
        let now = server::clock::now();
        // Each round starts one partition on, so that a filter on `id % 3` does not pick one.
        let round = |round: usize| -> Records {
            let place = |slot: usize| {
                let id = round * partitions.len() + slot + 1;
                let record = Record {
                    key: Some(id.to_string().into()),
                    value: Some(format!(r#"{{"id":{id}}}"#).into()),
                    timestamp: now,
                    ..Record::default()
                };
                (partitions[(round + slot) % partitions.len()].clone(), record)
            };
            (0..partitions.len()).map(place).collect()
        };
        let rounds = DEFAULT_RECORDS.div_ceil(partitions.len()).max(WAVES);
        let waves = split((0..rounds).map(round).collect());
        let aborted = (0..=WAVES).map(|slot| [0, 1].map(|n| round(rounds + 2 * slot + n)).concat());
        let waves = waves.iter().map(|wave| wave.concat()).collect();
        Ok(Self { is_generated: true, waves, aborted: aborted.collect() })
    }

    /// The user's records, in their order within each partition. We cannot invent others that the app would accept, so
    /// the aborted ones are copies.
    pub fn from_records(records: Records) -> Self {
        let mut waves = split(records);
        // An app that starts from the latest offset is safe only once it has committed one.
        let mut reached: BTreeSet<_> = waves[0].iter().map(|(at, _)| at.clone()).collect();
        for later in 1..WAVES {
            let mut spare = waves[later].len().saturating_sub(1);
            let firsts = waves[later].extract_if(.., |(at, _)| {
                let moves = reached.insert(at.clone()) && spare > 0;
                spare -= usize::from(moves);
                moves
            });
            let firsts: Records = firsts.collect();
            waves[0].extend(firsts);
        }
        let aborted = waves.iter().cloned().chain([waves[..2].concat()]).collect();
        Self { is_generated: false, waves, aborted }
    }

    pub fn records(&self) -> impl Iterator<Item = &(TopicPartition, Record)> {
        self.waves.iter().flatten()
    }

    pub fn at_once(&self) -> Vec<Wave> {
        vec![vec![(self.waves.concat(), None)]]
    }

    pub fn in_waves(&self) -> Vec<Wave> {
        self.waves.iter().map(|wave| vec![(wave.clone(), None)]).collect()
    }

    pub fn with_aborted(&self) -> Vec<Wave> {
        let abort = |slot: usize| (self.aborted[slot].clone(), Some(Outcome::Abort));
        let mut waves = self.in_waves();
        for (slot, wave) in waves.iter_mut().enumerate() {
            wave.insert(0, abort(slot));
        }
        waves[WAVES - 1].push(abort(WAVES));
        waves
    }

    /// The same records in other batches, with the partitions in another order, and at other
    /// offsets. Whatever this changes in the output is not the doing of a fault.
    pub fn rearranged(&self) -> Vec<Wave> {
        let mut steps = Vec::new();
        for wave in &self.waves {
            let mut lanes = BTreeMap::<_, Records>::new();
            for placed in wave {
                lanes.entry(placed.0.partition % 3).or_default().push(placed.clone());
            }
            steps.extend(lanes.into_values().rev().map(|lane| vec![(lane, Some(Outcome::Commit))]));
        }
        steps
    }
}

pub fn partitions(topics: &[(String, i32)]) -> impl Iterator<Item = TopicPartition> {
    topics
        .iter()
        .flat_map(|(topic, count)| (0..*count).map(|n| TopicPartition::new(topic.as_str(), n)))
}

/// Equal runs of `items`. What is left over goes to the wave of the fault and those after it.
fn split<T>(items: Vec<T>) -> Vec<Vec<T>> {
    let (each, over) = (items.len() / WAVES, items.len() % WAVES);
    let mut items = items.into_iter();
    let size = |wave| each + usize::from((1..=over).contains(&wave));
    (0..WAVES).map(|wave| items.by_ref().take(size(wave)).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_wave_covers_every_partition_and_no_key_repeats() {
        for count in [1, 3, 4, 20] {
            let workload = Workload::generated(&[("in".to_owned(), count)]).unwrap();
            for wave in &workload.waves {
                let covered: BTreeSet<_> = wave.iter().map(|(partition, _)| partition).collect();
                assert_eq!(covered.len(), count as usize);
            }
            let all = [workload.waves.concat(), workload.aborted.concat()].concat();
            let keys: BTreeSet<_> = all.iter().map(|(_, record)| &record.key).collect();
            assert_eq!(keys.len(), all.len());
        }
    }

    #[test]
    fn the_first_wave_of_a_sorted_file_reaches_every_partition() {
        let record = |n| (TopicPartition::new("in", n / 4), Record::default());
        let waves = Workload::from_records((0..12).map(record).collect()).waves;
        let partitions = |wave: &Records| wave.iter().map(|(at, _)| at.partition).collect();
        let waves: Vec<Vec<_>> = waves.iter().map(partitions).collect();
        assert_eq!(waves, [&[0, 0, 0, 1, 2][..], &[0, 1], &[1, 1], &[2, 2, 2]]);
    }

    #[test]
    fn a_few_records_go_to_the_fault_and_after_it() {
        assert_eq!(split(vec![1, 2]), [vec![], vec![1], vec![2], vec![]]);
    }
}
