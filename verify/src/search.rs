//! The schedules to try after the named cases, from the app's own traffic: single faults at every
//! kind of point, pairs whose second fault hits the recovery from the first, and longer chains.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use fastrand::Rng;
use serde::Serialize;

use crate::campaign::{Tried, take_batch};
use crate::cases::Case;
use crate::schedule::Exchange::*;
use crate::schedule::Harm::*;
use crate::schedule::Point::*;
use crate::schedule::{Episode, Exchange, Harm, Injection, Input, Point, Schedule, When};
use crate::trace::Fact;
use crate::trial::{Bench, Ruling};

/// With about how many seconds each takes. Quick ones tend to come first.
const HARMS: [(Harm, f64); 13] = [
    (Refuse, 0.5),
    (Fail, 0.5),
    (TimeOut, 1.0),
    (Kill, 1.0),
    (Sigterm, 1.0),
    (Disconnect, 1.0),
    (Fence, 1.0),
    (FenceAndDisconnect, 1.5),
    (ExpireTransaction, 1.5),
    (MoveLeaders, 1.5),
    (MoveCoordinators, 1.5),
    (Evict, 3.0),
    (Delay, 6.0),
];

/// What a search has and has not tried.
#[derive(Default, Serialize)]
pub struct Coverage {
    /// Kinds of point in the app's traffic, and those at which a fault fired.
    pub points: Share,
    pub singles: Share,
    pub pairs: Share,
    pub longer: usize,
    /// Schedules that ran and could not be judged.
    pub unjudged: usize,
}

#[derive(Default, Serialize)]
pub struct Share {
    pub tried: usize,
    pub known: usize,
}

pub struct Search {
    /// Singles and pairs, which take turns.
    queues: [VecDeque<Case>; 2],
    known: [usize; 2],
    /// What longer chains are made of.
    parts: Vec<Injection>,
    points: BTreeSet<Point>,
    batches: usize,
    dice: Rng,
}

impl Search {
    /// `named` shows how the app recovers from each fault.
    pub fn new(bench: &Bench, named: &[Tried]) -> Self {
        let (setup, habits) = (bench.setup, &bench.reference.habits);
        let mut dice = Rng::with_seed(setup.seed);
        let written =
            habits.topics_written.iter().map(|topic| (TransactionalWrite, Some(topic.to_string())));
        let written = written.map(|(exchange, topic)| {
            (if habits.transactional_output { exchange } else { Write }, topic)
        });
        let fetched = setup.inputs.iter().map(|(topic, _)| (Fetch, Some(topic.clone())));
        let offsets = if habits.transactional_offsets { TransactionalOffsets } else { Offsets };
        let usual: Vec<_> = [Begin, offsets, Commit]
            .map(|it| (it, None))
            .into_iter()
            .chain(written)
            .chain(fetched)
            .collect();
        let mut parts = faults_at(&usual);
        // An idle fetch is no moment in the app's work.
        parts.retain(|fault| {
            fault.at != Before(Fetch) && habits.lack(fault, setup.instances).is_none()
        });

        let mut singles = Vec::new();
        for fault in &parts {
            singles.push((When::Midway, vec![fault.clone()]));
            if matches!(fault.harm, Kill | Sigterm | Refuse | Fail | Fence) {
                singles.extend([When::Start, When::End].map(|when| (when, vec![fault.clone()])));
                singles.push((When::Midway, vec![Injection { skip: 1, ..fault.clone() }]));
            }
        }
        let mut pairs = Vec::new();
        for (first, recovery) in recoveries(named) {
            // The first transaction afterwards is part of the recovery too.
            let afterwards =
                parts.iter().filter(|it| matches!(it.harm, Kill | Refuse | Fence | Sigterm));
            let seconds =
                faults_at(&Vec::from_iter(recovery)).into_iter().chain(afterwards.cloned());
            pairs.extend(seconds.map(|second| (When::Midway, vec![first.clone(), second])));
        }

        let is_new = |case: &Case| {
            let is_named =
                named.iter().any(|it| it.case.schedule.episodes == case.schedule.episodes);
            !is_named && bench.obstacle(&case.schedule).is_none()
        };
        let mut queues = [singles, pairs].map(|chains| {
            let mut drawn = Vec::new();
            for (when, faults) in chains {
                let turn = faults.last().map_or(0.0, cost) * dice.f64();
                drawn.push((turn, case(bench, &mut dice, when, faults)));
            }
            drawn.sort_by(|a, b| a.0.total_cmp(&b.0));
            drawn.into_iter().map(|(_, case)| case).filter(is_new).collect::<VecDeque<_>>()
        });
        // An abort that overtakes the retry of a write. That is a rare race unless retries are slow.
        let lost_reply = Injection::new(After(TransactionalWrite), TimeOut);
        let refusal = Injection::new(Before(TransactionalOffsets), Refuse);
        let race = case(bench, &mut dice, When::Midway, vec![lost_reply, refusal]);
        if is_new(&race) {
            let place = if retries_slowly(named) { 0 } else { queues[1].len() };
            queues[1].insert(place, race);
        }
        // Rarer still: two rebalances within the few milliseconds that markers take.
        let twice = vec![Injection::new(Before(Commit), RebalanceTwiceDuringMarkers)];
        queues[1].extend(Some(case(bench, &mut dice, When::Midway, twice)).filter(is_new));
        let points = queues
            .iter()
            .flatten()
            .flat_map(|it| it.schedule.faults())
            .map(|it| kind(it.at))
            .collect();
        Self {
            known: queues.each_ref().map(VecDeque::len),
            queues,
            parts,
            points,
            batches: 0,
            dice,
        }
    }

