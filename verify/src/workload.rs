//! The inputs of runs, and the waves in which they are fed.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::ensure;
use sim_core::{Outcome, Record, Timestamp, TopicPartition};

use crate::schedule::Input;

/// The fault comes in the second wave. Skipped input is lost only once a later commit passes it,
/// and with some clients the transaction after a failed one fails too, so two more must follow.
const WAVES: usize = 4;
const REPEATED_WAVES: usize = 6;
const LONG_WAVES: usize = 28;

const SHORT_RECORDS: usize = 30;
/// Several times what any common client hands over in one poll.
const BACKLOG_RECORDS: usize = 2500;
const MAX_PARTITIONS: usize = 1000;

pub type Records = Vec<(TopicPartition, Record)>;

/// What an upstream producer writes between two rests of the app: plainly, or in transactions.
pub type Wave = Vec<(Records, Option<Outcome>)>;

/// Where input comes from.
pub enum Source {
    /// Values `{"id":N}`, on every one of these partitions in every wave.
    Generated(Vec<TopicPartition>, Timestamp),
    /// The user's records in waves. We cannot invent others that the app would accept, so further
    /// input is made of copies.
    Given(Vec<Records>),
}

pub struct Workload {
    waves: Vec<Records>,
    /// One transaction before each of the first waves, and one after the last.
    aborted: Vec<Records>,
}

impl Source {
    pub fn generated(topics: &[(String, i32)]) -> anyhow::Result<Self> {
        let partitions: Vec<_> = partitions(topics).take(MAX_PARTITIONS + 1).collect();
        ensure!(
            partitions.len() <= MAX_PARTITIONS,
            "the input has over {MAX_PARTITIONS} partitions"
        );
        Ok(Self::Generated(partitions, server::clock::now()))
    }

    /// They keep their order within each partition.
    pub fn given(records: Records) -> Self {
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
        Self::Given(waves)
    }

    /// The short input.
    pub fn records(&self) -> Records {
        self.workload(Input::Short).waves.concat()
    }

    pub fn is_generated(&self) -> bool {
        matches!(self, Self::Generated(..))
    }

    pub(crate) fn workload(&self, input: Input) -> Workload {
        match self {
            Self::Generated(partitions, now) => generate(partitions, *now, input),
            Self::Given(waves) => copy(waves, input),
        }
    }
}

