//! Every correct app passes, and every faulty one is caught and its mistake named.

use std::collections::BTreeSet;

use fencepost_tests::{full, need};

use crate::Program::{self, *};
use crate::report;

fn holds(program: Program, switches: &str) {
    let app = need!(program.command(switches));
    for _ in 0..if full() { 3 } else { 1 } {
        let report = report(&["--jobs", jobs(program)], &app, 0);
        assert!(report["faults_fired"].as_u64().unwrap() >= 20, "{report}");
    }
}

/// A quick run tries only `case`, which is known to expose the mistake. A full one is not told.
fn is_caught(program: Program, switches: &str, case: &str, cause: &str) {
    let app = need!(program.command(switches));
    let flags = if full() { ["--jobs", jobs(program)] } else { ["--case", case] };
    let report = report(&flags, &app, 1);
    let cases = report["cases"].as_array().unwrap().iter();
    let causes: BTreeSet<_> =
        cases.filter_map(|case| case["violation"]["cause"]["id"].as_str()).collect();
    assert_eq!(causes, [cause].into(), "{report}");
}

fn jobs(program: Program) -> &'static str {
    if matches!(program, Java | Streams) { "2" } else { "4" }
}

macro_rules! tests {
    ($check:ident: $($(#[$slow:meta])* $name:ident($($argument:expr),*);)*) => {$(
        #[test]
        $(#[$slow])*
        fn $name() {
            $check($($argument),*);
        }
    )*};
}

tests! { holds:
    a_go_fan_out_with_random_keys_holds(Go, "");
    a_python_app_with_timestamps_and_input_offsets_in_its_output_holds(Python, "stamped provenance");
    #[ignore = "slow"] a_python_filter_with_a_random_transactional_id_holds(Python, "filter random-id");
    #[ignore = "slow"] a_python_app_that_starts_from_the_latest_offset_holds(Python, "latest fan-out");
    #[ignore = "slow"] a_python_app_on_the_new_group_protocol_holds(Python, "kip-848");
    #[ignore = "slow"] a_python_app_that_pauses_before_it_writes_holds(Python, "slow");
    #[ignore = "slow"] an_aiokafka_app_holds_although_its_client_skips_an_abort(Aiokafka, "");
    #[ignore = "slow"] a_java_app_with_timestamps_in_plain_text_holds(Java, "");
    #[ignore = "slow"] a_node_app_with_a_fixed_id_and_no_group_identity_holds(Node, "");
    #[ignore = "slow"] a_streams_aggregation_holds(Streams, "");
}

tests! { is_caught:
    a_commit_after_the_transaction_is_caught(
        Python, "commit-after", "crash-after-commit", "offsets-outside-transaction");
    an_offset_one_short_is_caught(Python, "one-short stamped", "crash-after-commit", "offset-one-short");
    a_swallowed_fence_is_caught(Python, "swallow-fence", "fence", "swallowed-fence");
    a_partial_rewind_is_caught(Python, "partial-rewind", "refused-offsets", "partial-rewind");
    a_count_that_a_crash_forgets_is_caught(
        Python, "count-in-memory", "crash-after-commit", "state-not-restored");
    a_total_under_other_keys_that_a_crash_forgets_is_caught(
        Python, "total-in-memory", "crash-after-commit", "state-not-restored");
    at_least_once_is_caught(Go, "at-least-once", "crash-after-write", "no-transactions");
    at_most_once_is_caught(Go, "at-most-once", "crash-before-write", "at-most-once");
    a_commit_after_a_failed_send_is_caught(
        Go, "ignore-send-errors", "refused-write", "commit-after-failed-send");
    reading_aborted_input_is_caught(Node, "read-uncommitted", "aborted-input", "read-uncommitted");
    a_zombie_that_nothing_fences_is_caught(Java, "random-id no-identity", "zombie", "zombie-not-fenced");

    #[ignore = "slow"] sends_that_nobody_awaits_are_caught(
        Aiokafka, "unchecked-sends", "refused-write", "commit-after-failed-send");
    #[ignore = "slow"] a_commit_before_the_transaction_is_caught(
        Python, "commit-first", "crash-before-write", "offsets-outside-transaction");
    #[ignore = "slow"] auto_commit_beside_transactions_is_caught(
        Python, "auto-commit", "crash-before-commit", "offsets-outside-transaction");
    #[ignore = "slow"] offsets_in_a_second_transaction_are_caught(
        Python, "second-transaction fan-out", "crash-after-commit", "offsets-in-another-transaction");
    #[ignore = "slow"] output_that_bypasses_the_transaction_is_caught(
        Python, "plain-output", "crash-after-write", "output-outside-transaction");
    #[ignore = "slow"] a_missing_rewind_is_caught_through_a_filter(
        Python, "no-rewind filter", "refused-offsets", "no-rewind");
    #[ignore = "slow"] a_missing_rewind_is_caught_from_the_latest_offset(
        Python, "no-rewind latest", "refused-offsets", "no-rewind");
    #[ignore = "slow"] a_rewind_that_needs_a_committed_offset_is_caught(
        Python, "skip-uncommitted", "refused-first-offsets", "no-rewind");
    #[ignore = "slow"] a_timeout_taken_for_a_failure_is_caught(
        Python, "resend-on-timeout", "slow-commit-reply", "resend-after-unknown-outcome");
    #[ignore = "slow"] resending_when_fenced_is_caught(
        Java, "resend-when-fenced", "lost-commit-reply-and-fence", "resend-after-unknown-outcome");
    #[ignore = "slow"] memory_that_outlives_an_abort_is_caught(
        Java, "remember-seen", "refused-offsets", "state-kept-after-abort");
    #[ignore = "slow"] a_random_id_in_a_client_without_group_identity_is_caught(
        Node, "random-id", "zombie", "zombie-not-fenced");
    #[ignore = "slow"] streams_without_exactly_once_is_caught(
        Streams, "at-least-once", "crash-after-write", "no-transactions");
}
