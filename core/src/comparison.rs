//! Diffs and conflicts as people are shown them, by the server and by a workspace alike.

use crate::error::{Error, Result};
use crate::protocol::{ConflictSide, DiffStatus, FileConflict, FileDiff, FileResolution, LineDiff};
use crate::source::{Conflict, FileKind, Patch, Placed, Resolution, SourcePath, Texts, Tree, TreeDiff};

/// How much text a reply carries. Past it, the checksums serve.
pub(crate) const TEXT_BYTES: u64 = 4_000_000;
/// How many deleted files are searched for among the added ones. Each search reads many files.
const FOLLOWED_MOVES: usize = 50;

impl FileDiff {
    pub fn between(before: &Tree, after: &Tree, texts: &dyn Texts) -> Result<Vec<Self>> {
        let mut diff = TreeDiff::between(before, after);
        let deleted = diff.changed.iter().filter(|(_, fate)| fate.is_none()).take(FOLLOWED_MOVES);
        for origin in deleted.filter_map(|(path, _)| Placed::of(before, path)).collect::<Vec<_>>() {
            diff.follow(&origin, texts)?;
        }

        let changed = diff.changed.into_iter().map(|(path, new)| {
            (new.as_ref().map_or(&path, |new| &new.path).clone(), Placed::of(before, &path), new)
        });
        let added =
            diff.added.into_iter().map(|(path, file)| (path.clone(), None, Some(Placed { path, file })));
        let mut pairs: Vec<_> = changed.chain(added).collect();
        pairs.sort_by(|(one, ..), (other, ..)| one.cmp(other));

        let mut room = TEXT_BYTES;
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
                lines: lines(texts, [old, new], &mut room)?,
            })
        });
        files.collect()
    }
}

impl FileConflict {
    /// With as many of their texts as fit in `room` bytes.
    pub fn describe(conflicts: Vec<Conflict>, texts: &dyn Texts, mut room: u64) -> Result<Vec<Self>> {
        conflicts.into_iter().map(|conflict| describe(texts, conflict, &mut room)).collect()
    }
}

impl FileResolution {
    pub fn parse(self) -> Result<(SourcePath, Resolution)> {
        match (self.take.0, self.content.0) {
            (Some(side), None) => Ok((self.path, Resolution::Take(side))),
            (None, Some(text)) => Ok((self.path, Resolution::Text(text))),
            _ => Err(Error::invalid(format_args!(
                "The resolution of {} needs exactly one of take and content.",
                self.path
            ))),
        }
    }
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
