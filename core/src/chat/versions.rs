//! Reading versions, and making new ones.

use std::collections::BTreeSet;

use super::listing::artifact_id;
use super::reply::Outcome;
use super::trees::TreeRecord;
use super::{ChatRecord, Context, Listing, Reply, feed};
use crate::error::{Error, Result};
use crate::id::{ArtifactId, GenerationId, VersionId};
use crate::protocol::{
    ApplyInput, BlobsInput, Change, ChangeList, Changes, News, Origin, Page, PageCursor, PageSize,
    RestoreInput, Version, VersionDetail, VersionPage,
};
use crate::source::{Delta, Edit, FileKind, Tree, TreeError, Workspace};
use crate::store::{Kind, Order, Record, Span, Store, key};

impl Record for Version {
    const KIND: Kind = Kind::Version;
}

/// What a new version says about itself.
pub(crate) struct Label {
    pub origin: Origin,
    pub parent: Option<VersionId>,
    pub generation: Option<GenerationId>,
    pub title: String,
    pub summary: String,
}

/// Where a new version's files come from.
pub(crate) enum Files<'a> {
    Whole(Tree),
    /// Staged over the version with this number.
    Staged(u32, &'a Workspace),
}

/// Adds a version to the chat. The caller saves the chat.
pub(crate) fn commit(
    cx: &mut Context<'_>,
    chat: &mut ChatRecord,
    label: Label,
    files: Files<'_>,
) -> Result<Version> {
    let (tree, base, edits): (_, Option<(u32, Delta)>, _) = match files {
        Files::Whole(tree) => (tree, None, Vec::new()),
        Files::Staged(base, staged) => {
            (staged.tree().clone(), Some((base, staged.delta())), staged.edits().to_vec())
        }
    };
    if tree.is_empty() {
        return Err(TreeError::Empty.into());
    }
    chat.versions += 1;
    let version = Version {
        id: VersionId::new(chat.chat.id.chat_key(), cx.tail(chat.versions)),
        chat_id: chat.chat.id,
        generation_id: label.generation,
        parent_version_id: label.parent,
        number: chat.versions,
        origin: label.origin,
        framework: chat.chat.framework.clone(),
        title: label.title,
        summary: label.summary,
        created_at: cx.now,
    };
    cx.trees.save(cx.store, version.number, tree, base, edits)?;
    cx.store.write(&key(version.number), &version)?;
    feed::announce(cx, chat, News::VersionCreated { version: version.clone() })?;
    Ok(version)
}

pub(crate) fn find(store: &dyn Store, id: Option<VersionId>) -> Result<Version> {
    let version: Option<Version> = id.map_or(Ok(None), |id| store.read(&key(id.number())))?;
    version.filter(|version| Some(version.id) == id).ok_or_else(|| Error::not_found("The version"))
}

pub(crate) fn latest(store: &dyn Store, chat: &ChatRecord) -> Result<Option<Version>> {
    store.read(&key(chat.versions))
}

pub(super) fn page(store: &dyn Store, size: PageSize, after: PageCursor) -> Result<VersionPage> {
    let page = Page::of("versions", size, after)?;
    let found = store.list(&Span::numbered(page.after, Order::Descending, page.size + 1))?;
    let (versions, next_cursor) = page.finish(found, |version: &Version| version.number);
    Ok(VersionPage { versions, next_cursor })
}

pub(super) fn detail(version: Version) -> Result<Outcome> {
    let id = version.id;
    Outcome::with_entries(&VersionDetail { version, entries: Vec::new() }, id)
}

pub(super) fn changes(store: &dyn Store, version: &Version) -> Result<Reply> {
    let record: TreeRecord = store.require(&key(version.number))?;
    let json = serde_json::to_string(&ChangeList { changes: Vec::new() })?;
    Ok(Reply::Listing(Listing::changes(&json, record.edits)?))
}

pub(super) fn artifact(cx: &mut Context<'_>, version: &Version, id: Option<ArtifactId>) -> Result<Reply> {
    let tree = cx.tree(version.number)?;
    let mut artifacts = tree.iter().filter(|(_, file)| file.kind == FileKind::Artifact);
    let found = artifacts.find(|(path, file)| Some(artifact_id(version.id.chat_key(), path, file)) == id);
    let (path, file) = found.ok_or_else(|| Error::not_found("The artifact"))?;
    Ok(Reply::Artifact(version.chat_id, path.clone(), file.clone()))
}

pub(super) fn blobs(store: &dyn Store, chat: &ChatRecord, input: BlobsInput) -> Result<Reply> {
    let mut seen = BTreeSet::new();
    let blobs = input.checksums.0.into_iter().filter(|checksum| seen.insert(*checksum)).map(|checksum| {
        for kind in [FileKind::Text, FileKind::Artifact] {
            if store.contains(kind.into(), &checksum.to_string())? {
                return Ok((kind, checksum));
            }
        }
        Err(Error::not_found(&format!("The blob {checksum}")))
    });
    Ok(Reply::Blobs(chat.chat.id, blobs.collect::<Result<_>>()?))
}

pub(super) fn apply(
    cx: &mut Context<'_>,
    chat: ChatRecord,
    base: Version,
    input: ApplyInput,
) -> Result<Outcome> {
    let count = input.changes.0.len();
    let workspace = stage(cx, Some(&base), input.changes)?;
    let summary = input.summary.text().unwrap_or_else(|| format!("Applied {}.", counted(count, "change")));
    derive(cx, chat, base, Origin::Edited, input.title.text(), summary, &workspace)
}

pub(super) fn restore(
    cx: &mut Context<'_>,
    chat: ChatRecord,
    base: Version,
    input: RestoreInput,
) -> Result<Outcome> {
    let summary = input.summary.text().unwrap_or_else(|| format!("Restored version {}.", base.number));
    let unchanged = Workspace::new(cx.tree(base.number)?);
    derive(cx, chat, base, Origin::Restored, input.title.text(), summary, &unchanged)
}

fn derive(
    cx: &mut Context<'_>,
    mut chat: ChatRecord,
    base: Version,
    origin: Origin,
    title: Option<String>,
    summary: String,
    workspace: &Workspace,
) -> Result<Outcome> {
    let label = Label {
        origin,
        parent: Some(base.id),
        generation: None,
        title: title.unwrap_or(base.title),
        summary,
    };
    let version = commit(cx, &mut chat, label, Files::Staged(base.number, workspace))?;
    chat.save(cx)?;
    detail(version)
}

pub(super) fn stage(cx: &mut Context<'_>, base: Option<&Version>, changes: Changes) -> Result<Workspace> {
    if changes.0.is_empty() {
        return Err(Error::invalid("changes must hold at least one change."));
    }
    let mut workspace = Workspace::new(cx.tree_of(base.map(|base| base.id))?);
    for change in changes.0 {
        let (edit, bytes) = match change {
            Change::Write { path, content, media_type } => {
                (Edit::write(path, &content, media_type)?, content.into_bytes())
            }
            Change::WriteArtifact { path, base64, media_type, .. } => {
                let bytes = base64.map(|base64| base64.0).unwrap_or_default();
                (Edit::write_bytes(path, FileKind::Artifact, &bytes, media_type), bytes)
            }
            Change::Delete { path } => (Edit::Delete { path }, Vec::new()),
            Change::Move { from, to } => (Edit::Move { from, to }, Vec::new()),
        };
        workspace.apply(edit.clone())?;
        if let Edit::Write { kind, checksum, .. } = edit {
            cx.store.add_blob(kind, checksum, &bytes)?;
        }
    }
    Ok(workspace)
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
