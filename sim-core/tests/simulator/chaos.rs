//! Random commands. Many are refused for the state they find, which is part of the test.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::harness::Harness;
use crate::invent::NAMES;

/// The faults that may break Kafka's own guarantee. Each level includes the one before.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Hazards {
    None,
    /// Harmless under transaction version 2.
    LateRequests,
    UncleanElections,
}

pub struct Chaos {
    hazards: Hazards,
    /// For each fault in force, the command that ends it.
    remedies: Vec<Value>,
    rules: usize,
}

impl Chaos {
    pub fn new(hazards: Hazards) -> Self {
        Self { hazards, remedies: Vec::new(), rules: 0 }
    }

    pub fn strike(&mut self, kafka: &mut Harness, random: &mut Rng) {
        let node = random.i32(1..=3);
        let id = ["a", "bb", "shared", "*"][random.usize(..4)];
        let topic = NAMES[random.usize(..NAMES.len())];
        let partition = format!("{topic}:{}", random.i32(0..2));
        let unclean = self.hazards == Hazards::UncleanElections;
        if unclean && random.u32(0..4) == 0 {
            return self.elect_a_stopped_node(kafka, &partition);
        }
        let (command, remedy) = match random.u32(0..22) {
            0 => (json!({ "stop": { "node": node } }), json!({ "start": { "node": node } })),
            1 => (json!({ "crash": { "node": node } }), json!({ "start": { "node": node } })),
            2 | 3 => (json!({ "stall": { "node": node } }), json!({ "resume": { "node": node } })),
            4..7 => (
                json!({ "move-leader": { "partition": partition, "node": node, "unclean": unclean } }),
                json!(null),
            ),
            7 => (
                json!({ "move-coordinator": { "transactional-id": id, "node": node, "loading": "30ms" } }),
                json!(null),
            ),
            8 => (json!({ "move-coordinator": { "group": "*", "node": node } }), json!(null)),
            9 => (json!({ "fence": { "transactional-id": id } }), json!(null)),
            10 => (json!({ "expire-transaction": { "transactional-id": id } }), json!(null)),
            11 => (json!({ "expire-id": { "transactional-id": id } }), json!(null)),
            12 => (json!({ "expire-producer": { "topic": partition } }), json!(null)),
            13 => {
                (json!({ "set-epoch": { "transactional-id": "a", "epoch": 32764 } }), json!(null))
            }
            14 => (
                json!({ "hold-markers": { "topic": partition } }),
                json!({ "release-markers": {} }),
            ),
            15 => (json!({ "clock-advance": { "duration": "40s" } }), json!(null)),
            16 => (json!({ "clock-pause": {} }), json!({ "clock-resume": {} })),
            17 if random.bool() => (json!({ "evict": { "group": "*" } }), json!(null)),
            17 => (json!({ "rebalance": { "group": "*" } }), json!(null)),
            _ => self.rule(random),
        };
        if kafka.try_command(command).is_ok() && !remedy.is_null() {
            self.remedies.push(remedy);
        }
    }

    /// Chance alone seldom lines these up.
    fn elect_a_stopped_node(&mut self, kafka: &mut Harness, partition: &str) {
        let Some(node) =
            kafka.cluster.view().nodes.iter().find(|node| !node.running).map(|node| node.id)
        else {
            return;
        };
        kafka.command(json!({ "stall": { "node": node } }));
        kafka.command(json!({ "start": { "node": node } }));
        kafka
            .try_command(
                json!({ "move-leader": { "partition": partition, "node": node, "unclean": true } }),
            )
            .ok();
        self.remedies.push(json!({ "resume": { "node": node } }));
    }

    fn rule(&mut self, random: &mut Rng) -> (Value, Value) {
        self.rules += 1;
        let name = format!("rule-{}", self.rules);
        let api =
            ["EndTxn", "EndTxn", "Produce", "TxnOffsetCommit", "InitProducerId"][random.usize(..5)];
        let mut rule = json!({ "name": name, "api": api, "after": random.bool(), "times": 2, "probability": 0.7 });
        let (action, value) = match random.u32(0..5) {
            0 => (
                "error",
                json!(if api == "Produce" { "NOT_ENOUGH_REPLICAS" } else { "NOT_COORDINATOR" }),
            ),
            1 => ("disconnect", json!(true)),
            2 => ("silence", json!(true)),
            3 => ("delay", json!("500ms")),
            _ => ("hold", json!(true)),
        };
        rule[action] = value;
        if self.hazards == Hazards::None && matches!(action, "delay" | "hold") {
            rule["after"] = true.into();
        }
        (json!({ "fault-add": rule }), json!({ "fault-remove": { "name": name } }))
    }

    pub fn mend(&mut self, kafka: &mut Harness, random: &mut Rng) {
        if !self.remedies.is_empty() {
            kafka.command(self.remedies.swap_remove(random.usize(..self.remedies.len())));
        }
    }

    /// Ends every fault, and lets whatever is still open time out.
    pub fn heal(&mut self, kafka: &mut Harness) {
        self.remedies.drain(..).for_each(|remedy| drop(kafka.command(remedy)));
        kafka.wait(std::time::Duration::from_secs(120));
    }
}
