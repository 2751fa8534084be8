//! Frameworks that promise exactly-once keep the promise through a crash inside a transaction.

use fencepost_tests::{Process, need, toolchain, unique};

use crate::instance::{Ending, Instance, Setting};

pub fn streams_counts_survive_a_kill(setting: &Setting) {
    let java = need!(toolchain::java("tests/fixtures/clients/streams", &[]));
    let mut pipe = Pipe::new(setting);
    let state = tempfile::tempdir().unwrap();
    let arguments = pipe.arguments();
    let start = |hang_after| {
        let mut app = java.command("WordCount");
        Process::spawn(app.args(&arguments).arg(state.path()).arg(hang_after))
    };

    let app = start("b=2");
    pipe.write(&["a", "b", "a"]);
    pipe.expect(&["a=1", "b=1", "a=2"]);
    pipe.write(&["b"]);
    pipe.expect_uncommitted("b=2");
    app.kill();

    let _app = start("nothing");
    pipe.write(&["a", "b"]);
    pipe.expect(&["b=2", "a=3", "b=3"]);
}

pub fn spring_rolls_back_and_redelivers(setting: &Setting) {
    let java = need!(toolchain::java("tests/fixtures/clients/spring", &[]));
    let mut pipe = Pipe::new(setting);
    let [bootstrap, input, output] = pipe.arguments();
    let _app = Process::spawn(java.command("relay.Relay").args([
        format!("--input={input}"),
        format!("--output={output}"),
        format!("--spring.kafka.bootstrap-servers={bootstrap}"),
        format!("--spring.kafka.producer.transaction-id-prefix={input}-"),
        "--spring.kafka.consumer.isolation-level=read_committed".into(),
        "--spring.kafka.consumer.auto-offset-reset=earliest".into(),
    ]));

    pipe.write(&["one", "crash", "two"]);
    // One transaction a record; offsets 2 and 3 hold the first copy and its abort marker.
    pipe.reader.sees(&[(0, "ONE"), (4, "CRASH"), (6, "TWO")]);
    setting.observer.expect_offsets(&output, 8, 8);
    assert_eq!(setting.observer.stable_offset(&format!("relay-{input}"), &input, 0), Some(3));
    setting.observer.wait_for_topic(&input, 2);
}

pub fn flink_restores_from_a_checkpoint(setting: &Setting) {
    let java = need!(toolchain::java("tests/fixtures/clients/flink", &[]));
    let mut pipe = Pipe::new(setting);
    let mut app = Process::spawn(java.command("Relay").args(pipe.arguments()));

    pipe.write(&["one", "two"]);
    pipe.expect(&["ONE", "TWO"]);
    pipe.write(&["crash"]);
    pipe.expect_uncommitted("CRASH");
    app.send_line("now");

    pipe.write(&["three"]);
    pipe.expect(&["CRASH", "THREE"]);
}

pub fn the_message_copier_survives_random_aborts(setting: &Setting) {
    let mut copier = need!(toolchain::reference_kafka());
    let mut pipe = Pipe::new(setting);
    let values: Vec<String> = (0..60).map(|number| format!("value-{number}")).collect();
    let values: Vec<&str> = values.iter().map(String::as_str).collect();
    pipe.write(&values);

    let [bootstrap, input, output] = pipe.arguments();
    let id = unique("copier");
    let arguments = format!(
        "tool TransactionalMessageCopier --broker-list {bootstrap} --input-topic {input} \
         --input-partition 0 --output-topic {output} --transactional-id {id} --consumer-group {id} \
         --transaction-size 5 --enable-random-aborts --group-mode --use-group-metadata"
    );
    let _copier = Process::spawn(copier.args(arguments.split(' ')));
    pipe.expect(&values);
    assert_eq!(setting.observer.stable_offset(&id, &input, 0), Some(60));
}

/// The two ends of an application.
struct Pipe<'a> {
    setting: &'a Setting<'a>,
    input: String,
    output: String,
    writer: Instance,
    reader: Instance,
}

impl<'a> Pipe<'a> {
    fn new(setting: &'a Setting) -> Self {
        let (input, output) = (setting.create_topic("in", 1), setting.create_topic("out", 1));
        let (writer, reader) = (setting.producer("writer"), setting.reader(&output));
        Self { setting, input, output, writer, reader }
    }

    fn arguments(&self) -> [String; 3] {
        [self.setting.bootstrap(), &self.input, &self.output].map(str::to_owned)
    }

    fn write(&mut self, values: &[&str]) {
        self.writer.begin();
        for value in values {
            self.writer.send(&self.input, 0, value);
        }
        self.writer.end(Ending::Commit);
    }

    /// The next committed output is exactly this.
    #[track_caller]
    fn expect(&mut self, expected: &[&str]) {
        let records = self.reader.poll_until(|records| records.len() >= expected.len());
        let values: Vec<_> = records.iter().map(|record| &record.value).collect();
        assert_eq!(values, expected);
        self.reader.sees_nothing();
    }

    /// The value is in the output, inside a transaction that has not committed.
    #[track_caller]
    fn expect_uncommitted(&mut self, value: &str) {
        let mut reader = self.setting.uncommitted_reader(&self.output);
        reader.poll_until(|records| records.iter().any(|record| record.value == value));
        self.reader.sees_nothing();
    }
}
