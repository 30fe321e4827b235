use serde_json::{Value, json};
use viby_core::model::Finish;

use crate::support::*;

fn item(stage: &str, index: u32, item: &Value) -> Value {
    json!({ "type": format!("response.output_item.{stage}"), "output_index": index, "item": item })
}

fn delta(kind: &str, index: u32, delta: &str) -> Value {
    json!({ "type": format!("response.{kind}.delta"), "output_index": index, "delta": delta })
}

fn response(output: &[Value]) -> Value {
    let usage =
        json!({ "input_tokens": 50, "input_tokens_details": { "cached_tokens": 40 }, "output_tokens": 7 });
    json!({ "status": "completed", "error": null, "output": output, "usage": usage })
}

fn completed(output: &[Value]) -> Value {
    json!({ "type": "response.completed", "response": response(output) })
}

fn output() -> [Value; 3] {
    [
        json!({ "type": "reasoning", "id": "rs_1", "status": "completed", "summary": [], "encrypted_content": "whole" }),
        json!({ "type": "message", "id": "msg_1", "phase": "commentary", "content": [{ "type": "output_text", "text": "On it €" }] }),
        json!({ "type": "function_call", "id": "fc_1", "call_id": "a", "name": "write", "arguments": r#"{"n":1}"# }),
    ]
}

fn stream() -> String {
    let [reasoning, message, function_call] = &output();
    sse(&[
        item("added", 0, &json!({ "type": "reasoning", "id": "rs_1", "encrypted_content": "wh" })),
        delta("reasoning_summary_text", 0, "Hidden"),
        item("done", 0, reasoning),
        item("added", 1, &json!({ "type": "message", "phase": "commentary", "content": [] })),
        delta("output_text", 1, "On "),
        delta("output_text", 1, "it €"),
        item("done", 1, message),
        item(
            "added",
            2,
            &json!({ "type": "function_call", "call_id": "a", "name": "write", "arguments": "" }),
        ),
        delta("function_call_arguments", 2, r#"{"n""#),
        delta("function_call_arguments", 2, ":1}"),
        item("done", 2, function_call),
        completed(&output()),
    ])
}

#[test]
fn a_step_is_read_and_replayed_with_its_encrypted_reasoning() {
    let events = decode(&openai(), &stream());
    assert_eq!(texts(&events), ["On ", "it €"]);
    assert_eq!(reply(&events).usage, usage(50, 40, 7));
    assert_eq!(
        body(&openai(), &after(&reply(&events))),
        json!({
            "model": "gpt-5",
            "stream": true,
            "store": false,
            "include": ["reasoning.encrypted_content"],
            "max_output_tokens": 1000,
            "prompt_cache_key": "chat-1",
            "instructions": "Build.",
            "tools": [{
                "type": "function",
                "name": "write",
                "description": "Writes.",
                "parameters": { "type": "object" },
                "strict": false,
            }],
            "input": [
                { "type": "message", "role": "user", "content": "Go" },
                { "type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "whole" },
                { "type": "message", "role": "assistant", "content": "On it €", "phase": "commentary" },
                { "type": "function_call", "call_id": "a", "name": "write", "arguments": r#"{"n":1}"# },
                { "type": "function_call_output", "call_id": "a", "output": "ok" },
            ],
        })
    );
}

#[test]
fn servers_that_stream_less_give_the_same_reply() {
    let expected = reply(&feed(&openai(), [stream().as_bytes()]));
    let finished_items: Vec<_> = (0..).zip(&output()).map(|(index, it)| item("done", index, it)).collect();
    let only_the_end = sse(&[completed(&output())]);
    for body in [sse(&finished_items) + &only_the_end, only_the_end, response(&output()).to_string()] {
        assert_eq!(reply(&decode(&openai(), &body)), expected);
    }
}

#[test]
fn reasoning_that_is_only_an_id_is_not_replayed() {
    let [_, _, function_call] = output();
    let reference = json!({ "type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": null });
    let reply = reply(&decode(&openai(), &sse(&[completed(&[reference, function_call])])));
    assert_eq!(reply.blocks, [call("a", "write", r#"{"n":1}"#)]);
}

#[test]
fn an_incomplete_response_says_why() {
    for (reason, finish) in [("max_output_tokens", Finish::Length), ("content_filter", Finish::ContentFilter)]
    {
        let response = json!({ "status": "incomplete", "incomplete_details": { "reason": reason } });
        let stream = sse(&[json!({ "type": "response.incomplete", "response": response })]);
        assert_eq!(reply(&decode(&openai(), &stream)).finish, finish);
    }
}

#[test]
fn a_refusal_is_shown_and_marked() {
    let reply = reply(&decode(&openai(), &sse(&[delta("refusal", 0, "No."), completed(&[])])));
    assert_eq!((reply.blocks, reply.finish), (vec![text("No.")], Finish::ContentFilter));
}

#[test]
fn errors_inside_the_stream_fail_the_step() {
    let failed = |code| json!({ "type": "response.failed", "response": { "error": { "code": code, "message": "Sorry" } } });
    for (event, retryable) in [
        (failed("server_error"), true),
        (failed("context_length_exceeded"), false),
        (json!({ "type": "error", "code": "server_error", "message": "Sorry" }), true),
        (json!({ "type": "error", "error": { "type": "insufficient_quota", "message": "Sorry" } }), false),
    ] {
        let error = failure(&decode(&openai(), &sse(&[delta("output_text", 0, "Hi"), event])));
        assert_eq!(
            (&*error.message, error.retryable),
            ("The model provider reported an error: Sorry", retryable)
        );
    }
}

#[test]
fn a_model_that_does_not_reason_is_not_asked_for_reasoning() {
    assert_eq!(body(&configured(json!({ "id": "openai/gpt-4.1" })), &[user("Go")]).get("include"), None);
}

#[test]
fn a_long_cache_key_is_brought_within_the_limit() {
    let key = |last: &str| {
        let mut prompt = prompt(&[user("Go")]);
        prompt.cache_key = "k".repeat(64) + last;
        let body: Value = serde_json::from_slice(&openai().request(&prompt).body).unwrap();
        body["prompt_cache_key"].as_str().unwrap().to_owned()
    };
    assert!(key("a").len() <= 64);
    assert_ne!(key("a"), key("b"));
}
