//! Unmodified clients, frameworks and tools. The same tests run against real Kafka, which shows
//! that they expect Kafka's behaviour and not merely ours.

mod api_table;
mod client;
mod codecs;
mod connect;
mod copy_loop;
mod faults;
mod frameworks;
mod instance;
mod observer;
mod rdkafka_driver;
mod stories;
mod target;
mod tools;
mod upstream_suites;

/// Tests named `TARGET::SCRIPT`, which play each script with the enclosing module's `CLIENT`.
macro_rules! play {
    ($target:ident: $($(#[$speed:meta])? $file:ident::$script:ident),+ $(,)?) => {
        mod $target {
            $(
                #[test]
                $(#[$speed])?
                fn $script() {
                    crate::target::$target(|cluster| super::CLIENT.play(cluster, crate::$file::$script));
                }
            )+
        }
    };
}

/// A module of tests for one client. The attribute applies to its two stories on real Kafka.
macro_rules! client {
    ($module:ident = $client:ident $(, #[$kafka:meta])? $(, $file:ident::$extra:ident)?) => {
        mod $module {
            use crate::client::$client as CLIENT;

            play!(on_fencepost:
                stories::offsets_are_atomic_and_the_zombie_is_fenced,
                stories::an_open_transaction_hides_a_younger_one,
                copy_loop::a_classic_group_copies_once,
                codecs::every_codec_is_stored_and_read_back,
                $($file::$extra)?
            );
            play!(with_marker_delay:
                stories::offsets_are_atomic_and_the_zombie_is_fenced,
                stories::an_open_transaction_hides_a_younger_one,
                #[ignore = "slow"] copy_loop::a_classic_group_copies_once,
                $(#[ignore = "slow"] $file::$extra)?
            );
            play!(on_kafka:
                $(#[$kafka])? stories::offsets_are_atomic_and_the_zombie_is_fenced,
                $(#[$kafka])? stories::an_open_transaction_hides_a_younger_one,
                #[ignore = "slow"] copy_loop::a_classic_group_copies_once,
                #[ignore = "slow"] codecs::every_codec_is_stored_and_read_back,
                $(#[ignore = "slow"] $file::$extra)?
            );
        }
    };
}

client!(rust_rdkafka = RDKAFKA, copy_loop::a_kip_848_group_copies_once);
client!(java_4 = JAVA_4, copy_loop::a_kip_848_group_copies_once);
client!(java_3 = JAVA_3, #[ignore = "slow"]);
client!(confluent_kafka = CONFLUENT_KAFKA, #[ignore = "slow"], copy_loop::a_kip_848_group_copies_once);
client!(franz_go = FRANZ_GO, #[ignore = "slow"], copy_loop::a_kip_848_group_copies_once);
client!(sarama = SARAMA, #[ignore = "slow"]);
client!(sarama_newest = SARAMA_NEWEST, #[ignore = "slow"]);
client!(kafkajs = KAFKAJS, #[ignore = "slow"]);
client!(aiokafka = AIOKAFKA, #[ignore = "slow"]);
client!(kafka_python = KAFKA_PYTHON, #[ignore = "slow"]);

/// A client that is newer than the Kafka we follow.
mod java_newest {
    use crate::client::JAVA_NEWEST as CLIENT;

    play!(on_fencepost:
        #[ignore = "slow"] stories::offsets_are_atomic_and_the_zombie_is_fenced,
        #[ignore = "slow"] stories::an_open_transaction_hides_a_younger_one,
        #[ignore = "slow"] copy_loop::a_classic_group_copies_once,
        #[ignore = "slow"] copy_loop::a_kip_848_group_copies_once,
    );
}

/// A module of tests for a client that has both transaction protocols, and must choose the old.
macro_rules! downgraded_client {
    ($module:ident = $client:ident) => {
        mod $module {
            use crate::client::$client as CLIENT;

            play!(at_version_1: stories::offsets_are_atomic_and_the_zombie_is_fenced);
            play!(on_kafka_at_version_1:
                #[ignore = "slow"] stories::offsets_are_atomic_and_the_zombie_is_fenced
            );
        }
    };
}

downgraded_client!(java_4_downgraded = JAVA_4_DOWNGRADED);
downgraded_client!(franz_go_downgraded = FRANZ_GO_DOWNGRADED);

/// Faults need fencepost's controls, so these run nowhere else.
macro_rules! under_faults {
    ($module:ident = $client:ident) => {
        mod $module {
            use crate::client::$client as CLIENT;

            play!(with_controls:
                faults::retries_hide_errors_delays_and_lost_messages,
                faults::a_held_or_unanswered_commit_ends_when_it_is_let_go,
                faults::a_fenced_or_timed_out_transaction_cannot_commit,
                faults::a_transaction_outlives_leaders_coordinators_and_its_epochs,
                faults::held_markers_and_a_stalled_follower_keep_records_hidden,
                faults::a_transaction_waits_out_a_crashed_leader,
                faults::an_evicted_member_cannot_commit_offsets,
                faults::an_unclean_election_loses_a_commit,
            );
        }
    };
}

under_faults!(rust_rdkafka_under_faults = RDKAFKA);
under_faults!(java_4_under_faults = JAVA_4);

/// Other people's programs, with rdkafka at both ends of them.
mod software {
    use crate::client::RDKAFKA as CLIENT;

    play!(on_fencepost:
        frameworks::streams_counts_survive_a_kill,
        frameworks::spring_rolls_back_and_redelivers,
        frameworks::the_message_copier_survives_random_aborts,
        #[ignore = "slow"] frameworks::flink_restores_from_a_checkpoint,
        tools::topics_and_configs_are_managed,
        tools::the_console_clients_and_group_offsets_work,
        tools::an_operator_finds_and_aborts_a_transaction,
        tools::kcat_lists_writes_and_reads,
        #[ignore = "slow"] upstream_suites::franz_go_etl_tests_pass,
        #[ignore = "slow"] upstream_suites::librdkafka_exactly_once_tests_pass,
        #[ignore = "slow"] upstream_suites::librdkafka_general_tests_pass,
    );
    play!(with_controls:
        tools::a_planted_hanging_transaction_is_found_and_cleared,
        tools::kafkas_formatters_decode_the_internal_topics,
    );
    play!(with_marker_delay:
        #[ignore = "slow"] frameworks::streams_counts_survive_a_kill,
        #[ignore = "slow"] frameworks::spring_rolls_back_and_redelivers,
        #[ignore = "slow"] frameworks::the_message_copier_survives_random_aborts,
        #[ignore = "slow"] frameworks::flink_restores_from_a_checkpoint,
    );
    play!(on_kafka:
        #[ignore = "slow"] frameworks::streams_counts_survive_a_kill,
        #[ignore = "slow"] frameworks::spring_rolls_back_and_redelivers,
        #[ignore = "slow"] frameworks::the_message_copier_survives_random_aborts,
        #[ignore = "slow"] frameworks::flink_restores_from_a_checkpoint,
        #[ignore = "slow"] tools::topics_and_configs_are_managed,
        #[ignore = "slow"] tools::the_console_clients_and_group_offsets_work,
        #[ignore = "slow"] tools::an_operator_finds_and_aborts_a_transaction,
        #[ignore = "slow"] tools::kcat_lists_writes_and_reads,
    );
}
