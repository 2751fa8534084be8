//! What producers did, and what they were refused.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::ApiKey;
use serde_json::{Map, Value, json};
use sim_core::{
    ApiName, Batch, EndCause, ErrorName, Event, Firing, Name, Origin, Outcome, ProducerId, Record,
    Refusal, Subject, TopicPartition, TransactionChange, TransactionView,
};

use super::draft::{Client, ClientId, Line};
use super::logs::{Entry, as_text};
use super::scribe::Scribe;
use crate::play::{Kinship, injected_by, kinship};

/// Who writes what no client wrote, and what was written before the range.
const FEEDER: &str = "feeder";

impl Scribe {
    pub(super) fn appended(
        &mut self,
        origin: Option<&Origin>,
        batch: &Batch,
        id: Option<&Name>,
        to: &TopicPartition,
    ) {
        let producer = batch.producer();
        let made_up = producer
            .filter(|_| batch.is_transactional())
            .map(|it| format!("{FEEDER}-{}", it.id).into());
        let id = id.cloned().or(made_up);
        if let Some(outcome) = batch.marker() {
            return self.marker(&id.unwrap_or_default(), to, batch, outcome);
        }
        let end = self.logs.ends.get(&self.seq).copied();
        let is_aborted = end.is_some_and(|(outcome, _)| outcome == Outcome::Abort);
        let mut records = batch.records().unwrap_or_default();
        let by = match id.filter(|_| end.is_none_or(|(_, at)| at >= self.first)) {
            Some(id) => {
                let by = self.holder(&id, origin);
                self.enlist(by).insert(to.clone());
                by
            }
            None if self.is_in_range() => self.plain_producer(origin, producer.map(|it| it.id), to),
            None => {
                let needed = self.logs.needed_from.get(to).filter(|_| !is_aborted);
                records.retain(|record| needed.is_some_and(|from| record.offset >= *from));
                self.plain_producer(None, None, to)
            }
        };
        self.connections
            .extend(origin.filter(|_| self.is_in_range()).map(|it| (it.connection, by)));
        for alike in records.chunk_by(|a, b| (&a.key, &a.headers) == (&b.key, &b.headers)) {
            self.write("send", by, send(to, alike));
        }
        for Record { offset, value, .. } in records {
            self.logs.keep(to, Entry { offset, value: Some(value), is_aborted });
        }
    }

    fn marker(&mut self, id: &Name, to: &TopicPartition, batch: &Batch, outcome: Outcome) {
        let instances = self.instances.get(id).cloned().unwrap_or_default();
        for by in instances {
            // No coordinator has decided a transaction that was fed or planted.
            if self.open.get(&by).is_some_and(|written| written.contains(to)) {
                self.end(by, Some(outcome));
            }
            if self.awaiting_marker.remove(&(by, to.clone())) {
                self.logs.keep(
                    to,
                    Entry { offset: batch.base_offset(), value: None, is_aborted: false },
                );
            }
        }
    }

    fn plain_producer(
        &mut self,
        origin: Option<&Origin>,
        id: Option<ProducerId>,
        to: &TopicPartition,
    ) -> ClientId {
        let key = match origin {
            Some(origin) => (origin.client_id.clone(), id.ok_or(to.topic.clone())),
            None => (FEEDER.into(), Err(Name::default())),
        };
        let known = self.plain.get(&key).copied();
        let by = known.unwrap_or_else(|| {
            self.add_client(Client { client_id: key.0.clone(), ..Client::default() })
        });
        *self.plain.entry(key).or_insert(by)
    }

    /// The latest instance of a transactional id.
    pub(super) fn holder(&mut self, id: &Name, origin: Option<&Origin>) -> ClientId {
        let known = self.instances.get(id).and_then(|all| all.last().copied());
        known.unwrap_or_else(|| self.add_instance(id, origin))
    }

