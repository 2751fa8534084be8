//! Makes up a history from a seed while playing it on Kafka.
//!
//! The actors learn their ids, epochs and assignments from Kafka's replies, as clients do, which
//! is what carries a history into deep states. They also misbehave on purpose.

mod admin;
mod batches;
mod classic;
mod configs;
mod consumer;
mod describe;
mod mutate;
mod offsets;
mod producers;
mod reads;
mod topics;

use anyhow::Result;
use fastrand::Rng;
use serde_json::Value;

use crate::history::{Request, Step, Transcript};
use crate::play::{Broker, Session, Versions};

type Move = fn(&mut Generator<'_>) -> Result<()>;

/// Moves with their weights.
type Theme = &'static [(u32, Move)];

const TRANSACTIONS: Theme = &[
    (30, producers::write),
    (16, producers::end),
    (8, producers::stage_offsets),
    (5, producers::init),
    (3, producers::add_something),
    (2, producers::fork),
    (8, producers::resend),
    (1, producers::write_markers),
    (4, describe::transactions),
    (4, describe::producers),
    (1, describe::list_transactions),
    (5, reads::fetch),
    (3, offsets::fetch),
];
const LOG: Theme = &[
    (16, producers::write),
    (4, producers::end),
    (12, reads::fetch),
    (2, reads::long_poll),
    (8, reads::list_offsets),
    (2, reads::offset_for_leader_epoch),
    (3, reads::delete_records),
];
const CLASSIC_GROUPS: Theme = &[
    (24, classic::advance),
    (3, classic::join),
    (2, classic::sync),
    (3, classic::heartbeat),
    (3, classic::leave),
    (3, describe::groups),
];
const CONSUMER_GROUPS: Theme = &[
    (24, consumer::heartbeat),
    (3, consumer::resubscribe),
    (3, consumer::leave),
    (4, describe::groups),
];
const OFFSETS: Theme = &[
    (10, offsets::commit),
    (8, producers::stage_offsets),
    (5, producers::end),
    (10, offsets::fetch),
    (2, offsets::delete),
    (2, offsets::delete_groups),
    (1, describe::list_groups),
];
const ADMIN: Theme = &[
    (4, topics::create),
    (2, topics::delete),
    (3, topics::create_partitions),
    (4, topics::metadata),
    (3, configs::alter),
    (3, configs::describe),
    (2, admin::describe_topic_partitions),
    (3, admin::find_coordinator),
    (3, admin::describe_cluster),
    (3, admin::inspect_replicas),
];

pub struct Generator<'a> {
    session: Session<'a>,
    versions: &'a Versions,
    broker: &'a Broker,
    rng: Rng,
    /// How many times as often as usual things go wrong. Calm histories get further.
    mischief: u32,
    /// The chance of a large value. Enough of them cross the interval of Kafka's sparse index.
    bulk: u32,
    /// Whether the broker may compress batches anew. Their sizes then depend on its library, so
    /// no size limit may fall among them.
    recompresses: bool,
    topics: topics::Topics,
    producers: producers::Producers,
    classic: classic::Group,
    consumer: consumer::Group,
}

pub fn generate(broker: &Broker, versions: &Versions, seed: u32) -> Result<Transcript> {
    let mut rng = Rng::with_seed(seed.into());
    // Members of both protocols share one group.
    let migrating = rng.u32(..12) == 0;
    let mut g = Generator {
        session: broker.session(seed)?,
        versions,
        broker,
        mischief: rng.u32(0..=3),
        bulk: if rng.u32(..6) == 0 { 70 } else { 4 },
        recompresses: rng.u32(..5) == 0,
        topics: topics::Topics::default(),
        producers: producers::Producers::new(&mut rng),
        classic: classic::Group::new(&mut rng, migrating),
        consumer: consumer::Group::new(&mut rng, migrating),

        rng,
    };
    topics::set_up(&mut g)?;
    let moves =
        g.choose_moves(if migrating { vec![CLASSIC_GROUPS, CONSUMER_GROUPS] } else { Vec::new() });
    for _ in 0..g.rng.u32(20..70) {
        g.pick(&moves)(&mut g)?;
        producers::await_timeouts(&mut g)?;
    }
    describe::everything(&mut g)?;
    g.session.finish()
}

impl Generator<'_> {
    /// Each history leaves some themes out, so that the others go deep. A move appears once for
    /// each unit of its weight.
    fn choose_moves(&mut self, required: Vec<Theme>) -> Vec<Move> {
        let mut themes = Vec::new();
        let odds = [
            (60, TRANSACTIONS),
            (40, LOG),
            (35, CLASSIC_GROUPS),
            (30, CONSUMER_GROUPS),
            (45, OFFSETS),
            (25, ADMIN),
        ];
        while themes.is_empty() {
            themes.extend(
                odds.iter().filter(|(percent, _)| self.chance(*percent)).map(|(_, theme)| *theme),
            );
        }
        themes.extend(required);
        themes.concat().into_iter().flat_map(|(weight, step)| vec![step; weight as usize]).collect()
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    /// A chance to misbehave, scaled by the history's mischief.
    fn slip(&mut self, percent: u32) -> bool {
        self.chance(percent * self.mischief)
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())].clone()
    }

    /// Between one and `most` draws.
    fn several<T>(&mut self, most: usize, mut draw: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.rng.usize(1..=most)).map(|_| draw(self)).collect()
    }

    /// Each option with the given chance, in order.
    fn subset<T: Clone>(&mut self, percent: u32, options: &[T]) -> Vec<T> {
        options.iter().filter(|_| self.chance(percent)).cloned().collect()
    }

    /// A version within `first..=last` that is on offer, with a bias to the newest.
    fn version(&mut self, api: &str, first: i16, last: i16) -> i16 {
        let Some(offered) = self.versions.get(api) else {
            return first;
        };
        let last = last.min(*offered.end());
        let first = first.max(*offered.start()).min(last);
        if self.chance(30) { last } else { self.rng.i16(first..=last) }
    }

    /// Sends `body` at any version, now and then with one field spoiled.
    fn send(&mut self, api: &str, body: Value) -> Result<Value> {
        let version = self.version(api, 0, i16::MAX);
        self.send_request(Request::new(api, version, body))
    }

    fn send_request(&mut self, mut request: Request) -> Result<Value> {
        self.prune(&mut request);
        if self.slip(2) {
            mutate::spoil(&mut self.rng, &mut request);
        }
        self.send_exactly(request)
    }

    fn prune(&self, request: &mut Request) {
        self.broker.protocol.api(&request.api).request.prune(request.version, &mut request.body);
    }

    /// The reply is null if the API is not on offer.
    fn send_exactly(&mut self, mut request: Request) -> Result<Value> {
        if !self.versions.contains_key(&request.api) {
            return Ok(Value::Null);
        }
        self.prune(&mut request);
        self.play(Step::Send(request))
    }

    fn play(&mut self, step: Step) -> Result<Value> {
        let outcome = self.session.play(step, None)?.clone();
        let steps = &self.session.transcript().steps;
        let answered = [(&(steps.len() - 1), &outcome.reply)];
        for (&number, reply) in outcome.released.iter().chain(answered) {
            if let Step::Send(request) = &steps[number] {
                self.classic.observe(request, reply);
                self.producers.observe(request, reply);
            }
        }
        Ok(outcome.reply)
    }
}

fn number(value: &Value) -> i64 {
    value.as_i64().unwrap_or(-1)
}
