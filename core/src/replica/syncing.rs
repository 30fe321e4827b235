//! What to send to the server, and what to do with its versions.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::state::{Operation, Remote};
use super::{Replica, Verdict};
use crate::error::{Error, Result};
use crate::id::VersionId;
use crate::protocol::Change;
use crate::source::{Checksum, Delta, File, FileKind, MediaType, SourcePath, Tree};

/// A request to `POST /chats/:id/commits`.
#[derive(Debug)]
pub struct Push {
    pub idempotency_key: String,
    pub body: String,
}

impl Replica {
    /// The newest of the server's versions that this workspace has taken in.
    pub fn version(&self) -> Option<VersionId> {
        self.state.incoming.iter().chain(&self.state.anchor).map(|version| version.id).next()
    }

    pub fn next_push(&self) -> Result<Option<Push>> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Body<'a> {
            base_version_id: Option<VersionId>,
            changes: Vec<Change>,
            #[serde(skip_serializing_if = "Option::is_none")]
            title: Option<&'a str>,
            #[serde(skip_serializing_if = "Option::is_none")]
            summary: Option<&'a str>,
        }

        let Some((commit, idempotency_key)) = self.state.outgoing() else { return Ok(None) };
        let body = Body {
            base_version_id: self.version(),
            changes: commit.work.edits().iter().map(|edit| self.change(edit)).collect::<Result<_>>()?,
            title: commit.label.title.as_deref(),
            summary: commit.label.summary.as_deref(),
        };
        Ok(Some(Push { idempotency_key, body: serde_json::to_string(&body)? }))
    }

    /// Takes back the push with this key, and every commit behind it.
    pub fn withdraw(&mut self, key: String) -> Result<()> {
        self.perform(Operation::Withdraw(key))
    }

    /// Fails if the work here and the newest version cannot be one project, as when they pass a limit together.
    pub fn check_mergeable(&self) -> Result<()> {
        self.state.refusal.clone().map_or(Ok(()), Err)
    }

    /// Learns a version's files from a reply that lists them.
    pub fn add_version(&mut self, reply: &str) -> Result<VersionId> {
        #[derive(Deserialize)]
        struct Reply {
            version: Identified,
            entries: Vec<Entry>,
        }

        #[derive(Deserialize)]
        struct Identified {
            id: VersionId,
        }

        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Entry {
            r#type: FileKind,
            path: SourcePath,
            media_type: MediaType,
            size: u64,
            checksum: Checksum,
            locked: bool,
            #[serde(default)]
            executable: bool,
        }

        let Reply { version, entries } = serde_json::from_str(reply)?;
        let files = entries.into_iter().map(
            |Entry { r#type, path, media_type, size, checksum, locked, executable }| {
                (path, Some(Rc::new(File { kind: r#type, media_type, size, checksum, locked, executable })))
            },
        );
        self.versions.insert(version.id, Tree::default().patched(&Delta(files.collect())));
        Ok(version.id)
    }

    /// The contents of a version that has been added.
    pub fn blobs_of(&self, version: VersionId) -> BTreeSet<Checksum> {
        self.versions.get(&version).into_iter().flat_map(Tree::iter).map(|(_, file)| file.checksum).collect()
    }

    /// Takes in a version whose contents are all here. `reply` is the key of the push that it answers, and how.
    pub fn arrive(&mut self, version: VersionId, reply: Option<(String, Verdict)>) -> Result<()> {
        // A version that has been swept since it was added is older than the one that this workspace is on.
        self.remote(version).map_or(Ok(()), |version| self.perform(Operation::Arrive(version, reply)))
    }

    pub(super) fn remote(&self, id: VersionId) -> Result<Remote> {
        let tree = self
            .versions
            .get(&id)
            .ok_or_else(|| Error::internal(format_args!("the version {id} is not loaded")))?;
        Ok(Remote { id, tree: tree.clone() })
    }
}
