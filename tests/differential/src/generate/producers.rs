//! Plain, idempotent and transactional producers, with their zombies and their late requests.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use fastrand::Rng;
use serde_json::{Value, json};

use super::topics::Partition;
use super::{Generator, batches, number, offsets};
use crate::codes::{CONCURRENT_TRANSACTIONS, INVALID_PRODUCER_EPOCH, NONE, PRODUCER_FENCED};
use crate::history::{LONG_TIMEOUT_MS, Request, SHORT_TIMEOUT_MS, Step, error_codes, items};
use crate::play::MADE_UP_PRODUCER_ID;

pub const TRANSACTIONAL_IDS: [&str; 3] = ["$tx-1", "$tx-2", "$tx-3"];

const FENCED: [i64; 2] = [INVALID_PRODUCER_EPOCH, PRODUCER_FENCED];
const RESENT_APIS: [&str; 7] = [
    "Produce",
    "EndTxn",
    "InitProducerId",
    "AddPartitionsToTxn",
    "AddOffsetsToTxn",
    "TxnOffsetCommit",
    "OffsetCommit",
];

#[derive(Clone, Copy, Default, PartialEq)]
enum Kind {
    #[default]
    Plain,
    Idempotent,
    Transactional(&'static str),
}

#[derive(Clone, Default)]
struct Producer {
    kind: Kind,
    /// Speaks the second transaction protocol.
    modern: bool,
    /// The producer id and epoch.
    identity: Option<(Value, i64)>,
    fenced: bool,
    sequences: BTreeMap<Partition, i64>,
    added: BTreeSet<Partition>,
    in_transaction: bool,
}

pub struct Producers {
    all: Vec<Producer>,
    /// The transactional ids whose transactions are meant to time out.
    hasty: BTreeSet<String>,
}

impl Producers {
    pub fn new(rng: &mut Rng) -> Self {
        let [first, second, third] = TRANSACTIONAL_IDS.map(Kind::Transactional);
        let others =
            [first, second, second, third, Kind::Idempotent, Kind::Idempotent, Kind::Plain];
        let mut kinds = vec![first];
        kinds.extend((0..rng.u32(..=3)).filter_map(|_| rng.choice(others)));
        let all = kinds.into_iter().map(|kind| Producer {
            kind,
            modern: rng.bool(),
            ..Producer::default()
        });
        Self { all: all.collect(), hasty: BTreeSet::new() }
    }

    pub fn observe(&mut self, request: &Request, reply: &Value) {
        if let ("InitProducerId", Some(id)) =
            (request.api.as_str(), request.body["TransactionalId"].as_str())
        {
            if request.body["TransactionTimeoutMs"] == SHORT_TIMEOUT_MS {
                self.hasty.insert(id.into());
            } else if reply["ErrorCode"] == NONE && request.body["ProducerId"].as_str().is_none() {
                self.hasty.remove(id);
            }
        }
    }
}

impl Producer {
    fn transactional_id(&self) -> Option<&'static str> {
        match self.kind {
            Kind::Transactional(id) => Some(id),
            _ => None,
        }
    }

    fn adopt(&mut self, reply: &Value) {
        self.identity = Some((reply["ProducerId"].clone(), number(&reply["ProducerEpoch"])));
        self.fenced = false;
        self.sequences.clear();
        self.close_transaction();
    }

    fn close_transaction(&mut self) {
        self.added.clear();
        self.in_transaction = false;
    }

    /// The transactional id, producer id and epoch to send, which are now and then a lie.
    fn claim(&self, g: &mut Generator) -> (Option<&'static str>, Value, i64) {
        let (id, epoch) = self.identity.clone().unwrap_or((json!(-1), -1));
        let name = self.transactional_id();
        if name.is_none() || !g.slip(3) {
            return (name, id, epoch);
        }
        match g.rng.u32(..8) {
            0 => (Some(g.pick(&TRANSACTIONAL_IDS)), id, epoch),
            1 => (name, g.pick(&[json!(MADE_UP_PRODUCER_ID), json!("pid#2")]), epoch),
            _ => (name, id, epoch + g.pick(&[-1, -1, -1, -2, 1])),
        }
    }

