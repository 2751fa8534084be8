//! Puts the worst explanations first, and keeps a busy cluster's ordinary traffic out of the way.

use std::cmp::Reverse;
use std::fmt::Display;
use std::time::Duration;

use crate::model::*;

/// Up to this many ordinary waits are told in full, for a test that opens one and asks at once.
const FEW: usize = 2;

/// In the order in which explanations are given.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    /// It lasts until someone acts.
    Outage,
    /// A transaction is in the way: the oldest first, and then by the records that wait.
    Wait(Timestamp, Reverse<i64>),
    /// Nothing waits for it, but it may be why a test fails.
    Hint,
    Refusal,
    Note,
    /// A wait that is no longer than this cluster's transactions usually take.
    Ordinary,
}

pub(super) struct Finding {
    rank: Rank,
    explanation: Explanation,
}

impl Finding {
    pub fn new(rank: Rank, about: impl Display, text: impl AsRef<str>) -> Self {
        let explanation = Explanation {
            about: printable(&about.to_string()).into(),
            text: printable(text.as_ref()).into(),
            concern: match rank {
                Rank::Outage | Rank::Wait(..) => Concern::Blocked,
                Rank::Refusal => Concern::Refused,
                Rank::Hint | Rank::Note | Rank::Ordinary => Concern::Note,
            },
            partition: None,
            holder: None,
        };
        Self { rank, explanation }
    }

    pub fn of_partition(rank: Rank, partition: &TopicPartition, text: String) -> Self {
        let mut finding = Self::new(rank, partition, text);
        finding.explanation.partition = Some(partition.clone());
        finding
    }

    /// `orders:1` is a whole name, and does not ask for `orders:10`.
    pub fn mentions(&self, words: &str) -> bool {
        let is_partition = words.parse::<TopicPartition>().is_ok();
        [&self.explanation.about, &self.explanation.text].into_iter().any(|text| {
            let mut rests = text.match_indices(words).map(|(at, _)| &text[at + words.len()..]);
            rests
                .any(|rest| !(is_partition && rest.starts_with(|next: char| next.is_ascii_digit())))
        })
    }

    pub fn held_by(mut self, holder: Option<&Name>) -> Self {
        self.explanation.holder = holder.cloned();
        self
    }
}

pub(super) fn ranked(mut findings: Vec<Finding>) -> Vec<Explanation> {
    findings.sort_by_key(|finding| finding.rank);
    let first_ordinary = findings.partition_point(|finding| finding.rank < Rank::Ordinary);
    if findings.len() - first_ordinary > FEW {
        let ordinary = findings.split_off(first_ordinary);
        let text = format!(
            "{} waits are for transactions no older than is usual here, and are left out.",
            ordinary.len()
        );
        findings.push(Finding::new(Rank::Ordinary, "ordinary traffic", text));
    }
    findings.into_iter().map(|finding| finding.explanation).collect()
}

/// How long transactions have lately taken.
pub(super) struct Pace {
    now: Timestamp,
    /// Zero where too few have ended to tell, so that on a quiet cluster every wait is raised.
    usual: Duration,
}

impl Pace {
    const WINDOW: Duration = Duration::from_secs(60);
    const FEWEST: usize = 5;
    const MOST: usize = 200;
    const SHORTEST: Duration = Duration::from_secs(2);
    const LONGEST: Duration = Duration::from_secs(30);

    pub fn of<'a>(newest_first: impl Iterator<Item = &'a Event>, now: Timestamp) -> Self {
        let recent = newest_first.take_while(|event| now.since(event.time) < Self::WINDOW);
        let ended = recent.filter_map(|event| match &event.kind {
            EventKind::Transaction { change: TransactionChange::Completed { .. }, state } => {
                Some(event.time.since(state.started_at?))
            }
            _ => None,
        });
        let mut lengths: Vec<_> = ended.take(Self::MOST).collect();
        if lengths.len() < Self::FEWEST {
            return Self { now, usual: Duration::ZERO };
        }
        lengths.sort();
        // Not the longest, as that may be the last one that hung.
        let long = lengths[(lengths.len() - 1) * 9 / 10];
        Self { now, usual: (long * 3).clamp(Self::SHORTEST, Self::LONGEST) }
    }

    /// Whether a transaction that began at `started` is no older than is usual.
    pub fn is_usual(&self, started: Timestamp) -> bool {
        self.now.since(started) < self.usual
    }
}
