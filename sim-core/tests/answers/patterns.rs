//! Regular expressions, as RE2/J reads them. Subscriptions use the same code as ListTransactions.

use super::*;

const IDS: [&str; 6] = ["a-b", "a.b", "a1", "a_b", "ab", "é"];

fn matches(pattern: &str) -> Result<String, i16> {
    let kafka = &mut Harness::new(1);
    IDS.iter().for_each(|id| _ = kafka.init(id));
    let request =
        ListTransactionsRequest::default().with_transactional_id_pattern(Some(text(pattern)));
    let reply = kafka.call(1, 2, request);
    let ids = reply.transaction_states.iter().map(|txn| txn.transactional_id.as_str());
    if reply.error_code == 0 { Ok(Vec::from_iter(ids).join(" ")) } else { Err(reply.error_code) }
}

#[test]
fn pattern_must_match_the_whole_name() {
    for (pattern, ids) in [
        (r"\w{1,249}", "a1 a_b ab"),
        (r"\W", "é"),
        (r"\Qa.b\E", "a.b"),
        (r"\Qa.b", "a.b"),
        (r"(?i)AB", "ab"),
        (r"(?<n>ab)", "ab"),
        (r"(a*)*b", "ab"),
        (r"a*?b", "ab"),
        (r"a||ab", "ab"),
        (r"\x{61}b", "ab"),
        (r"\Aab\z", "ab"),
        (r"\bab\b", "ab"),
        (r"a\_b", "a_b"),
        (r"a{1000}", ""),
    ] {
        assert_eq!(matches(pattern), Ok(ids.to_owned()), "{pattern}");
    }
}

#[test]
fn what_only_other_dialects_have_is_refused() {
    let patterns =
        r"(?=a)ab (?!c)ab (?>a)b (a)\1 ab\Z \h [\b] a\E a)(b *ab [a-\w] \p{Alpha} \p{IsLatin} a\";
    for pattern in patterns.split_whitespace() {
        assert_eq!(matches(pattern), Err(INVALID_REGULAR_EXPRESSION), "{pattern}");
    }
}

/// This limit is ours.
#[test]
fn pattern_that_would_take_long_is_refused() {
    assert_eq!(matches("((a{1000}){1000}){1000}"), Err(INVALID_REGULAR_EXPRESSION));
}
