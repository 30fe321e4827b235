use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::value::RawValue;

use super::fields::required;
use super::{Base64, Chat, List, MetadataInput, Optional, Text};
use crate::error::Error;
use crate::id::{ArtifactId, ChatId, GenerationId, VersionId};
use crate::source::{Checksum, Edit, FileKind, MAX_FILES, MediaType, Skipped, SourcePath};
use crate::time::Timestamp;

/// A project at one moment. It never changes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Version {
    pub id: VersionId,
    pub chat_id: ChatId,
    pub generation_id: Option<GenerationId>,
    pub parent_version_id: Option<VersionId>,
    /// Counts from 1 within the chat.
    pub number: u32,
    pub origin: Origin,
    pub framework: String,
    pub title: String,
    pub summary: String,
    pub created_at: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Origin {
    Generated,
    Imported,
    Edited,
    Forked,
    Restored,
}

/// A file of a version.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Entry<'a> {
    pub path: &'a SourcePath,
    pub media_type: &'a MediaType,
    pub size: u64,
    pub checksum: Checksum,
    /// No edit may touch it.
    pub locked: bool,
    /// Present if it can be run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub executable: bool,
    #[serde(flatten)]
    pub body: EntryBody<'a>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum EntryBody<'a> {
    Text {
        /// Left out of a minimal reply.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[schemars(with = "String")]
        content: Option<&'a str>,
    },
    Artifact {
        artifact_id: ArtifactId,
    },
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Change {
    Write {
        path: SourcePath,
        content: String,
        /// By default a file keeps its type, and a new one gets that of its extension.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schemars(with = "MediaType")]
        media_type: Option<MediaType>,
    },
    /// Writes a binary file. A request gives `base64`, and a reply gives `checksum`.
    #[serde(rename = "write-artifact")]
    WriteArtifact {
        path: SourcePath,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schemars(with = "Base64")]
        base64: Option<Base64>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schemars(with = "Checksum")]
        checksum: Option<Checksum>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schemars(with = "MediaType")]
        media_type: Option<MediaType>,
    },
    Delete {
        path: SourcePath,
    },
    Move {
        from: SourcePath,
        to: SourcePath,
    },
}

impl Change {
    /// An edit as the API shows it. A binary file whose `bytes` are not given is shown by its checksum.
    pub fn of(edit: Edit, bytes: Option<Vec<u8>>) -> Result<Self, Error> {
        Ok(match edit {
            Edit::Write { kind: FileKind::Text, path, media_type, .. } => Self::Write {
                path,
                content: String::from_utf8(bytes.unwrap_or_default()).map_err(Error::internal)?,
                media_type,
            },
            Edit::Write { path, checksum, media_type, .. } => Self::WriteArtifact {
                path,
                checksum: bytes.is_none().then_some(checksum),
                base64: bytes.map(Base64),
                media_type,
            },
            Edit::Delete { path } => Self::Delete { path },
            Edit::Move { from, to } => Self::Move { from, to },
        })
    }
}

/// Serde would buffer a tagged enum whole, at many times its size, and lose the name of a bad field.
/// This parses the fields of all variants side by side, and then picks one.
macro_rules! deserialize_by_type {
    ($enum:ident { $($field:ident: $type:ty),+ } match { $($tag:ident => $variant:expr),+ $(,)? }) => {
        impl<'de> Deserialize<'de> for $enum {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                #[derive(Deserialize)]
                #[serde(rename_all = "kebab-case")]
                enum Tag { $($tag),+ }

                #[derive(Deserialize)]
                #[serde(rename_all = "camelCase", expecting = "an object")]
                struct Fields { r#type: Tag, $(#[serde(default)] $field: Optional<$type>),+ }

                let Fields { r#type, $($field),+ } = Fields::deserialize(deserializer)?;
                let pick = || Ok(match r#type { $(Tag::$tag => $variant),+ });
                pick().map_err(de::Error::custom::<String>)
            }
        }
    };
}

deserialize_by_type!(Change { path: SourcePath, content: String, base64: Base64, media_type: MediaType, from: SourcePath, to: SourcePath } match {
    Write => Self::Write { path: required(path, "path")?, content: required(content, "content")?, media_type: media_type.0 },
    WriteArtifact => Self::WriteArtifact {
        path: required(path, "path")?,
        base64: Some(required(base64, "base64")?),
        checksum: None,
        media_type: media_type.0,
    },
    Delete => Self::Delete { path: required(path, "path")? },
    Move => Self::Move { from: required(from, "from")?, to: required(to, "to")? },
});

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ImportInput {
    pub source: ImportSource,
    #[serde(default)]
    pub title: Optional<Text<200>>,
    #[serde(default)]
    pub summary: Optional<Text<2_000>>,
    #[serde(default)]
    pub metadata: Optional<MetadataInput>,
    #[serde(default)]
    pub file_policy: Optional<FilePolicy>,
}

/// What goes with an archive that is sent as the body itself.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ArchiveQuery {
    /// With an `application/zip` body only.
    pub title: Optional<Text<200>>,
    /// With an `application/zip` body only.
    pub summary: Optional<Text<2_000>>,
    /// With an `application/zip` body only: JSON, as in the other form of the request.
    pub metadata: Optional<String>,
    /// With an `application/zip` body only: JSON, as in the other form of the request.
    #[serde(rename = "filePolicy")]
    pub file_policy: Optional<String>,
}

/// Skipped files do not count toward a project's limit, so a list may be longer than a project.
type Files = List<EntryInput, { MAX_FILES * 10 }>;

#[derive(Debug, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum ImportSource {
    Files { files: Files },
    Zip { base64: Base64 },
}

