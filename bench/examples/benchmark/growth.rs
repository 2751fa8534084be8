//! What an operation costs, and how much memory is held, when there is ten times more of something.

use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use kafka_protocol::messages::{ApiVersionsRequest, BrokerId};
use sim_core::Outcome;

use crate::brokers::{Broker, Running, fencepost};
use crate::client::{Client, Topic};
use crate::reads::fetch_request;
use crate::requests::Connection;
use crate::workloads::{connect_to_new_topic, repeat, small_batch};
use crate::writes::{Producer, plain};

pub const FACTOR: usize = 10;
const MEASURE_FOR: Duration = Duration::from_millis(300);
const PARK_MS: i32 = 60_000;

pub struct Dimension {
    pub name: &'static str,
    pub title: &'static str,
    pub size: usize,
    grow: Grow,
}

enum Grow {
    /// Makes that many, and returns the operation whose cost is measured.
    Cluster(fn(&mut Subject, usize) -> Result<Operation>),
    /// The operation is one of that many steps.
    Scenario,
}

type Operation = Box<dyn FnMut(&mut Subject) -> Result<()>>;

struct Subject {
    client: Client,
    topic: Topic,
    producer: Producer,
    /// They must stay open, and get no reply, for as long as the measuring lasts.
    waiting: Vec<Connection>,
}

pub struct Sample {
    pub cpu_microseconds: f64,
    /// Beyond those of an empty cluster.
    pub resident_bytes: f64,
}

pub const DIMENSIONS: [Dimension; 9] = [
    Dimension {
        name: "growth-records",
        title: "Batches in a partition",
        size: 20_000,
        grow: Grow::Cluster(batches),
    },
    Dimension {
        name: "growth-aborted",
        title: "Aborted transactions in a partition",
        size: 1000,
        grow: Grow::Cluster(aborted_transactions),
    },
    Dimension {
        name: "growth-open",
        title: "Open transactions",
        size: 500,
        grow: Grow::Cluster(open_transactions),
    },
    Dimension {
        name: "growth-ids",
        title: "Transactional ids",
        size: 1000,
        grow: Grow::Cluster(transactional_ids),
    },
    Dimension {
        name: "growth-partitions",
        title: "Partitions",
        size: 2000,
        grow: Grow::Cluster(partitions),
    },
    Dimension { name: "growth-groups", title: "Groups", size: 1000, grow: Grow::Cluster(groups) },
    Dimension {
        name: "growth-fetches",
        title: "Parked fetches",
        size: 200,
        grow: Grow::Cluster(parked_fetches),
    },
    Dimension {
        name: "growth-connections",
        title: "Connections",
        size: 200,
        grow: Grow::Cluster(connections),
    },
    Dimension {
        name: "growth-steps",
        title: "Steps of a scenario",
        size: 500,
        grow: Grow::Scenario,
    },
];

impl Dimension {
    pub fn suits(&self, broker: Broker) -> bool {
        broker == Broker::Fencepost || matches!(self.grow, Grow::Cluster(_))
    }

    pub fn sample(&self, broker: Broker, size: usize) -> Result<Sample> {
        let Grow::Cluster(grow) = self.grow else {
            let ((idle, empty), (cpu, resident)) = (after_steps(1)?, after_steps(size + 1)?);
            let cpu_microseconds = cpu.saturating_sub(idle).as_secs_f64() * 1e6 / size as f64;
            return Ok(Sample { cpu_microseconds, resident_bytes: resident - empty });
        };
        let running = broker.start()?;
        let mut subject = Subject::new(&running)?;
        let empty = running.resident_bytes()?;
        let mut operation = grow(&mut subject, size)?;
        operation(&mut subject)?;
        let resident_bytes = running.resident_bytes()? - empty;
        let before = running.cpu_time()?;
        let (count, _) = repeat(MEASURE_FOR, || operation(&mut subject))?;
        let cpu = running.cpu_time()?.saturating_sub(before);
        for connection in &subject.waiting {
            ensure!(connection.is_silent()?, "a connection stopped waiting");
        }
        Ok(Sample { cpu_microseconds: cpu.as_secs_f64() * 1e6 / count as f64, resident_bytes })
    }
}

impl Subject {
    fn new(running: &Running) -> Result<Self> {
        let (mut client, topic) = connect_to_new_topic(running)?;
        Ok(Self {
            producer: Producer::new(&mut client, &topic)?,
            client,
            topic,
            waiting: Vec::new(),
        })
    }

