//! Changes made on an earlier version, merged onto the latest.

use std::collections::BTreeMap;

use super::reply::Outcome;
use super::versions::{self, Files, Label, counted};
use super::{ChatRecord, Context};
use crate::comparison::TEXT_BYTES;
use crate::error::{Error, ErrorCode, Result};
use crate::protocol::{CommitInput, FileConflict, FileResolution, MergeConflict, Origin, Version};
use crate::source::{Resolution, SourcePath, Workspace, merge};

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
            answers.files.0.into_iter().map(FileResolution::parse).collect::<Result<_>>()?,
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
    let conflicts = FileConflict::describe(merged.conflicts, &cx.store, TEXT_BYTES)?;
    let conflict = Some(Box::new(MergeConflict { latest_version_id: onto.id, conflicts }));
    Err(Error { conflict, ..Error::new(ErrorCode::MergeConflict, message) })
}
