//! One node, simulated or real, with a group and a topic of four partitions for one test.

use std::hash::{BuildHasher, RandomState};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use bytes::Bytes;
use kafka_protocol::messages::create_topics_request::CreatableTopic;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Decodable, HeaderVersion, Request, StrBytes};
use sim_core::Settings;

use crate::harness::{Harness, Sent, encode};

pub struct Broker {
    target: Target,
    prefix: String,
}

enum Target {
    Simulated(Box<Harness>),
    Real(String),
}

pub enum Pending<R> {
    Simulated(Sent<R>),
    Real(TcpStream, i16),
}

impl Broker {
    pub fn start() -> Self {
        let Ok(address) = std::env::var("FENCEPOST_TEST_BOOTSTRAP") else {
            return Self::simulated(1, |_| {});
        };
        let prefix = format!("{:x}-", RandomState::new().hash_one(&address));
        let mut broker = Self { target: Target::Real(address), prefix };
        broker.await_coordinators();
        broker.create_topic("orders", 4);
        broker
    }

    /// Requests go to the group's coordinator, wherever it is.
    pub fn simulated(nodes: u16, configure: impl FnOnce(&mut Settings)) -> Self {
        let harness = Harness::with(nodes, |config| {
            config.topics = vec![("orders".into(), 4)];
            configure(&mut config.settings);
        });
        Self { target: Target::Simulated(Box::new(harness)), prefix: String::new() }
    }

    /// Real Kafka makes its internal topics when it is first asked for a coordinator.
    fn await_coordinators(&mut self) {
        for key_type in [0, 1] {
            let request = FindCoordinatorRequest::default().with_key(self.group().0);
            while self.call(&request.clone().with_key_type(key_type), 2).error_code != 0 {
                self.pass(5_000);
            }
        }
    }

    pub fn harness(&mut self) -> &mut Harness {
        match &mut self.target {
            Target::Simulated(harness) => harness,
            Target::Real(_) => panic!("only a simulated broker can be controlled"),
        }
    }

    pub fn name(&self, name: &str) -> StrBytes {
        format!("{}{name}", self.prefix).into()
    }

    pub fn group(&self) -> GroupId {
        self.name("eos").into()
    }

    pub fn topic(&self) -> TopicName {
        self.name("orders").into()
    }

    fn send<R: Request + Clone>(&mut self, request: &R, version: i16) -> Pending<R> {
        match &mut self.target {
            Target::Simulated(harness) => {
                let node = harness.group_coordinator("eos");
                Pending::Simulated(harness.send(node, version, request.clone()))
            }
            Target::Real(address) => {
                let frame = encode(version, request, "test");
                let mut stream = TcpStream::connect(&**address).unwrap();
                stream.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
                stream.write_all(&[&(frame.len() as u32).to_be_bytes(), &*frame].concat()).unwrap();
                Pending::Real(stream, version)
            }
        }
    }

    /// Sends a request whose answer may have to wait.
    pub fn park<R: Request + Clone>(&mut self, request: &R, version: i16) -> Pending<R> {
        let pending = self.send(request, version);
        self.settle();
        pending
    }

    #[track_caller]
    pub fn answer<R: Request>(&mut self, pending: Pending<R>) -> R::Response {
        match pending {
            Pending::Simulated(sent) => self.harness().reply(&sent).expect("it still waits"),
            Pending::Real(mut stream, version) => {
                let mut size = [0; 4];
                stream.read_exact(&mut size).unwrap();
                let mut frame = vec![0; u32::from_be_bytes(size) as usize];
                stream.read_exact(&mut frame).unwrap();
                let frame = &mut Bytes::from(frame);
                ResponseHeader::decode(frame, R::Response::header_version(version)).unwrap();
                R::Response::decode(frame, version).unwrap()
            }
        }
    }

    pub fn try_answer<R: Request>(&mut self, pending: &Pending<R>) -> Option<R::Response> {
        match pending {
            Pending::Simulated(sent) => self.harness().reply(sent),
            Pending::Real(..) => panic!("only a simulated broker shows that a request still waits"),
        }
    }

    #[track_caller]
    pub fn call<R: Request + Clone>(&mut self, request: &R, version: i16) -> R::Response {
        let pending = self.send(request, version);
        self.answer(pending)
    }

    pub fn pass(&mut self, milliseconds: u64) {
        let duration = Duration::from_millis(milliseconds);
        match &mut self.target {
            Target::Simulated(harness) => harness.wait(duration),
            Target::Real(_) => std::thread::sleep(duration),
        }
    }

    pub fn pass_assignment_interval(&mut self) {
        self.pass(1_100);
    }

    /// Real Kafka parks requests, writes markers and spreads metadata in its own time.
    pub fn settle(&mut self) {
        if matches!(self.target, Target::Real(_)) {
            self.pass(300);
        }
    }

    pub fn create_topic(&mut self, name: &str, partitions: i32) -> TopicName {
        let name = TopicName(self.name(name));
        let topic = CreatableTopic::default()
            .with_name(name.clone())
            .with_num_partitions(partitions)
            .with_replication_factor(1);
        let request = CreateTopicsRequest::default().with_topics(vec![topic]);
        assert_eq!(self.call(&request, 7).topics[0].error_code, 0);
        self.await_topic(&name, true);
        name
    }

    fn await_topic(&mut self, name: &TopicName, exists: bool) {
        let topic = MetadataRequestTopic::default().with_name(Some(name.clone()));
        let request = MetadataRequest::default()
            .with_topics(Some(vec![topic]))
            .with_allow_auto_topic_creation(false);
        while (self.call(&request, 12).topics[0].error_code == 0) != exists {
            self.pass(50);
        }
        self.settle();
    }

    pub fn delete_topic(&mut self, name: TopicName) {
        let request = DeleteTopicsRequest::default().with_topic_names(vec![name.clone()]);
        assert_eq!(self.call(&request.with_timeout_ms(20_000), 5).responses[0].error_code, 0);
        self.await_topic(&name, false);
    }
}
