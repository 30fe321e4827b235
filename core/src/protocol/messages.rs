use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::id::{AttemptId, ChatId, GenerationId, MessageId, PartId, ToolCallId};
use crate::source::SourcePath;
use crate::time::Timestamp;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    pub id: MessageId,
    pub chat_id: ChatId,
    pub generation_id: Option<GenerationId>,
    pub role: Role,
    pub content: String,
    pub finish_reason: Option<String>,
    pub parts: Vec<Part>,
    pub attachments: Empty,
    pub created_at: Timestamp,
}

/// A list of the contract that this server never fills.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(inline, with = "Vec<serde_json::Value>", description = "Always empty.")]
pub struct Empty([(); 0]);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Role {
    User,
    Assistant,
}

/// A typed piece of a message. It has the id under which it was streamed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Part {
    pub id: PartId,
    pub message_id: MessageId,
    pub generation_id: Option<GenerationId>,
    pub attempt_id: Option<AttemptId>,
    pub position: u32,
    #[serde(flatten)]
    pub content: PartContent,
    pub created_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", content = "data", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum PartContent {
    Text {
        text: String,
    },
    FileRead {
        path: SourcePath,
    },
    FileEdit(FileEdit),
    Search {
        query: String,
        path: Option<SourcePath>,
        matches: Option<u32>,
    },
    ToolCall {
        tool_call_id: ToolCallId,
        name: String,
        state: ToolCallState,
    },
    Usage {
        input_tokens: Option<u64>,
        output_tokens: Option<u64>,
        total_tokens: Option<u64>,
        duration_ms: u64,
    },
}

/// The types of part that are streamed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PartType {
    Text,
    FileRead,
    FileEdit,
    Search,
    ToolCall,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "operation", rename_all = "camelCase")]
pub enum FileEdit {
    Create { path: SourcePath },
    Update { path: SourcePath },
    Delete { path: SourcePath },
    Move { from: SourcePath, to: SourcePath },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ToolCallState {
    Completed,
    Failed,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MessagePage {
    /// The oldest first.
    pub messages: Vec<Message>,
    pub next_cursor: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct MessageReply {
    pub message: Message,
}
