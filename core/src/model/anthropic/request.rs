use std::borrow::Cow;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::model::history::{self, Message, Part, UserMessage, identifier, not_blank};
use crate::model::request::{Body, CacheControl, system};
use crate::model::{Model, Prompt};

pub fn write(model: &Model, prompt: &Prompt, body: &mut Body<'_>) {
    // Without this a file arrives in one piece after a long silence. Gateways that validate requests refuse it.
    let is_direct = model.is_at("anthropic.com") || model.is_at("gateway.ai.cloudflare.com");
    let tools = prompt.tools.iter().map(|tool| Tool {
        name: tool.name,
        description: &tool.description,
        input_schema: &tool.parameters,
        eager_input_streaming: is_direct.then_some(true),
    });
    // Tools come before the system prompt in the cached prefix, so this breakpoint covers both.
    let system =
        system(prompt).map(|text| Block::Text { text, cache_control: Some(CacheControl::Ephemeral) });

    let mut messages: Vec<_> = history::messages(&model.name, prompt).into_iter().map(message).collect();
    // The last breakpoint writes the cache. The one before it is where the previous request wrote, which the
    // vendor would not find by itself from more than 20 blocks away.
    for message in messages.iter_mut().rev().filter(|message| message.role == "user").take(2) {
        if let Some(Block::Text { cache_control, .. } | Block::ToolResult { cache_control, .. }) =
            message.content.last_mut()
        {
            *cache_control = Some(CacheControl::Ephemeral);
        }
    }

    body.set("max_tokens", &prompt.max_output_tokens);
    body.set_list("tools", tools);
    body.set_list("system", system);
    body.set("messages", &messages);
}

fn message(message: Message<'_>) -> WireMessage<'_> {
    match message {
        Message::User(UserMessage { results, texts }) => {
            let results = results.into_iter().map(|result| Block::ToolResult {
                tool_use_id: identifier(&result.call_id),
                content: not_blank(&result.output),
                is_error: result.is_error,
                cache_control: None,
            });
            let texts = texts.into_iter().map(Part::Text).map(block);
            WireMessage { role: "user", content: results.chain(texts).collect() }
        }
        Message::Assistant(parts) => {
            WireMessage { role: "assistant", content: parts.into_iter().map(block).collect() }
        }
    }
}

fn block(part: Part<'_>) -> Block<'_> {
    match part {
        Part::Text(text) => Block::Text { text, cache_control: None },
        Part::Call(call) => Block::ToolUse {
            id: identifier(&call.id),
            name: identifier(&call.name),
            input: history::arguments(call),
        },
        Part::State(thinking) => Block::Thinking(thinking),
    }
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    eager_input_streaming: Option<bool>,
}

#[derive(Serialize)]
struct WireMessage<'a> {
    role: &'static str,
    content: Vec<Block<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<CacheControl>,
    },
    ToolUse {
        id: Cow<'a, str>,
        name: Cow<'a, str>,
        input: Cow<'a, RawValue>,
    },
    ToolResult {
        tool_use_id: Cow<'a, str>,
        content: &'a str,
        is_error: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<CacheControl>,
    },
    /// Signed or redacted, exactly as it was stored.
    #[serde(untagged)]
    Thinking(&'a RawValue),
}
