use serde_json::{Value, json};
use viby_core::model::{Finish, Model, Reply, Turn};

use crate::support::*;

fn tool_call() -> Value {
    json!({ "id": "a", "type": "function", "function": { "name": "write", "arguments": "{}" } })
}

/// The reply to `deltas`, none of which may be shown.
fn step(model: &Model, deltas: &[Value]) -> Reply {
    let chunks: Vec<_> = deltas.iter().cloned().map(chunk).chain([last_chunk("tool_calls")]).collect();
    let events = decode(model, &sse(&chunks));
    assert!(texts(&events).is_empty());
    reply(&events)
}

/// The assistant message that goes back after `deltas` and a call.
fn replayed(deltas: &[Value]) -> Value {
    let reply = step(&compatible(), &[deltas, &[json!({ "tool_calls": [tool_call()] })]].concat());
    body(&compatible(), &after(&reply))["messages"][2].clone()
}

#[test]
fn an_unknown_server_gets_only_standard_fields() {
    let step = Turn::Assistant(vec![text("On it"), call("a", "write", "{}")]);
    assert_eq!(
        body(&compatible(), &[user("One"), user("Two"), step, result("a", "ok")]),
        json!({
            "model": "local",
            "stream": true,
            "stream_options": { "include_usage": true },
            "max_tokens": 1000,
            "tools": [{
                "type": "function",
                "function": { "name": "write", "description": "Writes.", "parameters": { "type": "object" } },
            }],
            "messages": [
                { "role": "system", "content": "Build." },
                { "role": "user", "content": "One\n\nTwo" },
                { "role": "assistant", "content": "On it", "tool_calls": [tool_call()] },
                { "role": "tool", "tool_call_id": "a", "content": "ok" },
            ],
        })
    );
}

#[test]
fn the_output_limit_has_the_name_that_the_server_knows() {
    let limits = |model: Model| {
        let body = body(&model, &[user("Go")]);
        (body["max_tokens"].as_u64(), body["max_completion_tokens"].as_u64())
    };
    assert_eq!(limits(compatible_at("https://api.openai.com/v1", "gpt-4.1")), (None, Some(1000)));
    assert_eq!(limits(compatible_at("https://gateway.test/v1", "o3")), (None, Some(1000)));
    assert_eq!(limits(compatible_at("https://gateway.test/v1", "gpt-oss-20b")), (Some(1000), None));
    let chosen = json!({ "id": "openai-compatible/m", "baseUrl": "http://localhost", "body": { "max_completion_tokens": 5 } });
    assert_eq!(limits(configured(chosen)), (None, Some(5)));
}

#[test]
fn claude_behind_openrouter_is_asked_to_cache() {
    let model = compatible_at("https://openrouter.ai/api/v1", "anthropic/claude");
    let cached = |text| json!([{ "type": "text", "text": text, "cache_control": { "type": "ephemeral" } }]);
    assert_eq!(
        body(&model, &[user("Go")])["messages"],
        json!([{ "role": "system", "content": cached("Build.") }, { "role": "user", "content": cached("Go") }])
    );
}

#[test]
fn reasoning_goes_back_under_the_name_that_it_came_with() {
    for name in ["reasoning_content", "reasoning"] {
        assert_eq!(
            replayed(&[json!({ name: "First, ", "content": null }), json!({ name: "\"this\"." })]),
            json!({ "role": "assistant", "content": null, name: "First, \"this\".", "tool_calls": [tool_call()] })
        );
    }
}

#[test]
fn a_server_that_wants_reasoning_content_gets_it_on_every_assistant_message() {
    let earlier = [user("Before"), Turn::Assistant(vec![text("Done")])];
    let deepseek = compatible_at("https://api.deepseek.com", "deepseek-reasoner");
    assert_eq!(
        body(&deepseek, &[&earlier[..], &[user("Go")]].concat())["messages"][2]["reasoning_content"],
        ""
    );

    let reply = step(&compatible(), &[json!({ "reasoning_content": "Hm", "tool_calls": [tool_call()] })]);
    assert_eq!(
        body(&compatible(), &[&earlier[..], &after(&reply)].concat())["messages"][2]["reasoning_content"],
        ""
    );
}

#[test]
fn reasoning_details_are_joined_under_their_signatures() {
    let prose = |text, signature| json!({ "type": "reasoning.text", "index": 0, "text": text, "signature": signature });
    let encrypted = |data| json!({ "type": "reasoning.encrypted", "index": 0, "data": data });
    let fragments = [
        prose("Let ", ""),
        prose("me", ""),
        prose("", "s1"),
        prose("Next", "s2"),
        encrypted("x"),
        encrypted("y"),
    ];
    let message = replayed(
        &fragments.map(|detail| json!({ "reasoning": detail["text"], "reasoning_details": [detail] })),
    );
    assert_eq!(
        message["reasoning_details"],
        json!([prose("Let me", "s1"), prose("Next", "s2"), encrypted("x"), encrypted("y")])
    );
    assert_eq!(message.get("reasoning"), None);
}

