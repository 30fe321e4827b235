use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{Listing, Topic};
use crate::error::Result;
use crate::id::{ChatId, VersionId};
use crate::protocol::{Cursor, Version};
use crate::source::{Checksum, File, FileKind, SourcePath, Tree};

/// The answer to a request. A success has the status of its route.
#[derive(Debug)]
pub enum Reply {
    Json(Vec<u8>),
    Listing(Listing),
    Archive(Version, Tree),
    Artifact(ChatId, SourcePath, Rc<File>),
    Blobs(ChatId, Vec<(FileKind, Checksum)>),
    /// A stream that begins with `opening`.
    Events {
        topic: Topic,
        after: Cursor,
        opening: Vec<u8>,
    },
    /// Nothing is done yet. Get one of the user's places for an active generation, and serve the request again.
    NeedsTicket,
    /// Nothing is done yet. Copy the version that is being forked, and serve the request again.
    NeedsExport,
}

/// The reply to a write, in a form that is small enough to keep for a repeat of the request.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Outcome {
    pub json: String,
    /// The version whose files belong in the list with which `json` ends.
    pub entries: Option<VersionId>,
}

impl Reply {
    pub(super) fn json(body: &impl Serialize) -> Result<Self> {
        Ok(Self::Json(serde_json::to_vec(body)?))
    }
}

impl Outcome {
    pub fn json(body: &impl Serialize) -> Result<Self> {
        Ok(Self { json: serde_json::to_string(body)?, entries: None })
    }

    pub fn with_entries(body: &impl Serialize, version: VersionId) -> Result<Self> {
        Ok(Self { entries: Some(version), ..Self::json(body)? })
    }
}