    /// A version of an API whose second protocol starts at `modern_from`. A few clients mix them.
    fn version(&self, g: &mut Generator, api: &str, modern_from: i16) -> i16 {
        if self.modern != g.slip(2) {
            g.version(api, modern_from, i16::MAX)
        } else {
            g.version(api, 0, modern_from - 1)
        }
    }

    fn send(&mut self, g: &mut Generator, request: Request) -> Result<Value> {
        let reply = g.send_request(request)?;
        self.fenced |= error_codes(&reply).iter().any(|code| FENCED.contains(code));
        Ok(reply)
    }

    fn init(&mut self, g: &mut Generator, keep_identity: bool) -> Result<()> {
        let (name, id, epoch) = self.claim(g);
        let timeout = match g.rng.u32(..100) {
            _ if g.slip(1) => g.pick(&[0, -1, 900_001]),
            0..7 => SHORT_TIMEOUT_MS,
            _ => g.pick(&[LONG_TIMEOUT_MS, 900_000]),
        };
        let mut body = json!({"TransactionalId": name, "TransactionTimeoutMs": timeout});
        if keep_identity {
            body["ProducerId"] = id;
            body["ProducerEpoch"] = epoch.into();
        }
        let version = g.version("InitProducerId", if keep_identity { 3 } else { 0 }, i16::MAX);
        let request = Request::new("InitProducerId", version, body);
        let mut reply = self.send(g, request.clone())?;
        if reply["ErrorCode"] == CONCURRENT_TRANSACTIONS && g.chance(75) {
            reply = self.send(g, request)?;
        }
        if reply["ErrorCode"] == NONE {
            self.adopt(&reply);
        }
        Ok(())
    }

    fn add_partitions(&mut self, g: &mut Generator, partitions: &[Partition]) -> Result<()> {
        let (name, id, epoch) = self.claim(g);
        let topics = g.indexes_by_topic(partitions, ["Name", "Partitions"]);
        let batched = json!({"TransactionalId": name, "ProducerId": id, "ProducerEpoch": epoch, "VerifyOnly": g.chance(30), "Topics": topics});
        let body = json!({
            "Transactions": [batched],
            "V3AndBelowTransactionalId": name,
            "V3AndBelowProducerId": id,
            "V3AndBelowProducerEpoch": epoch,
            "V3AndBelowTopics": topics,
        });
        // Versions 4 and up are meant for brokers.
        let last = if g.chance(10) { i16::MAX } else { 3 };
        let version = g.version("AddPartitionsToTxn", 0, last);
        let reply = self.send(g, Request::new("AddPartitionsToTxn", version, body))?;
        if error_codes(&reply).iter().all(|&code| code == NONE) {
            self.added.extend(partitions);
            self.in_transaction = true;
        }
        Ok(())
    }

    fn add_offsets(&mut self, g: &mut Generator, group: &str) -> Result<()> {
        let (name, id, epoch) = self.claim(g);
        let body = json!({"TransactionalId": name, "ProducerId": id, "ProducerEpoch": epoch, "GroupId": group});
        let version = g.version("AddOffsetsToTxn", 0, i16::MAX);
        self.in_transaction = true;
        self.send(g, Request::new("AddOffsetsToTxn", version, body)).map(drop)
    }

    fn produce(&mut self, g: &mut Generator, partitions: &[Partition]) -> Result<()> {
        let (name, id, epoch) = self.claim(g);
        // Without the flag nobody checks the epoch, and a forged one would block the markers.
        let honest = self.identity == Some((id.clone(), epoch));
        let transactional = name.is_some() && !(honest && g.slip(1));
        let mut counts = BTreeMap::new();
        let topics = g.by_topic(partitions, ["Name", "PartitionData"], |g, partition| {
            let sequence = self.sequence(g, partition);
            let mut batch = json!({"ProducerId": id, "ProducerEpoch": epoch, "Sequence": sequence});
            if transactional {
                batch["Transactional"] = true.into();
            }
            let records = batches::records(g, batch);
            counts.insert(partition, (sequence, items(&records[0]["Records"]).len() as i64));
            json!({"Index": partition.1, "Records": records})
        });
        let body = json!({
            "TransactionalId": name.filter(|_| !g.slip(1)),
            "Acks": if g.chance(85) { -1 } else { g.pick(&[1, 1, 0]) },
            "TimeoutMs": 60_000,
            "TopicData": g.with_ids(topics),
        });
        let version = self.version(g, "Produce", 12);
        let reply = self.send(g, Request::new("Produce", version, body))?;
        self.in_transaction = true;
        for (partition, (sequence, count)) in counts {
            if let Some(offset) = appended_at(&reply, partition, &g.topics.id(partition.0)) {
                self.sequences.insert(partition, (sequence + count) & i64::from(i32::MAX));
                g.topics.ends.insert(partition, offset + count);
            }
        }
        Ok(())
    }

