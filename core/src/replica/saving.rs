//! The state as it is stored. It holds only edits, so its size does not depend on the project's.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Replica;
use super::state::{Answer, Commit, Label, State, Step};
use crate::error::Result;
use crate::id::VersionId;
use crate::source::{Checksum, Edit, Tree, Workspace};

/// What a store must hold for the workspace to open as it is now.
#[derive(Debug, Serialize)]
pub struct Snapshot {
    pub state: String,
    pub versions: Vec<VersionId>,
    /// The contents that it needs besides those of `versions`.
    pub blobs: BTreeSet<Checksum>,
    /// For [`Replica::saved`].
    pub operations: usize,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    anchor: Option<VersionId>,
    landed: Vec<Edit>,
    commits: Vec<(Label, Vec<Edit>)>,
    draft: Vec<Edit>,
    incoming: Option<VersionId>,
    stalled: Vec<Step>,
    answers: Vec<Answer>,
}

impl Replica {
    /// Makes this handle keep its operations until they are saved.
    pub fn with_store(self) -> Self {
        Self { unsaved: Some(Vec::new()), ..self }
    }

    pub fn is_saved(&self) -> bool {
        self.unsaved.as_ref().is_none_or(Vec::is_empty)
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        let operations = self.unsaved.as_ref().map_or(0, Vec::len);
        let State { anchor, landed, commits, draft, incoming, stalled, answers, .. } = &self.state;
        let [anchor, incoming] = [anchor, incoming].map(|version| version.as_ref().map(|version| version.id));
        let saved = Saved {
            anchor,
            landed: landed.edits().to_vec(),
            commits: commits
                .iter()
                .map(|commit| (commit.label.clone(), commit.work.edits().to_vec()))
                .collect(),
            draft: draft.edits().to_vec(),
            incoming,
            stalled: stalled.clone(),
            answers: answers.clone(),
        };
        let (state, versions) =
            (serde_json::to_string(&saved)?, anchor.into_iter().chain(incoming).collect());
        Ok(Snapshot { state, versions, blobs: self.state.local_blobs(), operations })
    }

    /// A snapshot with this many operations is in the store.
    pub fn saved(&mut self, operations: usize) {
        if let Some(unsaved) = &mut self.unsaved {
            unsaved.drain(..operations.min(unsaved.len()));
        }
    }

    /// Continues from a state that another handle saved. Its versions and contents must have been added.
    pub fn adopt(&mut self, state: &str) -> Result<()> {
        let saved: Saved = serde_json::from_str(state)?;
        let anchor = saved.anchor.map(|id| self.remote(id)).transpose()?;
        let mut top = anchor.as_ref().map(|anchor| anchor.tree.clone()).unwrap_or_default();
        let mut layer = |edits: Vec<Edit>| -> Result<Workspace> {
            let work = Workspace::replay(top.clone(), edits)?;
            top = work.tree().clone();
            Ok(work)
        };
        let landed = layer(saved.landed)?;
        let commits = saved
            .commits
            .into_iter()
            .map(|(label, edits)| Ok(Commit { label, work: layer(edits)? }))
            .collect::<Result<_>>()?;
        let (draft, incoming) = (layer(saved.draft)?, saved.incoming.map(|id| self.remote(id)).transpose()?);
        let mut state = State {
            landed,
            commits,
            draft,
            incoming,
            stalled: saved.stalled,
            answers: saved.answers,
            ..State::new(anchor, Tree::default())
        };
        state.settle(&self.blobs)?;
        for operation in self.unsaved.iter().flatten() {
            state.apply(operation.clone(), &self.blobs)?;
        }

        let before = std::mem::replace(&mut self.state, state).draft;
        // A handle that has just opened has shown nothing that could be stale.
        for path in before.tree().differences(self.state.draft.tree()).filter(|_| !before.tree().is_empty()) {
            self.seen.entry(path.clone()).or_insert_with(|| before.tree().get(path).cloned());
        }
        self.touched.extend(before.tree().differences(self.state.draft.tree()).cloned());
        Ok(())
    }
}
