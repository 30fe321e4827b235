use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Changes, List, Optional, Text};
use crate::id::VersionId;
use crate::source::{Checksum, ConflictKind, FileKind, MAX_FILES, Side, SourcePath};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommitInput {
    /// The version that the changes were made on, or `null` if the chat had none.
    #[serde(deserialize_with = "Option::deserialize")]
    pub base_version_id: Option<VersionId>,
    pub changes: Changes,
    #[serde(default)]
    pub title: Optional<Text<120>>,
    #[serde(default)]
    pub summary: Optional<Text<2_000>>,
    /// Answers to the conflicts of an earlier try at this commit.
    #[serde(default)]
    pub resolve: Optional<Resolutions>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Resolutions {
    /// From the conflict. What has changed since that version is merged afresh, so no answer covers unseen work.
    pub latest_version_id: VersionId,
    pub files: List<FileResolution, MAX_FILES>,
}

/// Exactly one of `take` and `content`.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct FileResolution {
    /// The conflict's `path`.
    pub path: SourcePath,
    /// The side that wins where they clash. The other's changes to other lines are kept.
    #[serde(default)]
    pub take: Optional<Side>,
    /// The file's whole text.
    #[serde(default)]
    pub content: Optional<String>,
}

/// Why a commit could not be merged. "Ours" is the commit, and "theirs" is the chat's latest version.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MergeConflict {
    pub latest_version_id: VersionId,
    pub conflicts: Vec<FileConflict>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FileConflict {
    pub r#type: ConflictKind,
    pub path: SourcePath,
    pub base: Option<ConflictSide>,
    /// `null` if this side deleted the file.
    pub ours: Option<ConflictSide>,
    /// `null` if this side deleted the file.
    pub theirs: Option<ConflictSide>,
    /// The merged text with git's markers around each clash, if lines clash and the reply has room.
    pub marked: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ConflictSide {
    pub r#type: FileKind,
    pub path: SourcePath,
    pub checksum: Checksum,
    pub size: u64,
    /// `null` for an artifact, and once a reply holds 4 MB of text. The checksum gets the bytes.
    pub content: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DiffQuery {
    /// Another version of the chat. By default its parent, or nothing if the chat does not hold one.
    pub from: Optional<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct VersionDiff {
    pub from_version_id: Option<VersionId>,
    /// In order of path.
    pub files: Vec<FileDiff>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FileDiff {
    pub status: DiffStatus,
    pub path: SourcePath,
    /// Where a moved file was.
    pub previous_path: Option<SourcePath>,
    /// `null` if it was deleted.
    pub checksum: Option<Checksum>,
    /// `null` if it was added.
    pub previous_checksum: Option<Checksum>,
    /// `null` for an artifact or a text over 5 MB, and once a reply holds 4 MB of patches.
    pub lines: Option<LineDiff>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum DiffStatus {
    Added,
    Modified,
    Moved,
    Deleted,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct LineDiff {
    pub additions: u32,
    pub deletions: u32,
    /// Hunks in the unified format, with three lines of context.
    pub patch: String,
}
