//! The difference between any two versions of a chat.

use super::commits::REPLY_TEXT_BYTES;
use super::{Context, versions};
use crate::error::Result;
use crate::id::VersionId;
use crate::protocol::{DiffQuery, DiffStatus, FileDiff, LineDiff, Version, VersionDiff};
use crate::source::{Patch, Placed, Texts, TreeDiff};

/// How many deleted files are searched for among the added ones. Each search reads many files.
const FOLLOWED_MOVES: usize = 50;

pub(super) fn diff(cx: &mut Context<'_>, to: &Version, query: DiffQuery) -> Result<VersionDiff> {
    let from = match query.from.0 {
        Some(id) => Some(versions::find(cx.store, VersionId::parse(&id))?.id),
        None => to.parent_version_id.filter(|parent| parent.chat_key() == to.id.chat_key()),
    };
    let before = cx.tree_of(from)?;
    let mut diff = TreeDiff::between(&before, &cx.tree(to.number)?);
    let deleted = diff.changed.iter().filter(|(_, fate)| fate.is_none()).take(FOLLOWED_MOVES);
    for origin in deleted.filter_map(|(path, _)| Placed::of(&before, path)).collect::<Vec<_>>() {
        diff.follow(&origin, &cx.store)?;
    }

    let changed = diff.changed.into_iter().map(|(path, new)| {
        (new.as_ref().map_or(&path, |new| &new.path).clone(), Placed::of(&before, &path), new)
    });
    let added = diff.added.into_iter().map(|(path, file)| (path.clone(), None, Some(Placed { path, file })));
    let mut pairs: Vec<_> = changed.chain(added).collect();
    pairs.sort_by(|(one, ..), (other, ..)| one.cmp(other));

    let mut room = REPLY_TEXT_BYTES;
    let files = pairs.into_iter().map(|(path, old, new)| {
        let previous_path = old.as_ref().map(|old| old.path.clone()).filter(|previous| *previous != path);
        let status = match (&old, &new, &previous_path) {
            (None, ..) => DiffStatus::Added,
            (_, None, _) => DiffStatus::Deleted,
            (.., None) => DiffStatus::Modified,
            (.., Some(_)) => DiffStatus::Moved,
        };
        let [previous_checksum, checksum] =
            [&old, &new].map(|side| side.as_ref().map(|side| side.file.checksum));
        Ok(FileDiff {
            status,
            path,
            previous_path,
            checksum,
            previous_checksum,
            lines: lines(&cx.store, [old, new], &mut room)?,
        })
    });
    Ok(VersionDiff { from_version_id: from, files: files.collect::<Result<_>>()? })
}

fn lines(texts: &dyn Texts, sides: [Option<Placed>; 2], room: &mut u64) -> Result<Option<LineDiff>> {
    if *room == 0 || !sides.iter().flatten().all(|side| side.file.has_lines()) {
        return Ok(None);
    }
    let [old, new] = sides.map(|side| side.map_or(Ok(String::new()), |side| texts.text(&side.file)));
    let Patch { additions, deletions, text } = Patch::between(&old?, &new?);
    *room = room.saturating_sub(text.len() as u64);
    Ok(Some(LineDiff { additions, deletions, patch: text }))
}