    pub fn next_batch(&mut self, bench: &Bench) -> Vec<Case> {
        self.batches += 1;
        let turn = self.batches % 2;
        if let Some(queue) = [turn, 1 - turn].into_iter().find(|&it| !self.queues[it].is_empty()) {
            return take_batch(&mut self.queues[queue], usize::MAX);
        }
        let chain = |_| {
            let dice = &mut self.dice;
            let faults =
                (0..dice.usize(3..=5)).filter_map(|_| dice.choice(&self.parts).cloned()).collect();
            case(bench, dice, When::Midway, faults)
        };
        (0..6).map(chain).collect()
    }

    /// Takes back what a run had no room for.
    pub fn put_back(&mut self, cases: Vec<Case>) {
        for case in cases.into_iter().rev() {
            if let Some(queue) = self.queues.get_mut(case.schedule.fault_count() - 1) {
                queue.push_front(case);
            }
        }
    }

    pub fn coverage(&self, tried: &[Tried]) -> Coverage {
        let is_judged =
            |it: &&Tried| matches!(it.attempt.ruling, Ruling::Held | Ruling::Violated { .. });
        let judged = || tried.iter().filter(is_judged);
        let hit: BTreeSet<_> =
            judged().flat_map(|it| it.case.schedule.faults()).map(|it| kind(it.at)).collect();
        let of_size = |fits: &dyn Fn(usize) -> bool| {
            judged().filter(|it| !it.is_named && fits(it.fired)).count()
        };
        let share =
            |size: usize| Share { tried: of_size(&|it| it == size), known: self.known[size - 1] };
        let is_unjudged =
            |it: &&Tried| !it.is_named && matches!(it.attempt.ruling, Ruling::Unjudged(_));
        Coverage {
            points: Share {
                tried: hit.intersection(&self.points).count(),
                known: self.points.len(),
            },
            singles: share(1),
            pairs: share(2),
            longer: of_size(&|it| it > 2),
            unjudged: tried.iter().filter(is_unjudged).count(),
        }
    }
}

fn case(bench: &Bench, dice: &mut Rng, when: When, mut faults: Vec<Injection>) -> Case {
    let instance = dice.usize(..bench.setup.instances);
    faults.iter_mut().for_each(|fault| fault.instance = instance);
    let episodes = vec![Episode { when, faults }];
    let mut schedule = Schedule { input: Input::RepeatedKeys, episodes, ..Schedule::default() };
    bench.tailor(&mut schedule);
    Case::of("search", schedule)
}

fn faults_at(exchanges: &[(Exchange, Option<String>)]) -> Vec<Injection> {
    let mut faults = Vec::new();
    for (exchange, topic) in exchanges {
        for at in [Before(*exchange), After(*exchange)] {
            let harms = HARMS.into_iter().filter(|(harm, _)| harm.fits(at) && is_useful(at, *harm));
            faults.extend(
                harms.map(|(harm, _)| Injection {
                    topic: topic.clone(),
                    ..Injection::new(at, harm)
                }),
            );
        }
    }
    faults
}

fn is_useful(at: Point, harm: Harm) -> bool {
    let is_inside = matches!(
        at,
        After(Begin | TransactionalWrite | TransactionalOffsets) | Before(Commit | Abort)
    );
    match harm {
        ExpireTransaction => is_inside,
        FenceAndDisconnect => matches!(at, After(Commit | Abort)),
        // A write that arrives after its transaction has ended breaks correct apps on Kafka too.
        Delay => !matches!(at, Before(Begin | Write | TransactionalWrite | TransactionalOffsets)),
        _ => true,
    }
}

/// For each fault that a named case began with, the requests that the app sent only after it.
fn recoveries(named: &[Tried]) -> BTreeMap<Injection, BTreeSet<(Exchange, Option<String>)>> {
    let mut recoveries = BTreeMap::<_, BTreeSet<_>>::new();
    for run in named.iter().filter_map(|it| it.attempt.run.as_ref()) {
        for strike in run.trace.strikes() {
            let is_quick = matches!(
                strike.fault.harm,
                Kill | Refuse | Fail | Fence | ExpireTransaction | Evict
            );
            let opens = |it: &Tried| it.case.schedule.faults().next() == Some(strike.fault);
            if is_quick && strike.fault.repeat == 0 && named.iter().any(opens) {
                recoveries.entry(strike.fault.clone()).or_default().extend(strike.recovery());
            }
        }
    }
    recoveries.retain(|_, recovery| !recovery.is_empty());
    recoveries
}

fn retries_slowly(named: &[Tried]) -> bool {
    /// In milliseconds. Clients wait about 100 by default.
    const SLOW: i64 = 700;
    let runs = named.iter().filter_map(|it| it.attempt.run.as_ref());
    runs.flat_map(|run| run.trace.strikes()).filter(|it| it.fault.harm == TimeOut).any(|strike| {
        let retry = strike.after.iter().find(|it| it.fact == Some(Fact::Deduplicated));
        let times = strike.after[0].event.as_ref().zip(retry.and_then(|it| it.event.as_ref()));
        times.is_some_and(|(lost, retried)| retried.time.0 - lost.time.0 >= SLOW)
    })
}

fn cost(fault: &Injection) -> f64 {
    HARMS.into_iter().find(|(harm, _)| *harm == fault.harm).map_or(1.0, |(_, seconds)| seconds)
}

/// The same point, whether or not only transactions count.
fn kind(point: Point) -> Point {
    let exchange = match point.exchange() {
        TransactionalWrite => Write,
        TransactionalOffsets => Offsets,
        other => other,
    };
    if matches!(point, Before(_)) { Before(exchange) } else { After(exchange) }
}
