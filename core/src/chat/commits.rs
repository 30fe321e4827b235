//! Changes made on an earlier version, merged onto the latest.

use std::collections::BTreeMap;

use super::reply::Outcome;
use super::versions::{self, Files, Label, counted};
use super::{ChatRecord, Context};
use crate::error::{Error, ErrorCode, Result};
use crate::protocol::{
    CommitInput, ConflictSide, FileConflict, FileResolution, MergeConflict, Origin, Version,
};
use crate::source::{Conflict, FileKind, Placed, Resolution, SourcePath, Texts, Workspace, merge};

/// How much text a conflict or a diff carries. Past it, the checksums serve.
pub(super) const REPLY_TEXT_BYTES: u64 = 4_000_000;

pub(super) fn commit(cx: &mut Context<'_>, mut chat: ChatRecord, input: CommitInput) -> Result<Outcome> {
    let mut base = input.base_version_id.map(|id| versions::find(cx.store, Some(id))).transpose()?;
    let summary = input
        .summary
        .text()
        .unwrap_or_else(|| format!("Committed {}.", counted(input.changes.0.len(), "change")));
    let mut workspace = versions::stage(cx, base.as_ref(), input.changes)?;

    if let Some(answers) = input.resolve.0 {
        let seen = versions::find(cx.store, Some(answers.latest_version_id))?;
        workspace = rebase(
            cx,
            workspace,
            &seen,
            answers.files.0.into_iter().map(resolution).collect::<Result<_>>()?,
        )?;
        base = Some(seen);
    }
    let latest = versions::latest(cx.store, &chat)?;
    if let Some(latest) = latest.as_ref().filter(|latest| base.is_none_or(|base| base.id != latest.id)) {
        workspace = rebase(cx, workspace, latest, BTreeMap::new())?;
    }

    let (title, files) = match &latest {
        // The same edit has come from elsewhere, and a second version of it would be noise.
        Some(latest) if workspace.delta().0.is_empty() => return versions::detail(latest.clone()),
        Some(latest) => (latest.title.clone(), Files::Staged(latest.number, &workspace)),
        None => (chat.chat.title.clone(), Files::Whole(workspace.tree().clone())),
    };
    let (parent, title) = (latest.as_ref().map(|latest| latest.id), input.title.text().unwrap_or(title));
    let version = versions::commit(
        cx,
        &mut chat,
        Label { origin: Origin::Edited, parent, generation: None, title, summary },
        files,
    )?;
    chat.save(cx)?;
    versions::detail(version)
}

fn rebase(
    cx: &mut Context<'_>,
    ours: Workspace,
    onto: &Version,
    answers: BTreeMap<SourcePath, Resolution>,
) -> Result<Workspace> {
    let theirs = cx.tree(onto.number)?;
    let merged = merge(ours.base(), ours.tree(), &theirs, &cx.store, &mut |conflict| {
        answers.get(&conflict.path).cloned()
    })?;
    let Some(first) = merged.conflicts.first() else { return Ok(merged.workspace) };

    let (count, number) = (counted(merged.conflicts.len(), "conflict"), onto.number);
    let message = format!(
        "The changes have {count} with version {number}, the first in {}. Send them again with `resolve`.",
        first.path
    );
    let mut room = REPLY_TEXT_BYTES;
    let conflicts = merged
        .conflicts
        .into_iter()
        .map(|conflict| describe(&cx.store, conflict, &mut room))
        .collect::<Result<_>>()?;
    let conflict = Some(Box::new(MergeConflict { latest_version_id: onto.id, conflicts }));
    Err(Error { conflict, ..Error::new(ErrorCode::MergeConflict, message) })
}

fn resolution(answer: FileResolution) -> Result<(SourcePath, Resolution)> {
    match (answer.take.0, answer.content.0) {
        (Some(side), None) => Ok((answer.path, Resolution::Take(side))),
        (None, Some(text)) => Ok((answer.path, Resolution::Text(text))),
        _ => Err(Error::invalid(format_args!(
            "The resolution of {} needs exactly one of take and content.",
            answer.path
        ))),
    }
}

fn describe(texts: &dyn Texts, conflict: Conflict, room: &mut u64) -> Result<FileConflict> {
    let mut fits = |size: u64| room.checked_sub(size).map(|left| *room = left).is_some();
    let marked = conflict.marked.filter(|marked| fits(marked.len() as u64));
    let mut side = |side: Option<Placed>| {
        let Some(Placed { path, file }) = side else { return Ok::<_, Error>(None) };
        let content =
            (file.kind == FileKind::Text && fits(file.size)).then(|| texts.text(&file)).transpose()?;
        Ok(Some(ConflictSide { r#type: file.kind, path, checksum: file.checksum, size: file.size, content }))
    };
    let (ours, theirs, base) = (side(conflict.ours)?, side(conflict.theirs)?, side(conflict.base)?);
    Ok(FileConflict { r#type: conflict.kind, path: conflict.path, base, ours, theirs, marked })
}
