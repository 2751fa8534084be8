use fencepost::{Scenario, ScenarioError};

const HEAD: &str = "\
title: Test
topics:
  orders: { partitions: 2 }
actors:
  tx: { transactional.id: app }
  plain:
  rc: { group.id: readers, isolation.level: read_committed }
steps:
  - title: Only step
    do:
";

/// A file whose actions begin on line 11, in column 9.
fn story(actions: &[&str]) -> String {
    actions.iter().fold(HEAD.to_owned(), |text, action| format!("{text}      - {action}\n"))
}

fn run(actions: &[&str]) -> Result<String, ScenarioError> {
    story(actions).parse::<Scenario>()?.run()
}

#[track_caller]
fn assert_refused(text: &str, parts: &[&str]) {
    let Err(ScenarioError::Invalid(error)) = text.parse::<Scenario>() else {
        panic!("accepted:\n{text}");
    };
    assert!(parts.iter().all(|part| error.contains(part)), "no {parts:?} in:\n{error}");
}

#[test]
fn a_mistake_in_an_action_is_shown_with_its_place_its_line_and_advice() {
    for (action, place, advice) in [
        ("sned: { by: tx }", ":11:9", "did you mean `send`"),
        ("init: { by: txx }", ":11:21", "did you mean `tx`"),
        ("init: { by: tx, eror: X }", ":11:25", "did you mean `error`"),
        ("init: { by: tx, error: PRODUCER_FENCD }", ":11:", "mean PRODUCER_FENCED?"),
        ("send: { by: plain, topic: orders, value: '!', base64: true }", ":11:9", "not base64"),
        ("init: tx", ":11:15", "{ key: value }"),
        ("init: { by: rc }", ":11:21", "has no transactional.id"),
        ("commit: { by: tx }", ":11:23", "init: { by: tx }"),
        ("send: { by: plain, topic: order, value: a }", ":11:35", "did you mean `orders`"),
        (
            "send: { by: plain, topic: orders, partition: 2, value: a }",
            ":11:",
            "no partition orders:2",
        ),
        ("send: { by: plain, topic: orders, partition: one, value: a }", ":11:54", "whole number"),
        ("send: { by: plain, topic: orders }", ":11:9", "`value` or `values`"),
        ("send: { by: plain, topic: orders, value: { id: 1 } }", ":11:50", "quotes"),
        ("send: { by: plain, topic: orders, value: a, hold: h, offset: 0 }", ":11:9", "`deliver`"),
        ("send: { by: plain, value: a }", ":11:", "`topic` is missing"),
        ("poll: { by: rc, sees: a }", ":11:", "a list"),
        ("poll: { by: rc, position: 1 }", ":11:9", "one partition"),
        ("commit-offsets: { by: rc }", ":11:31", "no position yet"),
        ("deliver: { request: late }", ":11:29", "unknown held request"),
        ("retry: { by: plain }", ":11:9", "no request to retry"),
        ("expect: {}", ":11:9", "expects nothing"),
        ("expect: { partition: orders:0 }", ":11:9", "expects nothing"),
        ("expect: { high-watermark: 1 }", ":11:9", "add `partition:`"),
        ("expect: { partition: orders, high-watermark: 1 }", ":11:", "orders:0"),
        ("expect: { partition: orders:0, high-watermark: lots }", ":11:", "whole number"),
        ("expect: { producer: tx, epoch: { v3: 1 } }", ":11:42", "v1, v2"),
        ("expect: { producer: tx, state: Ongoin }", ":11:", "did you mean `Ongoing`"),
        ("wait: 10", ":11:", "10s"),
        ("wait: 50years", ":11:9", "clock-advance"),
        ("control: { fence: { transactional-id: ap } }", ":11:9", "did you mean `app`"),
        ("control: { stop: { node: 9 } }", ":11:9", "9"),
        ("control: { fault-add: { name: f, api: EndTx, hold: true } }", ":11:9", "EndTxn"),
    ] {
        assert_refused(&story(&[action]), &[place, action, advice]);
    }
}

