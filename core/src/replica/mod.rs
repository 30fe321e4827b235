//! A project on a device: edited with no network, shared by its tabs, and synced without loss.
//!
//! Each change is an operation on a [`state::State`]. A handle applies its own at once, and keeps them until they are
//! saved. If another tab has saved first, the handle adopts that state and applies its unsaved operations again.

mod blobs;
mod editing;
mod saving;
mod state;
mod syncing;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;

pub use blobs::Blobs;
pub use saving::Snapshot;
pub use state::{Label, Verdict};
pub use syncing::Push;

use self::state::{Operation, State, Step};
use crate::error::Result;
use crate::id::VersionId;
use crate::protocol::{FileConflict, FileDiff};
use crate::source::{File, SourcePath, Tree};

/// One tab's handle on a workspace.
#[derive(Debug)]
pub struct Replica {
    pub blobs: Blobs,
    state: State,
    author: u32,
    /// `None` if there is nowhere to save.
    unsaved: Option<Vec<Operation>>,
    /// The trees of the server's versions that are in use, or about to be.
    versions: BTreeMap<VersionId, Tree>,
    /// Each file as this handle last read or wrote it, or as it was before another tab changed it.
    /// A whole-file write is merged from that, so a stale editor undoes nobody's work.
    seen: BTreeMap<SourcePath, Option<Rc<File>>>,
    undo: VecDeque<Step>,
    redo: Vec<Step>,
    /// The paths that have changed since they were last taken.
    touched: BTreeSet<SourcePath>,
}

impl Replica {
    /// `author` tells this handle from the others on its store.
    pub fn new(tree: Tree, blobs: Blobs, author: u32) -> Self {
        Self {
            blobs,
            state: State::new(None, tree),
            author,
            unsaved: None,
            versions: BTreeMap::new(),
            seen: BTreeMap::new(),
            undo: VecDeque::new(),
            redo: Vec::new(),
            touched: BTreeSet::new(),
        }
    }

    /// The files as they are now.
    pub fn tree(&self) -> &Tree {
        self.state.draft.tree()
    }

    pub fn diff(&self) -> Result<Vec<FileDiff>> {
        FileDiff::between(self.state.draft.base(), self.tree(), &self.blobs)
    }

    pub fn conflicts(&self) -> Result<Vec<FileConflict>> {
        FileConflict::describe(self.state.conflicts.clone(), &self.blobs, u64::MAX)
    }

    pub fn has_conflicts(&self) -> bool {
        !self.state.conflicts.is_empty()
    }

    /// Whether there is work here that the server lacks.
    pub fn is_ahead(&self) -> bool {
        !self.state.commits.is_empty() || !self.state.stalled.is_empty() || self.state.draft.is_changed()
    }

    pub fn take_touched(&mut self) -> BTreeSet<SourcePath> {
        std::mem::take(&mut self.touched)
    }

    /// Frees contents that nothing refers to. Call it only when no saved state is being loaded.
    pub fn sweep(&mut self) {
        let anchor = self.state.anchor.as_ref().map_or(0, |anchor| anchor.id.number());
        self.versions.retain(|id, _| id.number() >= anchor);
        // Unsaved operations may yet be applied to another tab's state, and need whatever they were made from.
        if self.is_saved() {
            self.blobs.sweep(|| {
                let trees = self.versions.values().chain([self.state.landed.base()]).flat_map(Tree::iter);
                let files =
                    trees.map(|(_, file)| file).chain(self.seen.values().flatten()).map(|file| file.checksum);
                files
                    .chain(self.undo.iter().chain(&self.redo).flat_map(Step::blobs))
                    .chain(self.state.local_blobs())
                    .collect()
            });
        }
    }

    fn perform(&mut self, operation: Operation) -> Result<()> {
        let (before, was_plain) =
            (self.tree().clone(), self.state.incoming.is_none() && self.state.stalled.is_empty());
        self.state.apply(operation.clone(), &self.blobs)?;
        match &operation {
            // The usual case, in which comparing whole trees would cost more than the edit did.
            Operation::Step(step) if was_plain => self.touched.extend(step.after.0.keys().cloned()),
            Operation::Commit(_) if was_plain => {}
            _ => self.touched.extend(before.differences(self.state.draft.tree()).cloned()),
        }
        if let Some(unsaved) = &mut self.unsaved {
            unsaved.push(operation);
        }
        Ok(())
    }
}