    fn sequence(&self, g: &mut Generator, partition: Partition) -> i64 {
        let next = self.sequences.get(&partition).copied().unwrap_or(0);
        let last = i64::from(i32::MAX);
        match self.kind {
            Kind::Plain => -1,
            _ if g.slip(4) => {
                g.pick(&[0, next - 1, next - 2, next + 1, next + 5, last - 1]).min(last)
            }
            _ => next,
        }
    }
}

fn appended_at(reply: &Value, (name, index): Partition, id: &Value) -> Option<i64> {
    let topic = items(&reply["Responses"])
        .iter()
        .find(|topic| topic["Name"] == name || topic["TopicId"] == *id)?;
    let entry = items(&topic["PartitionResponses"]).iter().find(|entry| entry["Index"] == index)?;
    entry["BaseOffset"].as_i64().filter(|_| entry["ErrorCode"] == NONE)
}

/// Lets one of the producers that `fits` act, after it has initialised if it needs to.
fn act(
    g: &mut Generator,
    fits: fn(&Producer) -> bool,
    action: impl FnOnce(&mut Producer, &mut Generator) -> Result<()>,
) -> Result<()> {
    let fitting: Vec<usize> =
        (0..g.producers.all.len()).filter(|&index| fits(&g.producers.all[index])).collect();
    let Some(index) = g.rng.choice(fitting) else {
        return Ok(());
    };
    let mut producer = g.producers.all[index].clone();
    if producer.kind != Kind::Plain
        && (producer.identity.is_none() || (producer.fenced && g.chance(35)))
    {
        let keep_identity = producer.fenced && g.chance(40);
        producer.init(g, keep_identity)?;
    }
    action(&mut producer, g)?;
    g.producers.all[index] = producer;
    Ok(())
}

fn is_transactional(producer: &Producer) -> bool {
    producer.transactional_id().is_some()
}

pub fn write(g: &mut Generator) -> Result<()> {
    act(
        g,
        |_| true,
        |producer, g| {
            let most = g.pick(&[1, 1, 3]);
            let partitions = g.partitions(most);
            let unadded = partitions.iter().any(|partition| !producer.added.contains(partition));
            if is_transactional(producer) && !producer.modern && unadded && !g.slip(5) {
                producer.add_partitions(g, &partitions)?;
            }
            // A run of writes pushes batches out of the five that the broker remembers.
            let writes = if g.chance(5) { 6 } else { 1 };
            (0..writes).try_for_each(|_| producer.produce(g, &partitions))
        },
    )
}

pub fn end(g: &mut Generator) -> Result<()> {
    let fits = if g.chance(80) {
        |p: &Producer| is_transactional(p) && p.in_transaction
    } else {
        is_transactional
    };
    act(g, fits, |producer, g| {
        let (name, id, epoch) = producer.claim(g);
        let body = json!({"TransactionalId": name, "ProducerId": id, "ProducerEpoch": epoch, "Committed": g.chance(55)});
        let version = producer.version(g, "EndTxn", 5);
        let reply = producer.send(g, Request::new("EndTxn", version, body))?;
        match reply["ErrorCode"].as_i64() {
            // A lost reply leaves the producer an epoch behind.
            _ if g.slip(3) => {}
            Some(NONE) if version >= 5 => producer.adopt(&reply),
            _ => producer.close_transaction(),
        }
        Ok(())
    })
}

