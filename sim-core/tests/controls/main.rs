//! What commands and request rules do to the cluster.

mod explanations;
#[path = "../harness/mod.rs"]
mod harness;
mod replication;
mod rules;
mod state;

use harness::{Harness, transactional};
use sim_core::Producer;

/// Takes the id, and writes one record to `orders:0` under transaction version 2.
fn open_transaction(kafka: &mut Harness, id: &str) -> Producer {
    let producer = kafka.init(id);
    assert_eq!(kafka.produce(12, Some(id), &transactional(producer, 0, &[id])).error_code, 0);
    producer
}

fn refusal(kafka: &mut Harness, command: serde_json::Value) -> String {
    kafka.try_command(command).unwrap_err().to_string()
}
