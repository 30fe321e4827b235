//! The difference between any two versions of a chat.

use super::{Context, versions};
use crate::error::Result;
use crate::id::VersionId;
use crate::protocol::{DiffQuery, FileDiff, Version, VersionDiff};

pub(super) fn diff(cx: &mut Context<'_>, to: &Version, query: DiffQuery) -> Result<VersionDiff> {
    let from = match query.from.0 {
        Some(id) => Some(versions::find(cx.store, VersionId::parse(&id))?.id),
        None => to.parent_version_id.filter(|parent| parent.chat_key() == to.id.chat_key()),
    };
    let files = FileDiff::between(&cx.tree_of(from)?, &cx.tree(to.number)?, &cx.store)?;
    Ok(VersionDiff { from_version_id: from, files })
}
