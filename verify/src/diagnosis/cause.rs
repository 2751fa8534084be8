//! The mistakes that we can name, and their repairs.

use serde::Serialize;

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Cause {
    /// For scripts. It never changes.
    pub id: &'static str,
    pub summary: &'static str,
    pub fix: &'static str,
}

pub static READ_UNCOMMITTED: Cause = Cause {
    id: "read-uncommitted",
    summary: "The input is read as read_uncommitted, so aborted records are processed.",
    fix: "Set isolation.level=read_committed on the consumer.",
};

pub static NO_TRANSACTIONS: Cause = Cause {
    id: "no-transactions",
    summary: "The app uses no transactions, so it is at least once: output is written again when \
              its input is read again.",
    fix: "Give the producer a transactional.id, and commit each batch's output and offsets in one \
          transaction. In Kafka Streams, set processing.guarantee=exactly_once_v2.",
};

pub static AT_MOST_ONCE: Cause = Cause {
    id: "at-most-once",
    summary: "The app uses no transactions and commits offsets before its output is written, so \
              it is at most once.",
    fix: "Turn off enable.auto.commit, give the producer a transactional.id, and commit each \
          batch's output and offsets in one transaction.",
};

pub static OUTPUT_OUTSIDE: Cause = Cause {
    id: "output-outside-transaction",
    summary: "Output is written outside the transaction, by a non-transactional producer, so an \
              abort does not take it back.",
    fix: "Send all output through the transactional producer, between begin and commit.",
};

pub static OFFSETS_OUTSIDE: Cause = Cause {
    id: "offsets-outside-transaction",
    summary: "Offsets are committed outside the transaction, by the consumer's own commit or by \
              auto-commit, so they and the output can part.",
    fix: "Set enable.auto.commit=false, never commit through the consumer, and pass the offsets \
          to sendOffsetsToTransaction before each commit.",
};

pub static OFFSETS_NEVER_COMMITTED: Cause = Cause {
    id: "offsets-never-committed",
    summary: "Offsets are never committed, in the transaction or outside it, so a restart does \
              not resume where the output ends.",
    fix: "Pass the consumed offsets to sendOffsetsToTransaction before each commit.",
};

pub static SEPARATE_TRANSACTIONS: Cause = Cause {
    id: "offsets-in-another-transaction",
    summary: "Output and its offsets are committed in separate transactions.",
    fix: "Send a batch's offsets to the same transaction as all of its output.",
};

pub static ONE_SHORT: Cause = Cause {
    id: "offset-one-short",
    summary: "The committed offset is one short (off by one): it names the last record processed, \
              which is then read again.",
    fix: "Commit the offset of the next record to read: the last one processed, plus 1.",
};

pub static OFFSETS_BEHIND: Cause = Cause {
    id: "offsets-behind-output",
    summary: "The offsets in a transaction are behind its output, so a restart repeats committed \
              work.",
    fix: "For every partition in the batch, send the last processed record's own offset plus 1. \
          Do not count records: offsets have gaps.",
};

pub static OFFSETS_AHEAD: Cause = Cause {
    id: "offsets-ahead-of-output",
    summary: "The app moves past input whose output is not committed, so a restart skips it.",
    fix: "Commit only the offsets of records whose output is in the same transaction, and resume \
          from the committed offsets.",
};

pub static OFFSETS_IGNORED: Cause = Cause {
    id: "offsets-ignored",
    summary: "After a restart the app reads from before its committed offsets.",
    fix: "Keep the same group.id across restarts, and do not seek to the beginning.",
};

pub static COMMIT_AFTER_FAILED_SEND: Cause = Cause {
    id: "commit-after-failed-send",
    summary: "The transaction is committed although a send in it failed.",
    fix: "Check the result of every send. If one failed, abort and rewind. Some clients commit all \
          the same: in aiokafka, use send_and_wait, or await the future that send returns.",
};

pub static NO_REWIND: Cause = Cause {
    id: "no-rewind",
    summary: "There is no rewind after an abort: the consumer goes on from where it was, and the \
              next commit passes the aborted input.",
    fix: "After an abort, seek every assigned partition to its committed offset, or to the \
          beginning if it has none.",
};

pub static PARTIAL_REWIND: Cause = Cause {
    id: "partial-rewind",
    summary: "The rewind after an abort misses some partitions or records, and the next commit \
              passes their aborted input.",
    fix: NO_REWIND.fix,
};

