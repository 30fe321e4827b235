use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Bounded, GenerateInput, GenerationRef, Message, Metadata, MetadataInput, Mode, Optional, PageCursor,
    PageSize, Text, Unsupported, Version,
};
use crate::id::ChatId;
use crate::time::Timestamp;

/// A project and the conversation about it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Chat {
    pub id: ChatId,
    pub title: String,
    pub framework: String,
    pub metadata: Metadata,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ListChatsQuery {
    /// 20 by default.
    pub limit: PageSize,
    /// The `nextCursor` of the page before.
    pub after: PageCursor,
    /// A JSON object that each chat's metadata must contain.
    pub metadata: Optional<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChatPage {
    /// The most recently updated first.
    pub chats: Vec<Chat>,
    pub next_cursor: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CreateChatInput {
    /// Without one, the chat takes the title of its first version.
    pub title: Optional<Text<200>>,
    /// Goes to the chat and to its generation.
    pub metadata: Optional<MetadataInput>,
    /// Starts a generation.
    pub prompt: Optional<Text<100_000>>,
    /// The alias of a configured model.
    pub model: Optional<Text<100>>,
    /// Added to the system prompt.
    pub instructions: Optional<Text<50_000>>,
    #[schemars(skip)]
    pub mode: Mode,
    #[schemars(skip)]
    pub skills: Unsupported,
    #[schemars(skip)]
    pub attachments: Unsupported,
}

impl CreateChatInput {
    pub fn into_generation(self) -> Option<GenerateInput> {
        let Self { title: _, metadata, prompt, model, instructions, mode, skills, attachments } = self;
        Some(GenerateInput { prompt: prompt.0?, model, instructions, metadata, mode, skills, attachments })
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct CreatedChat {
    pub chat: Chat,
    /// Present when there was a prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "GenerationRef")]
    pub generation: Option<GenerationRef>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ChatQuery {
    pub messages_limit: PageSize,
    pub messages_after: PageCursor,
    pub versions_limit: PageSize,
    pub versions_after: PageCursor,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChatDetail {
    pub chat: Chat,
    /// The oldest first.
    pub messages: Vec<Message>,
    pub messages_next_cursor: Option<String>,
    /// The newest first.
    pub versions: Vec<Version>,
    pub versions_next_cursor: Option<String>,
}

/// At least one of the two.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct UpdateChatInput {
    pub title: Optional<Text<200>>,
    /// Replaces the whole object.
    pub metadata: Optional<MetadataInput>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ChatReply {
    pub chat: Chat,
}

/// How long a deleted chat can be restored, or `None` for ever.
pub type Retention = Option<Bounded<0, 315_360_000_000>>;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct DeleteChatInput {
    /// How long the chat can be restored. `null` keeps it for ever; the default is the server's.
    pub retention_ms: Optional<Retention>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Deletion {
    pub chat_id: ChatId,
    pub deleted_at: Timestamp,
    pub purge_after: Option<Timestamp>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct DeletionReply {
    pub deletion: Deletion,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PurgeInput {
    /// The most chats to purge: 20 by default.
    pub limit: PageSize,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct PurgeReply {
    pub purged: u32,
}
