//! The faults, simplest first. A correct app survives each of them on a real Kafka.

use crate::workload::WAVES;

/// One run: a request to wait for, and what happens when it comes.
#[derive(Debug)]
pub struct Case {
    pub name: &'static str,
    pub title: &'static str,
    /// None: the input is the only fault.
    pub fault: Option<(Point, Harm)>,
    pub aborted_input: bool,
    /// The fault comes in the first wave, while the group has no committed offset.
    pub at_start: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Point {
    /// The request has not taken effect.
    Before(Exchange),
    /// It has, and the app has not been told.
    After(Exchange),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exchange {
    /// Any Produce to the output.
    Write,
    /// A Produce to the output, by an app that uses transactions for it.
    TransactionalWrite,
    /// TxnOffsetCommit or OffsetCommit.
    Offsets,
    /// TxnOffsetCommit.
    TransactionalOffsets,
    /// An EndTxn that commits output.
    Commit,
    /// Whichever request begins a transaction, or the first write where there are none.
    Begin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harm {
    Crash,
    /// Waits long enough for an auto-commit first.
    LateCrash,
    AbortableError,
    /// Answers with an error that makes the client send the request again.
    RetriableError,
    Disconnect,
    Delay,
    Fence,
    FenceAndDisconnect,
    TimeOut,
    Evict,
    Zombie,
    MoveLeaders,
    MoveCoordinators,
    SlowMarkers,
}

use {Exchange::*, Harm::*, Point::*};

const fn case(name: &'static str, point: Point, harm: Harm, title: &'static str) -> Case {
    Case { name, title, fault: Some((point, harm)), aborted_input: false, at_start: false }
}

#[rustfmt::skip]
pub static CASES: [Case; 22] = [
    Case {
        name: "aborted-input",
        title: "Aborted upstream transactions are mixed into the input",
        fault: None,
        aborted_input: true,
        at_start: false,
    },
    case("crash-after-write", After(Write), Crash,
        "The app is killed just after it writes output"),
    case("crash-before-write", Before(Write), Crash,
        "The app is killed just before its output arrives"),
    case("crash-after-commit", After(Commit), Crash,
        "The app is killed just after a transaction commits"),
    case("crash-before-commit", Before(Commit), LateCrash,
        "A commit hangs for up to 6 seconds, and the app is killed before it arrives"),
    case("crash-before-offsets", Before(Offsets), Crash,
        "The app is killed just before its offsets arrive"),
    case("crash-after-offsets", After(Offsets), Crash,
        "The app is killed just after it sends its offsets"),
    case("refused-offsets", Before(TransactionalOffsets), AbortableError,
        "The offsets of a transaction are refused, so it must abort"),
    Case { at_start: true, ..case("refused-first-offsets", Before(TransactionalOffsets), AbortableError,
        "The very first transaction must abort, before any offset is committed") },
    case("refused-write", Before(TransactionalWrite), AbortableError,
        "A write is refused, so its transaction must abort"),
    case("fence", Before(Commit), Fence,
        "A rival takes the transactional id just before a commit"),
    case("transaction-timeout", Before(Commit), TimeOut,
        "A transaction times out just before its commit"),
    case("slow-commit-reply", After(Commit), Delay,
        "A commit succeeds, and the reply comes 6 seconds late"),
    case("lost-commit-reply", After(Commit), Disconnect,
        "A commit succeeds, and the reply is lost"),
    case("lost-commit-reply-and-fence", After(Commit), FenceAndDisconnect,
        "A commit succeeds, the reply is lost, and the retry is fenced"),
    case("rebalance", Before(Write), Evict,
        "The app loses its place in the group while it writes output"),
    case("zombie", Before(Begin), Zombie,
        "The app freezes, a second instance takes over, and the first wakes up"),
    case("lost-write-reply", After(Write), RetriableError,
        "A write succeeds, and the app is told that it timed out"),
    case("leader-move", Before(Write), MoveLeaders,
        "Every partition gets a new leader during a write"),
    case("coordinator-move", Before(Commit), MoveCoordinators,
        "The transaction and group coordinators move during a commit"),
    case("slow-markers", Before(Commit), SlowMarkers,
        "A commit's markers are late, and more input arrives meanwhile"),
    Case { aborted_input: true, ..case("aborted-input-and-crash", After(Commit), Crash,
        "Aborted input leaves gaps in the offsets, and the app is killed after a commit") },
];

impl Case {
    pub fn harm(&self) -> Option<Harm> {
        self.fault.map(|(_, harm)| harm)
    }

    /// In how many waves its input comes.
    pub fn waves(&self) -> usize {
        match self.fault {
            // The app may go on from an aborted transaction, and so skip its input.
            Some((_, AbortableError | Fence | FenceAndDisconnect | TimeOut | Evict)) => WAVES,
            // What goes wrong here may show only in what the app does with later input.
            None | Some((After(Commit), Crash) | (_, Zombie | SlowMarkers | RetriableError)) => 3,
            Some(_) => 2,
        }
    }
}

impl Point {
    pub fn exchange(self) -> Exchange {
        let (Before(exchange) | After(exchange)) = self;
        exchange
    }
}

impl Exchange {
    /// Why a fault at this exchange is not applicable to an app that never takes it.
    pub fn absence(self) -> &'static str {
        match self {
            Write | Begin => "the app writes no output",
            TransactionalWrite | Commit => "the app writes no output in a transaction",
            Offsets => "the app commits no offsets",
            TransactionalOffsets => "the app sends no offsets to a transaction",
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_lists_exactly_these_cases() {
        let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/verify.md");
        let rows =
            super::CASES.iter().map(|case| format!("| `{}` | {} |\n", case.name, case.title));
        let table = format!("|---|---|\n{}\n", rows.collect::<String>());
        assert!(std::fs::read_to_string(page).unwrap().contains(&table), "it should say:\n{table}");
    }
}
