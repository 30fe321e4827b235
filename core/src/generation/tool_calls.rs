//! Runs one call of the model, and shows and records it.

use serde_json::{Value, json};

use super::Run;
use super::step::CallParts;
use crate::agent::ArgumentScanner;
use crate::chat::Context;
use crate::error::Result;
use crate::id::ToolCallId;
use crate::model::Call;
use crate::protocol::{
    EventKind, PartContent, PartError, PartErrorCode, PartType, ToolCall, ToolCallState, ToolCallStatus,
    ToolEffect,
};
use crate::store::{Kind, Record, child_key};
use crate::text;
use crate::tools::Tool;

const MAX_STRING_LENGTH: usize = 32_000;
const MAX_PAYLOAD_BYTES: usize = 512_000;
const MAX_DEPTH: usize = 32;
const SECRET_WORDS: [&str; 11] = [
    "api key",
    "apikey",
    "authorization",
    "cookie",
    "credential",
    "credentials",
    "password",
    "passwd",
    "private key",
    "secret",
    "token",
];

impl Record for ToolCall {
    const KIND: Kind = Kind::ToolCall;
}

impl Run {
    /// The edit, the journal entry, the record and the events are all in one transaction, so a call takes effect once.
    pub(super) fn run_tool(&mut self, cx: &mut Context<'_>, call: &Call) -> Result<()> {
        let tool = Tool::named(&call.name);
        let parts = self.call_parts.remove(&call.id).unwrap_or_else(|| {
            let edits = tool.and_then(Tool::part_type) == Some(PartType::FileEdit);
            CallParts::start(
                cx,
                &mut self.log,
                tool,
                edits.then(|| ArgumentScanner::path_in(&call.arguments)).flatten(),
            )
        });
        let ran = self.agent.run(cx.store, call)?;

        let generation = self.generation();
        let (status, state) = match ran.outcome {
            Ok(_) => (ToolCallStatus::Succeeded, ToolCallState::Completed),
            Err(_) => (ToolCallStatus::Failed, ToolCallState::Failed),
        };
        let record = ToolCall {
            id: ToolCallId::new(generation.id.chat_key(), cx.random.u64(..)),
            generation_id: generation.id,
            attempt_id: generation.active_attempt_id,
            message_id: None,
            provider_call_id: call.id.clone(),
            name: tool.map_or_else(|| text::cut(&call.name, 200), |tool| tool.recorded_name()).into(),
            effect: tool.map_or(ToolEffect::Read, Tool::effect),
            arguments: payload(&ran.arguments),
            result: ran.outcome.as_ref().map_or(Value::Null, |done| payload(&done.result)),
            status,
            error: ran.outcome.as_ref().err().cloned(),
            idempotency_key: None,
            created_at: cx.now,
            completed_at: Some(cx.now),
        };
        cx.store.write(&child_key(generation.id.number(), ran.journal_entry), &record)?;

        self.log.complete_part(
            cx,
            parts.call,
            PartContent::ToolCall { tool_call_id: record.id, name: record.name, state },
        );
        match (parts.typed, ran.outcome.map(|done| done.part)) {
            (Some(id), Ok(Some(content))) => self.log.complete_part(cx, id, content),
            (Some(part_id), Err(message)) => {
                let error = PartError { message, code: PartErrorCode::ToolFailed, retryable: false };
                self.log.emit(cx, EventKind::PartFailed { part_id, error });
            }
            _ => {}
        }
        Ok(())
    }
}

fn payload(value: &Value) -> Value {
    let value = redact(value, 0);
    if value.to_string().len() > MAX_PAYLOAD_BYTES { json!("[TOO LARGE]") } else { value }
}

fn redact(value: &Value, depth: usize) -> Value {
    match value {
        _ if depth > MAX_DEPTH => json!("[TOO DEEP]"),
        Value::String(string) => match text::cut(string, MAX_STRING_LENGTH) {
            cut if cut.len() < string.len() => json!(format!("{cut}[CUT FROM {} BYTES]", string.len())),
            whole => json!(whole),
        },
        Value::Array(items) => items.iter().map(|item| redact(item, depth + 1)).collect(),
        Value::Object(fields) => {
            let field = |key: &String, value| {
                if names_secret(key) { json!("[REDACTED]") } else { redact(value, depth + 1) }
            };
            fields.iter().map(|(key, value)| (key.clone(), field(key, value))).collect()
        }
        plain => plain.clone(),
    }
}

/// Whether a key holds one of the secret words, in snake, kebab or camel case.
fn names_secret(key: &str) -> bool {
    let (mut words, mut after_lowercase) = (String::from(" "), false);
    for character in key.chars() {
        if character.is_uppercase() && after_lowercase {
            words.push(' ');
        }
        after_lowercase = character.is_lowercase() || character.is_numeric();
        words.push(if character.is_alphanumeric() { character.to_ascii_lowercase() } else { ' ' });
    }
    words.push(' ');
    SECRET_WORDS.iter().any(|secret| words.contains(&format!(" {secret} ")))
}
