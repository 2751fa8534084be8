//! Application instances, in whichever client. `tests/fixtures/clients/README.md` has the protocol.

use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::time::{Duration, Instant};

use fencepost_tests::{Cluster, PATIENCE, unique, wait_until};

use crate::client::Client;
use crate::observer::Observer;
use crate::rdkafka_driver::RdkafkaDriver;

/// How long a consumer that has its partitions polls before we believe that it sees nothing.
const SILENCE: Duration = Duration::from_millis(600);

/// A client and the cluster that it talks to.
pub struct Setting<'a> {
    pub client: &'a Client,
    pub observer: Observer,
    cluster: &'a Cluster,
    /// Where the driver listens, unless the client is rdkafka in this process.
    port: Option<u16>,
}

impl<'a> Setting<'a> {
    pub fn new(client: &'a Client, cluster: &'a Cluster, port: Option<u16>) -> Self {
        Self { client, observer: Observer::new(cluster), cluster, port }
    }

    pub fn bootstrap(&self) -> &str {
        self.cluster.bootstrap()
    }

    pub fn control(&self) -> &str {
        self.cluster.control()
    }

    /// Opens an instance. `options` are the `KEY=VALUE` words of `open`, and override the defaults.
    pub fn open(&self, options: &str) -> Instance {
        let driver: Box<dyn Driver> = match self.port {
            Some(port) => Box::new(RemoteDriver::connect(port)),
            None => Box::new(RdkafkaDriver::default()),
        };
        let mut instance = Instance { driver };
        let bootstrap = self.bootstrap();
        let defaults = "codec=none isolation=read_committed protocol=classic";
        instance.ask(format!("open bootstrap={bootstrap} {defaults} {options}").trim_end());
        instance
    }

    /// Opens a producer with a transactional id of its own.
    pub fn producer(&self, name: &str) -> Instance {
        self.open(&format!("id={}", unique(name)))
    }

    /// Opens a read_committed consumer in a group of its own.
    pub fn reader(&self, topic: &str) -> Instance {
        self.open(&format!("group={} topic={topic}", unique("reader")))
    }

    pub fn uncommitted_reader(&self, topic: &str) -> Instance {
        let group = unique("reader");
        self.open(&format!("group={group} topic={topic} isolation=read_uncommitted"))
    }

    /// Creates a topic with a replica on every node, and gives its full name.
    pub fn create_topic(&self, name: &str, partitions: i32) -> String {
        let (topic, replicas) = (unique(name), self.observer.nodes());
        self.open("").ask(&format!("create {topic} {partitions} {replicas}"));
        self.observer.wait_for_topic(&topic, partitions);
        topic
    }
}

pub trait Driver: Send {
    /// The words after `ok`, or the message after `error`.
    fn request(&mut self, line: &str) -> Result<String, String>;
}

struct RemoteDriver(BufReader<TcpStream>);

impl RemoteDriver {
    fn connect(port: u16) -> Self {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Self(BufReader::new(stream))
    }
}

impl Driver for RemoteDriver {
    fn request(&mut self, line: &str) -> Result<String, String> {
        self.0.get_mut().write_all(format!("{line}\n").as_bytes()).unwrap();
        let mut answer = String::new();
        let read = self.0.read_line(&mut answer);
        match answer.split_once(' ') {
            Some(("ok", words)) => Ok(words.trim().to_owned()),
            Some(("error", message)) => Err(message.trim().to_owned()),
            _ => panic!("the driver did not answer `{line}`: {read:?}"),
        }
    }
}

#[derive(Debug)]
pub struct Record {
    pub partition: i32,
    pub offset: i64,
    pub value: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Commit,
    Abort,
}

/// A producer, a consumer or both. Closed when dropped.
pub struct Instance {
    driver: Box<dyn Driver>,
}

impl Instance {
    pub fn try_ask(&mut self, line: &str) -> Result<String, String> {
        self.driver.request(line)
    }

    #[track_caller]
    pub fn ask(&mut self, line: &str) -> String {
        match self.try_ask(line) {
            Ok(answer) => answer,
            Err(error) => panic!("`{line}` failed: {error}"),
        }
    }

    #[track_caller]
    pub fn begin(&mut self) {
        self.ask("begin");
    }

    #[track_caller]
    pub fn end(&mut self, ending: Ending) {
        let verb = match ending {
            Ending::Commit => "commit",
            Ending::Abort => "abort",
        };
        assert_eq!(self.ask(verb), "");
    }

    /// Gives the record's offset.
    #[track_caller]
    pub fn send(&mut self, topic: &str, partition: i32, value: &str) -> i64 {
        self.ask(&format!("send {topic} {partition} {value}")).parse().unwrap()
    }

    #[track_caller]
    pub fn poll(&mut self) -> Vec<Record> {
        let parse = |word: &str| {
            let (partition, rest) = word.split_once(':')?;
            let (offset, value) = rest.split_once(':')?;
            Some(Record {
                partition: partition.parse().ok()?,
                offset: offset.parse().ok()?,
                value: value.to_owned(),
            })
        };
        let answer = self.ask("poll");
        answer.split_whitespace().map(|word| parse(word).expect(word)).collect()
    }

    pub fn assigned(&mut self) -> i32 {
        self.ask("assigned").parse().unwrap()
    }

    /// Polls until `enough` says so, and gives all that came.
    #[track_caller]
    pub fn poll_until(&mut self, enough: impl Fn(&[Record]) -> bool) -> Vec<Record> {
        let mut records = Vec::new();
        wait_until("records", || {
            records.extend(self.poll());
            enough(&records)
        });
        records
    }

    /// The next records have exactly these offsets and values.
    #[track_caller]
    pub fn sees(&mut self, expected: &[(i64, &str)]) {
        let records = self.poll_until(|records| records.len() >= expected.len());
        let seen: Vec<_> = records.iter().map(|record| (record.offset, &*record.value)).collect();
        assert_eq!(seen, expected);
    }

    #[track_caller]
    pub fn sees_nothing(&mut self) {
        let mut assigned_at = None;
        wait_until("an assignment", || {
            let records = self.poll();
            assert!(records.is_empty(), "saw {records:?}");
            self.assigned() > 0 && assigned_at.get_or_insert_with(Instant::now).elapsed() > SILENCE
        });
    }
}