pub static SWALLOWED_FENCE: Cause = Cause {
    id: "swallowed-fence",
    summary: "A fence is swallowed: the fenced app carries on with no rewind, and its next commit \
              passes the aborted input.",
    fix: "Exit when the producer is fenced. If you make a new producer, also seek the consumer \
          back to its committed offsets. In Spring Kafka, set stopContainerWhenFenced.",
};

pub static RESEND: Cause = Cause {
    id: "resend-after-unknown-outcome",
    summary: "A commit whose outcome was unknown is taken for a failure, and its work is sent \
              again although it had succeeded.",
    fix: "Retry the commit itself after a timeout. If that fails, drop the batch and resume from \
          the committed offsets, which say what happened.",
};

pub static NO_FENCING: Cause = Cause {
    id: "zombie-not-fenced",
    summary: "Nothing fences a zombie: offsets are sent without group identity (member id and \
              generation), and the instances do not share a transactional.id.",
    fix: "Pass the consumer's current groupMetadata() to sendOffsetsToTransaction. If the client \
          cannot, use a stable transactional.id for each input partition.",
};

pub static KEPT_ACROSS_REBALANCE: Cause = Cause {
    id: "work-kept-across-rebalance",
    summary: "A transaction or buffer is kept across a rebalance, and committed after its \
              partitions were revoked and read again.",
    fix: "When partitions are revoked or lost, abort the open transaction and drop what was \
          buffered. Take the group metadata when the batch is polled.",
};

pub static MEMORY_KEPT: Cause = Cause {
    id: "state-kept-after-abort",
    summary: "State in memory is kept after an abort, so input that is read again is counted \
              twice or skipped as seen.",
    fix: "Change state only once the commit has succeeded, or roll it back on an abort.",
};

pub static STATE_NOT_RESTORED: Cause = Cause {
    id: "state-not-restored",
    summary: "After a restart, or when a partition comes back, state is not restored to what it \
              was at the last commit.",
    fix: "Write state to Kafka in the same transaction as the output, and read it back as \
          read_committed before processing.",
};

pub static GIVES_UP: Cause = Cause {
    id: "skips-after-repeated-aborts",
    summary: "After several aborts in a row the app gives the batch up, and commits past it.",
    fix: "Keep retrying, with a pause, or exit. A broker's error says nothing against the records.",
};

pub static UNSAFE_SHUTDOWN: Cause = Cause {
    id: "unsafe-shutdown",
    summary: "On SIGTERM the app commits a transaction whose output and offsets do not match.",
    fix: "On shutdown, finish the whole batch or abort it. Do not commit the consumer's position.",
};

pub static OUT_OF_ORDER: Cause = Cause {
    id: "out-of-order",
    summary: "Records with one key come out in another order than they do with no fault.",
    fix: "Retry failed work before any later input. If the order does not matter, pass --unordered.",
};

pub static UNDELIVERED: Cause = Cause {
    id: "undelivered",
    summary: "The app stays alive and idle with input that it has not delivered. A restart then \
              delivers it.",
    fix: "After an abort, rewind or retry at once, without waiting for more input. When the \
          consuming thread stops, end the process, so that its supervisor restarts it.",
};

pub static STALE_OFFSETS: Cause = Cause {
    id: "stale-offsets",
    summary: "The consumer reads its offsets without require_stable, so just after a commit it \
              gets the ones from before, and repeats committed work.",
    fix: "Use a client that waits for pending offsets (KIP-447); aiokafka and kafkajs do not. Or, \
          with one instance, remember the offsets that you committed and skip what is below them.",
};

pub static FEEDS_ITSELF: Cause = Cause {
    id: "writes-its-own-input",
    summary: "The app writes to its own input topic, and after the fault there is more output.",
    fix: "If it writes that input at every start, turn that off: fencepost feeds the input.",
};

pub static CLIENT_REUSES_SEQUENCE: Cause = Cause {
    id: "client-reuses-sequence",
    summary: "The client is the cause, not the app. After an abort it sent new records under the \
              sequence number of a stored write, and the broker dropped them as a retry. \
              librdkafka 2.16 does this.",
    fix: "Flush before aborting, or make a new producer after an abort.",
};

pub static CLIENT_RESETS_OFFSET: Cause = Cause {
    id: "client-resets-offset",
    summary: "The client is the cause, not the app. It was waiting for pending offsets when its \
              group rebalanced, and fell back to auto.offset.reset. librdkafka 2.16 does this.",
    fix: "When partitions are assigned, read their committed offsets and assign those.",
};

pub static UNKNOWN: Cause = Cause {
    id: "unknown",
    summary: "The wire shows none of the usual mistakes.",
    fix: "Follow the events, or open the run with --html. If a field may rightly differ after a \
          fault, pass --ignore with its name.",
};
