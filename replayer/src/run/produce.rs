//! What producers do, and what the network does to their requests.

use std::time::Duration;

use bytes::Bytes;
use sim_core::{Offset, Outcome, Record, TransactionState};

use super::state::{Going, Run, Sent, Stop};
use crate::client::{Client, Consumer, Membership, Producer, Receipt, Sender};
use crate::format::{Deliver, End, Expected, Fate, Init, Loss, Retry, SendOffsets, SendRecords};
use crate::words;

/// Kafka looks for transactions that have timed out every ten seconds; a busy one needs more.
const TIMEOUT_SWEEP: Duration = Duration::from_secs(30);

impl<'f> Run<'f> {
    fn producer(&mut self, name: &'f str) -> (&mut Producer<'f>, &mut Client<'f>) {
        let fresh = Producer::new(&self.file.actors[name], self.transactional_id(name));
        (self.producers.entry(name).or_insert(fresh), &mut self.client)
    }

    pub(super) fn init(&mut self, init: &'f Init) -> Going {
        let by = self.sender(&init.by, &init.error);
        let what = format!("{} {}", by.name, if init.recover { "recovers" } else { "initializes" });
        let (producer, client) = self.producer(by.name);
        let result = producer.init(client, by, init.recover);
        match self.judge(&what, by, result)? {
            Some(identity) => self.did(format!("{what}, and gets epoch {}", identity.epoch)),
            None => Ok(()),
        }
    }

    pub fn records(&self, send: &SendRecords) -> Vec<Record> {
        let bytes = |text: &str| Bytes::from(send.decode(text).expect("the file was checked"));
        let record = |(index, value): (i64, Option<String>)| Record {
            offset: Offset(index),
            timestamp: self.client.target.now(),
            key: send.key.as_ref().map(|key| bytes(&key.0)),
            value: value.as_deref().map(bytes),
            headers: send
                .headers
                .iter()
                .map(|(key, it)| (key.clone().into(), Some(bytes(&it.0))))
                .collect(),
        };
        (0..).zip(send.all_values()).map(record).collect()
    }

    /// Gives the offset of the first record, if the batch was stored.
    pub fn send(
        &mut self,
        send: &'f SendRecords,
        records: &[Record],
        offset: &Expected<i64>,
    ) -> Going<Option<i64>> {
        let by = self.sender(&send.by, &send.error);
        let values: Vec<_> = records.iter().map(|it| words::text(it.value.as_ref())).collect();
        let values = words::values(&values);
        let what =
            format!("{} sends {values} to {}", by.name, self.names.shown_partition(&send.target()));
        let to = self.names.real_partition(&send.target());
        let (producer, client) = self.producer(by.name);
        let prepared = producer.produce(client, by, &to, records);
        let author = producer.identity.map(|it| ((it.id, it.epoch), by.name.to_owned()));
        self.authors.extend(author);
        let request = match prepared {
            Ok(request) => request,
            Err(trouble) => return self.judge(&what, by, Err(trouble)),
        };
        let sent = Sent { by: by.name, noun: format!("write of {values}"), request };
        self.dispatch(what, sent, by, Fate { hold: send.hold.as_ref(), lose: send.lose }, offset)
    }

    pub(super) fn send_offsets(&mut self, send: &'f SendOffsets) -> Going {
        let by = self.sender(&send.by, &send.error);
        let (offsets, in_words) = self.offsets_to_commit(send.consumer(), &send.offsets);
        let what = format!("{} stages {in_words} for {}", by.name, send.consumer());
        let (consumer, _) = self.consumer(send.consumer());
        let group = consumer.group().to_owned();
        let member = if send.anonymous { Membership::default() } else { consumer.member.clone() };
        let (producer, client) = self.producer(by.name);
        let request = match producer.offsets(client, by, &group, &member, &offsets) {
            Ok(request) => request,
            Err(trouble) => return self.judge::<()>(&what, by, Err(trouble)).map(drop),
        };
        let sent = Sent { by: by.name, noun: "offsets".to_owned(), request };
        let fate = Fate { hold: send.hold.as_ref(), lose: send.lose };
        self.dispatch(what, sent, by, fate, &Expected::default()).map(drop)
    }

    pub(super) fn end(&mut self, end: &'f End, outcome: Outcome) -> Going {
        let by = self.sender(&end.by, &end.error);
        let request = self.producer(by.name).0.end(outcome);
        let sent = Sent { by: by.name, noun: outcome.to_string(), request };
        let fate = Fate { hold: end.hold.as_ref(), lose: end.lose };
        self.dispatch(format!("{} {outcome}s", by.name), sent, by, fate, &Expected::default())
            .map(drop)
    }