    fn add_instance(&mut self, id: &Name, origin: Option<&Origin>) -> ClientId {
        let client_id = origin.map(|it| it.client_id.clone()).unwrap_or_default();
        let client = self.add_client(Client {
            client_id,
            transactional_id: Some(id.clone()),
            ..Client::default()
        });
        self.instances.entry(id.clone()).or_default().push(client);
        client
    }

    fn initialize(&mut self, by: ClientId) {
        if self.initialized.insert(by) {
            self.write("init", by, json!({}));
        }
    }

    /// Gives the partitions of the transaction that it now has open in the scenario.
    pub(super) fn enlist(&mut self, by: ClientId) -> &mut BTreeSet<TopicPartition> {
        self.initialize(by);
        self.open.entry(by).or_default()
    }

    /// With an outcome, it is the producer itself that ends its transaction.
    fn end(&mut self, by: ClientId, outcome: Option<Outcome>) -> bool {
        let Some(written) = self.open.remove(&by) else {
            return false;
        };
        self.awaiting_marker.extend(written.into_iter().map(|it| (by, it)));
        if let Some(outcome) = outcome {
            self.write(if outcome == Outcome::Commit { "commit" } else { "abort" }, by, json!({}));
        }
        true
    }

    pub(super) fn transaction(
        &mut self,
        event: &Event,
        change: &TransactionChange,
        state: &TransactionView,
    ) {
        let (id, origin) = (&state.transactional_id, event.origin.as_ref());
        let holder = self.instances.get(id).and_then(|all| all.last().copied());
        match (change, holder) {
            (TransactionChange::Initialized { .. }, _) if self.taken_over.remove(id) => {}
            (TransactionChange::Initialized { .. }, _) => {
                origin.into_iter().for_each(|it| self.init(id, it))
            }
            (TransactionChange::Decided { cause: EndCause::Takeover, .. }, _) => {
                holder.map(|by| self.end(by, None));
                if let Some(origin) = origin {
                    self.init(id, origin);
                    self.taken_over.insert(id.clone());
                }
            }
            (TransactionChange::Decided { cause: EndCause::EndTxn, outcome }, Some(by)) => {
                // Protocol v2 ends each transaction with a new epoch.
                self.draft.clients[by].speaks_v1 =
                    self.identities.get(&by) == Some(&state.producer);
                if self.end(by, Some(*outcome)) && *outcome == Outcome::Abort {
                    self.expect_offsets(Some(by));
                }
            }
            (TransactionChange::Decided { cause: EndCause::Timeout, .. }, Some(by))
                if self.end(by, None) =>
            {
                let age = state.started_at.map(|start| event.time.since(start).as_millis());
                // While one actor waits for its timeout, all the others' time passes too.
                if age >= u128::try_from(state.timeout_ms).ok() && self.open.is_empty() {
                    self.draft.clients[by].timeout_ms = Some(state.timeout_ms);
                    self.write("time-out", by, json!({}));
                } else {
                    self.write(
                        "control",
                        None,
                        json!({ "expire-transaction": { "transactional-id": id } }),
                    );
                }
            }
            (TransactionChange::Began, _) => {
                let by = self.holder(id, origin);
                self.identities.insert(by, state.producer);
                self.connections.extend(origin.map(|it| (it.connection, by)));
            }
            _ => {}
        }
    }

    fn init(&mut self, id: &Name, origin: &Origin) {
        let holder = self.instances.get(id).and_then(|all| all.last());
        match self.connections.get(&origin.connection).filter(|by| Some(*by) == holder).copied() {
            Some(by) if self.initialized.contains(&by) => {
                self.write("init", by, json!({ "recover": true }))
            }
            Some(_) => {}
            None => {
                let holder = holder.copied();
                let by = self.add_instance(id, Some(origin));
                self.connections.insert(origin.connection, by);
                if self.is_in_range() {
                    // It may yet turn out to be a zombie, which needs an epoch to be fenced at.
                    holder.into_iter().for_each(|earlier| self.initialize(earlier));
                    self.initialize(by);
                }
            }
        }
    }

