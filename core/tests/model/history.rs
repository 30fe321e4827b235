//! Transcripts that a vendor would refuse if they were sent as they are.

use serde_json::{Value, json};
use viby_core::model::{Block, Turn};

use crate::support::*;

#[test]
fn unusable_arguments_are_replayed_as_an_object() {
    let long = format!(r#"{{"content":"{}"#, "é".repeat(5000));
    let shown: String = long.chars().take(1000).chain(['…']).collect();
    for (written, expected) in [
        (" {\"n\": 1}\n", json!({ "n": 1 })),
        ("", json!({})),
        ("[1]", json!({ "INVALID_JSON": "[1]" })),
        (r#"{"s":"\ud83e"}"#, json!({ "INVALID_JSON": r#"{"s":"\ud83e"}"# })),
        (&long, json!({ "INVALID_JSON": shown })),
    ] {
        let turns = [user("Go"), Turn::Assistant(vec![call("a", "write", written)]), result("a", "no")];
        let [anthropic, openai, compatible] = every_protocol().map(|model| body(&model, &turns));
        let parse = |text: &Value| serde_json::from_str::<Value>(text.as_str().unwrap()).unwrap();
        assert_eq!(anthropic["messages"][1]["content"][0]["input"], expected);
        assert_eq!(parse(&openai["input"][1]["arguments"]), expected);
        assert_eq!(parse(&compatible["messages"][2]["tool_calls"][0]["function"]["arguments"]), expected);
    }
}

#[test]
fn nothing_blank_is_sent() {
    let blank = [
        user(" "),
        Turn::Assistant(vec![text("\n\n"), call("a", "write", "{}"), text("")]),
        result("a", ""),
        Turn::Assistant(vec![]),
        user("Go"),
    ];
    let tidy = [
        user("(empty)"),
        Turn::Assistant(vec![call("a", "write", "{}")]),
        result("a", "(empty)"),
        user("Go"),
    ];
    for model in every_protocol() {
        assert_eq!(body(&model, &blank), body(&model, &tidy));
    }
}

#[test]
fn an_empty_system_prompt_and_tool_list_are_left_out() {
    let mut prompt = prompt(&[user("Go")]);
    (prompt.system, prompt.tools) = (String::new(), [].into());
    for model in every_protocol() {
        let body = String::from_utf8(model.request(&prompt).body).unwrap();
        assert!(!["system", "instructions", "tools"].iter().any(|name| body.contains(name)), "{body}");
    }
}

#[test]
fn the_reasoning_of_another_model_is_skipped() {
    let signed = json!({ "id": "a", "function": { "name": "write" }, "extra_content": { "google": {} } });
    let stream =
        sse(&[chunk(json!({ "reasoning_content": "Hm", "tool_calls": [signed] })), last_chunk("stop")]);
    let mut reply = reply(&decode(&compatible(), &stream));
    reply.blocks.insert(0, Block::Reasoning("not JSON".into()));
    let plain = [user("Go"), Turn::Assistant(vec![call("a", "write", "{}")]), result("a", "ok")];
    for model in [anthropic(), openai(), compatible_at("http://localhost/v1", "other")] {
        assert_eq!(body(&model, &after(&reply)), body(&model, &plain));
    }
}

#[test]
fn foreign_ids_and_invented_names_fit_the_alphabet_of_the_vendor() {
    let step = Turn::Assistant(vec![call("functions.write:0", "write file", "{}")]);
    let messages = &body(&anthropic(), &[user("Go"), step, result("functions.write:0", "ok")])["messages"];
    assert_eq!(messages[1]["content"][0]["name"], "write_file");
    assert_eq!(messages[1]["content"][0]["id"], "functions_write_0");
    assert_eq!(messages[2]["content"][0]["tool_use_id"], "functions_write_0");
}