    pub(super) fn retry(&mut self, retry: &'f Retry) -> Going {
        let sent = self.last_sent.get(retry.by.as_str()).cloned();
        let sent = sent.ok_or_else(|| never_built(&retry.by))?;
        let what = format!("{} retries its {}", sent.by, sent.noun);
        let by = self.sender(sent.by, &retry.error);
        self.dispatch(what, sent, by, Fate { hold: None, lose: None }, &retry.offset).map(drop)
    }

    pub(super) fn deliver(&mut self, deliver: &Deliver) -> Going {
        let sent = self.held.get(deliver.request.as_str()).cloned();
        let sent = sent.ok_or_else(|| never_built(&deliver.request))?;
        let what = format!("{}'s late {} arrives", sent.by, sent.noun);
        let by = self.sender(sent.by, &deliver.error);
        self.transmit(&what, &sent, by, &deliver.offset).map(drop)
    }

    fn dispatch(
        &mut self,
        what: String,
        sent: Sent<'f>,
        by: Sender,
        fate: Fate<'f>,
        offset: &Expected<i64>,
    ) -> Going<Option<i64>> {
        self.last_sent.insert(sent.by, sent.clone());
        self.held.extend(fate.hold.map(|name| (name.as_str(), sent.clone())));
        let receipt = match fate.lose {
            _ if fate.hold.is_some() => {
                self.did(format!("{what}, but the request is delayed")).map(|()| None)
            }
            Some(Loss::Request) => {
                self.did(format!("{what}, but the request is lost")).map(|()| None)
            }
            Some(Loss::Reply) => {
                self.transmit(&format!("{what} (the reply is lost)"), &sent, by, offset)
            }
            None => self.transmit(&what, &sent, by, offset),
        }?;
        if !fate.is_answered() {
            // A client gives up on a connection whose request timed out.
            self.client.target.hang_up(by.name);
            self.producer(sent.by).0.move_past(&sent.request, Receipt::default());
        } else if let Some(receipt) = receipt {
            self.producer(sent.by).0.move_past(&sent.request, receipt);
        }
        Ok(receipt.and_then(|receipt| receipt.offset))
    }

    fn transmit(
        &mut self,
        what: &str,
        sent: &Sent,
        by: Sender,
        offset: &Expected<i64>,
    ) -> Going<Option<Receipt>> {
        let result = sent.request.send(&mut self.client, by);
        let Some(receipt) = self.judge(what, by, result)? else {
            return Ok(None);
        };
        match (receipt.offset, offset.under(by.protocol)) {
            (None, None) => self.did(what.to_owned()),
            (Some(actual), None) => self.did(format!("{what}: offset {actual}")),
            (Some(actual), Some(&expected)) if actual == expected => {
                self.confirm(format!("{what}: offset {actual}"))
            }
            (actual, Some(expected)) => {
                let actual = actual.map_or("no offset".to_owned(), |it| format!("offset {it}"));
                Err(Stop::mismatch(what, format!("offset {expected}"), actual))
            }
        }?;
        if sent.request.ends_transaction() {
            self.await_markers(sent.by)?;
        }
        Ok(Some(receipt))
    }

    /// Kafka writes markers after its reply, and what follows must not race them.
    fn await_markers(&mut self, actor: &str) -> Going {
        if self.client.target.is_ours() {
            return Ok(());
        }
        self.eventually(self.client.target.grace(), |run| {
            let is_preparing = matches!(run.transaction(actor), Ok(Some((state, _))) if state.starts_with("Prepare"));
            Ok((!is_preparing, ()))
        })
    }

    pub(super) fn time_out(&mut self, actor: &str) -> Going {
        let timeout = self.file.actors[actor].transaction_timeout_ms();
        self.client.target.sleep(Duration::from_millis(timeout.unsigned_abs().into()));
        let aborted = TransactionState::CompleteAbort.to_string();
        let state = self.eventually(TIMEOUT_SWEEP, |run| {
            let state = run.transaction(actor)?.map_or("none".to_owned(), |(state, _)| state);
            Ok((state == aborted, state))
        })?;
        if state != aborted {
            return Err(Stop::mismatch(
                format!("{actor}'s state after its timeout"),
                aborted,
                state,
            ));
        }
        self.confirm(format!("{actor} stalls for over {timeout} ms, and the coordinator aborts"))
    }

    pub fn crash(&mut self, actor: &'f str) -> Going {
        self.client.target.hang_up(actor);
        self.producers.get_mut(actor).into_iter().for_each(Producer::restart);
        self.consumers.get_mut(actor).into_iter().for_each(Consumer::restart);
        self.did(format!("{actor} crashes"))
    }

    pub fn identity(&self, actor: &str) -> Option<sim_core::Producer> {
        self.producers.get(actor)?.identity
    }
}

fn never_built(name: &str) -> Stop {
    Stop::Broken(format!("`{name}` has no request: an error came before one was made"))
}
