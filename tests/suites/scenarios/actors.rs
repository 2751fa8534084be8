use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, thread};

use fencepost_tests::{PATIENCE, Process, run, wait_for, wait_until};
use nix::sys::signal::Signal;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::KafkaResult;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Offset};
use serde::Deserialize;

use crate::{assert_ends, catalogue, fencepost_run};

/// What `list` says of an actor.
#[derive(Clone, Deserialize)]
struct Role {
    actor: String,
    does: Vec<String>,
    reads: Vec<String>,
    writes: Vec<String>,
    isolation: String,
}

/// Does what an actor does, with an id and a group of its own.
fn act(config: &mut ClientConfig, role: &Role, is_over: &AtomicBool) -> KafkaResult<()> {
    let Role { actor, does: duties, reads, writes, isolation } = role;
    let has = |duty: &str| duties.iter().any(|it| it == duty);
    let mut reading = config.clone();
    reading.set("group.id", "mine").set("isolation.level", isolation);
    reading.set("enable.auto.commit", "false").set("auto.offset.reset", "earliest");
    // It would wait five minutes after a lookup that was lost with its bootstrap connection.
    reading.set("topic.metadata.refresh.interval.ms", "2000");
    let consumer: BaseConsumer = reading.create()?;
    let read = || consumer.poll(Duration::from_millis(50)).is_some_and(|it| it.is_ok());
    if has("read") {
        consumer.subscribe(&Vec::from_iter(reads.iter().map(String::as_str)))?;
    }
    if has("init") {
        config.set("transactional.id", format!("my-{actor}"));
    }
    let mut producer: BaseProducer = config.create()?;
    let write = |producer: &BaseProducer| {
        let topic = writes.first().map_or("my-output", String::as_str);
        ["x", "y"].into_iter().try_for_each(|value| {
            let record = BaseRecord::to(topic).key("k").payload(value);
            producer.send(record).map_err(|(error, _)| error)?;
            producer.flush(PATIENCE)
        })
    };
    let (mut is_open, mut has_read) = (false, false);
    for duty in duties.iter().map(String::as_str) {
        if has("init") && !is_open && ["send", "send offsets", "be refused"].contains(&duty) {
            is_open = producer.begin_transaction().map(|()| true)?;
        }
        match duty {
            "init" => {
                (producer, is_open) = (config.create()?, false);
                producer.init_transactions(PATIENCE)?
            }
            "join" => {}
            "read" => {
                while !has_read && !read() && !is_over.load(Ordering::Relaxed) {}
                while read() {}
                has_read = true;
            }
            "send" => write(&producer)?,
            "be refused" => {
                _ = write(&producer).and_then(|()| producer.commit_transaction(PATIENCE))
            }
            "send offsets" => {
                let mut offsets = consumer.position()?;
                offsets.add_partition_offset("never-read", 0, Offset::Offset(1))?;
                let group = consumer.group_metadata().unwrap();
                producer.send_offsets_to_transaction(&offsets, &group, PATIENCE)?;
            }
            "commit offsets" => consumer.commit(&consumer.position()?, CommitMode::Sync)?,
            "commit" => is_open = producer.commit_transaction(PATIENCE).map(|()| false)?,
            "abort" => {
                is_open = producer.abort_transaction(PATIENCE).map(|()| false)?;
                if has("read") {
                    consumer.seek(&reads[0], 0, Offset::Beginning, PATIENCE)?;
                    has_read = false;
                }
            }
            other => panic!("no duty is called {other}"),
        }
    }
    while !is_over.load(Ordering::Relaxed) {
        if read() && has("commit offsets") {
            consumer.commit(&consumer.position()?, CommitMode::Sync)?;
        }
    }
    Ok(())
}

/// With no command, so that the address has to be read from what is printed.
fn play(scenario: &str, role: Role) -> String {
    let actor = role.actor.clone();
    let call = format!("{scenario} --actor {actor} --timeout 2m");
    let process = Process::spawn(&mut fencepost_run(&call));
    let address = wait_for("the address", || {
        Some(process.stderr().split_once("bootstrap.servers=")?.1.split_once('\n')?.0.to_owned())
    });
    let is_over = Arc::new(AtomicBool::new(false));
    let is_told = Arc::clone(&is_over);
    // Never joined: its fate is not the verdict, and librdkafka can close for ever without a broker.
    thread::spawn(move || {
        act(ClientConfig::new().set("bootstrap.servers", &address), &role, &is_told)
    });
    let finished = process.wait();
    is_over.store(true, Ordering::Relaxed);
    assert_ends(&finished, 0, &[&format!("{actor} (your program")]);
    finished.stdout
}

