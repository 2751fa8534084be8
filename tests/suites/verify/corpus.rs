//! Every correct app passes, and every faulty one is caught and its mistake named.

use fencepost_tests::need;

use crate::Program::{self, *};
use crate::report;

fn holds(program: Program, switches: &str) {
    let app = need!(program.command(switches));
    let report = report(&["--jobs", jobs(program), "--budget", "0s"], &app, 0);
    assert!(report["faults_fired"].as_u64().unwrap() >= 20, "{report}");
}

/// `case` is known to expose the mistake.
fn is_caught(program: Program, switches: &str, case: &str, cause: &str) {
    let report = report(&["--case", case], &need!(program.command(switches)), 1);
    assert_eq!(report["cases"][0]["violation"]["cause"]["id"], cause, "{report}");
}

/// The case is not named, so it shares its run with others, which must not hide the mistake.
fn is_caught_among_all(program: Program, switches: &str, case: &str) {
    let report =
        report(&["--jobs", jobs(program), "--budget", "0s"], &need!(program.command(switches)), 1);
    let mut cases = report["cases"].as_array().unwrap().iter();
    assert!(cases.any(|it| it["name"] == case && it["outcome"] == "violated"), "{report}");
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
    #[ignore = "slow"] a_python_app_with_timestamps_and_input_offsets_in_its_output_holds(Python, "stamped provenance");
    #[ignore = "slow"] a_python_app_that_restores_state_and_counts_attempts_holds(Operations, "numbered attempts");
    #[ignore = "slow"] a_python_app_that_retries_from_memory_holds(Operations, "retry-from-memory");
    #[ignore = "slow"] a_go_service_that_ends_on_sigterm_holds(Go, "service");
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
    a_batch_that_is_given_up_is_caught(Go, "service give-up", "repeated-aborts", "skips-after-repeated-aborts");
    half_a_batch_committed_on_sigterm_is_caught(Go, "service commit-on-sigterm", "sigterm", "unsafe-shutdown");
    a_retry_out_of_order_is_caught(
        Operations, "retry-from-memory retry-newest-first", "repeated-keys", "out-of-order");
    offsets_read_before_their_markers_are_caught(
        Aiokafka, "trust-offsets", "rebalance-during-markers", "stale-offsets");

    #[ignore = "slow"] a_missing_rewind_is_caught_under_aiokafka(Aiokafka, "no-rewind", "failed-write", "no-rewind");
    #[ignore = "slow"] a_rewind_that_times_out_is_caught(Operations, "impatient-rewind", "slow-rewind", "no-rewind");
    #[ignore = "slow"] a_restore_that_times_out_is_caught(
        Operations, "numbered impatient-restore", "slow-restore", "state-not-restored");
    #[ignore = "slow"] state_that_is_stale_when_a_partition_returns_is_caught(
        Operations, "numbered restore-once", "join-and-leave", "state-not-restored");
    #[ignore = "slow"] a_rewind_to_what_a_restart_forgot_is_caught(
        Operations, "rewind-from-memory", "abort-after-restart", "offsets-ignored");
    #[ignore = "slow"] offsets_of_a_whole_poll_are_caught_in_node(
        Node, "whole-poll-offsets", "backlog", "offsets-ahead-of-output");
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

tests! { is_caught_among_all:
    #[ignore = "slow"] a_later_crash_does_not_heal_a_skipped_batch(Operations, "give-up", "repeated-aborts");
    #[ignore = "slow"] a_backlog_gets_a_run_of_its_own(Go, "service whole-poll-offsets", "backlog");
}
