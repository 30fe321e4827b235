//! Three-way merge of trees. "Ours" is the work being brought in, and "theirs" is the tree that it lands on.

mod lines;

use std::rc::Rc;

pub use lines::{TextMerge, has_markers};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Checksum, Edit, File, FileKind, Placed, SourcePath, Texts, Tree, TreeDiff, Workspace};
use crate::error::Result;

/// Our changes staged over their tree. Where a conflict is left open, their file is untouched.
#[derive(Debug)]
pub struct Merge {
    pub workspace: Workspace,
    pub conflicts: Vec<Conflict>,
}

/// One file that the two sides changed in ways that do not fit together. A side that has no such file is `None`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Conflict {
    pub kind: ConflictKind,
    /// What a resolution names: our path, or else the base's.
    pub path: SourcePath,
    pub base: Option<Placed>,
    pub ours: Option<Placed>,
    pub theirs: Option<Placed>,
    /// The merged text, with markers around each clash, if lines clash.
    pub marked: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ConflictKind {
    /// Both changed the same lines, or added different texts at one path.
    Lines,
    /// Both changed a file that cannot be merged by line.
    Binary,
    /// One deleted a file that the other changed or moved.
    Deleted,
    /// They moved a file to different places.
    Moved,
    /// Another file of theirs is in the way of ours: at its path, as its folder, or in another case.
    Path,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
pub enum Side {
    Ours,
    Theirs,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Resolution {
    /// This side wins where they clash. The other's changes to other lines are kept.
    Take(Side),
    Text(String),
}

/// Asked about each conflict. `None` leaves it open.
pub type Resolver<'a> = &'a mut dyn FnMut(&Conflict) -> Option<Resolution>;

/// One file in the three trees.
#[derive(Clone)]
struct Lineage {
    path: SourcePath,
    base: Option<Placed>,
    ours: Option<Placed>,
    theirs: Option<Placed>,
}

struct Merger<'a> {
    texts: &'a dyn Texts,
    resolve: Resolver<'a>,
    merge: Merge,
}

pub fn merge<'a>(
    base: &Tree,
    ours: &Tree,
    theirs: &Tree,
    texts: &'a dyn Texts,
    resolve: Resolver<'a>,
) -> Result<Merge> {
    let merge = Merge { workspace: Workspace::new(theirs.clone()), conflicts: Vec::new() };
    let mut merger = Merger { texts, resolve, merge };
    let mut plan = Vec::new();
    for lineage in lineages(base, ours, theirs, texts)? {
        plan.push((merger.decide(&lineage)?, lineage));
    }
    // Deletions and moves go first, since they can clear the way for the rest.
    plan.sort_by_key(|(target, lineage)| (target.is_some(), lineage.theirs.is_none()));
    for (target, lineage) in plan {
        merger.place(&lineage, target)?;
    }
    merger.merge.conflicts.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(merger.merge)
}

/// The files that we changed, each with its counterparts.
fn lineages(base: &Tree, ours: &Tree, theirs: &Tree, texts: &dyn Texts) -> Result<Vec<Lineage>> {
    let (mut our_diff, mut their_diff) = (TreeDiff::between(base, ours), TreeDiff::between(base, theirs));
    // Where a moved and edited file went matters only if the other side touched it too.
    let contested = our_diff.changed.keys().filter(|path| their_diff.changed.contains_key(*path));
    for origin in contested.filter_map(|path| Placed::of(base, path)).collect::<Vec<_>>() {
        our_diff.follow(&origin, texts)?;
        their_diff.follow(&origin, texts)?;
    }

    let changed = our_diff.changed.into_iter().map(|(path, ours)| Lineage {
        base: Placed::of(base, &path),
        theirs: their_diff.changed.remove(&path).unwrap_or_else(|| Placed::of(base, &path)),
        path: ours.as_ref().map_or(path, |ours| ours.path.clone()),
        ours,
    });
    let added = our_diff.added.into_iter().map(|(path, file)| Lineage {
        base: None,
        theirs: their_diff.added.get(&path).and(Placed::of(theirs, &path)),
        ours: Some(Placed { path: path.clone(), file }),
        path,
    });
    Ok(changed.chain(added).collect())
}

/// The value that three-way logic gives, unless both sides changed it differently.
fn agreed<T: PartialEq>(base: Option<T>, ours: T, theirs: T) -> Option<T> {
    if base.as_ref() == Some(&ours) {
        Some(theirs)
    } else {
        (ours == theirs || base == Some(theirs)).then_some(ours)
    }
}

impl Side {
    fn of<T>(self, ours: T, theirs: T) -> T {
        if self == Self::Ours { ours } else { theirs }
    }
}

