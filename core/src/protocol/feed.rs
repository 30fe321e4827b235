use schemars::JsonSchema;
use serde::Serialize;

use super::{Chat, Cursor, Status, Version};
use crate::id::{ChatId, GenerationId};
use crate::time::Timestamp;

/// Something that happened in a chat, for its other tabs and devices to follow.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FeedEvent {
    pub cursor: Cursor,
    pub chat_id: ChatId,
    #[serde(flatten)]
    pub news: News,
    pub created_at: Timestamp,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "type", content = "data", rename_all_fields = "camelCase")]
pub enum News {
    /// How things stand. It comes first on a feed that has no cursor to start from.
    #[serde(rename = "feed.opened")]
    Opened { chat: Chat, latest_version: Option<Version>, active_generation_ids: Vec<GenerationId> },
    #[serde(rename = "version.created")]
    VersionCreated { version: Version },
    /// A generation has begun an attempt.
    #[serde(rename = "generation.started")]
    GenerationStarted { generation_id: GenerationId },
    #[serde(rename = "generation.ended")]
    GenerationEnded { generation_id: GenerationId, status: Status },
    #[serde(rename = "chat.updated")]
    ChatUpdated { chat: Chat },
    /// The feed ends here.
    #[serde(rename = "chat.deleted")]
    ChatDeleted {},
}
