use serde_json::{Value, json};
use viby_core::model::{Finish, ModelEvent, Turn};

use crate::support::*;

fn start(index: u32, block: Value) -> Value {
    json!({ "type": "content_block_start", "index": index, "content_block": block })
}

fn delta(index: u32, delta: Value) -> Value {
    json!({ "type": "content_block_delta", "index": index, "delta": delta })
}

fn stop(index: u32) -> Value {
    json!({ "type": "content_block_stop", "index": index })
}

fn opening() -> Value {
    let usage = json!({ "input_tokens": 5, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 100, "output_tokens": 1 });
    json!({ "type": "message_start", "message": { "content": [], "stop_reason": null, "usage": usage } })
}

fn message(events: &[Value], stop_reason: &str) -> String {
    let end = json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": { "output_tokens": 9 } });
    sse(&[opening()]) + &sse(events) + &sse(&[end, json!({ "type": "message_stop" })])
}

fn say(index: u32, text: &str) -> [Value; 2] {
    [
        start(index, json!({ "type": "text", "text": "" })),
        delta(index, json!({ "type": "text_delta", "text": text })),
    ]
}

fn tool_use(index: u32, id: &str) -> Value {
    start(index, json!({ "type": "tool_use", "id": id, "name": "write", "input": {} }))
}

fn input(index: u32, json: &str) -> Value {
    delta(index, json!({ "type": "input_json_delta", "partial_json": json }))
}

