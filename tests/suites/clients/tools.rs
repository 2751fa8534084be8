//! Kafka's command-line tools and kcat, as an operator types them.

use std::process::Command;

use fencepost_tests::{Process, need, toolchain, unique, wait_until};

use crate::instance::{Ending, Setting};

pub fn topics_and_configs_are_managed(setting: &Setting) {
    need!(toolchain::reference_kafka());
    let topic = unique("managed");
    let topics = |flags: &str| tool(setting, "TopicCommand", &format!("--topic {topic} {flags}"));
    let configs = |flags: &str| tool(setting, "ConfigCommand", &format!("--topic {topic} {flags}"));

    topics("--create --partitions 2 --replication-factor 1 --config retention.ms=86400000");
    setting.observer.wait_for_topic(&topic, 2);
    topics("--alter --partitions 3");
    configs("--alter --add-config cleanup.policy=compact --delete-config retention.ms");
    assert_has(&configs("--describe"), "cleanup.policy=compact sensitive=false");

    let description = topics("--describe");
    assert_has(&description, "PartitionCount: 3 ReplicationFactor: 1");
    assert_has(&description, &format!("Topic: {topic} Partition: 2 Leader:"));
    assert!(!description.contains("retention.ms"), "{description}");

    topics("--delete");
    wait_until("the topic to go", || topics("--list").is_empty());
}

pub fn the_console_clients_and_group_offsets_work(setting: &Setting) {
    need!(toolchain::reference_kafka());
    let (topic, group) = (setting.create_topic("console", 1), unique("console"));
    let groups = |flags: &str| tool(setting, "consumer.group.ConsumerGroupCommand", flags);

    let producer = tool_command(setting, "ConsoleProducer", &format!("--topic {topic}"));
    with_input(producer, &["one", "two", "three"]);
    let flags = format!("--topic {topic} --group {group} --from-beginning --max-messages 2");
    assert_eq!(tool(setting, "consumer.ConsoleConsumer", &flags), "one two");

    assert_has(&groups("--list"), &group);
    let describe = format!("--group {group} --describe");
    // The partition, the group's offset, the log's end and the lag.
    assert_has(&groups(&describe), &format!("{group} {topic} 0 2 3 1"));
    groups(&format!("--group {group} --topic {topic} --reset-offsets --to-earliest --execute"));
    assert_eq!(setting.observer.stable_offset(&group, &topic, 0), Some(0));
    assert_has(&groups(&format!("--group {group} --delete")), "was successful");
    assert_eq!(setting.observer.stable_offset(&group, &topic, 0), None);
}

pub fn an_operator_finds_and_aborts_a_transaction(setting: &Setting) {
    need!(toolchain::reference_kafka());
    let (topic, id) = (setting.create_topic("stuck", 1), unique("stuck"));
    let transactions = |flags: &str| tool(setting, "TransactionsCommand", flags);
    let mut producer = setting.open(&format!("id={id} timeout=900000"));
    producer.begin();
    producer.send(&topic, 0, "committed");
    producer.end(Ending::Commit);
    producer.begin();
    producer.send(&topic, 0, "stuck");

    assert_has(
        &tool(setting, "FeatureCommand", "describe"),
        "transaction.version SupportedMinVersion: 0 SupportedMaxVersion: 2 FinalizedVersionLevel: 2",
    );
    assert_eq!(
        tool(setting, "GetOffsetShell", &format!("--topic {topic}")),
        format!("{topic}:0:3")
    );
    assert_has(&transactions("list"), &id);
    let description = transactions(&format!("describe --transactional-id {id}"));
    assert_has(&description, "Ongoing 900000");
    assert_has(&description, &format!("{topic}-0"));
    let partition = format!("--topic {topic} --partition 0");
    let producers = transactions(&format!("describe-producers {partition}"));
    assert!(producers.ends_with(" 2"), "its transaction starts at 2: {producers}");

    setting.observer.expect_offsets(&topic, 3, 2);
    transactions(&format!("abort {partition} --start-offset 2"));
    setting.observer.expect_offsets(&topic, 4, 4);
    let mut reader = setting.reader(&topic);
    reader.sees(&[(0, "committed")]);
    reader.sees_nothing();
}

