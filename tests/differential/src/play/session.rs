//! One play of one history on one broker.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use super::broker::Broker;
use super::names::Names;
use super::normalise::normalise;
use super::settle::Settler;
use crate::codes::COORDINATOR_LOAD_IN_PROGRESS;
use crate::history::{
    LONG_TIMEOUT_MS, Outcome, Request, SHORT_TIMEOUT_MS, SILENCE, Step, TOPICS, Transcript, WAITING,
};
use crate::protocol::Connection;

/// How long a request may take before it counts as parked.
const GRACE: Duration = Duration::from_millis(300);
/// How long to wait for a parked request that the other broker answered.
const OVERDUE: Duration = Duration::from_secs(5);

pub struct Session<'a> {
    broker: &'a Broker,
    names: Names,
    connection: Connection<'a>,
    settler: Settler<'a>,
    /// Each on a connection of its own, by step number.
    parked: BTreeMap<usize, (Request, Connection<'a>)>,
    transcript: Transcript,
    /// Since when a transaction with the short timeout can have been open.
    hurrying_since: Option<Instant>,
}

impl<'a> Session<'a> {
    pub(super) fn open(broker: &'a Broker, names: Names) -> Result<Self> {
        Ok(Self {
            broker,
            names,
            connection: broker.open()?,
            settler: Settler::new(broker)?,
            parked: BTreeMap::new(),
            transcript: Transcript::default(),
            hurrying_since: None,
        })
    }

    pub fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    pub fn is_waiting(&self, api: &str, client: &str) -> bool {
        self.parked.values().any(|(request, _)| request.api == api && request.client == client)
    }

    /// Plays a step and waits until all that it set in motion has come to rest.
    pub fn play(&mut self, step: Step, expected: Option<&Outcome>) -> Result<&Outcome> {
        let number = self.transcript.steps.len();
        let mut reply = match &step {
            Step::Send(request) => {
                let request =
                    Request { body: self.names.resolve("", &request.body), ..request.clone() };
                if may_park(&request) {
                    self.park(number, request, expected)?
                } else {
                    self.exchange(&request)?
                }
            }
            Step::AwaitTimeout(id) => {
                self.settler.await_timeout(&self.names.resolve("", &json!(id)))?;
                Value::Null
            }
        };
        let mut released = self.collect_released(number, expected)?;
        if let Some(own) = released.remove(&number) {
            reply = own;
        }
        self.watch_the_clock(&step);
        self.transcript.steps.push(step);
        self.transcript.outcomes.push(Outcome { reply, released });
        Ok(&self.transcript.outcomes[number])
    }

    fn watch_the_clock(&mut self, step: &Step) {
        match step {
            Step::Send(request) if request.body["TransactionTimeoutMs"] != SHORT_TIMEOUT_MS => {
                let elapsed = self.hurrying_since.map(|since| since.elapsed().as_millis() as i64);
                self.transcript.overran |= elapsed > Some(SHORT_TIMEOUT_MS);
            }
            _ => self.hurrying_since = Some(Instant::now()),
        }
    }

    /// Deletes the history's topics, which keeps the broker small.
    pub fn finish(mut self) -> Result<Transcript> {
        let body = self.names.resolve("", &json!({"TopicNames": TOPICS, "TimeoutMs": 60_000}));
        self.connection.call(&Request::new("DeleteTopics", 1, body))?;
        Ok(self.transcript)
    }

    fn exchange(&mut self, request: &Request) -> Result<Value> {
        let mut reply = self.broker.turns.take(request, || self.round_trip(request))?;
        // Kafka fetches producer ids from its controller a block at a time.
        while request.api == "InitProducerId" && reply["ErrorCode"] == COORDINATOR_LOAD_IN_PROGRESS
        {
            reply = self.round_trip(request)?;
        }
        if !reply.is_object() && reply != SILENCE {
            self.connection = self.broker.open()?;
        }
        self.settler.after(request, &reply)?;
        Ok(normalise(&mut self.names, request, reply))
    }

    fn round_trip(&mut self, request: &Request) -> Result<Value> {
        self.connection.send(request)?;
        if request.body["Acks"] != 0 {
            return self.connection.receive(request);
        }
        // The answer to a second request shows that the first was served in silence.
        let probe = Request::new("DescribeCluster", 0, json!({}));
        self.connection.send(&probe)?;
        let answer = self.connection.receive(&probe)?;
        Ok(if answer.is_object() { SILENCE.into() } else { answer })
    }

    fn park(
        &mut self,
        number: usize,
        request: Request,
        expected: Option<&Outcome>,
    ) -> Result<Value> {
        let mut connection = self.broker.open()?;
        // Until the broker has accepted a connection, requests on others can overtake it.
        connection.call(&Request::new("DescribeCluster", 0, json!({})))?;
        connection.send(&request)?;
        if expected.is_none() {
            connection.is_ready(GRACE)?;
        }
        self.parked.insert(number, (request, connection));
        Ok(WAITING.into())
    }

    fn collect_released(
        &mut self,
        current: usize,
        expected: Option<&Outcome>,
    ) -> Result<BTreeMap<usize, Value>> {
        let mut released = BTreeMap::new();
        if self.parked.is_empty() {
            return Ok(released);
        }
        self.settler.drain_queues()?;
        for (&number, (request, connection)) in &mut self.parked {
            let due = expected.is_some_and(|outcome| {
                outcome.released.contains_key(&number)
                    || (number == current && outcome.reply != WAITING)
            });
            if connection.is_ready(if due { OVERDUE } else { Duration::ZERO })? {
                let reply = connection.receive(request)?;
                released.insert(number, normalise(&mut self.names, request, reply));
            }
        }
        self.parked.retain(|number, _| !released.contains_key(number));
        Ok(released)
    }
}

fn may_park(request: &Request) -> bool {
    matches!(request.api.as_str(), "JoinGroup" | "SyncGroup")
        || request.body["MaxWaitMs"] == LONG_TIMEOUT_MS
}