#[test]
fn a_mistake_outside_the_actions_is_shown_with_its_place() {
    let good = story(&["wait: 1s"]);
    for (from, to, parts) in [
        ("title: Test", "version: 2\ntitle: Test", [":1:", "format version 1, not 2"]),
        ("title: Test", "title: Test\nbrokers: 0", [":2:10", "1 to 100"]),
        ("title: Test", "title: Test\nsources: ['javascript:go()']", [":2:", "https://"]),
        ("title: Test", "title: Test\nsettings: { num.partition: 1 }", [":2:13", "num.partitions"]),
        ("title: Test", "title: Test\ntitle: Again", [":2:1", "duplicate"]),
        ("title: Test", "title: Tést\nsummary: fence: it", [":2:15", "in quotes"]),
        ("      - wait: 1s", "\t- wait: 1s", [":11:", "indent with spaces"]),
        ("title: Test", "title: Test\nsummary: *nothing", [":2:10", "anchor"]),
        ("partitions: 2", "partitions: 5000", [":3:3", "at most 1000"]),
        ("partitions: 2", "config: { cleanup.polcy: compact }", [":3:3", "cleanup.pol"]),
        ("id: app", "id: app, linger.ms: 5", [":5:32", "unknown key `linger.ms`"]),
        ("id: app", "id: app, transaction.timeout.ms: soon", [":5:", "such as 5s"]),
        ("id: app", "id: app, acks: 1", [":5:3", "acks: all"]),
        ("do:\n      - wait: 1s", "do: []", [":10:9", "expects nothing"]),
        ("wait: 1s", "wait: 1s\n        init: { by: tx }", [":12:", "two actions"]),
    ] {
        assert_refused(&good.replace(from, to), &parts);
    }
}

#[test]
fn a_file_past_a_limit_is_refused() {
    let good = story(&["wait: 1s"]);
    assert_refused(&format!("{good}#{}", "x".repeat(1 << 20)), &["limit of 1 MiB"]);
    let nested = format!("{}{}", "{ <<: ".repeat(100), "}".repeat(100));
    assert_refused(&format!("{good}settings: {nested}"), &["limit of 32 levels"]);
    let send =
        format!("&a {{ send: {{ by: plain, topic: orders, values: [{}] }} }}", "a,".repeat(1000));
    assert_refused(&story(&[&[&*send][..], &["*a"; 200]].concat()), &["limit of 100000"]);
}

#[test]
fn a_pasted_no_break_space_is_named_only_where_it_is_the_mistake() {
    let good = story(&["send: { by: plain, topic: orders, value: 10\u{a0}kg }"]);
    assert!(good.parse::<Scenario>().unwrap().run().unwrap().contains("10\u{a0}kg"));
    for (from, to, place) in [
        ("title: Test", "title:\u{a0}Test", ":1:7"),
        ("send: {", "send:\u{a0}{", ":11:14"),
        ("by: plain", "by:\u{a0}plain", ":11:20"),
        ("  orders:", "\u{a0}\u{a0}orders:", ":3:1"),
    ] {
        assert_refused(&good.replace(from, to), &[place, "no-break space"]);
    }
    assert_refused(&good.replace("by: plain", "by: plian"), &["did you mean `plain`"]);
}

#[test]
fn a_picture_shows_the_end_of_a_long_log_and_counts_the_rest() {
    let send = "send: { by: plain, topic: orders, key: k, values: [a, b, c, d, e] }";
    let delete = "delete-records: { partition: orders:0, before: 2 }";
    let text = story(&[send, send, send, send, send, delete]);
    let compacted = text.replace("partitions: 2", "config: { cleanup.policy: 'compact,delete' }");
    let server = fencepost::Server::builder().start().unwrap();
    for scenario in [text, compacted].map(|text| text.parse::<Scenario>().unwrap()) {
        for transcript in [scenario.run(), scenario.run_against(&server.bootstrap_servers())] {
            let transcript = transcript.unwrap();
            assert!(transcript.contains("… 11 earlier\n      13   ● record"), "{transcript}");
        }
    }
}