#[test]
fn text_calls_and_usage_are_read() {
    let blocks = [
        stop(0),
        tool_use(1, "a"),
        input(1, ""),
        input(1, r#"{"path":"#),
        input(1, r#""€"}"#),
        stop(1),
        tool_use(2, "b"),
        stop(2),
    ];
    let reply =
        reply(&decode(&anthropic(), &message(&[&say(0, "On it 🦀"), &blocks[..]].concat(), "tool_use")));
    assert_eq!(
        reply.blocks,
        [text("On it 🦀"), call("a", "write", r#"{"path":"€"}"#), call("b", "write", "{}")]
    );
    assert_eq!((reply.finish, reply.usage), (Finish::Stop, usage(125, 100, 9)));
}

#[test]
fn stop_reasons_are_mapped() {
    for (reason, finish) in [
        ("end_turn", Finish::Stop),
        ("max_tokens", Finish::Length),
        ("model_context_window_exceeded", Finish::Length),
        ("refusal", Finish::ContentFilter),
    ] {
        assert_eq!(reply(&decode(&anthropic(), &message(&[], reason))).finish, finish, "{reason}");
    }
}

#[test]
fn thinking_is_replayed_in_place_and_never_shown() {
    let thinking = |index| start(index, json!({ "type": "thinking", "thinking": "" }));
    let sign = |index, signature| delta(index, json!({ "type": "signature_delta", "signature": signature }));
    let think = |text| delta(3, json!({ "type": "thinking_delta", "thinking": text }));
    let stream: [&[Value]; _] = [
        &[thinking(0), sign(0, "sig-0"), stop(0)],
        &[start(1, json!({ "type": "redacted_thinking", "data": "opaque" })), stop(1)],
        &[tool_use(2, "a"), stop(2)],
        &[thinking(3), think("One\n"), think("more"), sign(3, "sig-3"), stop(3)],
        &[tool_use(4, "b"), stop(4)],
    ];
    let events = decode(&anthropic(), &message(&stream.concat(), "tool_use"));
    assert!(texts(&events).is_empty());
    assert_eq!(
        body(&anthropic(), &after(&reply(&events)))["messages"][1]["content"],
        json!([
            { "type": "thinking", "thinking": "", "signature": "sig-0" },
            { "type": "redacted_thinking", "data": "opaque" },
            { "type": "tool_use", "id": "a", "name": "write", "input": {} },
            { "type": "thinking", "thinking": "One\nmore", "signature": "sig-3" },
            { "type": "tool_use", "id": "b", "name": "write", "input": {} },
        ])
    );
}

#[test]
fn thinking_that_the_limit_cut_short_is_not_replayed() {
    let stream = [start(0, json!({ "type": "thinking", "thinking": "Hm" }))];
    let mut turns = after(&reply(&decode(&anthropic(), &message(&stream, "max_tokens"))));
    turns.push(user("Go on"));
    assert_eq!(body(&anthropic(), &turns), body(&anthropic(), &[user("Go"), user("Go on")]));
}

#[test]
fn an_overload_after_text_is_a_retryable_failure() {
    let error = json!({ "type": "error", "error": { "type": "overloaded_error", "message": "Overloaded" } });
    for name in ["", "event: error\n"] {
        let events = decode(&anthropic(), &format!("{}{name}data: {error}\n\n", sse(&say(0, "Hi"))));
        assert_eq!(texts(&events), ["Hi"]);
        assert_eq!(failure(&events).message, "The model provider reported an error: Overloaded");
        assert!(failure(&events).retryable);
    }
}

#[test]
fn a_second_message_spliced_onto_the_first_fails() {
    let spliced = message(&[tool_use(0, "a"), input(0, r#"{"pa"#), opening(), tool_use(0, "b")], "tool_use");
    assert!(failure(&decode(&anthropic(), &spliced)).retryable);
    assert_eq!(reply(&decode(&anthropic(), &message(&[opening()], "end_turn"))).finish, Finish::Stop);
}

#[test]
fn the_reply_is_given_without_waiting_for_the_connection_to_close() {
    let mut events = Vec::new();
    anthropic().decoder().push(message(&[], "end_turn").as_bytes(), &mut events);
    assert!(matches!(events[..], [ModelEvent::Finished(_)]));
}

#[test]
fn a_whole_message_is_read() {
    let content = json!([
        { "type": "thinking", "thinking": "Hm", "signature": "sig" },
        { "type": "text", "text": "Hi" },
        { "type": "tool_use", "id": "a", "name": "write", "input": { "n": 1 } },
    ]);
    let whole = json!({ "content": content, "stop_reason": "tool_use", "usage": { "input_tokens": 3, "output_tokens": 4 } });
    let reply = reply(&decode(&anthropic(), &whole.to_string()));
    assert_eq!(reply.usage, usage(3, 0, 4));
    assert_eq!(body(&anthropic(), &after(&reply))["messages"][1]["content"], content);
}

#[test]
fn the_request_caches_the_system_prompt_and_the_last_two_user_messages() {
    let step = |id| Turn::Assistant(vec![call(id, "write", "{}")]);
    let turns = [user("Go"), step("a"), result("a", "ok"), step("b"), result("b", "ok"), user("And?")];
    let cache = json!({ "type": "ephemeral" });
    let tool_use = |id| json!({ "role": "assistant", "content": [{ "type": "tool_use", "id": id, "name": "write", "input": {} }] });
    assert_eq!(
        body(&anthropic(), &turns),
        json!({
            "model": "claude",
            "stream": true,
            "max_tokens": 1000,
            "tools": [{
                "name": "write",
                "description": "Writes.",
                "input_schema": { "type": "object" },
                "eager_input_streaming": true,
            }],
            "system": [{ "type": "text", "text": "Build.", "cache_control": cache }],
            "messages": [
                { "role": "user", "content": [{ "type": "text", "text": "Go" }] },
                tool_use("a"),
                { "role": "user", "content": [
                    { "type": "tool_result", "tool_use_id": "a", "content": "ok", "is_error": false, "cache_control": cache },
                ] },
                tool_use("b"),
                { "role": "user", "content": [
                    { "type": "tool_result", "tool_use_id": "b", "content": "ok", "is_error": false },
                    { "type": "text", "text": "And?", "cache_control": cache },
                ] },
            ],
        })
    );
}

#[test]
fn an_unknown_gateway_is_not_asked_for_eager_input() {
    let gateway = configured(json!({ "id": "anthropic/claude", "baseUrl": "https://not-anthropic.com" }));
    assert_eq!(body(&gateway, &[user("Go")])["tools"][0].get("eager_input_streaming"), None);
}
