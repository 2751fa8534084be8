use super::Problem::*;
use super::*;

/// Records as `key=value`, with white space between them. `_` is a space, and no key is null.
fn output(text: &str) -> Records {
    let place = |(offset, word): (i64, &str)| {
        let (key, value) = word.split_once('=').unwrap();
        let record = Record {
            offset: Offset(offset),
            key: (!key.is_empty()).then(|| key.to_owned().into()),
            value: Some(value.replace('_', " ").into()),
            ..Record::default()
        };
        (TopicPartition::new("out", 0), record)
    };
    (0..).zip(text.split_whitespace()).map(place).collect()
}

impl Terms {
    pub fn of(topic: &str) -> Self {
        Self {
            topics: vec![topic.to_owned()],
            ignored: Vec::new(),
            ordered: true,
            merges_updates: false,
        }
    }
}

fn learn_ignoring(first: &str, second: &str, ignored: &[String]) -> Result<Judge, String> {
    Judge::learn(
        Terms { ignored: ignored.to_vec(), ..Terms::of("out") },
        &[output(first), output(second)],
    )
}

fn learn(first: &str, second: &str) -> Judge {
    learn_ignoring(first, second, &[]).unwrap()
}

fn refusal(first: &str, second: &str) -> String {
    learn_ignoring(first, second, &[]).err().unwrap()
}

fn problems(judge: &Judge, actual: &str) -> Vec<Problem> {
    judge.compare(&output(actual)).iter().map(|difference| difference.problem).collect()
}

#[test]
fn the_order_of_keys_does_not_matter_but_the_number_of_copies_does() {
    let judge = learn("a=1 a=1 b=2", "b=2 a=1 a=1");
    assert_eq!(problems(&judge, "a=1 b=2 a=1"), []);
    assert_eq!(problems(&judge, "a=1 b=2"), [Lost]);
    assert_eq!(problems(&judge, "a=1 a=1 b=2 b=2"), [Duplicated]);
    assert_eq!(problems(&judge, "a=1 a=1 b=3"), [Miscounted]);
    assert_eq!(problems(&judge, "a=1 a=1 b=2 c=3"), [Unexpected]);
}