impl Merger<'_> {
    /// What this file should be after the merge.
    fn decide(&mut self, lineage: &Lineage) -> Result<Option<Placed>> {
        let Lineage { base, ours, theirs, .. } = lineage;
        if let Some(target) = agreed(Some(base), ours, theirs) {
            return Ok(target.clone());
        }
        if let (Some(ours), Some(theirs)) = (ours, theirs) {
            return self.combine(lineage, ours, theirs).map(Some);
        }
        match self.ask(ConflictKind::Deleted, lineage, None) {
            Resolution::Take(side) => Ok(side.of(ours, theirs).clone()),
            Resolution::Text(text) => {
                ours.as_ref().or(theirs.as_ref()).map(|kept| self.with_text(kept, &text)).transpose()
            }
        }
    }

    fn combine(&mut self, lineage: &Lineage, ours: &Placed, theirs: &Placed) -> Result<Placed> {
        let base = lineage.base.as_ref();
        let path = agreed(base.map(|base| &base.path), &ours.path, &theirs.path);
        let file = agreed(base.map(|base| base.file.checksum), ours.file.checksum, theirs.file.checksum)
            .map(|checksum| if checksum == theirs.file.checksum { &theirs.file } else { &ours.file });

        let all = [base, Some(ours), Some(theirs)];
        let read = |side: Option<&Placed>| side.map_or(Ok(String::new()), |side| self.texts.text(&side.file));
        let by_line = file.is_none() && all.iter().flatten().all(|side| side.file.has_lines());
        let texts = if by_line { Some([read(base)?, read(Some(ours))?, read(Some(theirs))?]) } else { None };
        let lines = texts.as_ref().map(|[base, ours, theirs]| TextMerge::of(base, ours, theirs));
        let marked = lines.as_ref().filter(|lines| !lines.is_clean()).map(TextMerge::marked);

        let resolution = match (path, file, &lines, &marked) {
            (None, ..) => self.ask(ConflictKind::Moved, lineage, marked),
            (_, None, None, _) => self.ask(ConflictKind::Binary, lineage, None),
            (.., Some(_)) => self.ask(ConflictKind::Lines, lineage, marked),
            _ => Resolution::Take(Side::Ours),
        };
        let side = if let Resolution::Take(side) = resolution { side } else { Side::Theirs };
        let winner = side.of(ours, theirs);
        let placed =
            Placed { path: path.unwrap_or(&winner.path).clone(), file: file.unwrap_or(&winner.file).clone() };
        match (resolution, lines) {
            (Resolution::Text(text), _) => self.with_text(&placed, &text),
            (_, Some(lines)) => self.with_text(&placed, &lines.favouring(side)),
            (_, None) => Ok(placed),
        }
    }

    /// Stages what turns their file into `target`.
    fn place(&mut self, lineage: &Lineage, target: Option<Placed>) -> Result<()> {
        if self.merge.conflicts.iter().any(|open| open.path == lineage.path) {
            return Ok(());
        }
        let current =
            lineage.theirs.as_ref().and_then(|theirs| Placed::of(self.merge.workspace.tree(), &theirs.path));
        let Some(mut target) = target else {
            return Ok(current.map_or(Ok(()), |current| {
                self.merge.workspace.apply(Edit::Delete { path: current.path })
            })?);
        };
        if current.as_ref().is_none_or(|current| current.path != target.path) {
            let mut obstacles = self.merge.workspace.tree().obstacles(&target.path);
            obstacles.retain(|obstacle| current.as_ref().is_none_or(|current| current.path != *obstacle));
            if let Some(obstacle) = obstacles.first() {
                let theirs = Placed::of(self.merge.workspace.tree(), obstacle);
                match self.ask(ConflictKind::Path, &Lineage { theirs, ..lineage.clone() }, None) {
                    Resolution::Take(Side::Theirs) => return Ok(()),
                    Resolution::Take(Side::Ours) => {}
                    Resolution::Text(text) => target = self.with_text(&target, &text)?,
                }
            }
            let moved = current
                .as_ref()
                .map(|current| Edit::Move { from: current.path.clone(), to: target.path.clone() });
            for edit in obstacles.into_iter().map(|path| Edit::Delete { path }).chain(moved) {
                self.merge.workspace.apply(edit)?;
            }
        }
        if current.is_none_or(|current| current.file != target.file) {
            self.merge.workspace.apply(Edit::put(target))?;
        }
        Ok(())
    }

    /// A conflict that nobody resolves is noted, and their side stands for now.
    fn ask(&mut self, kind: ConflictKind, lineage: &Lineage, marked: Option<String>) -> Resolution {
        let Lineage { path, base, ours, theirs } = lineage.clone();
        let conflict = Conflict { kind, path, base, ours, theirs, marked };
        (self.resolve)(&conflict).unwrap_or_else(|| {
            self.merge.conflicts.push(conflict);
            Resolution::Take(Side::Theirs)
        })
    }

    fn with_text(&self, placed: &Placed, text: &str) -> Result<Placed> {
        Edit::check_text(&placed.path, text)?;
        let checksum = Checksum::of(text.as_bytes());
        self.texts.keep(checksum, text)?;
        let file =
            File { kind: FileKind::Text, checksum, size: text.len() as u64, ..File::clone(&placed.file) };
        Ok(Placed { path: placed.path.clone(), file: Rc::new(file) })
    }
}
