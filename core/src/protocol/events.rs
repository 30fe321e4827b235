use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use super::{AttemptReason, Bounded, Optional, PartContent, PartType};
use crate::id::{AttemptId, GenerationId, PartId, VersionId};
use crate::source::SourcePath;
use crate::time::Timestamp;

/// The SSE comment that shows a quiet stream to be alive.
pub const HEARTBEAT: &str = "heartbeat";
/// The SSE comment before a terminal event that a later retry or resume has overtaken.
pub const SUPERSEDED: &str = "superseded";
/// The SSE comment that closes a stream whose terminal event the client already has.
pub const END: &str = "end";

/// Whether an event of this type ends its stream.
pub fn is_terminal(event_type: &str) -> bool {
    matches!(
        event_type,
        "generation.succeeded" | "generation.failed" | "generation.cancelled" | "chat.deleted"
    )
}

/// A position in a generation's events, as a decimal string. `"0"` is before the first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline)]
pub struct Cursor(pub u64);

impl FromStr for Cursor {
    type Err = &'static str;

    fn from_str(digits: &str) -> Result<Self, Self::Err> {
        let canonical = digits == "0" || !digits.starts_with(['0', '+']);
        digits
            .parse()
            .ok()
            .filter(|_| canonical)
            .map(Self)
            .ok_or("must be an event cursor: a decimal integer")
    }
}

impl TryFrom<String> for Cursor {
    type Error = &'static str;

    fn try_from(digits: String) -> Result<Self, Self::Error> {
        digits.parse()
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Cursor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Something that happened in a generation. It is stored before it is sent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "GenerationEvent")]
pub struct Event {
    pub cursor: Cursor,
    pub generation_id: GenerationId,
    pub attempt_id: Option<AttemptId>,
    #[serde(flatten)]
    pub kind: EventKind,
    pub created_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", content = "data", rename_all_fields = "camelCase")]
pub enum EventKind {
    #[serde(rename = "generation.created")]
    GenerationCreated { prompt: String },
    #[serde(rename = "attempt.queued")]
    AttemptQueued { number: u32, reason: AttemptReason },
    #[serde(rename = "attempt.started")]
    AttemptStarted { number: u32, reason: AttemptReason },
    /// The model call failed, and the same step is tried again after the delay.
    #[serde(rename = "attempt.retrying")]
    AttemptRetrying { retry: u32, delay_ms: u64, error: String },
    /// More of the open `text` part.
    #[serde(rename = "output.delta")]
    OutputDelta { delta: String },
    #[serde(rename = "part.started")]
    PartStarted {
        part_id: PartId,
        position: u32,
        r#type: PartType,
        /// The file of a `file-edit` part, when the model has already named it.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[schemars(with = "SourcePath")]
        path: Option<SourcePath>,
    },
    /// More of the text of a file that is being written.
    #[serde(rename = "part.delta")]
    PartDelta { part_id: PartId, delta: String },
    #[serde(rename = "part.completed")]
    PartCompleted { part: TracePart },
    /// Whatever was streamed for this part is void.
    #[serde(rename = "part.failed")]
    PartFailed { part_id: PartId, error: PartError },
    #[serde(rename = "attempt.succeeded")]
    AttemptSucceeded { number: u32, version_id: Option<VersionId> },
    #[serde(rename = "attempt.failed")]
    AttemptFailed { number: u32, error: String },
    #[serde(rename = "attempt.cancelled")]
    AttemptCancelled { number: u32, reason: String },
    #[serde(rename = "generation.succeeded")]
    GenerationSucceeded { version_id: Option<VersionId> },
    #[serde(rename = "generation.failed")]
    GenerationFailed { error: String },
    #[serde(rename = "generation.cancelled")]
    GenerationCancelled { reason: String },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TracePart {
    pub id: PartId,
    #[serde(flatten)]
    pub content: PartContent,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PartError {
    pub message: String,
    pub code: PartErrorCode,
    pub retryable: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PartErrorCode {
    ToolFailed,
    IncompletePart,
    GenerationFailed,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct EventQuery {
    pub after: Optional<Cursor>,
    /// 100 by default.
    pub limit: Optional<Bounded<1, 500>>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventPage {
    pub events: Vec<Event>,
    /// The cursor of the last event here, or `null` if there is none.
    pub next_cursor: Option<Cursor>,
}
