//! What is measured on a running broker. Each workload then checks that its work was done.

use std::process::Command;
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use sim_core::{Outcome, Record};

use crate::brokers::{Broker, Keeps, Running, go_program};
use crate::client::{Client, Topic};
use crate::reads::{fetch_request, whole};
use crate::writes::{Producer, plain, records};

pub const MEGABYTE: f64 = 1e6;
/// The batches in a bulk write, which come to 260 MB.
const BULK_BATCHES: usize = 2500;
const IDLE: Duration = Duration::from_secs(2);
/// Linux tells its host of free pages after two seconds.
const REST: Duration = Duration::from_secs(3);

pub fn small_batch() -> Vec<Record> {
    records(1, 100)
}

fn bulk_batch() -> Vec<Record> {
    records(100, 1024)
}

/// How long a rate is measured for. A JVM needs longer, to compile what it runs.
fn duration(broker: Broker) -> Duration {
    Duration::from_secs(if broker == Broker::Kafka { 4 } else { 1 })
}

/// Returns how often `step` ran, and how often a second.
pub fn repeat(duration: Duration, mut step: impl FnMut() -> Result<()>) -> Result<(usize, f64)> {
    let (started, mut count) = (Instant::now(), 0);
    while started.elapsed() < duration {
        step()?;
        count += 1;
    }
    Ok((count, count as f64 / started.elapsed().as_secs_f64()))
}

pub fn connect_to_new_topic(running: &Running) -> Result<(Client, Topic)> {
    let mut client = Client::connect(running)?;
    let topic = client.create_topic(1)?;
    Ok((client, topic))
}

pub fn first_commit_ms(running: &Running) -> Result<f64> {
    let (mut client, topic) = connect_to_new_topic(running)?;
    let records = small_batch();
    let offset = Producer::new(&mut client, &topic)?.commit(&mut client, &records)?;
    client.fetch(&topic, offset, plain(&records).bytes().len())?;
    Ok(running.started.elapsed().as_secs_f64() * 1e3)
}

pub fn idle_megabytes(running: &Running) -> Result<f64> {
    first_commit_ms(running)?;
    Ok(running.resident_bytes()? / MEGABYTE)
}

pub fn idle_cpu_microseconds(running: &Running) -> Result<f64> {
    first_commit_ms(running)?;
    // For the broker to notice that the client has left.
    thread::sleep(IDLE / 4);
    let before = running.cpu_time()?;
    thread::sleep(IDLE);
    Ok((running.cpu_time()?.saturating_sub(before)).div_duration_f64(IDLE) * 1e6)
}

struct Committed {
    per_second: f64,
    broker_cpu_each: Duration,
}

fn commit_for_a_while(running: &Running, in_step: &Barrier) -> Result<Committed> {
    let records = small_batch();
    let ready = connect_to_new_topic(running).and_then(|(mut client, topic)| {
        let mut producer = Producer::new(&mut client, &topic)?;
        let last = producer.commit(&mut client, &records)?;
        Ok((client, topic, producer, last))
    });
    in_step.wait();
    let (mut client, topic, mut producer, mut last) = ready?;
    let before = running.cpu_time()?;
    let (count, per_second) = repeat(duration(running.broker), || {
        (producer.commit(&mut client, &records)).map(|offset| last = offset)
    })?;
    let cpu = running.cpu_time()?.saturating_sub(before);
    client.audit(&topic, count + 1, last)?;
    Ok(Committed { per_second, broker_cpu_each: cpu.div_f64(count as f64) })
}

pub fn transactions_per_second<const PRODUCERS: usize>(running: &Running) -> Result<f64> {
    let in_step = Barrier::new(PRODUCERS);
    thread::scope(|scope| {
        let producers =
            [(); PRODUCERS].map(|()| scope.spawn(|| commit_for_a_while(running, &in_step)));
        let results = producers.map(|thread| thread.join().expect("a producer does not panic"));
        results.into_iter().map(|each| Ok(each?.per_second)).sum()
    })
}

pub fn transaction_cpu_microseconds(running: &Running) -> Result<f64> {
    let committed = commit_for_a_while(running, &Barrier::new(1))?;
    Ok(committed.broker_cpu_each.as_secs_f64() * 1e6)
}

pub fn franz_go_transactions_per_second(running: &Running) -> Result<f64> {
    let (mut client, topic) = connect_to_new_topic(running)?;
    let duration = format!("{:?}", duration(running.broker));
    let output = Command::new(go_program("./franz")?)
        .args([&running.bootstrap, topic.name.as_str(), &duration])
        .arg(client.newest_api_versions().to_string())
        .output()?;
    let log = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "franz-go: {}", log.trim());
    let (count, last_offset, per_second) = serde_json::from_slice(&output.stdout)?;
    client.audit(&topic, count, last_offset)?;
    Ok(per_second)
}

