use std::borrow::Cow;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::State;
use crate::model::history::{self, Message, Part, UserMessage, identifier, not_blank};
use crate::model::request::{Body, as_string, cache_key, system};
use crate::model::{Model, Prompt};

/// The API refuses a lower limit.
const MIN_OUTPUT_TOKENS: u32 = 16;

pub fn write(model: &Model, prompt: &Prompt, body: &mut Body<'_>) {
    body.set("store", &false);
    // Models that do not reason refuse to be asked for their reasoning.
    if !["gpt-3", "gpt-4", "-chat"].iter().any(|family| model.id().contains(family)) {
        body.set("include", &["reasoning.encrypted_content"]);
    }
    body.set("max_output_tokens", &prompt.max_output_tokens.max(MIN_OUTPUT_TOKENS));
    body.set("prompt_cache_key", &cache_key(prompt));
    if let Some(system) = system(prompt) {
        body.set("instructions", system);
    }
    // Strict mode, which is the default, would make every optional parameter required.
    let tools = prompt.tools.iter().map(|tool| Tool {
        name: tool.name,
        description: &tool.description,
        parameters: &tool.parameters,
        strict: false,
    });
    body.set_list("tools", tools);

    let mut input = Vec::new();
    for message in history::messages(&model.name, prompt) {
        match message {
            Message::User(message) => push_user(&mut input, message),
            Message::Assistant(parts) => push_assistant(&mut input, parts),
        }
    }
    body.set("input", &input);
}

fn push_user<'a>(input: &mut Vec<Item<'a>>, UserMessage { results, texts }: UserMessage<'a>) {
    input.extend(results.into_iter().map(|result| Item::FunctionCallOutput {
        call_id: &result.call_id,
        output: not_blank(&result.output),
    }));
    input.extend(texts.into_iter().map(|content| Item::Message { role: "user", content, phase: None }));
}

/// Messages and calls go without their item ids, which name things that were never stored.
fn push_assistant<'a>(input: &mut Vec<Item<'a>>, parts: Vec<Part<'a>>) {
    let mut phase = None;
    for part in parts {
        match part {
            Part::Text(content) => {
                input.push(Item::Message { role: "assistant", content, phase: phase.take() })
            }
            Part::Call(call) => input.push(Item::FunctionCall {
                call_id: &call.id,
                name: identifier(&call.name),
                arguments: history::arguments(call),
            }),
            Part::State(state) => match serde_json::from_str(state.get()) {
                Ok(State::Reasoning(item)) => input.push(Item::Reasoning(item)),
                Ok(State::Phase(next)) => phase = Some(next),
                Err(_) => {}
            },
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
    strict: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message {
        role: &'static str,
        content: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<String>,
    },
    FunctionCall {
        call_id: &'a str,
        name: Cow<'a, str>,
        #[serde(serialize_with = "as_string")]
        arguments: Cow<'a, RawValue>,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: &'a str,
    },
    #[serde(untagged)]
    Reasoning(&'a RawValue),
}