    pub(super) fn refused(&mut self, origin: &Origin, Refusal { api, error, about, .. }: &Refusal) {
        let subject = Subject {
            transactional_id: about.transactional_id.clone(),
            group: about.group.clone(),
            partitions: about.partition.iter().map(|it| (it.clone(), None)).collect(),
            ..Subject::default()
        };
        // The records that were refused are not kept, so a rule stands in for what was wrong.
        let is_own_fault = *api == ApiKey::Produce && kinship(*error).is_none();
        if !is_passing(*error) {
            let rule = is_own_fault.then(|| json!({ "api": api, "error": error }));
            self.failure(origin, *api, *error, &subject, rule);
        }
    }

    pub(super) fn fault(&mut self, origin: &Origin, api: ApiName, action: &str, firing: &Firing) {
        let Firing { fault, subject } = firing;
        let verbs: &[_] = match ApiKey::try_from(api.0) {
            Ok(ApiKey::Produce) => &["send"],
            Ok(ApiKey::TxnOffsetCommit) => &["send-offsets"],
            Ok(ApiKey::EndTxn) => &["commit", "abort"],
            Ok(ApiKey::OffsetCommit) => &["commit-offsets"],
            _ => &[],
        };
        let by = self.connections.get(&origin.connection).copied();
        let is_told = |it: &&mut Line| it.by == by && it.by.is_some();
        let last =
            self.draft.lines.iter_mut().rev().find(is_told).filter(|it| verbs.contains(&it.verb));
        match (injected_by(fault), last) {
            (None, Some(line))
                if fault.after
                    && (fault.disconnect || fault.silence)
                    && line.verb != "commit-offsets" =>
            {
                if line.body.get("error").or(line.body.get("lose")).is_none() {
                    line.body["lose"] = "reply".into();
                    self.write("retry", by, json!({}));
                }
            }
            (Some(error), _) if !fault.after && !verbs.is_empty() => {
                let rule = json!({ "api": api, "error": error });
                if is_passing(error) {
                    self.add_rule(rule)
                } else {
                    self.failure(origin, api, error, subject, Some(rule))
                }
            }
            _ => self.comment(format!(
                "fault {} on {api} from {}: {action}",
                fault.name, origin.client_id
            )),
        }
    }

    fn add_rule(&mut self, rule: Value) {
        let mut named = json!({ "name": format!("fault-{}", self.seq) });
        named
            .as_object_mut()
            .into_iter()
            .for_each(|it| it.extend(rule.as_object().cloned().unwrap_or_default()));
        self.write("control", None, json!({ "fault-add": named }));
    }

