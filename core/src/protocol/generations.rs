use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{ChatRef, Empty, Metadata, MetadataInput, Optional, Text, Unsupported, Version};
use crate::id::{AttemptId, ChatId, GenerationId, MessageId, ToolCallId, VersionId};
use crate::time::Timestamp;

#[derive(Debug, Deserialize, JsonSchema)]
pub struct GenerateInput {
    pub prompt: Text<100_000>,
    /// The alias of a configured model.
    #[serde(default)]
    pub model: Optional<Text<100>>,
    /// Added to the system prompt.
    #[serde(default)]
    pub instructions: Optional<Text<50_000>>,
    #[serde(default)]
    pub metadata: Optional<MetadataInput>,
    #[serde(default)]
    #[schemars(skip)]
    pub mode: Mode,
    #[serde(default)]
    #[schemars(skip)]
    pub skills: Unsupported,
    #[serde(default)]
    #[schemars(skip)]
    pub attachments: Unsupported,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    #[default]
    Build,
}

/// One body that is read as both of these.
#[derive(Debug, JsonSchema)]
#[schemars(description = "")]
pub struct IterationInput {
    #[serde(flatten)]
    pub chat: ChatRef,
    #[serde(flatten)]
    pub input: GenerateInput,
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GenerationRef {
    pub id: GenerationId,
    pub chat_id: ChatId,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct StartedGeneration {
    pub generation: GenerationRef,
}

/// The work that one prompt asks for, across all attempts at it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Generation {
    pub id: GenerationId,
    pub chat_id: ChatId,
    pub base_version_id: Option<VersionId>,
    pub active_attempt_id: AttemptId,
    pub attempt_count: u32,
    pub prompt: String,
    pub configuration: Configuration,
    #[serde(flatten)]
    pub progress: Progress,
    pub created_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Configuration {
    /// The model's alias.
    pub model: String,
    pub instructions: Option<String>,
    pub skills: Map<String, Value>,
    pub metadata: Metadata,
}

/// How far an attempt has come. A generation reports that of its latest attempt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(description = "")]
pub struct Progress {
    pub status: Status,
    pub model_provider: String,
    pub model_id: String,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub total_tokens: Option<u64>,
    pub cost: (),
    /// Why it failed, or the reason given for cancelling it.
    pub error: Option<String>,
    pub started_at: Option<Timestamp>,
    pub completed_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "GenerationStatus")]
pub enum Status {
    Queued,
    Running,
    Succeeded,
    Failed,
    Cancelled,
}

impl Status {
    pub fn is_active(self) -> bool {
        matches!(self, Self::Queued | Self::Running)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub id: AttemptId,
    pub generation_id: GenerationId,
    pub number: u32,
    pub reason: AttemptReason,
    #[serde(flatten)]
    pub progress: Progress,
    pub finish_reason: Option<String>,
    pub created_at: Timestamp,
    // The contract's lease. A chat's Durable Object is its only runner, and needs none.
    pub worker_id: (),
    pub heartbeat_at: (),
    pub lease_expires_at: (),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum AttemptReason {
    Initial,
    Retry,
    Resume,
}

/// A call that the model made. Values under keys that name a credential are redacted, and long ones are cut.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolCall {
    pub id: ToolCallId,
    pub generation_id: GenerationId,
    pub attempt_id: AttemptId,
    pub message_id: Option<MessageId>,
    pub provider_call_id: String,
    pub name: String,
    pub effect: ToolEffect,
    pub arguments: Value,
    pub result: Value,
    pub status: ToolCallStatus,
    pub error: Option<String>,
    pub idempotency_key: Option<String>,
    pub created_at: Timestamp,
    pub completed_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ToolEffect {
    Read,
    Write,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ToolCallStatus {
    Succeeded,
    Failed,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GenerationDetail {
    pub generation: Generation,
    pub attempts: Vec<Attempt>,
    pub tasks: Empty,
    pub steering: Empty,
    pub tool_calls: Vec<ToolCall>,
    pub artifacts: Empty,
    /// What it made. A generation that changes nothing succeeds without a version.
    pub version: Option<Version>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct GenerationReply {
    pub generation: Generation,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CancelInput {
    pub reason: Optional<Text<2_000>>,
}