#[test]
fn fields_that_vary_are_left_out_however_deep() {
    let run = |at: u8| format!(r#"={{"id":1,"m":{{"at":{at}1}}}} ={{"id":2,"m":{{"at":{at}2}}}}"#);
    let judge = learn(&run(1), &run(2));
    assert_eq!(judge.comparisons()["out"], "every record, leaving out value.m.at");
    assert_eq!(problems(&judge, &run(3)), []);
    assert_eq!(problems(&judge, &format!("{} {}", run(3), run(4))), [Duplicated, Duplicated]);
}

#[test]
fn text_is_cut_into_words_and_only_if_need_be_into_pieces() {
    let words = learn("=1_at_10:01 =2_at_10:02", "=1_at_10:03 =2_at_10:04");
    assert_eq!(problems(&words, "=1_at_11:00 =2_at_11:01"), []);
    let pieces = learn("=1:ab =2:cd", "=1:ef =2:gh");
    assert_eq!(problems(&pieces, "=1:xy"), [Lost]);
}

#[test]
fn an_aggregate_is_judged_by_where_it_ends() {
    let judge = learn("a=3 b=2", "a=1 b=1 a=3 b=2");
    assert_eq!(problems(&judge, "a=2 b=2 a=3"), []);
    assert_eq!(problems(&judge, "a=4 b=2"), [Miscounted]);
}

#[test]
fn an_aggregate_that_both_runs_batched_alike_may_still_take_other_steps() {
    let judge = learn("a=3 b=2", "a=3 b=2");
    assert_eq!(problems(&judge, "a=1 a=3 b=2"), []);
    assert_eq!(problems(&judge, "a=3 a=4 b=2"), [Unexpected]);
}

#[test]
fn a_running_total_is_checked_although_its_steps_vary() {
    let judge = learn("a=1_1 a=2_3 a=3_6", "a=3_3 a=2_5 a=1_6");
    assert_eq!(problems(&judge, "a=2_2 a=1_3 a=3_6"), []);
    assert_eq!(problems(&judge, "a=1_1 a=2_2 a=3_5"), [Miscounted]);
}

#[test]
fn a_lost_record_is_seen_although_its_key_ends_right() {
    let judge = learn("a=1_x a=2_y b=3_z", "a=1_p a=2_q b=3_r");
    assert_eq!(problems(&judge, "a=2_s b=3_t"), [Lost]);
}

#[test]
fn output_that_could_hide_a_duplicate_is_refused() {
    assert!(refusal("=ab =cd", "=ef =gh").contains("nothing tells one record from another"));
    assert!(refusal("a=1 b=2", "a=1 a=1 b=2").contains("2 and 3 records"));
    assert!(refusal("s=batch_4", "s=batch_1 s=batch_3").contains("1 and 2 records"));
}

#[test]
fn a_counter_across_partitions_is_left_out_only_on_request() {
    let (first, second) = (r#"a={"n":1} b={"n":2}"#, r#"b={"n":1} a={"n":2}"#);
    assert!(refusal(first, second).contains("--ignore value.n"));
    let judge = learn_ignoring(first, second, &["value.n".to_owned()]).unwrap();
    assert_eq!(problems(&judge, r#"a={"n":7}"#), [Lost]);
}

#[test]
fn a_topic_that_stays_empty_with_no_fault_must_stay_empty() {
    assert_eq!(problems(&learn("", ""), "a=1"), [Unexpected]);
}

#[test]
fn a_total_under_other_keys_is_judged_by_its_highest_value() {
    let others = "d=y_1 e=y_2 f=y_3";
    let judge =
        learn(&format!("a=x_1 b=x_3 c=x_7 {others}"), &format!("c=x_4 b=x_6 a=x_7 {others}"));
    assert_eq!(judge.comparisons()["out"], "every record, the highest value#2 of each value#1");
    assert_eq!(problems(&judge, &format!("b=x_2 a=x_3 c=x_7 {others}")), []);
    assert_eq!(problems(&judge, &format!("a=x_1 b=x_2 c=x_6 {others}")), [Miscounted]);
}

#[test]
fn a_duration_that_peaks_alike_by_chance_is_no_total() {
    let judge = learn("a=0 b=0 c=1", "a=1 b=1 c=0");
    assert_eq!(problems(&judge, "a=0 b=2 c=0"), []);
}

#[test]
fn the_order_for_a_key_counts_only_if_fault_free_runs_keep_it() {
    let mut judge = learn("a=1 b=1 a=2", "b=1 a=1 a=2");
    assert_eq!(judge.comparisons()["out"], "every record; the order for each key");
    assert_eq!(problems(&judge, "a=1 a=2 b=1"), []);
    assert_eq!(problems(&judge, "a=2 b=1 a=1"), [Reordered]);
    judge.doubt_order(&output("a=2 a=1 b=1"));
    assert_eq!(problems(&judge, "a=2 b=1 a=1"), []);

    let judge = learn("a=1 a=2 b=1 b=2", "a=1 a=2 b=2 b=1");
    assert_eq!(problems(&judge, "a=2 a=1 b=1 b=2"), []);
}

#[test]
fn a_count_of_attempts_is_left_out_and_another_constant_is_named() {
    let run =
        |field: &str, n: u8| format!(r#"a={{"id":1,"{field}":1}} b={{"id":2,"{field}":{n}}}"#);
    let judge = learn(&run("attempt", 1), &run("attempt", 1));
    assert_eq!(problems(&judge, &run("attempt", 2)), []);

    let judge = learn(&run("pass", 1), &run("pass", 1));
    let (differences, field) = judge.compare_leniently(&output(&run("pass", 2)));
    assert_eq!((differences.len(), field.unwrap().as_str()), (0, "value.pass"));
    let twice = format!(r#"{} b={{"id":2,"pass":2}}"#, run("pass", 1));
    assert_eq!(judge.compare_leniently(&output(&twice)).0[0].problem, Duplicated);
}

#[test]
fn a_count_that_is_only_named_like_attempts_is_compared_once_keys_repeat() {
    let run =
        |key: &str, n: u8| format!(r#"a={{"id":1,"attempts":1}} {key}={{"id":2,"attempts":{n}}}"#);
    let judge = learn(&run("b", 1), &run("b", 1)).expecting(output(&run("a", 2)));
    assert_eq!(problems(&judge, &run("a", 2)), []);
    assert_eq!(problems(&judge, &run("a", 1)), [Miscounted]);
}

#[test]
fn a_lost_record_is_traced_to_its_input() {
    let lost = learn("a=7_paid a=8_paid", "a=7_paid a=8_paid").compare(&output("a=7_paid"));
    assert_eq!(lost[0].source(&output("a=7 a=8 b=9")).unwrap().1, Offset(1));
    assert_eq!(lost[0].source(&output("x=1")), None);
}
