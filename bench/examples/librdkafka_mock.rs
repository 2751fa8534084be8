//! librdkafka's mock cluster, as a process of its own.

fn main() -> anyhow::Result<()> {
    let cluster = rdkafka::mocking::MockCluster::new(3)?;
    println!(r#"{{"bootstrap":"{}"}}"#, cluster.bootstrap_servers());
    loop {
        std::thread::park();
    }
}