pub fn init(g: &mut Generator) -> Result<()> {
    act(
        g,
        |producer| producer.kind != Kind::Plain,
        |producer, g| {
            if let (Kind::Idempotent, Some((_, epoch)), true) =
                (producer.kind, &mut producer.identity, g.chance(70))
            {
                *epoch += g.pick(&[1, 1, 3]);
                producer.sequences.clear();
                return Ok(());
            }
            let keep_identity = g.chance(55);
            producer.init(g, keep_identity)
        },
    )
}

/// Adds to a transaction without writing there.
pub fn add_something(g: &mut Generator) -> Result<()> {
    act(g, is_transactional, |producer, g| {
        let (partitions, group) = (g.partitions(3), g.pick(&offsets::GROUPS));
        if g.chance(70) {
            producer.add_partitions(g, &partitions)
        } else {
            producer.add_offsets(g, group)
        }
    })
}

pub fn stage_offsets(g: &mut Generator) -> Result<()> {
    act(g, is_transactional, |producer, g| {
        let member = offsets::committer(g);
        if !producer.modern && !g.slip(6) {
            producer.add_offsets(g, member.group)?;
        }
        let (name, id, epoch) = producer.claim(g);
        let body = json!({
            "TransactionalId": name,
            "GroupId": member.group,
            "ProducerId": id,
            "ProducerEpoch": epoch,
            "GenerationId": member.generation,
            "MemberId": member.id,
            "GroupInstanceId": member.instance,
            "Topics": offsets::to_commit(g),
        });
        let version = producer.version(g, "TxnOffsetCommit", 5);
        producer.in_transaction = true;
        producer.send(g, Request::new("TxnOffsetCommit", version, body)).map(drop)
    })
}

/// Copies a producer, so that one of the two is a zombie as soon as the other moves on.
pub fn fork(g: &mut Generator) -> Result<()> {
    let mut copy = g.producers.all[g.rng.usize(..g.producers.all.len())].clone();
    copy.modern ^= g.chance(30);
    if g.chance(50) {
        copy.identity = None;
    }
    g.producers.all.push(copy);
    Ok(())
}

/// Sends an earlier request again: a retry if it is the last one, otherwise a late arrival.
pub fn resend(g: &mut Generator) -> Result<()> {
    let reach = g.pick(&[1, 1, 4, 12, 50]);
    let earlier = g.session.transcript().steps.iter().rev().filter_map(|step| match step {
        Step::Send(request) if RESENT_APIS.contains(&step.api()) => Some(request),
        _ => None,
    });
    let Some(mut request) = g.rng.choice(earlier.take(reach).collect::<Vec<_>>()).cloned() else {
        return Ok(());
    };
    if request.api == "EndTxn" && g.chance(40) {
        request.body["Committed"] = g.chance(50).into();
        request.version = g.version("EndTxn", 0, i16::MAX);
    }
    g.send_exactly(request).map(drop)
}

/// An operator ends a transaction behind the coordinator's back.
pub fn write_markers(g: &mut Generator) -> Result<()> {
    act(
        g,
        |producer| producer.identity.is_some(),
        |producer, g| {
            let (id, epoch) = producer.identity.clone().expect("it was chosen for having one");
            // A marker from the future would leave the coordinator's own markers stuck.
            let ahead = i64::from(!is_transactional(producer) && g.chance(50));
            let partitions = g.partitions(2);
            let marker = json!({
                "ProducerId": id,
                "ProducerEpoch": (epoch + ahead - i64::from(g.chance(20))).max(0),
                "TransactionResult": g.chance(25),
                "Topics": g.indexes_by_topic(&partitions, ["Name", "PartitionIndexes"]),
                "CoordinatorEpoch": ahead - i64::from(g.chance(20)),
            });
            g.send("WriteTxnMarkers", json!({"Markers": [marker]})).map(drop)
        },
    )
}

pub fn await_timeouts(g: &mut Generator) -> Result<()> {
    let hasty = g.producers.hasty.clone();
    hasty.into_iter().try_for_each(|id| g.play(Step::AwaitTimeout(id)).map(drop))
}
