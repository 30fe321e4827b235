//! Strict servers refuse any field that they do not know, so an extra goes only to a server known to take it.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::reasoning::Reasoning;
use crate::model::history::{self, Message, Part, UserMessage, identifier, not_blank};
use crate::model::request::{Body, CacheControl, as_string, cache_key, system};
use crate::model::{Model, Prompt};

pub fn write(model: &Model, prompt: &Prompt, body: &mut Body<'_>) {
    // Mistral reports usage unasked, and has refused to be asked.
    if !model.is_at("mistral.ai") {
        body.set("stream_options", &json!({ "include_usage": true }));
    }
    if model.is_at("openai.com") {
        body.set("prompt_cache_key", &cache_key(prompt));
    }
    if let Some(name) = limit_name(model) {
        body.set(name, &prompt.max_output_tokens);
    }
    let tools = prompt.tools.iter().map(|tool| Tool {
        function: Definition {
            name: tool.name,
            description: &tool.description,
            parameters: &tool.parameters,
        },
    });
    body.set_list("tools", tools);
    body.set("messages", &messages(model, prompt));
}

/// OpenAI's reasoning models refuse the old name, and many other servers ignore or refuse the new one.
fn limit_name(model: &Model) -> Option<&'static str> {
    let names @ [old, new] = ["max_tokens", "max_completion_tokens"];
    if names.iter().any(|name| model.body.get(*name).is_some_and(|limit| !limit.is_null())) {
        return None;
    }
    let is_openai = model.is_at("openai.com") || model.is_at("openai.azure.com");
    let reasons =
        matches!(model.id().as_bytes(), [b'o', b'1'..=b'9', ..] | [b'g', b'p', b't', b'-', b'5'..=b'9', ..]);
    Some(if is_openai || reasons { new } else { old })
}

fn messages<'a>(model: &Model, prompt: &'a Prompt) -> Vec<WireMessage<'a>> {
    let mut messages = Vec::from_iter(system(prompt).map(|text| WireMessage::new("system", text.into())));
    for message in history::messages(&model.name, prompt) {
        match message {
            Message::User(UserMessage { results, texts }) => {
                messages.extend(results.into_iter().map(|result| WireMessage {
                    tool_call_id: Some(&result.call_id),
                    ..WireMessage::new("tool", not_blank(&result.output).into())
                }));
                // Many chat templates insist that the roles alternate.
                messages.extend(join(&texts).map(|text| WireMessage::new("user", text)));
            }
            Message::Assistant(parts) => messages.push(assistant(model, parts)),
        }
    }

    // A server that thinks in `reasoning_content` wants it on every assistant message, even on one that had none.
    if model.is_at("deepseek.com")
        || messages.iter().any(|message| message.reasoning.reasoning_content.is_some())
    {
        for message in messages.iter_mut().filter(|message| message.role == "assistant") {
            message.reasoning.reasoning_content.get_or_insert_default();
        }
    }
    // Other vendors behind OpenRouter cache without being asked.
    if model.is_at("openrouter.ai") && model.id().starts_with("anthropic/") {
        messages.first_mut().into_iter().for_each(WireMessage::cache);
        messages.last_mut().into_iter().for_each(WireMessage::cache);
    }
    messages
}

fn assistant<'a>(model: &Model, parts: Vec<Part<'a>>) -> WireMessage<'a> {
    let mut message = WireMessage { role: "assistant", ..WireMessage::default() };
    let mut texts = Vec::new();
    for part in parts {
        match part {
            Part::Text(text) => texts.push(text),
            Part::Call(call) => message.tool_calls.push(ToolCall {
                id: &call.id,
                function: Invocation { name: identifier(&call.name), arguments: history::arguments(call) },
                extra_content: call
                    .replay
                    .as_deref()
                    .and_then(|sealed| history::unseal(&model.name, sealed))
                    .map(Cow::Borrowed),
            }),
            Part::State(state) => message.reasoning = serde_json::from_str(state.get()).unwrap_or_default(),
        }
    }
    message.content = join(&texts).map(Content::Text);

    // Gemini looks for a signature on the first call. Google documents a stand-in for calls that have none.
    if let Some(ToolCall { extra_content: signature @ None, .. }) = message.tool_calls.first_mut() {
        let stand_in = || json!({ "google": { "thought_signature": "skip_thought_signature_validator" } });
        let is_gemini = model.is_at("generativelanguage.googleapis.com");
        let found = message.reasoning.extra_content.take().or_else(|| is_gemini.then(stand_in));
        *signature = found.and_then(|extra| to_raw_value(&extra).ok()).map(Cow::Owned);
    }
    message
}

fn join<'a>(texts: &[&'a str]) -> Option<Cow<'a, str>> {
    match texts {
        [] => None,
        [text] => Some(Cow::Borrowed(text)),
        texts => Some(texts.join("\n\n").into()),
    }
}

#[derive(Default, Serialize)]
struct WireMessage<'a> {
    role: &'static str,
    content: Option<Content<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<ToolCall<'a>>,
    #[serde(flatten)]
    reasoning: Reasoning,
}

impl<'a> WireMessage<'a> {
    fn new(role: &'static str, text: Cow<'a, str>) -> Self {
        Self { role, content: Some(Content::Text(text)), ..Self::default() }
    }

    fn cache(&mut self) {
        if let Some(Content::Text(text)) = &mut self.content {
            let part = CachedText { text: std::mem::take(text), cache_control: CacheControl::Ephemeral };
            self.content = Some(Content::Cached([part]));
        }
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(Cow<'a, str>),
    Cached([CachedText<'a>; 1]),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "text")]
struct CachedText<'a> {
    text: Cow<'a, str>,
    cache_control: CacheControl,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct ToolCall<'a> {
    id: &'a str,
    function: Invocation<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<Cow<'a, RawValue>>,
}

#[derive(Serialize)]
struct Invocation<'a> {
    name: Cow<'a, str>,
    #[serde(serialize_with = "as_string")]
    arguments: Cow<'a, RawValue>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: Definition<'a>,
}

#[derive(Serialize)]
struct Definition<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
}
