//! The schedules that have names. A correct app survives each of them on a real Kafka.

use std::sync::LazyLock;

use crate::schedule::Exchange::*;
use crate::schedule::Harm::*;
use crate::schedule::Point::*;
use crate::schedule::{Episode, Harm, Injection, Input, Point, Schedule, When};

#[derive(Clone, Debug)]
pub struct Case {
    pub name: String,
    pub title: String,
    pub schedule: Schedule,
}

impl Case {
    /// One that has no name of its own.
    pub fn of(name: impl Into<String>, schedule: Schedule) -> Self {
        Self { name: name.into(), title: schedule.to_string(), schedule }
    }

    fn when(mut self, when: When) -> Self {
        self.schedule.episodes[0].when = when;
        self
    }

    fn input(mut self, input: Input) -> Self {
        self.schedule.input = input;
        self
    }

    fn aborted_input(mut self) -> Self {
        self.schedule.aborted_input = true;
        self
    }

    fn repeat(mut self, repeat: u64) -> Self {
        self.schedule.episodes[0].faults[0].repeat = repeat;
        self
    }
}

fn case(name: &str, faults: &[(Point, Harm)], title: &str) -> Case {
    let faults: Vec<_> = faults.iter().map(|&(at, harm)| Injection::new(at, harm)).collect();
    let episode = (!faults.is_empty()).then_some(Episode { when: When::Midway, faults });
    let schedule = Schedule { episodes: episode.into_iter().collect(), ..Schedule::default() };
    Case { name: name.to_owned(), title: title.to_owned(), schedule }
}

const ABORT: (Point, Harm) = (Before(TransactionalOffsets), Refuse);
const CRASH: (Point, Harm) = (After(Commit), Kill);

/// Simplest first. Cases that share a run come in this order too.
#[rustfmt::skip]
pub static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| vec![
    case("aborted-input", &[],
        "Aborted upstream transactions are mixed into the input").aborted_input(),
    case("crash-after-write", &[(After(Write), Kill)],
        "The app is killed just after it writes output"),
    case("crash-before-write", &[(Before(Write), Kill)],
        "The app is killed just before its output arrives"),
    case("crash-after-commit", &[CRASH],
        "The app is killed just after a transaction commits"),
    case("slow-commit-reply", &[(After(Commit), Delay)],
        "A commit succeeds, and the reply comes 6 seconds late"),
    // By now the process is old enough to have shown an auto-commit, which saves a wait.
    case("crash-before-commit", &[(Before(Commit), LateKill)],
        "A commit hangs for up to 6 seconds, and the app is killed before it arrives"),
    case("crash-before-offsets", &[(Before(Offsets), Kill)],
        "The app is killed just before its offsets arrive"),
    case("crash-after-offsets", &[(After(Offsets), Kill)],
        "The app is killed just after it sends its offsets"),
    case("refused-offsets", &[ABORT],
        "The offsets of a transaction are refused, so it must abort"),
    case("refused-first-offsets", &[ABORT],
        "The very first transaction must abort, before any offset is committed").when(When::Start),
    case("refused-write", &[(Before(TransactionalWrite), Refuse)],
        "A write is refused, so its transaction must abort"),
    case("fence", &[(Before(Commit), Fence)],
        "A rival takes the transactional id just before a commit"),
    case("transaction-timeout", &[(Before(Commit), ExpireTransaction)],
        "A transaction times out just before its commit"),
    case("lost-commit-reply", &[(After(Commit), Disconnect)],
        "A commit succeeds, and the reply is lost"),
    case("lost-commit-reply-and-fence", &[(After(Commit), FenceAndDisconnect)],
        "A commit succeeds, the reply is lost, and the retry is fenced"),
    case("rebalance", &[(Before(Write), Evict)],
        "The app loses its place in the group while it writes output"),
    case("zombie", &[(Before(Begin), Zombie)],
        "The app freezes, a second instance takes over, and the first wakes up"),
    case("lost-write-reply", &[(After(Write), TimeOut)],
        "A write succeeds, and the app is told that it timed out"),
    case("leader-move", &[(Before(Write), MoveLeaders)],
        "Every partition gets a new leader during a write"),
    case("coordinator-move", &[(Before(Commit), MoveCoordinators)],
        "The transaction and group coordinators move during a commit"),
    case("slow-markers", &[(Before(Commit), SlowMarkers)],
        "A commit's markers are late, and more input arrives meanwhile"),
    case("aborted-input-and-crash", &[CRASH],
        "Aborted input leaves gaps in the offsets, and the app is killed after a commit").aborted_input(),
    case("failed-write", &[(After(TransactionalWrite), Fail)],
        "A write is stored, but the app is told that it failed, so it must abort"),
    case("repeated-aborts", &[ABORT],
        "Seven transactions in a row must abort").repeat(6),
    case("abort-after-restart", &[(Before(Commit), Kill), ABORT],
        "The app is killed, and its first transaction after the restart must abort"),
    case("crash-during-recovery", &[(Before(Commit), Kill), CRASH],
        "The app is killed, and again as soon as it has committed"),
    case("fence-during-abort", &[ABORT, (Before(Abort), Fence)],
        "A transaction must abort, and the abort is fenced"),
    case("slow-rewind", &[ABORT, (Before(OffsetFetch), Delay)],
        "A transaction must abort, and the committed offsets then take 6 seconds to read"),
    case("slow-restore", &[CRASH, (Before(Fetch), Delay)],
        "The app is killed, and its state then takes 6 seconds to read"),
    case("sigterm", &[(Before(Begin), Sigterm)],
        "The app gets SIGTERM as a transaction begins"),
    case("sigterm-during-abort", &[ABORT, (Before(Abort), Sigterm)],
        "The app gets SIGTERM while it aborts"),
    case("repeated-keys", &[CRASH, ABORT],
        "Keys repeat; the app is killed after a commit, and must then abort").input(Input::RepeatedKeys),
    case("join-and-leave", &[(Before(Write), JoinAndLeave)],
        "A second instance joins during a write, works, and leaves").input(Input::RepeatedKeys),
    case("rolling-restart", &[(Before(Write), RollingRestart)],
        "Each of the `--instances` gets SIGTERM and is started again, in turn").input(Input::RepeatedKeys),
    case("rebalance-during-markers", &[(Before(Commit), RebalanceDuringMarkers)],
        "The group rebalances while a commit's markers are on their way"),
    case("broker-crash", &[(After(Write), CrashBroker)],
        "A broker dies during a write, and comes back"),
    case("backlog", &[CRASH, ABORT],
        "The app starts with 2,500 records waiting, is killed after a commit, and must then abort")
        .input(Input::Backlog).when(When::Start),
    case("last-transaction-fails", &[ABORT],
        "The last transaction must abort, and no more input comes").when(When::End),
]);

#[cfg(test)]
mod tests {
    use super::CASES;

    #[test]
    fn the_manual_lists_exactly_these_cases() {
        let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/verify.md");
        let rows = CASES.iter().map(|case| format!("| `{}` | {} |\n", case.name, case.title));
        let table = format!("|---|---|\n{}\n", rows.collect::<String>());
        assert!(std::fs::read_to_string(page).unwrap().contains(&table), "it should say:\n{table}");
    }

    #[test]
    fn every_case_can_be_saved_and_read_again() {
        for case in CASES.iter() {
            let saved = serde_json::to_string(&case.schedule).unwrap();
            assert_eq!(case.schedule, serde_json::from_str(&saved).unwrap());
        }
    }
}