    /// Tells of a request that failed for good, once for all its partitions.
    fn failure(
        &mut self,
        origin: &Origin,
        api: ApiName,
        error: ErrorName,
        subject: &Subject,
        rule: Option<Value>,
    ) {
        let partition = subject.partitions.first().map(|(it, _)| it.clone());
        let known = self.connections.get(&origin.connection).copied();
        let instances = subject.transactional_id.as_ref().and_then(|id| self.instances.get(id));
        // On a connection that we do not know, a fence was most likely met by the last but one.
        let guess = instances.and_then(|all| {
            all.iter()
                .rev()
                .take(if rule.is_none() && subject.group.is_none() { 2 } else { 1 })
                .next_back()
        });
        let by = match (known.or(guess.copied()), &partition, &subject.transactional_id) {
            (Some(by), ..) => by,
            (None, _, Some(id)) => self.holder(id, Some(origin)),
            (None, Some(to), None) if api == ApiKey::Produce => {
                let same = self.plain.iter().filter(|((client, _), _)| *client == origin.client_id);
                same.map(|(_, by)| *by)
                    .max()
                    .unwrap_or_else(|| self.plain_producer(Some(origin), None, to))
            }
            _ => return,
        };
        let (verb, mut body) = match ApiKey::try_from(api.0) {
            Ok(ApiKey::Produce | ApiKey::AddPartitionsToTxn) => {
                let sends = self
                    .draft
                    .lines
                    .iter()
                    .rev()
                    .filter(|it| it.by == Some(by) && it.verb == "send");
                let topic = sends.filter_map(|it| it.body["topic"].as_str()).next();
                let Some(to) = partition.or(topic.map(|it| TopicPartition::new(it, 0))) else {
                    return;
                };
                (
                    "send",
                    send(&to, &[Record { value: Some("refused".into()), ..Record::default() }]),
                )
            }
            Ok(ApiKey::TxnOffsetCommit | ApiKey::AddOffsetsToTxn | ApiKey::OffsetCommit) => {
                let Some(body) = self.refused_offsets(by, subject.group.as_ref()) else { return };
                (if api == ApiKey::OffsetCommit { "commit-offsets" } else { "send-offsets" }, body)
            }
            Ok(ApiKey::EndTxn) if subject.outcome == Some(Outcome::Abort) => ("abort", json!({})),
            Ok(ApiKey::EndTxn) => ("commit", json!({})),
            _ => return,
        };
        body["error"] = json!(error);
        let last = self.draft.lines.iter().rfind(|it| it.by == Some(by));
        if last.is_some_and(|it| it.verb == verb && it.body["error"] == body["error"]) {
            return;
        }
        self.draft.clients[by].speaks_v1 |=
            api == ApiKey::AddPartitionsToTxn || api == ApiKey::AddOffsetsToTxn;
        if self.draft.clients[by].transactional_id.is_some() {
            self.initialize(by);
            if kinship(error) != Some(Kinship::Fence) {
                self.enlist(by);
            }
        }
        rule.into_iter().for_each(|rule| self.add_rule(rule));
        self.write(verb, by, body);
        // With no transaction to abort, only its offsets show whether it has noticed.
        if verb == "send" && self.draft.clients[by].transactional_id.is_none() {
            self.expect_offsets(None);
        }
    }
}

/// Whether a client tries again by itself.
fn is_passing(error: ErrorName) -> bool {
    let error = ResponseError::try_from_code(error.0);
    error.is_none_or(|it| it.is_retriable() || it == ResponseError::ConcurrentTransactions)
}

/// The keys of a `send` of records that have one key and the same headers.
fn send(to: &TopicPartition, records: &[Record]) -> Value {
    let Record { key, headers, .. } = &records[0];
    let values = records.iter().map(|it| &it.value);
    let mut all = values.clone().chain([key]).chain(headers.iter().map(|(_, it)| it)).flatten();
    let is_binary = all.any(|bytes| as_text(bytes).is_none());
    let spell = |bytes: &Bytes| match as_text(bytes).filter(|_| !is_binary) {
        Some(text) => text.to_owned(),
        None => BASE64_STANDARD.encode(bytes),
    };
    let headers = headers.iter().map(|(name, value)| {
        (
            String::from_utf8_lossy(name).replace('\0', ""),
            json!(value.as_ref().map(spell).unwrap_or_default()),
        )
    });
    let mut body = json!({ "topic": to.topic });
    let values: Vec<_> = values.map(|it| it.as_ref().map(spell)).collect();
    for (name, value, is_needed) in [
        ("partition", json!(to.partition), to.partition > 0),
        ("key", json!(key.as_ref().map(spell)), key.is_some()),
        ("value", json!(values[0]), values.len() == 1),
        ("values", json!(values), values.len() > 1),
        ("headers", Map::from_iter(headers.clone()).into(), headers.len() > 0),
        ("base64", json!(true), is_binary),
    ] {
        if is_needed {
            body[name] = value;
        }
    }
    body
}
