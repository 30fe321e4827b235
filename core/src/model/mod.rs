//! What the agent says to a model and hears back, whoever the vendor is.
//!
//! A [`Model`] turns a [`Prompt`] into an [`HttpRequest`], and its [`Decoder`] turns the bytes of the answer
//! into [`ModelEvent`]s. Each protocol's folder holds only what is peculiar to that protocol.

mod anthropic;
mod completions;
mod config;
mod decoder;
mod draft;
mod failure;
mod field;
mod history;
mod request;
mod responses;

use std::rc::Rc;

use serde::{Deserialize, Serialize};

pub use self::config::{Model, ModelConfigError, ModelOptions};
pub use self::decoder::Decoder;
pub use self::request::HttpRequest;

pub use crate::tools::ToolSpec;

/// One request for the model's next step.
#[derive(Debug, Clone)]
pub struct Prompt {
    pub system: String,
    pub tools: Rc<[ToolSpec]>,
    /// Starts with a user turn. Each call of an assistant turn is followed by exactly one result, in order.
    pub turns: Vec<Rc<Turn>>,
    pub max_output_tokens: u32,
    /// The same for every request of one chat, which helps a vendor route it to a warm cache.
    pub cache_key: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Turn {
    User(String),
    Assistant(Vec<Block>),
    Result(ToolResult),
}

/// A piece of an assistant turn, in the order in which the model produced it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Block {
    Text(String),
    Call(Call),
    /// Reasoning that the vendor wants back unchanged, as JSON text. It never reaches an event or a message.
    Reasoning(String),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The vendor's id. It may be empty or repeated; the agent makes it unique before it stores the call.
    pub id: String,
    pub name: String,
    /// Exactly what the model wrote, which need not be valid JSON.
    pub arguments: String,
    /// Vendor state that belongs to this call, such as a thought signature, as JSON text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolResult {
    pub call_id: String,
    pub output: String,
    pub is_error: bool,
}

/// What a model's stream says. It ends with `Finished` or `Failed`, and says nothing after that.
#[derive(Debug, Clone, PartialEq)]
pub enum ModelEvent {
    Text(String),
    /// More arguments of the call that will be `index`th among the reply's calls.
    Arguments {
        index: usize,
        name: Rc<str>,
        delta: String,
    },
    /// The model is at work on something that is not shown, such as reasoning. A keep-alive is not progress.
    Progress,
    Finished(Reply),
    Failed(ModelError),
}

impl ModelEvent {
    pub fn is_last(&self) -> bool {
        matches!(self, Self::Finished(_) | Self::Failed(_))
    }
}

/// A whole step of the model.
#[derive(Debug, Clone, PartialEq)]
pub struct Reply {
    pub blocks: Vec<Block>,
    pub finish: Finish,
    pub usage: Option<Usage>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Finish {
    /// The model ended its turn, with or without calls.
    Stop,
    /// The output limit cut it short.
    Length,
    /// The vendor refused or filtered the reply.
    ContentFilter,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    /// All input, whether or not it was cached.
    pub input_tokens: u64,
    /// The part of the input that was read from the vendor's cache.
    pub cached_tokens: u64,
    pub output_tokens: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    /// Short, safe to show to the user, and free of credentials.
    pub message: String,
    pub retryable: bool,
    pub retry_after_ms: Option<u64>,
}

impl ModelError {
    /// A fault that another try may not meet.
    pub fn transient(message: impl Into<String>) -> Self {
        Self { message: message.into(), retryable: true, retry_after_ms: None }
    }

    pub fn permanent(message: impl Into<String>) -> Self {
        Self { message: message.into(), retryable: false, retry_after_ms: None }
    }
}
