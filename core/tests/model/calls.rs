//! The ways in which Chat Completions servers cut up tool calls.

use serde_json::{Value, json};
use viby_core::model::{Block, ModelEvent};

use crate::support::*;

const ONE: &str = r#"{"n":1}"#;
const TWO: &str = r#"{"n":2}"#;

/// Index, id, name and arguments.
type Fragment<'a> = (Option<u32>, &'a str, &'a str, &'a str);

fn events(fragments: &[Fragment], finish_reason: &str) -> Vec<ModelEvent> {
    let fragment = |&(index, id, name, arguments): &Fragment| {
        let mut call = json!({ "id": id, "function": { "name": name, "arguments": arguments } });
        if let Some(index) = index {
            call["index"] = index.into();
        }
        chunk(json!({ "tool_calls": [call] }))
    };
    let chunks: Vec<Value> = fragments.iter().map(fragment).chain([last_chunk(finish_reason)]).collect();
    decode(&compatible(), &sse(&chunks))
}

#[track_caller]
fn check(fragments: &[Fragment], expected: &[Block]) {
    assert_eq!(reply(&events(fragments, "stop")).blocks, expected);
}

#[test]
fn fragments_are_matched_by_index() {
    check(
        &[
            (Some(1), "a", "write", "{"),
            (Some(4), "b", "read", "{"),
            (Some(1), "", "", "}"),
            (Some(4), "", "", " }"),
        ],
        &[call("a", "write", "{}"), call("b", "read", "{ }")],
    );
}

#[test]
fn whole_calls_stay_apart_with_no_index_or_the_same_one() {
    for index in [None, Some(0)] {
        for (first, second) in [("", ""), ("a", "b"), ("a", "a")] {
            check(
                &[(index, first, "write", ONE), (index, second, "write", TWO)],
                &[call(first, "write", ONE), call(second, "write", TWO)],
            );
        }
    }
    check(&[(None, "", "write", ONE); 2], &[call("", "write", ONE), call("", "write", ONE)]);
}

#[test]
fn fragments_with_no_index_go_by_id_or_to_the_latest_call() {
    check(
        &[(None, "a", "write", ""), (None, "b", "write", "{"), (None, "", "", " }"), (None, "a", "", ONE)],
        &[call("a", "write", ONE), call("b", "write", "{ }")],
    );
}

#[test]
fn a_repeated_name_or_a_fresh_id_does_not_start_a_call() {
    for ids in [["a", "", ""], ["a", "a", "a"], ["a", "b", "c"]] {
        let pieces = [r#"{"css":"\"}"#, "{}", r#""}"#];
        let fragments: Vec<_> =
            ids.into_iter().zip(pieces).map(|(id, piece)| (Some(0), id, "write", piece)).collect();
        check(&fragments, &[call("a", "write", &pieces.concat())]);
    }
}

#[test]
fn a_second_object_under_one_name_is_a_second_call() {
    check(
        &[(Some(0), "a", "write", ONE), (Some(0), "", "", TWO)],
        &[call("a", "write", ONE), call("", "write", TWO)],
    );
}

#[test]
fn a_call_that_is_sent_again_whole_counts_once() {
    check(
        &[(Some(0), "a", "write", r#"{"n""#), (Some(0), "", "", ":1}"), (Some(0), "a", "write", ONE)],
        &[call("a", "write", ONE)],
    );
}

#[test]
fn a_name_may_come_late_but_must_come() {
    check(&[(Some(0), "", "", r#"{"n""#), (Some(0), "a", "write", ":1}")], &[call("a", "write", ONE)]);
    assert!(failure(&events(&[(Some(0), "a", "", ONE)], "stop")).retryable);
}

#[test]
fn an_empty_fragment_is_not_a_call() {
    check(&[(Some(0), "", "", "")], &[]);
}

#[test]
fn cut_arguments_are_never_repaired() {
    let cut = r#"{"content":"half"#;
    for reason in ["length", "stop", "tool_calls"] {
        assert_eq!(reply(&events(&[(Some(0), "a", "write", cut)], reason)).blocks, [call("a", "write", cut)]);
    }
}

#[test]
fn arguments_may_be_an_object_and_an_id_a_number() {
    let fragment = json!({ "index": "0", "id": 7, "function": { "name": "write", "arguments": { "n": 1 } } });
    let stream = sse(&[chunk(json!({ "tool_calls": [fragment] })), last_chunk("tool_calls")]);
    assert_eq!(reply(&decode(&compatible(), &stream)).blocks, [call("7", "write", ONE)]);
}