pub fn a_planted_hanging_transaction_is_found_and_cleared(setting: &Setting) {
    need!(toolchain::reference_kafka());
    let topic = setting.create_topic("hanging", 1);
    let transactions =
        |flags: &str| tool(setting, "TransactionsCommand", &format!("{flags} --topic {topic}"));
    crate::faults::ctl(setting, &format!("hang-transaction {topic}:0"));
    setting.observer.expect_offsets(&topic, 1, 0);
    assert_has(&transactions("find-hanging"), &format!("{topic} 0"));
    transactions("abort --partition 0 --start-offset 0");
    setting.observer.expect_offsets(&topic, 2, 2);
}

pub fn kcat_lists_writes_and_reads(setting: &Setting) {
    let program = need!(toolchain::program("kcat"));
    let topic = setting.create_topic("kcat", 1);
    let kcat = |flags: &str, input: &[&str]| {
        let mut kcat = Command::new(&program);
        kcat.args(["-b", setting.bootstrap()]).args(flags.split(' '));
        with_input(kcat, input)
    };

    let metadata = kcat(&format!("-L -t {topic}"), &[]);
    assert_has(&metadata, &format!("{} brokers:", setting.observer.nodes()));
    assert_has(&metadata, &format!("topic \"{topic}\" with 1 partitions:"));

    kcat(&format!("-P -t {topic} -K: -H from=kcat -X transactional.id={topic}"), &["a:1", "b:2"]);
    setting.observer.expect_offsets(&topic, 3, 3);
    let read = "-e -f %o,%k,%s,%h\\n";
    let expected = "0,a,1,from=kcat 1,b,2,from=kcat";
    assert_eq!(kcat(&format!("-C -t {topic} {read}"), &[]), expected);
    assert_eq!(
        kcat(&format!("-G {topic} -X auto.offset.reset=earliest {read} {topic}"), &[]),
        expected
    );
    assert_eq!(kcat(&format!("-Q -t {topic}:0:1"), &[]), format!("{topic} [0] offset 0"));
}

pub fn kafkas_formatters_decode_the_internal_topics(setting: &Setting) {
    need!(toolchain::reference_kafka());
    let topic = setting.create_topic("formatted", 1);
    // These names hash to partitions 16 and 3.
    let mut worker = setting.open(&format!("id=t group=g topic={topic}"));
    wait_until("an assignment", || {
        worker.poll();
        worker.assigned() > 0
    });
    worker.begin();
    worker.ask("stage 0 7");
    worker.end(Ending::Commit);
    let read = |place: &str, count: u8, formatter: &str| {
        let formatter = format!("org.apache.kafka.tools.consumer.{formatter}MessageFormatter");
        let flags = format!(
            "--topic {place} --offset earliest --max-messages {count} --formatter {formatter}"
        );
        tool(setting, "consumer.ConsoleConsumer", &flags)
    };

    let offsets = read("__consumer_offsets --partition 3", 2, "Offsets");
    assert_has(&offsets, &format!(r#"{{"group":"g","topic":"{topic}","partition":0}}"#));
    assert_has(&offsets, r#""version":4,"data":{"offset":7,"#);
    let group = read("__consumer_offsets --partition 3", 1, "GroupMetadata");
    assert_has(&group, r#""protocolType":"consumer","generation":1,"#);
    assert_has(&group, r#""clientHost":"/127.0.0.1""#);
    let log = read("__transaction_state --partition 16", 4, "TransactionLog");
    assert_has(&log, r#"{"transactionalId":"t"}"#);
    assert_has(&log, r#"[{"topic":"__consumer_offsets","partitionIds":[3]}]"#);
    for status in [0, 1, 2, 4] {
        assert_has(&log, &format!(r#""transactionStatus":{status},"#));
    }
}

fn tool(setting: &Setting, class: &str, flags: &str) -> String {
    with_input(tool_command(setting, class, flags), &[])
}

fn tool_command(setting: &Setting, class: &str, flags: &str) -> Command {
    let mut tool = toolchain::reference_kafka().expect("the test has checked");
    tool.args(["tool", class, "--bootstrap-server", setting.bootstrap()]);
    tool.args(flags.split(' '));
    tool
}

/// The output of a command that must succeed, with single spaces between its words.
fn with_input(mut command: Command, lines: &[&str]) -> String {
    let mut process = Process::spawn(&mut command);
    for line in lines {
        process.send_line(line);
    }
    process.wait().success().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_has(output: &str, part: &str) {
    assert!(output.contains(part), "no `{part}` in: {output}");
}