deserialize_by_type!(ImportSource { files: Files, base64: Base64 } match {
    Files => Self::Files { files: required(files, "files")? },
    Zip => Self::Zip { base64: required(base64, "base64")? },
});

/// A file to import: text has `content`, and an artifact has `base64`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EntryInput {
    pub path: SourcePath,
    #[serde(default)]
    pub r#type: Optional<FileKind>,
    #[serde(default)]
    pub content: Optional<String>,
    #[serde(default)]
    pub base64: Optional<Base64>,
    #[serde(default)]
    pub media_type: Optional<MediaType>,
    #[serde(default)]
    pub locked: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(expecting = "an object such as {\"locked\": \"all\"}")]
pub struct FilePolicy {
    #[serde(default)]
    pub locked: Optional<Locked>,
}

#[derive(Debug)]
pub enum Locked {
    All,
    Paths(Vec<SourcePath>),
}

impl<'de> Deserialize<'de> for Locked {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match <&RawValue>::deserialize(deserializer)?.get() {
            "\"all\"" => Ok(Self::All),
            json => serde_json::from_str(json).map(|paths: List<_, MAX_FILES>| Self::Paths(paths.0)).map_err(
                |error| de::Error::custom(format_args!("must be \"all\" or an array of paths: {error}")),
            ),
        }
    }
}

impl JsonSchema for Locked {
    fn schema_name() -> Cow<'static, str> {
        "Locked".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "The files that no edit may touch, in this version and all that follow from it.",
            "oneOf": [{ "type": "string", "const": "all" }, generator.subschema_for::<Vec<SourcePath>>()],
        })
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ImportReply {
    pub chat: Chat,
    pub version: Version,
    pub skipped: Vec<Skipped>,
}

/// Applied in order, all or none.
pub type Changes = List<Change, { MAX_FILES * 2 }>;

#[derive(Debug, Deserialize, JsonSchema)]
pub struct ApplyInput {
    pub changes: Changes,
    #[serde(default)]
    pub title: Optional<Text<120>>,
    #[serde(default)]
    pub summary: Optional<Text<2_000>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RestoreInput {
    pub title: Optional<Text<120>>,
    pub summary: Optional<Text<2_000>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ForkInput {
    pub title: Optional<Text<120>>,
    pub summary: Optional<Text<2_000>>,
    /// By default, that of the chat that is forked.
    pub metadata: Optional<MetadataInput>,
}

/// Names the chat on the routes whose path does not.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChatRef {
    pub chat_id: String,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct VersionPage {
    /// The newest first.
    pub versions: Vec<Version>,
    pub next_cursor: Option<String>,
}

/// The last field of a reply: a list that may be too large to build, and is written while it is sent.
pub type Streamed<T> = Vec<T>;

#[derive(Debug, Serialize, JsonSchema)]
pub struct VersionDetail {
    pub version: Version,
    /// In order of path.
    pub entries: Streamed<Entry<'static>>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ForkReply {
    pub chat: Chat,
    pub version: Version,
    /// In order of path.
    pub entries: Streamed<Entry<'static>>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ChangeList {
    /// Empty for a version that was imported, forked, restored, or generated from nothing.
    pub changes: Streamed<Change>,
}