#[test]
fn values_stay_as_they_are_spelled() {
    let transcript = run(&[
        "send: { by: plain, topic: orders, values: [no, 007, 1.50, 1e3, true, 注文, '', null] }",
        "send: { by: plain, topic: orders, key: 0x10, value: null }",
        "poll: { by: rc, sees: ['no', '007', 1.50, '1e3', 'true', 注文, '', null, ~] }",
    ]);
    let transcript = transcript.unwrap();
    assert!(
        transcript.contains(r#"sees "no", "007", "1.50", "1e3", "true", "注文", "", null, null"#)
    );
    assert!(transcript.contains(r#""0x10": null"#));
}

#[test]
fn crlf_a_byte_order_mark_and_comments_change_nothing() {
    let clean =
        story(&["send: { by: plain, topic: orders, value: é }", "poll: { by: rc, sees: [é] }"]);
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', " # naïve\r\n"));
    let run = |text: &str| text.parse::<Scenario>().unwrap().run().unwrap();
    assert_eq!(run(&saved(&clean)), run(&clean));
    assert_refused(&saved(&clean.replace("by: rc", "by: rcc")), &[":12:21"]);
}

#[test]
fn control_characters_do_not_reach_the_terminal() {
    let text = story(&[r#"send: { by: plain, topic: orders, value: "\e[2J" }"#]);
    let scenario: Scenario = text.replace("Only step", r#""\e]0;x\a""#).parse().unwrap();
    assert!(!scenario.run().unwrap().contains(['\x1b', '\x07']));
    let error = story(&[r#"init: { by: "\e[2J" }"#]).parse::<Scenario>().unwrap_err();
    assert!(!error.to_string().contains('\x1b'));
}

#[test]
fn every_kind_of_expectation_can_fail_and_shows_both_values() {
    let before = [
        "init: { by: tx }",
        "send: { by: tx, topic: orders, value: a }",
        "send-offsets: { by: tx, consumer: rc, offsets: { orders:0: 7 } }",
    ];
    for (action, expected, actual) in [
        ("expect: { partition: orders:0, high-watermark: 2 }", "2", "1"),
        ("expect: { partition: orders:0, last-stable-offset: 1 }", "1", "0"),
        ("expect: { partition: orders:0, log-start-offset: 1 }", "1", "0"),
        ("expect: { partition: orders:0, leader: none }", "none", "1"),
        ("expect: { partition: orders:0, isr: [2, 1] }", "[1, 2]", "[1, 2, 3]"),
        ("expect: { producer: tx, state: Empty }", "Empty", "Ongoing"),
        ("expect: { producer: tx, epoch: { v1: 0, v2: 5 } }", "5", "0"),
        ("expect: { producer: tx, fenced: true }", "true", "false"),
        ("expect: { consumer: rc, partition: orders:0, committed: 7 }", "7", "none"),
        ("expect: { consumer: rc, partition: orders:0, staged: null }", "none", "7"),
        ("expect: { consumer: rc, partition: orders:0, lag: 0 }", "0", "none"),
        ("poll: { by: plain, sees: [] }", "nothing", r#""a""#),
        ("poll: { by: plain, partition: 0, position: 4 }", "4", "1"),
        ("send: { by: tx, topic: orders, value: b, offset: 0 }", "offset 0", "offset 1"),
        ("commit: { by: tx, error: PRODUCER_FENCED }", "PRODUCER_FENCED", "success"),
        ("poll: { by: rc }", "success", "OffsetFetch got UNSTABLE_OFFSET_COMMIT"),
    ] {
        let result = run(&[&before[..], &[action]].concat());
        let Err(ScenarioError::Failed(text)) = result else { panic!("{action}: {result:?}") };
        let values = format!("expected: {expected}\n    actual:   {actual}\n");
        assert!(text.contains("scenario:14:9") && text.contains(&values), "{text}");
    }
}

#[test]
fn members_share_partitions_and_a_static_member_is_replaced() {
    let scenario: Scenario = "
        title: Groups
        topics: { orders: { partitions: 2 } }
        actors:
          p: {}
          a: { group.id: g, group.instance.id: one }
          a2: { group.id: g, group.instance.id: one }
          b: { group.id: g }
        steps:
          - title: Rebalances
            do:
              - send: { by: p, topic: orders, partition: 0, value: x }
              - send: { by: p, topic: orders, partition: 1, value: y }
              - join: { by: a, topic: orders }
              - join: { by: b, topic: orders }
              - poll: { by: a, sees: [x] }
              - poll: { by: b, sees: [y] }
              - commit-offsets: { by: b }
              - leave: { by: b }
              - join: { by: a2, topic: orders }
              - poll: { by: a2, sees: [x] }
              - commit-offsets: { by: a, error: FENCED_INSTANCE_ID }
    "
    .parse()
    .unwrap();
    scenario.run().unwrap();
}

#[test]
fn settings_in_milliseconds_take_durations_and_errors_take_javas_names() {
    let text = story(&[
        "init: { by: tx }",
        "init: { by: slow, error: org.apache.kafka.common.errors.InvalidTxnTimeoutException }",
        "send: { by: tx, topic: orders, value: a }",
        "time-out: { by: tx }",
        "commit: { by: tx, error: ProducerFencedException }",
    ]);
    let actors = "app, transaction.timeout.ms: 5s }\n  slow: { transactional.id: slow }";
    let text = (text.replace("app }", actors) + "settings: { transaction.max.timeout.ms: 30s }")
        .replace("partitions: 2", "config: { retention.ms: 2h }");
    let transcript = text.parse::<Scenario>().unwrap().run().unwrap();
    assert!(transcript.contains("tx stalls for over 5000 ms"), "{transcript}");
}

#[test]
fn a_crashed_actor_leaves_its_transaction_open_and_starts_from_its_committed_offset() {
    let actions = [
        "send: { by: plain, topic: orders, values: [YQ==, Yg==], base64: true }",
        "join: { by: rc, topic: orders, owners: { rc: [orders:0] } }",
        "poll: { by: rc, sees: [a, b] }",
        "commit-offsets: { by: rc, offsets: { orders:0: 1 } }",
        "expect: { consumer: rc, partition: orders:0, lag: 1 }",
        "init: { by: tx }",
        "send: { by: tx, topic: orders, value: c }",
        "crash: { by: tx }",
        "crash: { by: rc }",
        "expect: { producer: tx, state: Ongoing }",
        "join: { by: rc, topic: orders }",
        "poll: { by: rc, sees: [b] }",
        "poll: { by: rc, partition: 0, from: 0, sees: [a, b] }",
    ];
    run(&actions).unwrap();
    assert_refused(&story(&[&actions[..], &["commit: { by: tx }"]].concat()), &["no producer id"]);
}

#[test]
fn a_crashed_node_stays_leader_until_its_session_ends() {
    let leader = |node| format!("expect: {{ partition: orders:0, leader: {node} }}");
    let start = "control: { start: { node: 1 } }";
    run(&["crash: { node: 1 }", &leader(1), "wait: 10s", &leader(2), start]).unwrap();
    assert_refused(&story(&["crash: { by: tx, node: 1 }"]), &["either `by` or `node`"]);
}

#[test]
fn a_wait_of_days_lets_timers_fire() {
    let actions = [
        "init: { by: tx }",
        "send: { by: tx, topic: orders, value: a }",
        "wait: 8d",
        "commit: { by: tx, error: INVALID_PRODUCER_ID_MAPPING }",
    ];
    run(&actions).unwrap();
}
