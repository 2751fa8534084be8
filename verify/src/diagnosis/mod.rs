//! Naming the likely mistake behind a wrong output.

pub mod cause;
mod habits;

use std::collections::{BTreeMap, BTreeSet};

use sim_core::{Outcome, TopicPartition};

use self::cause::Cause;
pub use self::habits::Habits;
use crate::judge::{Difference, Problem};
use crate::schedule::{Exchange, Harm, Input, Point, Schedule};
use crate::trace::{Fact, Finished, Offsets, Strike, facts};

/// What the app did about the fault.
#[derive(Default)]
struct Reaction {
    /// The process that the fault hit went on to commit.
    carried_on: bool,
    /// How the transaction in progress ended.
    outcome: Option<Outcome>,
    /// Before anything else was committed, the consumer committed offsets by itself.
    plain_commit: bool,
    /// Input partitions with records fetched but not committed, and those of them fetched again.
    in_flight: BTreeSet<TopicPartition>,
    rewound: BTreeSet<TopicPartition>,
    /// A later process fetched from before the offsets that were committed at the fault.
    ignored_offsets: bool,
    /// A later process took over.
    replaced: bool,
    /// It asked for its offsets while a commit's markers were on their way, and was told to wait.
    asked_during_commit: bool,
    waited_for_commit: bool,
    /// After that it fetched from before its committed offsets.
    reset_after_waiting: bool,
    /// After an abort, a write was taken for a retry.
    reused_sequence: bool,
}

impl Reaction {
    fn of(strike: &Strike) -> Self {
        let Strike { before, after, committed, .. } = strike;
        let hit = after[0].process;
        let start =
            |partition: &TopicPartition| committed.get(partition).copied().unwrap_or_default();
        let mut served = Offsets::new();
        for (_, fact) in facts(before) {
            if let Fact::FetchedInput { partition, to, .. } = fact {
                served.insert(partition.clone(), *to);
            }
        }
        served.retain(|partition, to| *to > start(partition));
        let mut reaction = Self { in_flight: served.keys().cloned().collect(), ..Self::default() };
        for (process, fact) in facts(after) {
            reaction.replaced |= process > hit;
            match fact {
                Fact::AskedDuringCommit => reaction.asked_during_commit = true,
                Fact::WaitedForCommit => reaction.waited_for_commit = true,
                Fact::Deduplicated => {
                    reaction.reused_sequence |= reaction.outcome == Some(Outcome::Abort)
                }
                Fact::FetchedInput { partition, from, .. } => {
                    reaction.reset_after_waiting |=
                        reaction.waited_for_commit && process == hit && *from < start(partition);
                    reaction.ignored_offsets |= process != hit && *from < start(partition);
                    if process == hit && served.contains_key(partition) && *from <= start(partition)
                    {
                        reaction.rewound.insert(partition.clone());
                    }
                }
                Fact::Decided { outcome, .. } => {
                    reaction.outcome.get_or_insert(*outcome);
                    reaction.carried_on |= process == hit && *outcome == Outcome::Commit;
                }
                Fact::CommittedOffsets => reaction.plain_commit |= !reaction.carried_on,
                _ => {}
            }
        }
        reaction
    }
}

/// The first rule that fits wins. An app can have a harmless bad habit beside its bug, so what it
/// did about this very fault goes before what it always does, unless it has no transactions to
/// speak of.
pub fn diagnose(
    reference: &Finished,
    usual: &Habits,
    schedule: &Schedule,
    run: &Finished,
    differences: &[Difference],
) -> &'static Cause {
    let now = Habits::of(&[run]);
    let strikes = run.trace.strikes().map(Some).chain([None]);
    let fits =
        strikes.filter_map(|it| first_fit(reference, [usual, &now], schedule, it, differences));
    fits.min_by_key(|(rank, _)| *rank).map_or(&cause::UNKNOWN, |(_, cause)| cause)
}

