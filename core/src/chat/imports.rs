//! Chats that begin with files: imports and forks.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::reply::Outcome;
use super::versions::{self, Files, Label, counted};
use super::{ChatRecord, Context, Request};
use crate::error::{Error, Result};
use crate::id::ChatId;
use crate::protocol::{
    ArchiveQuery, EntryInput, FilePolicy, ForkInput, ForkReply, ImportInput, ImportReply, ImportSource,
    Locked, Metadata, MetadataInput, Origin, Version, parse_body, parse_query,
};
use crate::source::{Delta, File, FileKind, Import, Tree, Upload};
use crate::store::Store;
use crate::text;

/// A version on its way to the chat that forks it. Chats share nothing, so that either can be purged alone.
#[derive(Debug, Serialize, Deserialize)]
pub struct Export {
    pub version: Version,
    metadata: Metadata,
    files: Delta,
}

impl Export {
    pub fn files(&self) -> impl Iterator<Item = &Rc<File>> {
        self.files.0.values().flatten()
    }
}

pub(super) fn import(cx: &mut Context<'_>, id: ChatId, request: &Request, body: &[u8]) -> Result<Outcome> {
    let mut import = Import::default();
    let (title, summary, metadata) = if request.body_is_archive {
        let query: ArchiveQuery = parse_query(&request.query)?;
        add_archive(cx.store, &mut import, body)?;
        let policy = query.file_policy.0.map(|json| parse_body::<FilePolicy>(json.as_bytes())).transpose()?;
        lock(&mut import, policy.and_then(|policy| policy.locked.0))?;
        (query.title.text(), query.summary.text(), MetadataInput::from_query(query.metadata)?)
    } else {
        let input: ImportInput = parse_body(body)?;
        match input.source {
            ImportSource::Zip { base64 } => add_archive(cx.store, &mut import, &base64.0)?,
            ImportSource::Files { files } => {
                files.0.into_iter().try_for_each(|entry| add_entry(cx.store, &mut import, entry))?
            }
        }
        lock(&mut import, input.file_policy.0.and_then(|policy| policy.locked.0))?;
        (input.title.text(), input.summary.text(), input.metadata.metadata())
    };
    let (tree, skipped) = import.finish()?;

    let title = title.unwrap_or_else(|| "Imported project".into());
    let summary = summary.unwrap_or_else(|| format!("Imported {}.", counted(tree.len(), "file")));
    let mut chat = ChatRecord::new(cx, id, &request.scope, Some(title.clone()), metadata.unwrap_or_default());
    let label = Label { origin: Origin::Imported, parent: None, generation: None, title, summary };
    let version = versions::commit(cx, &mut chat, label, Files::Whole(tree))?;
    chat.save(cx)?;
    Outcome::json(&ImportReply { chat: chat.chat, version, skipped })
}

fn add_archive(store: &dyn Store, import: &mut Import, archive: &[u8]) -> Result<()> {
    import.add_archive(archive, |file, bytes| store.add_blob(file.kind, file.checksum, bytes))
}

fn add_entry(store: &dyn Store, import: &mut Import, entry: EntryInput) -> Result<()> {
    let EntryInput { path, r#type, content, base64, media_type, locked } = entry;
    let kind = r#type.0.unwrap_or(if base64.0.is_some() { FileKind::Artifact } else { FileKind::Text });
    let (bytes, field) = match kind {
        FileKind::Text => (content.0.map(String::into_bytes), "content"),
        FileKind::Artifact => (base64.0.map(|bytes| bytes.0), "base64"),
    };
    let bytes = bytes.ok_or_else(|| Error::invalid(format_args!("The file {path} lacks its `{field}`.")))?;
    let upload =
        Upload { path, bytes: &bytes, kind: Some(kind), media_type: media_type.0, locked, executable: false };
    import.add(upload)?.map_or(Ok(()), |file| store.add_blob(file.kind, file.checksum, &bytes))
}

fn lock(import: &mut Import, locked: Option<Locked>) -> Result<()> {
    let mut paths = match locked {
        None => Vec::new(),
        Some(Locked::All) => import.paths(),
        Some(Locked::Paths(paths)) => paths,
    };
    paths.sort();
    if let Some([path, _]) = paths.array_windows().find(|[path, next]| path == next) {
        return Err(Error::invalid(format_args!("filePolicy.locked names {path} twice.")));
    }
    Ok(paths.into_iter().try_for_each(|path| import.lock(path))?)
}

pub(super) fn export(cx: &mut Context<'_>, request: &Request) -> Result<Export> {
    let chat = ChatRecord::owned(cx.store, request)?.unless_deleted(request)?;
    let version = versions::find(cx.store, request.target.version)?;
    Ok(Export { files: cx.tree(version.number)?.snapshot(), version, metadata: chat.chat.metadata })
}

pub(super) fn fork(
    cx: &mut Context<'_>,
    id: ChatId,
    request: &Request,
    source: &Export,
    input: ForkInput,
) -> Result<Outcome> {
    let title =
        input.title.text().unwrap_or_else(|| format!("{} fork", text::cut(&source.version.title, 115)));
    let summary =
        input.summary.text().unwrap_or_else(|| format!("Forked from version {}.", source.version.number));
    let metadata = input.metadata.metadata().unwrap_or_else(|| source.metadata.clone());
    let mut chat = ChatRecord::new(cx, id, &request.scope, Some(title.clone()), metadata);
    chat.chat.framework.clone_from(&source.version.framework);

    let mut tree = Tree::default();
    tree.patch(source.files.clone());
    let label =
        Label { origin: Origin::Forked, parent: Some(source.version.id), generation: None, title, summary };
    let version = versions::commit(cx, &mut chat, label, Files::Whole(tree))?;
    chat.save(cx)?;
    let id = version.id;
    Outcome::with_entries(&ForkReply { chat: chat.chat, version, entries: Vec::new() }, id)
}