    fn connect(&mut self, count: usize, node: BrokerId) -> Result<()> {
        let mut greeting = self.client.encode(&ApiVersionsRequest::default())?;
        for _ in 0..count {
            let mut connection = self.client.extra_connection(node)?;
            connection.call(&mut greeting)?;
            self.waiting.push(connection);
        }
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        (self.producer.commit(&mut self.client, &small_batch())).map(drop)
    }

    /// Returns the batch's offset.
    fn abort(&mut self) -> Result<i64> {
        let offset = self.producer.send(&mut self.client, &small_batch())?;
        self.producer.end(&mut self.client, Outcome::Abort)?;
        Ok(offset)
    }

    fn fetch(&mut self, offset: i64) -> Result<()> {
        let bytes = plain(&small_batch()).bytes().len();
        self.client.fetch(&self.topic, offset, bytes).map(drop)
    }
}

/// The CPU time and the resident bytes of a process that has run a scenario, and stays up.
fn after_steps(steps: usize) -> Result<(Duration, f64)> {
    let head = "title: Long\ntopics: { t: }\nactors: { p: { transactional.id: p } }\nsteps:\n";
    let init = "- { title: Start, do: [init: { by: p }] }\n";
    let step = "- { title: S, do: [send: { by: p, topic: t, value: a }, commit: { by: p }] }\n";
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, format!("{head}{init}{}", step.repeat(steps)))?;
    let mut command = Command::new(fencepost()?);
    command.arg("run").arg(file.path()).args(["--serve", "--json"]);
    let running = Broker::Fencepost.start_as(command)?;
    Ok((running.cpu_time()?, running.resident_bytes()?))
}

fn batches(subject: &mut Subject, size: usize) -> Result<Operation> {
    let last = (subject.client).fill(&subject.topic, &plain(&small_batch()), size)?;
    Ok(Box::new(move |subject| {
        subject.commit()?;
        subject.fetch(last / 2)?;
        subject.client.find_newest_record(&subject.topic)
    }))
}

fn aborted_transactions(subject: &mut Subject, size: usize) -> Result<Operation> {
    let offsets = (0..size).map(|_| subject.abort());
    let middle = offsets.collect::<Result<Vec<_>>>()?[size / 2];
    Ok(Box::new(move |subject| {
        subject.abort()?;
        subject.fetch(middle)
    }))
}

fn open_transactions(subject: &mut Subject, size: usize) -> Result<Operation> {
    let Subject { client, topic, .. } = subject;
    for _ in 0..size {
        Producer::new(client, topic)?.send(client, &small_batch())?;
    }
    Ok(Box::new(Subject::commit))
}

fn transactional_ids(subject: &mut Subject, size: usize) -> Result<Operation> {
    for _ in 0..size {
        Producer::new(&mut subject.client, &subject.topic)?;
    }
    Ok(Box::new(Subject::commit))
}

fn partitions(subject: &mut Subject, size: usize) -> Result<Operation> {
    const IN_A_TOPIC: usize = 10;
    for _ in 0..size / IN_A_TOPIC {
        subject.client.create_topic(IN_A_TOPIC as i32)?;
    }
    Ok(Box::new(|subject| {
        subject.client.leader_of(&subject.topic.name)?;
        subject.commit()
    }))
}

fn groups(subject: &mut Subject, size: usize) -> Result<Operation> {
    let Subject { client, topic, .. } = subject;
    for _ in 0..size {
        let group = client.new_group()?;
        client.commit_offset(&group, topic, 0)?;
    }
    let (group, mut offset) = (client.new_group()?, 0);
    Ok(Box::new(move |subject| {
        offset += 1;
        subject.producer.send(&mut subject.client, &small_batch())?;
        (subject.producer).send_offset(&mut subject.client, &group, &subject.topic, offset)?;
        subject.producer.end(&mut subject.client, Outcome::Commit)?;
        subject.client.expect_offset(&group, &subject.topic, offset)
    }))
}

fn parked_fetches(subject: &mut Subject, size: usize) -> Result<Operation> {
    let quiet = subject.client.create_topic(1)?;
    subject.connect(size, quiet.leader)?;
    let request = fetch_request(&quiet, 0, 1).with_max_wait_ms(PARK_MS);
    let mut request = subject.client.encode(&request)?;
    for connection in &mut subject.waiting {
        connection.send(&mut request)?;
    }
    Ok(Box::new(Subject::commit))
}

fn connections(subject: &mut Subject, size: usize) -> Result<Operation> {
    subject.connect(size, subject.topic.leader)?;
    Ok(Box::new(Subject::commit))
}
