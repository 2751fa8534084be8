//! Kafka answers some requests before their effects are visible. This waits for the effects.

use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::broker::Broker;
use super::names::{MARK, now};
use crate::codes::{LEADER_NOT_AVAILABLE, NONE, UNKNOWN_TOPIC_OR_PARTITION};
use crate::history::{Request, SHORT_TIMEOUT_MS, error_codes, items};
use crate::protocol::Connection;

/// After this, go on: an effect that never comes shows in the following answers.
const PATIENCE: Duration = Duration::from_secs(20);

/// Their hashes are consecutive, so there is one on each partition of `__consumer_offsets`.
const PROBE_GROUPS: [&str; 2] = ["fp-probe-0", "fp-probe-1"];
const PROBE_TOPIC: &str = "fp-probe";
const PROBE_SETTING: &str = "delete.retention.ms";

pub struct Settler<'a> {
    connection: Connection<'a>,
    probe_value: &'a Mutex<i64>,
}

impl<'a> Settler<'a> {
    pub fn new(broker: &'a Broker) -> Result<Self> {
        Ok(Self { connection: broker.open()?, probe_value: &broker.probe_value })
    }

    pub fn await_coordinators(&mut self) -> Result<()> {
        let topic = json!({"Name": PROBE_TOPIC, "NumPartitions": 1, "ReplicationFactor": 1});
        self.call("CreateTopics", 2, json!({"Topics": [topic]}))?;
        let producer =
            json!({"TransactionalId": format!("{MARK}probe"), "TransactionTimeoutMs": 1000});
        let requests = [
            Request::new("FindCoordinator", 1, json!({"Key": "probe", "KeyType": 0})),
            Request::new("FindCoordinator", 1, json!({"Key": "probe", "KeyType": 1})),
            Request::new("InitProducerId", 0, producer),
            Request::new("DescribeGroups", 0, json!({"Groups": PROBE_GROUPS})),
            Request::new("ListTransactions", 0, json!({})),
        ];
        for request in requests {
            let ready =
                self.poll(&request, |reply| error_codes(reply).iter().all(|&code| code == NONE))?;
            ensure!(ready, "the broker keeps refusing {request}");
        }
        Ok(())
    }

    pub fn after(&mut self, request: &Request, reply: &Value) -> Result<()> {
        let id = &request.body["TransactionalId"];
        match request.api.as_str() {
            "EndTxn" => self.await_markers(id)?,
            "InitProducerId" if id.is_string() && reply["ErrorCode"] != NONE => {
                self.await_markers(id)?
            }
            "Metadata" => self.await_created_topics(request, reply)?,
            "CreateTopics"
            | "DeleteTopics"
            | "CreatePartitions"
            | "AlterConfigs"
            | "IncrementalAlterConfigs"
                if error_codes(reply).contains(&NONE) =>
            {
                self.await_metadata()?
            }
            "ConsumerGroupHeartbeat" if request.body["SubscribedTopicRegex"].is_string() => {
                // A background thread resolves the expression, and nothing shows when it is done.
                thread::sleep(Duration::from_millis(300));
                self.drain_queues()?;
            }
            "Produce" | "WriteTxnMarkers" => {}
            _ => return Ok(()),
        }
        // Two appends stamped in the same millisecond would tie for the largest timestamp.
        thread::sleep(Duration::from_millis(2));
        Ok(())
    }

    pub fn await_timeout(&mut self, id: &Value) -> Result<()> {
        self.await_transaction(id, |state| {
            state["TransactionState"] != "Ongoing"
                || state["TransactionTimeoutMs"] != SHORT_TIMEOUT_MS
        })?;
        self.await_markers(id)
    }

    fn await_markers(&mut self, id: &Value) -> Result<()> {
        self.await_transaction(id, |state| {
            !state["TransactionState"].as_str().is_some_and(|name| name.starts_with("Prepare"))
        })
    }

    fn await_transaction(&mut self, id: &Value, done: impl Fn(&Value) -> bool) -> Result<()> {
        let request = Request::new("DescribeTransactions", 0, json!({"TransactionalIds": [id]}));
        self.poll(&request, |reply| done(&reply["TransactionStates"][0])).map(drop)
    }

    fn await_created_topics(&mut self, request: &Request, reply: &Value) -> Result<()> {
        let is_missing = |topic: &&Value| {
            topic["ErrorCode"] == UNKNOWN_TOPIC_OR_PARTITION
                || topic["ErrorCode"] == LEADER_NOT_AVAILABLE
        };
        let missing: Vec<Value> = items(&reply["Topics"])
            .iter()
            .filter(is_missing)
            .map(|topic| json!({"Name": topic["Name"]}))
            .collect();
        if missing.is_empty() || request.body["AllowAutoTopicCreation"] == false {
            return Ok(());
        }
        let again = Request::new(
            "Metadata",
            4,
            json!({"Topics": missing, "AllowAutoTopicCreation": false}),
        );
        self.poll(&again, |reply| !items(&reply["Topics"]).iter().any(|topic| is_missing(&topic)))?;
        self.await_metadata()
    }

    /// Metadata changes are applied in order. Once a later change is visible, the broker has at
    /// least begun on ours, and once a second one is, it has finished.
    fn await_metadata(&mut self) -> Result<()> {
        for _ in 0..2 {
            let value = self.raise_probe_setting()?;
            let resource = json!({"ResourceType": 2, "ResourceName": PROBE_TOPIC, "ConfigurationKeys": [PROBE_SETTING]});
            self.poll(
                &Request::new("DescribeConfigs", 1, json!({"Resources": [resource]})),
                |reply| {
                    let seen = reply["Results"][0]["Configs"][0]["Value"].as_str();
                    seen.and_then(|seen| seen.parse().ok()) >= Some(value)
                },
            )?;
        }
        self.drain_queues()
    }

    /// Returns a value that the setting first reached after this call began.
    fn raise_probe_setting(&mut self) -> Result<i64> {
        let wanted = now() + 1;
        thread::sleep(Duration::from_millis(1));
        let mut value = self.probe_value.lock().expect("nothing panics under this lock");
        // Histories that queued for the lock share one change.
        if *value < wanted {
            *value = now();
            let setting = json!({"Name": PROBE_SETTING, "Value": value.to_string()});
            let resource =
                json!({"ResourceType": 2, "ResourceName": PROBE_TOPIC, "Configs": [setting]});
            self.call("IncrementalAlterConfigs", 0, json!({"Resources": [resource]}))?;
        }
        Ok(wanted)
    }

    /// Returns once earlier requests on other connections have been served or parked. Kafka runs
    /// with one thread at each stage, so it is enough to follow them through every queue: one
    /// heartbeat to get behind them, one for each coordinator partition, one to flush replies.
    pub fn drain_queues(&mut self) -> Result<()> {
        for group in [PROBE_GROUPS; 2].as_flattened() {
            self.call("Heartbeat", 0, json!({"GroupId": group}))?;
        }
        Ok(())
    }

    fn call(&mut self, api: &str, version: i16, body: Value) -> Result<Value> {
        self.connection.call(&Request::new(api, version, body))
    }

    fn poll(&mut self, request: &Request, done: impl Fn(&Value) -> bool) -> Result<bool> {
        let start = Instant::now();
        while !done(&self.connection.call(request)?) {
            if start.elapsed() > PATIENCE {
                return Ok(false);
            }
            thread::sleep(
                start.elapsed().clamp(Duration::from_millis(3), Duration::from_millis(200)),
            );
        }
        Ok(true)
    }
}
