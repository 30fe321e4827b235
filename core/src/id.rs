//! Ids. Each is a version 4 UUID whose first half is its chat's key, so any id leads to its chat with no look-up.
//! The last four bytes of a version, message or generation id are its number within the chat.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use uuid::{Builder, Uuid};

/// What the ids of a chat and of everything in it have in common.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChatKey(#[serde(with = "hex")] [u8; 8]);

impl ChatKey {
    pub fn parse(digits: &str) -> Option<Self> {
        hex::FromHex::from_hex(digits).ok().map(Self)
    }

    /// The lowest and highest UUID that carry this key.
    pub fn bounds(self) -> (Uuid, Uuid) {
        let high = u64::from_be_bytes(self.0);
        (Uuid::from_u64_pair(high, 0), Uuid::from_u64_pair(high, u64::MAX))
    }
}

impl fmt::Display for ChatKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

macro_rules! ids {
    ($($name:ident),+) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(Uuid);

        impl $name {
            /// The id with this second half, less the two bits that mark a UUID's variant.
            pub fn new(chat: ChatKey, tail: u64) -> Self {
                let bytes = Uuid::from_u64_pair(u64::from_be_bytes(chat.0), tail).into_bytes();
                Self(Builder::from_random_bytes(bytes).into_uuid())
            }

            pub fn parse(text: &str) -> Option<Self> {
                text.parse::<uuid::fmt::Hyphenated>().ok().map(|id| Self(id.into_uuid()))
            }

            pub fn chat_key(self) -> ChatKey {
                ChatKey(self.0.as_u64_pair().0.to_be_bytes())
            }

            pub fn number(self) -> u32 {
                self.0.as_u64_pair().1 as u32
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                "Id".into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": "string", "format": "uuid" })
            }
        }
    )+};
}

ids!(ArtifactId, AttemptId, ChatId, GenerationId, MessageId, PartId, ToolCallId, VersionId);

impl ChatId {
    pub fn from_random(bytes: [u8; 16]) -> Self {
        Self(Builder::from_random_bytes(bytes).into_uuid())
    }
}