fn generate(partitions: &[TopicPartition], now: Timestamp, input: Input) -> Workload {
    let width = partitions.len();
    let repeats_keys = matches!(input, Input::RepeatedKeys | Input::Long);
    // Each round starts one partition on, so that a filter on `id % 3` does not pick one.
    let round = |round: usize| -> Records {
        let place = |slot: usize| {
            let (id, partition) = (round * width + slot + 1, (round + slot) % width);
            // Two rounds in three take the key of their partition's first record.
            let key = if repeats_keys && round % 3 != 1 { partition + 1 } else { id };
            let record = Record {
                key: Some(key.to_string().into()),
                value: Some(format!(r#"{{"id":{id}}}"#).into()),
                timestamp: now,
                ..Record::default()
            };
            (partitions[partition].clone(), record)
        };
        (0..width).map(place).collect()
    };
    let most = BACKLOG_RECORDS.div_ceil(width);
    let in_threes = |waves: usize| vec![3; waves.min(most / 3).max(WAVES)];
    let rounds_of_waves = match input {
        Input::Short => {
            let rounds = vec![(); SHORT_RECORDS.div_ceil(width).max(WAVES)];
            split(rounds).iter().map(Vec::len).collect()
        }
        Input::RepeatedKeys => in_threes(REPEATED_WAVES),
        Input::Long => in_threes(LONG_WAVES),
        Input::Backlog => vec![most, 2, 2, 2],
    };
    let mut rounds = (0..).map(round);
    let mut wave = |count: usize| rounds.by_ref().take(count).flatten().collect();
    let waves = rounds_of_waves.into_iter().map(&mut wave).collect();
    Workload { waves, aborted: [2; WAVES + 1].map(wave).into() }
}

fn copy(given: &[Records], input: Input) -> Workload {
    let times = given.iter().flatten().map(|(_, record)| record.timestamp.0);
    let span = times.clone().max().unwrap_or(0) - times.clone().min().unwrap_or(0);
    // Time goes on in the copies, or a windowed app would drop them as late.
    let nth_copy = |n: usize| {
        let later = Duration::from_millis(span.unsigned_abs().saturating_mul(n as u64));
        let mut waves = given.to_vec();
        waves.iter_mut().flatten().for_each(|(_, it)| it.timestamp = it.timestamp + later);
        waves
    };
    let most = BACKLOG_RECORDS.div_ceil(times.count());
    let waves = match input {
        Input::Short | Input::RepeatedKeys => given.to_vec(),
        Input::Long => (0..most.min(LONG_WAVES / WAVES)).flat_map(nth_copy).collect(),
        Input::Backlog => {
            let mut waves: Vec<_> = (0..most).flat_map(nth_copy).collect();
            let later = waves.split_off(waves.len() + 1 - WAVES);
            [vec![waves.concat()], later].concat()
        }
    };
    Workload { waves, aborted: given.iter().cloned().chain([given[..2].concat()]).collect() }
}

impl Workload {
    pub fn at_once(&self) -> Vec<Wave> {
        vec![vec![(self.waves.concat(), None)]]
    }

    pub fn in_waves(&self) -> Vec<Wave> {
        self.waves.iter().map(|wave| vec![(wave.clone(), None)]).collect()
    }

    /// As `in_waves`, but quick for a long input too.
    pub fn in_few_waves(&self) -> Vec<Wave> {
        self.few_waves().map(|wave| vec![(wave, None)]).collect()
    }

    pub fn with_aborted(&self) -> Vec<Wave> {
        let abort = |slot: usize| (self.aborted[slot].clone(), Some(Outcome::Abort));
        let mut waves = self.in_waves();
        for (slot, wave) in waves.iter_mut().enumerate().take(WAVES) {
            wave.insert(0, abort(slot));
        }
        waves[self.waves.len() - 1].push(abort(WAVES));
        waves
    }

    /// The same records in other batches, with the partitions in another order, and at other
    /// offsets. Whatever this changes in the output is not the doing of a fault.
    pub fn rearranged(&self) -> Vec<Wave> {
        let steps = self.few_waves().flat_map(|wave| lanes(wave, |at| at.partition % 3).rev());
        steps.map(|lane| vec![(lane, Some(Outcome::Commit))]).collect()
    }

    /// One whole partition after another.
    pub fn by_partition(&self) -> Vec<Wave> {
        lanes(self.waves.concat(), Clone::clone).map(|lane| vec![(lane, None)]).collect()
    }

    fn few_waves(&self) -> impl Iterator<Item = Records> {
        self.waves.chunks(self.waves.len().div_ceil(WAVES)).map(<[Records]>::concat)
    }
}

fn lanes<K: Ord>(
    records: Records,
    lane: fn(&TopicPartition) -> K,
) -> impl DoubleEndedIterator<Item = Records> {
    let mut lanes = BTreeMap::<_, Records>::new();
    for placed in records {
        lanes.entry(lane(&placed.0)).or_default().push(placed);
    }
    lanes.into_values()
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

    fn generated(count: i32, input: Input) -> Workload {
        Source::generated(&[("in".to_owned(), count)]).unwrap().workload(input)
    }

    #[test]
    fn every_wave_covers_every_partition_and_no_key_repeats() {
        for count in [1, 3, 4, 20] {
            let workload = generated(count, Input::Short);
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
    fn a_key_that_repeats_stays_in_its_partition() {
        let all = generated(3, Input::Long).waves.concat();
        let keys: BTreeSet<_> = all.iter().map(|(_, record)| &record.key).collect();
        let placed: BTreeSet<_> = all.iter().map(|(at, record)| (at, &record.key)).collect();
        assert!(keys.len() * 2 < all.len() && keys.len() == placed.len());
    }

    #[test]
    fn the_first_wave_of_a_sorted_file_reaches_every_partition() {
        let record = |n| (TopicPartition::new("in", n / 4), Record::default());
        let waves = Source::given((0..12).map(record).collect()).workload(Input::Short).waves;
        let partitions = |wave: &Records| wave.iter().map(|(at, _)| at.partition).collect();
        let waves: Vec<Vec<_>> = waves.iter().map(partitions).collect();
        assert_eq!(waves, [&[0, 0, 0, 1, 2][..], &[0, 1], &[1, 1], &[2, 2, 2]]);
    }

    #[test]
    fn a_few_records_go_to_the_fault_and_after_it() {
        assert_eq!(split(vec![1, 2]), [vec![], vec![1], vec![2], vec![]]);
    }
}
