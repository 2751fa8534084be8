use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, thread};

use fencepost_tests::{PATIENCE, Process, run, wait_for, wait_until};
use nix::sys::signal::Signal;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaResult;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

use crate::{assert_ends, catalogue, fencepost_run};

/// Does what `list` says that an actor does, under names of its own.
fn act(
    config: &mut ClientConfig,
    actor: &str,
    duties: &[String],
    is_over: &AtomicBool,
) -> KafkaResult<()> {
    let level = if actor == "ru" { "read_uncommitted" } else { "read_committed" };
    let consumer: BaseConsumer =
        config.clone().set("group.id", "mine").set("isolation.level", level).create()?;
    if duties == ["read"] {
        consumer.subscribe(&["my-topic"])?;
        while !is_over.load(Ordering::Relaxed) {
            consumer.poll(Duration::from_millis(50)).transpose()?;
        }
        return Ok(());
    }
    let producer: BaseProducer = config.set("transactional.id", format!("my-{actor}")).create()?;
    let mut is_open = false;
    for duty in duties.iter().map(String::as_str) {
        if duty != "init" && !is_open {
            producer.begin_transaction()?;
        }
        is_open = matches!(duty, "send" | "send offsets");
        match duty {
            "init" => producer.init_transactions(PATIENCE)?,
            "send" | "be refused" => {
                for value in ["x", "y"] {
                    let record = BaseRecord::<(), _>::to("my-topic").payload(value);
                    producer.send(record).map_err(|(error, _)| error)?;
                    producer.flush(PATIENCE)?;
                }
            }
            "send offsets" => {
                let mut offsets = TopicPartitionList::new();
                offsets.add_partition_offset("never-read", 0, Offset::Offset(1))?;
                producer.send_offsets_to_transaction(
                    &offsets,
                    &consumer.group_metadata().unwrap(),
                    PATIENCE,
                )?;
            }
            "commit" => producer.commit_transaction(PATIENCE)?,
            "abort" => producer.abort_transaction(PATIENCE)?,
            other => panic!("no duty is called {other}"),
        }
    }
    Ok(())
}

/// With no command, so that the address has to be read from what is printed.
fn play(scenario: &str, actor: &str, duties: Vec<String>) {
    let process =
        Process::spawn(&mut fencepost_run(&format!("{scenario} --actor {actor} --timeout 2m")));
    let address = wait_for("the address", || {
        Some(process.stderr().split_once("bootstrap.servers=")?.1.split_once('\n')?.0.to_owned())
    });
    let (name, is_over) = (actor.to_owned(), Arc::new(AtomicBool::new(false)));
    let is_told = Arc::clone(&is_over);
    // Never joined: its fate is not the verdict, and librdkafka can close for ever without a broker.
    thread::spawn(move || {
        act(ClientConfig::new().set("bootstrap.servers", &address), &name, &duties, &is_told)
    });
    let finished = process.wait();
    is_over.store(true, Ordering::Relaxed);
    assert_ends(&finished, 0, &[&format!("{actor} (your program")]);
}

#[test]
fn every_actor_that_is_listed_as_playable_can_be_played() {
    let catalogue = catalogue();
    thread::scope(|scope| {
        for entry in &catalogue {
            for role in entry["playable"].as_array().unwrap() {
                let duties = serde_json::from_value(role["does"].clone()).unwrap();
                scope.spawn(move || {
                    play(entry["name"].as_str().unwrap(), role["actor"].as_str().unwrap(), duties)
                });
            }
        }
    });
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
