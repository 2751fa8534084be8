//! A small cluster for the targets to send frames to.

use std::sync::LazyLock;
use std::time::Duration;

use sim_core::{Config, ConnectionId, Input, ListenerId, Machine, NodeId};

/// Small limits, so that the fuzzer spends its time on new paths and not on large values.
static CONFIG: LazyLock<Config> = LazyLock::new(|| {
    let mut config = Config::new(1);
    config.topics.push(("t".into(), 1));
    for (name, value) in [
        ("offsets.topic.num.partitions", "1"),
        ("transaction.state.log.num.partitions", "1"),
        ("fencepost.max.partitions", "20"),
        ("fencepost.max.expanded.batch.bytes", "100000"),
    ] {
        config.settings.set(name, value).expect("a valid setting");
    }
    config
});

/// Sends each frame on a connection of its own to a one-node cluster with the topic `t`.
pub fn serve<'a>(frames: impl IntoIterator<Item = &'a [u8]>) -> Machine {
    let mut cluster = Machine::new(CONFIG.clone()).expect("a valid config");
    for (second, frame) in (0..).zip(frames) {
        let connection = ConnectionId(second);
        let connected = Input::Connected {
            connection,
            node: NodeId(1),
            listener: ListenerId(0),
            host: [127, 0, 0, 1].into(),
        };
        for input in [connected, Input::Request { connection, frame: frame.to_vec().into() }] {
            cluster.step(Duration::from_secs(second), input, &mut Vec::new());
        }
    }
    assert_eq!(cluster.check_invariants(), Ok(()));
    cluster
}