#[test]
fn every_actor_that_is_listed_as_playable_can_be_played() {
    let catalogue = catalogue();
    thread::scope(|scope| {
        for (rank, entry) in catalogue.iter().enumerate() {
            for mut role in Vec::<Role>::deserialize(&entry["playable"]).unwrap() {
                // The first stories have to learn the program's topic as well.
                for topic in role.reads.iter_mut().chain(&mut role.writes).filter(|_| rank < 4) {
                    *topic = "my-topic".to_owned();
                }
                scope.spawn(move || play(entry["name"].as_str().unwrap(), role));
            }
        }
    });
}

/// Plays `a` in a story of its own, with a reader `r` and another producer `b`.
fn play_own(partitions: i32, actions: &str) -> String {
    let file = tempfile::NamedTempFile::with_suffix(".yaml").unwrap();
    let actors = "a: { transactional.id: a }, b: { transactional.id: b }, \
                  r: { group.id: r, isolation.level: read_committed }";
    let head = format!(
        "title: Own\ntopics: {{ t: {{ partitions: {partitions} }} }}\nactors: {{ {actors} }}"
    );
    fs::write(&file, format!("{head}\nsteps: [{{ title: All, do: [{actions}] }}]")).unwrap();
    let role = serde_json::json!({
        "actor": "a", "does": ["init", "send"], "reads": [], "writes": ["my-topic"],
        "isolation": "read_committed",
    });
    play(file.path().to_str().unwrap(), Role::deserialize(role).unwrap())
}

#[test]
fn a_record_is_known_by_its_writer_and_a_scripted_readers_offsets_are_checked() {
    let actions = "init: { by: a }, send: { by: a, topic: t, value: x }, time-out: { by: a }, \
        init: { by: b }, send: { by: b, topic: t, value: x }, commit: { by: b }, \
        poll: { by: r, sees: [x] }, commit-offsets: { by: r }, \
        expect: { consumer: r, partition: t:0, committed: 4 }";
    for partitions in [1, 2] {
        let transcript = play_own(partitions, actions);
        assert!(transcript.contains(r#"✓ r polls, and sees "x""#), "{transcript}");
        assert!(transcript.contains(": committed offset "), "{transcript}");
        assert!(!transcript.contains("not checked"), "{transcript}");
    }
}

#[test]
fn a_program_that_exits_at_once_fails_the_story() {
    let finished =
        run(fencepost_run("eos-fencing --actor tx-zombie -- sh -c")
            .arg("echo at {bootstrap}; exit 3"));
    let parts =
        ["at 127.0.0.1:", "expected: initTransactions()", "(exit status: 3); it never connected"];
    assert_ends(&finished, 1, &parts);
}

/// Runs a program that never connects and has a child, and waits until that child is gone.
fn leaves_no_process(timeout: &str, end: impl FnOnce(Process)) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let script = format!("sleep 600 & echo $! > {}; wait", file.path().display());
    let mut command =
        fencepost_run(&format!("eos-fencing --actor eos --timeout {timeout} -- sh -c"));
    let process = Process::spawn(command.arg(script));
    let child: u32 =
        wait_for("the child's id", || fs::read_to_string(&file).ok()?.trim().parse().ok());
    end(process);
    wait_until("the child to end", || {
        let state =
            run(std::process::Command::new("ps").args(["-o", "stat=", "-p", &child.to_string()]));
        state.stdout.trim().is_empty() || state.stdout.contains('Z')
    });
}

#[test]
fn a_program_that_never_connects_is_stopped_with_its_children() {
    leaves_no_process("2s", |process| {
        assert_ends(&process.wait(), 1, &["expected: a fetch", "it never connected"])
    });
}

#[test]
fn an_interrupt_stops_the_program_and_its_children() {
    leaves_no_process("10m", |process| {
        process.signal(Signal::SIGINT);
        assert_ends(&process.wait(), 130, &[]);
    });
}