#[test]
fn a_thought_signature_goes_back_on_its_call_wherever_it_came() {
    let signature = json!({ "extra_content": { "google": { "thought_signature": "c2ln+/==" } } });
    let mut signed = tool_call();
    signed["extra_content"] = signature["extra_content"].clone();
    let plain = json!({ "tool_calls": [tool_call()] });
    for deltas in [
        vec![json!({ "tool_calls": [signed] })],
        vec![plain.clone(), json!({ "tool_calls": [signature] })],
        vec![plain, signature],
    ] {
        let message = &body(&compatible(), &after(&step(&compatible(), &deltas)))["messages"][2];
        assert_eq!(*message, json!({ "role": "assistant", "content": null, "tool_calls": [signed] }));
    }
}

#[test]
fn gemini_gets_a_stand_in_signature_for_the_calls_of_another_model() {
    let gemini = compatible_at("https://generativelanguage.googleapis.com/v1beta/openai/", "gemini");
    let body =
        body(&gemini, &[user("Go"), Turn::Assistant(vec![call("a", "write", "{}")]), result("a", "ok")]);
    let extra = &body["messages"][2]["tool_calls"][0]["extra_content"];
    assert_eq!(extra["google"]["thought_signature"], "skip_thought_signature_validator");
}

#[test]
fn usage_is_found_in_each_dialect() {
    let counts =
        |name: &str, value: Value| json!({ "prompt_tokens": 10, "completion_tokens": 2, name: value });
    for (event, expected) in [
        (
            json!({ "choices": [], "usage": counts("prompt_tokens_details", json!({ "cached_tokens": 8 })) }),
            usage(10, 8, 2),
        ),
        (json!({ "choices": null, "usage": counts("prompt_cache_hit_tokens", json!(8)) }), usage(10, 8, 2)),
        (json!({ "choices": [{ "usage": counts("cached_tokens", json!(8.0)) }] }), usage(10, 8, 2)),
        (json!({ "usage": counts("total_tokens", json!(42)) }), usage(10, 0, 32)),
        (json!({ "usage": null }), None),
    ] {
        let stream = sse(&[last_chunk("stop"), event]) + "data: [DONE]\n\n";
        assert_eq!(reply(&decode(&compatible(), &stream)).usage, expected);
    }
}

#[test]
fn finish_reasons_are_mapped() {
    let events = |reason| decode(&compatible(), &sse(&[last_chunk(reason)]));
    for (reason, finish) in [
        ("eos", Finish::Stop),
        ("length", Finish::Length),
        ("MAX_TOKENS", Finish::Length),
        ("content_filter", Finish::ContentFilter),
    ] {
        assert_eq!(reply(&events(reason)).finish, finish, "{reason}");
    }
    for reason in
        ["", "error", "insufficient_system_resource", "function_call_filter: MALFORMED_FUNCTION_CALL"]
    {
        assert!(failure(&events(reason)).retryable, "{reason}");
    }
}

#[test]
fn an_error_after_text_is_a_retryable_failure() {
    let error = json!({ "code": 502, "message": "Upstream left" });
    for event in [
        json!({ "choices": [], "error": error }),
        json!({ "choices": [{ "error": error, "finish_reason": "error" }] }),
        json!({ "error": "Upstream left" }),
        json!({ "object": "error", "message": "Upstream left" }),
        json!([{ "error": error }]),
    ] {
        let events =
            decode(&compatible(), &sse(&[chunk(json!({ "content": "Hi" })), event, last_chunk("stop")]));
        assert_eq!(texts(&events), ["Hi"]);
        assert_eq!(failure(&events).message, "The model provider reported an error: Upstream left");
        assert!(failure(&events).retryable);
    }
}

#[test]
fn content_may_be_a_list_of_parts() {
    let parts = json!([{ "type": "thinking", "thinking": [{ "type": "text", "text": "Hm" }] }, { "type": "text", "text": "4" }]);
    let stream = sse(&[chunk(json!({ "content": parts })), last_chunk("stop")]);
    assert_eq!(reply(&decode(&compatible(), &stream)).blocks, [text("4")]);
}

#[test]
fn a_whole_completion_is_read() {
    let message = json!({ "role": "assistant", "content": "Hi", "tool_calls": [tool_call(), tool_call()] });
    let whole = json!({ "choices": [{ "message": message }], "usage": { "prompt_tokens": 3, "completion_tokens": 4 } });
    let reply = reply(&decode(&compatible(), &format!("\u{feff}\n\n{whole:#}")));
    assert_eq!(reply.blocks, [text("Hi"), call("a", "write", "{}"), call("a", "write", "{}")]);
    assert_eq!((reply.finish, reply.usage), (Finish::Stop, usage(3, 0, 4)));
}