pub fn copies_per_second(running: &Running) -> Result<f64> {
    const INPUT_BATCHES: i64 = 500;
    const BATCH_RECORDS: i64 = 10;
    let (mut client, input) = connect_to_new_topic(running)?;
    let (output, group) = (client.create_topic(1)?, client.new_group()?);
    let records = records(BATCH_RECORDS as usize, 100);
    let batch = plain(&records);
    client.fill(&input, &batch, INPUT_BATCHES as usize)?;
    let mut producer = Producer::new(&mut client, &output)?;
    let (mut position, mut last) = (0, 0);
    let mut copy = || {
        position %= INPUT_BATCHES * BATCH_RECORDS;
        client.fetch(&input, position, batch.bytes().len())?;
        position += BATCH_RECORDS;
        last = producer.send(&mut client, &records)?;
        producer.send_offset(&mut client, &group, &input, position)?;
        producer.end(&mut client, Outcome::Commit)
    };
    copy()?;
    let (count, per_second) = repeat(duration(running.broker), copy)?;
    client.audit(&output, count + 1, last)?;
    if running.broker.keeps() != Keeps::Nothing {
        client.expect_offset(&group, &input, position)?;
    }
    Ok(per_second)
}

struct Bulk {
    client: Client,
    topic: Topic,
    bytes: f64,
    time: Duration,
    resident_before: f64,
    resident_after: f64,
}

fn write_bulk(running: &Running) -> Result<Bulk> {
    let (mut client, topic) = connect_to_new_topic(running)?;
    let batch = plain(&bulk_batch());
    client.fill(&topic, &batch, 1)?;
    let resident_before = running.resident_bytes()?;
    let started = Instant::now();
    let last = client.fill(&topic, &batch, BULK_BATCHES)?;
    let (time, resident_after) = (started.elapsed(), running.resident_bytes()?);
    client.audit(&topic, BULK_BATCHES + 1, last)?;
    Ok(Bulk {
        client,
        topic,
        bytes: (BULK_BATCHES * batch.bytes().len()) as f64,
        time,
        resident_before,
        resident_after,
    })
}

/// Another process has just used and freed as much memory, so no host has taken it back.
pub fn produce_into_used_memory(running: &Running) -> Result<f64> {
    if running.broker != Broker::Kafka {
        write_bulk(&running.broker.start()?)?;
    }
    produce_megabytes_per_second(running)
}

/// The host of a virtual machine may take back pages that stay free, and must then find new ones.
pub fn produce_into_rested_memory(running: &Running) -> Result<f64> {
    ensure!(running.broker != Broker::Kafka, "it stores records on disk");
    thread::sleep(REST);
    produce_megabytes_per_second(running)
}

fn produce_megabytes_per_second(running: &Running) -> Result<f64> {
    let bulk = write_bulk(running)?;
    Ok(bulk.bytes / MEGABYTE / bulk.time.as_secs_f64())
}

fn check_stores_in_memory(broker: Broker) -> Result<()> {
    ensure!(broker != Broker::Kafka, "it stores records on disk");
    ensure!(broker.keeps() == Keeps::Everything, "it does not keep what it is sent");
    Ok(())
}

pub fn resident_bytes_per_stored_byte(running: &Running) -> Result<f64> {
    check_stores_in_memory(running.broker)?;
    write_bulk(running).map(|bulk| bulk.resident_after / bulk.bytes)
}

pub fn percent_kept_after_deletion(running: &Running) -> Result<f64> {
    check_stores_in_memory(running.broker)?;
    let mut bulk = write_bulk(running)?;
    bulk.client.delete_topic(bulk.topic)?;
    thread::sleep(IDLE);
    let kept = running.resident_bytes()? - bulk.resident_before;
    Ok(100.0 * kept.max(0.0) / (bulk.resident_after - bulk.resident_before))
}

/// Each request reads one transaction of ten batches. One transaction in ten is aborted.
pub fn fetch_megabytes_per_second(running: &Running) -> Result<f64> {
    const TRANSACTIONS: usize = 100;
    const BATCHES: usize = 10;
    const PASSES: usize = 5;
    let keeps = running.broker.keeps();
    ensure!(keeps != Keeps::Tail, "it does not keep what it is sent");
    let (mut client, topic) = connect_to_new_topic(running)?;
    let mut producer = Producer::new(&mut client, &topic)?;
    let records = bulk_batch();
    let bytes = BATCHES * plain(&records).bytes().len();
    let (mut requests, mut committed, mut last) = (Vec::new(), 0, 0);
    for index in 0..TRANSACTIONS {
        let first = producer.send(&mut client, &records)?;
        for _ in 1..BATCHES {
            last = producer.send(&mut client, &records)?;
        }
        let outcome = if index % 10 == 0 { Outcome::Abort } else { Outcome::Commit };
        producer.end(&mut client, outcome)?;
        committed += BATCHES * usize::from(outcome == Outcome::Commit);
        requests.push(client.encode(&fetch_request(&topic, first, bytes))?);
    }
    client.audit(&topic, committed, last)?;

    let (count, started) = (TRANSACTIONS * PASSES, Instant::now());
    let connection = client.connection(topic.leader)?;
    connection.pipeline(&mut requests, count, |reply| whole(reply, bytes).map(drop))?;
    Ok((count * bytes) as f64 / MEGABYTE / started.elapsed().as_secs_f64())
}