/// The likeliest cause if this fault is the one to blame, with its rank among all causes.
fn first_fit(
    reference: &Finished,
    [usual, now]: [&Habits; 2],
    schedule: &Schedule,
    strike: Option<Strike>,
    differences: &[Difference],
) -> Option<(usize, &'static Cause)> {
    let reaction = strike.as_ref().map(Reaction::of).unwrap_or_default();
    let fault = strike.map(|it| it.fault);
    let has = |problem| differences.iter().any(|difference| difference.problem == problem);
    let miscounted = has(Problem::Miscounted);
    // A wrong count may come of too little input or too much.
    let short = miscounted || has(Problem::Lost);
    let extra = miscounted || has(Problem::Duplicated) || has(Problem::Unexpected);

    let wrong_values = miscounted || has(Problem::Unexpected);

    let transactional = usual.transactional_output || usual.transactional_offsets;
    let plain_offsets = usual.plain_offsets || now.plain_offsets;
    let is = |harms: &[Harm]| fault.is_some_and(|fault| harms.contains(&fault.harm));
    let write_refused = is(&[Harm::Refuse])
        && fault.is_some_and(|it| it.at == Point::Before(Exchange::TransactionalWrite));
    let gave_up = is(&[Harm::Refuse])
        && fault.is_some_and(|it| it.repeat > 0)
        && schedule.faults().count() == 1;
    let read_stale_offsets = reaction.asked_during_commit && !reaction.waited_for_commit;
    let reply_in_doubt = is(&[Harm::Delay, Harm::Disconnect, Harm::FenceAndDisconnect])
        && fault.is_some_and(|it| it.at.exchange() == Exchange::Commit);
    let fenced = is(&[Harm::Fence, Harm::ExpireTransaction]);
    let committed = reaction.outcome == Some(Outcome::Commit);
    let survived_abort = reaction.carried_on && !committed;
    let skipped = short && survived_abort && reaction.rewound != reaction.in_flight;
    // The commit stood, but the app was fenced and went on from later input.
    let dropped_rest_of_poll = is(&[Harm::FenceAndDisconnect])
        && has(Problem::Lost)
        && reaction.carried_on
        && reaction.rewound != reaction.in_flight;
    // Where offsets are right with no fault and the input has no gaps, they are right here too.
    let offsets_right = reference.covered && !schedule.aborted_input;
    let separate = usual.output_alone && (usual.offsets_alone || (offsets_right && !miscounted));
    let evicted = is(&[Harm::Evict, Harm::Zombie]) || (is(&[Harm::JoinAndLeave]) && !miscounted);
    let skipped_backlog = schedule.input == Input::Backlog && is(&[Harm::Kill]) && !extra;
    let zombie_committed = is(&[Harm::Zombie]) && reaction.carried_on;

    #[rustfmt::skip]
    let rules = [
        (schedule.aborted_input && now.reads_uncommitted, &cause::READ_UNCOMMITTED),
        (has(Problem::Reordered), &cause::OUT_OF_ORDER),
        (extra && usual.feeds_itself(), &cause::FEEDS_ITSELF),
        (!transactional && has(Problem::Lost) && plain_offsets, &cause::AT_MOST_ONCE),
        (!transactional, &cause::NO_TRANSACTIONS),
        (extra && !now.plain_outputs.is_empty(), &cause::OUTPUT_OUTSIDE),
        (!usual.transactional_offsets && plain_offsets, &cause::OFFSETS_OUTSIDE),
        (!usual.transactional_offsets, &cause::OFFSETS_NEVER_COMMITTED),
        (short && reaction.reused_sequence, &cause::CLIENT_REUSES_SEQUENCE),
        (extra && reaction.reset_after_waiting, &cause::CLIENT_RESETS_OFFSET),
        (extra && read_stale_offsets, &cause::STALE_OFFSETS),
        (short && gave_up && !reaction.rewound.is_empty() && reaction.rewound == reaction.in_flight, &cause::GIVES_UP),
        (short && write_refused && committed, &cause::COMMIT_AFTER_FAILED_SEND),
        (short && reaction.plain_commit, &cause::OFFSETS_OUTSIDE),
        (skipped && fenced, &cause::SWALLOWED_FENCE),
        (dropped_rest_of_poll, &cause::SWALLOWED_FENCE),
        (skipped && reaction.rewound.is_empty(), &cause::NO_REWIND),
        (short && now.plain_offsets && !skipped, &cause::OFFSETS_OUTSIDE),
        (skipped, &cause::PARTIAL_REWIND),
        (extra && reference.one_short, &cause::ONE_SHORT),
        (separate, &cause::SEPARATE_TRANSACTIONS),
        (extra && reaction.ignored_offsets, &cause::OFFSETS_IGNORED),
        (extra && reply_in_doubt && reaction.carried_on, &cause::RESEND),
        (extra && zombie_committed && now.anonymous_offsets, &cause::NO_FENCING),
        (extra && evicted && reaction.carried_on, &cause::KEPT_ACROSS_REBALANCE),
        (is(&[Harm::Sigterm, Harm::RollingRestart]) && !miscounted && reaction.carried_on, &cause::UNSAFE_SHUTDOWN),
        (skipped_backlog, &cause::OFFSETS_AHEAD),
        (survived_abort, &cause::MEMORY_KEPT),
        (!miscounted && now.plain_offsets, &cause::OFFSETS_OUTSIDE),
        (wrong_values && offsets_right && reaction.replaced, &cause::STATE_NOT_RESTORED),
        (extra && fault.is_some() && !offsets_right, &cause::OFFSETS_BEHIND),
        (has(Problem::Lost) && fault.is_some(), &cause::OFFSETS_AHEAD),
    ];
    rules.into_iter().enumerate().find_map(|(rank, (fits, cause))| fits.then_some((rank, cause)))
}

/// Risks that the wire shows, whether or not a fault turned them into a wrong output. Each comes
/// with the cause that makes it redundant.
pub fn suspicions(habits: &Habits, starts_at_latest: bool) -> BTreeMap<&'static str, &'static str> {
    let all = [
        (
            habits.reads_uncommitted,
            cause::READ_UNCOMMITTED.id,
            "The input is read as read_uncommitted, which is safe only if no producer ever aborts.",
        ),
        (
            habits.plain_offsets && habits.transactional_offsets,
            cause::OFFSETS_OUTSIDE.id,
            "Offsets are committed by the consumer as well as in transactions.",
        ),
        (
            !habits.plain_outputs.is_empty() && habits.transactional_output,
            cause::OUTPUT_OUTSIDE.id,
            "Some output is written outside the transactions.",
        ),
        (
            habits.anonymous_offsets,
            cause::NO_FENCING.id,
            "Offsets are sent without group identity, so only the transactional.id fences a \
             zombie. Whoever takes over a partition must use the same id.",
        ),
        (
            starts_at_latest,
            cause::OFFSETS_AHEAD.id,
            "The app starts from the latest offset. Until a partition has a committed offset, a \
             crash or an abort loses its input; that was not held against the app.",
        ),
    ];
    all.into_iter().filter(|(seen, ..)| *seen).map(|(_, id, text)| (id, text)).collect()
}
