//! A prompt's turns, put in a shape that every vendor accepts.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::failure::shorten;
use super::{Block, Call, Prompt, ToolResult, Turn};

/// The two sides alternate, and neither is ever empty.
pub enum Message<'a> {
    User(UserMessage<'a>),
    Assistant(Vec<Part<'a>>),
}

/// Results go first: they must directly follow their calls.
#[derive(Default)]
pub struct UserMessage<'a> {
    pub results: Vec<&'a ToolResult>,
    pub texts: Vec<&'a str>,
}

pub enum Part<'a> {
    Text(&'a str),
    Call(&'a Call),
    /// What this same model left for itself. See [`Sealed`].
    State(&'a RawValue),
}

/// The JSON in [`Block::Reasoning`] and [`Call::replay`].
///
/// A run can be resumed after its model was changed, and one model's signatures make another refuse the request.
#[derive(Serialize, Deserialize)]
struct Sealed<'a, T> {
    #[serde(borrow)]
    model: Cow<'a, str>,
    state: T,
}

pub fn seal(model: &str, state: &impl Serialize) -> String {
    serde_json::to_string(&Sealed { model: model.into(), state }).unwrap_or_default()
}

pub fn unseal<'a>(model: &str, sealed: &'a str) -> Option<&'a RawValue> {
    let sealed: Sealed<&RawValue> = serde_json::from_str(sealed).ok()?;
    (sealed.model == model).then_some(sealed.state)
}

pub fn messages<'a>(model: &str, prompt: &'a Prompt) -> Vec<Message<'a>> {
    let mut messages = Vec::new();
    for turn in &prompt.turns {
        let next = match &**turn {
            Turn::User(text) => Message::User(UserMessage { results: vec![], texts: vec![not_blank(text)] }),
            Turn::Result(result) => Message::User(UserMessage { results: vec![result], texts: vec![] }),
            Turn::Assistant(blocks) => Message::Assistant(parts(model, blocks)),
        };
        match (messages.last_mut(), next) {
            (_, Message::Assistant(parts)) if parts.is_empty() => {}
            (Some(Message::Assistant(parts)), Message::Assistant(more)) => parts.extend(more),
            (Some(Message::User(message)), Message::User(more)) => {
                message.results.extend(more.results);
                message.texts.extend(more.texts);
            }
            (_, next) => messages.push(next),
        }
    }
    messages
}

fn parts<'a>(model: &str, blocks: &'a [Block]) -> Vec<Part<'a>> {
    let part = |block: &'a Block| match block {
        Block::Text(text) => (!text.trim().is_empty()).then_some(Part::Text(text)),
        Block::Call(call) => Some(Part::Call(call)),
        Block::Reasoning(sealed) => unseal(model, sealed).map(Part::State),
    };
    let mut parts: Vec<_> = blocks.iter().filter_map(part).collect();
    // Reasoning that led to nothing was cut short, and both Anthropic and OpenAI refuse it.
    while matches!(parts.last(), Some(Part::State(_))) {
        parts.pop();
    }
    parts
}

/// Vendors refuse blank content, but a prompt or a result cannot be left out.
pub fn not_blank(text: &str) -> &str {
    if text.trim().is_empty() { "(empty)" } else { text }
}

/// A call's id or name, in the alphabet that Anthropic and OpenAI insist on.
pub fn identifier(text: &str) -> Cow<'_, str> {
    let is_foreign = |c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-';
    if text.contains(is_foreign) { text.replace(is_foreign, "_").into() } else { text.into() }
}

/// How much of unusable arguments the model is shown again. They are often a large file, cut short.
const INVALID_ARGUMENTS_CHARS: usize = 1000;

/// A call's arguments as a JSON object. Most servers parse them, and one failure would refuse every later step.
pub fn arguments(call: &Call) -> Cow<'_, RawValue> {
    let text = call.arguments.trim();
    let stand_in = match serde_json::from_str::<&RawValue>(text) {
        Ok(object) if text.starts_with('{') && !has_lone_surrogate(text) => return Cow::Borrowed(object),
        _ if text.is_empty() => json!({}),
        _ => json!({ "INVALID_JSON": shorten(text, INVALID_ARGUMENTS_CHARS) }),
    };
    Cow::Owned(serde_json::value::to_raw_value(&stand_in).unwrap_or_default())
}

/// Only a full parse notices one, so that is kept for the rare text that could hold one.
fn has_lone_surrogate(json: &str) -> bool {
    (json.contains(r"\ud") || json.contains(r"\uD")) && serde_json::from_str::<Value>(json).is_err()
}
