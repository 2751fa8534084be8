//! Consume, transform, produce: two workers share the input while one joins and the other leaves.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::thread::{self, Scope, ScopedJoinHandle};

use fencepost_tests::{unique, wait_until};

use crate::instance::{Ending, Instance, Record, Setting};

const PARTITIONS: i32 = 4;

pub fn a_classic_group_copies_once(setting: &Setting) {
    copy_across_rebalances(setting, "classic");
}

pub fn a_kip_848_group_copies_once(setting: &Setting) {
    copy_across_rebalances(setting, "consumer");
}

fn copy_across_rebalances(setting: &Setting, protocol: &str) {
    let job = &Job {
        setting,
        protocol,
        input: setting.create_topic("input", PARTITIONS),
        output: setting.create_topic("output", 1),
        group: unique("copiers"),
    };
    let mut feeder = Feeder::new(job);
    thread::scope(|scope| {
        let first = Worker::start(scope, job);
        feeder.feed_until_copying(&[&first]);
        let second = Worker::start(scope, job);
        feeder.feed_until_copying(&[&first, &second]);
        assert_eq!(setting.observer.is_kip_848_group(&job.group), protocol == "consumer");
        drop(first);
        feeder.feed_until_copying(&[&second]);
        wait_until("the whole input to be copied", || second.copying() > 0 && feeder.is_consumed());
    });

    let mut expected: Vec<_> = feeder.values.iter().map(|value| value.to_uppercase()).collect();
    let mut copied = feeder.read_output();
    expected.sort();
    copied.sort();
    assert_eq!(copied, expected);
}

struct Job<'a> {
    setting: &'a Setting<'a>,
    protocol: &'a str,
    input: String,
    output: String,
    group: String,
}

impl Job<'_> {
    fn open_worker(&self, id: &str) -> Instance {
        let Self { group, input, protocol, .. } = self;
        self.setting.open(&format!("id={id} group={group} topic={input} protocol={protocol}"))
    }

    fn work(&self, progress: &Progress) {
        let id = unique("copier");
        let mut worker = self.open_worker(&id);
        while !progress.stop.load(SeqCst) {
            let records = worker.poll();
            if records.is_empty() {
                continue;
            }
            match self.copy(&mut worker, &records) {
                Ok(()) => progress.copying.store(worker.assigned(), SeqCst),
                // A KIP-848 member's epoch can move between `poll` and `stage`. Start afresh.
                Err(refusal) => {
                    let is_stale = refusal.to_lowercase().contains("generation");
                    assert!(is_stale && self.protocol == "consumer", "{refusal}");
                    worker.end(Ending::Abort);
                    drop(worker);
                    worker = self.open_worker(&id);
                }
            }
        }
    }

    /// One transaction. Fails if the group refuses the offsets.
    fn copy(&self, worker: &mut Instance, records: &[Record]) -> Result<(), String> {
        let mut positions = BTreeMap::new();
        worker.begin();
        for record in records {
            worker.send(&self.output, 0, &record.value.to_uppercase());
            positions.insert(record.partition, record.offset + 1);
        }
        for (partition, offset) in &positions {
            worker.try_ask(&format!("stage {partition} {offset}"))?;
        }
        // A client that answers `aborted` has rewound, and will poll these records again.
        worker.ask("commit");
        if !self.setting.client.requires_stable_offsets {
            // Such a client's next owner would read the old offset, on Kafka too.
            for &partition in positions.keys() {
                self.setting.observer.stable_offset(&self.group, &self.input, partition);
            }
        }
        Ok(())
    }
}

#[derive(Default)]
struct Progress {
    /// How many partitions the worker had at its last transaction.
    copying: AtomicI32,
    stop: AtomicBool,
}

/// A copying thread, which leaves the group when this is dropped.
struct Worker<'scope> {
    progress: Arc<Progress>,
    thread: ScopedJoinHandle<'scope, ()>,
}

impl<'scope> Worker<'scope> {
    fn start(scope: &'scope Scope<'scope, '_>, job: &'scope Job) -> Self {
        let progress = Arc::<Progress>::default();
        let shared = Arc::clone(&progress);
        Self { progress, thread: scope.spawn(move || job.work(&shared)) }
    }

    /// How many partitions it is copying. Fails the test if the worker has.
    fn copying(&self) -> i32 {
        assert!(!self.thread.is_finished(), "a worker failed");
        self.progress.copying.load(SeqCst)
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        self.progress.stop.store(true, SeqCst);
    }
}

/// Writes the input, with aborted transactions among the committed ones.
struct Feeder<'a> {
    job: &'a Job<'a>,
    producer: Instance,
    rounds: usize,
    /// The committed values, and each partition's last offset among them.
    values: Vec<String>,
    last_offsets: BTreeMap<i32, i64>,
}

impl<'a> Feeder<'a> {
    fn new(job: &'a Job) -> Self {
        let producer = job.setting.producer("feeder");
        Self { job, producer, rounds: 0, values: Vec::new(), last_offsets: BTreeMap::new() }
    }

    /// Keeps records in flight until these workers copy equal shares of the partitions.
    fn feed_until_copying(&mut self, workers: &[&Worker]) {
        let share = PARTITIONS / workers.len() as i32;
        wait_until(&format!("each worker to copy {share} partitions"), || {
            // A backlog would only make the test longer.
            if self.is_consumed() {
                self.feed(Ending::Abort);
                self.feed(Ending::Commit);
            }
            workers.iter().filter(|worker| worker.copying() == share).count() == workers.len()
        });
    }

    fn feed(&mut self, ending: Ending) {
        self.rounds += 1;
        self.producer.begin();
        for partition in 0..PARTITIONS {
            let value = format!("round-{}-partition-{partition}", self.rounds);
            let offset = self.producer.send(&self.job.input, partition, &value);
            if ending == Ending::Commit {
                self.values.push(value);
                self.last_offsets.insert(partition, offset);
            }
        }
        self.producer.end(ending);
    }

    fn is_consumed(&self) -> bool {
        let Job { setting, group, input, .. } = self.job;
        self.last_offsets.iter().all(|(&partition, &last)| {
            setting.observer.offset(group, input, partition, false).unwrap() > Some(last)
        })
    }

    /// Every committed output value. A last record marks the end, so no duplicate is missed.
    fn read_output(&mut self) -> Vec<String> {
        let Job { setting, output, .. } = self.job;
        self.producer.begin();
        let end = self.producer.send(output, 0, "end");
        self.producer.end(Ending::Commit);
        let is_complete =
            |records: &[Record]| records.last().is_some_and(|last| last.offset == end);
        let mut records = setting.reader(output).poll_until(is_complete);
        records.pop();
        records.into_iter().map(|record| record.value).collect()
    }
}
