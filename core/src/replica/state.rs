//! What the tabs of one workspace share: a version from the server, queued commits over it, and a draft over those.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::id::VersionId;
use crate::source::{
    Checksum, Conflict, Delta, Edit, Merge, Resolution, SourcePath, Texts, Tree, Workspace, merge,
};

/// A commit with more content than this is split, so that each part fits in one request however JSON escapes it.
const COMMIT_BYTES: u64 = 5_000_000;
const COMMIT_EDITS: usize = 10_000;

#[derive(Debug)]
pub(super) struct State {
    /// The version that everything local is built on.
    pub anchor: Option<Remote>,
    /// A commit that the server has taken. It is empty unless `incoming` is held up.
    pub landed: Workspace,
    pub commits: Vec<Commit>,
    pub draft: Workspace,
    /// A newer version that the local work cannot be moved onto yet. Nothing is sent meanwhile.
    pub incoming: Option<Remote>,
    /// Edits that clash with another tab's.
    pub stalled: Vec<Step>,
    pub answers: Vec<Answer>,
    /// What holds up `incoming` and `stalled`. Both of these follow from the rest.
    pub conflicts: Vec<Conflict>,
    pub refusal: Option<Error>,
}

#[derive(Debug, Clone)]
pub(super) struct Remote {
    pub id: VersionId,
    pub tree: Tree,
}

#[derive(Debug)]
pub(super) struct Commit {
    pub label: Label,
    pub work: Workspace,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Label {
    /// Unique to this commit.
    pub id: String,
    pub title: Option<String>,
    pub summary: Option<String>,
}

/// A change to the draft, with the files that its author believed to be there.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Step {
    pub author: u32,
    /// How it was asked for, if it was.
    pub edit: Option<Edit>,
    pub before: Delta,
    pub after: Delta,
}

/// A decision, which holds only for the two contents that were shown.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Answer {
    pub question: (SourcePath, [Option<Checksum>; 2]),
    pub resolution: Resolution,
}

/// Everything that can happen to the state. An operation can be applied to a newer state than it was made for.
#[derive(Debug, Clone)]
pub(super) enum Operation {
    Step(Step),
    Commit(Label),
    Answer(Answer),
    /// The server will never take the commit with this key.
    Withdraw(String),
    /// A version has been fetched, perhaps as the server's reply to the commit with this key.
    Arrive(Remote, Option<(String, Verdict)>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Landed,
    Conflicted,
}

impl State {
    pub fn new(anchor: Option<Remote>, tree: Tree) -> Self {
        Self {
            anchor,
            landed: Workspace::new(tree.clone()),
            commits: Vec::new(),
            draft: Workspace::new(tree),
            incoming: None,
            stalled: Vec::new(),
            answers: Vec::new(),
            conflicts: Vec::new(),
            refusal: None,
        }
    }

    pub fn apply(&mut self, operation: Operation, texts: &dyn Texts) -> Result<()> {
        match operation {
            Operation::Step(step) => self.step(step),
            Operation::Commit(label) => self.commit(&label)?,
            Operation::Answer(answer) => self.answers.push(answer),
            Operation::Withdraw(key) if self.outgoing().is_some_and(|(_, outgoing)| outgoing == key) => {
                self.withdraw()?
            }
            Operation::Withdraw(_) => {}
            Operation::Arrive(version, reply) => self.arrive(version, reply),
        }
        self.settle(texts)
    }

    /// The commit to send, and its idempotency key. Neither changes until the server's verdict on it has arrived.
    pub fn outgoing(&self) -> Option<(&Commit, String)> {
        let commit = self.commits.first().filter(|_| self.incoming.is_none())?;
        let contents =
            serde_json::to_vec(&(self.anchor.as_ref().map(|anchor| anchor.id), commit.work.edits())).ok()?;
        Some((commit, format!("{}.{}", commit.label.id, Checksum::of(&contents))))
    }

    /// The contents that no version from the server accounts for.
    pub fn local_blobs(&self) -> BTreeSet<Checksum> {
        let layers = self.commits.iter().map(|commit| &commit.work).chain([&self.landed, &self.draft]);
        let written = layers.flat_map(Workspace::edits).filter_map(Edit::checksum);
        written.chain(self.stalled.iter().flat_map(Step::blobs)).collect()
    }

    /// Moves on whatever is no longer held up by a conflict.
    pub fn settle(&mut self, texts: &dyn Texts) -> Result<()> {
        (self.conflicts, self.refusal) = (Vec::new(), None);
        for step in std::mem::take(&mut self.stalled) {
            let [base, ours] = [&step.before, &step.after].map(|delta| self.draft.tree().patched(delta));
            match self.merge(&base, &ours, &self.draft.tree().clone(), texts)? {
                Some(merged) => merged.edits().iter().try_for_each(|edit| self.draft.apply(edit.clone()))?,
                None => self.stalled.push(step),
            }
        }
        if let Some(incoming) = self.incoming.clone() {
            self.rebase(incoming, texts)?;
            if self.refusal.is_some() && self.incoming.is_some() && !self.commits.is_empty() {
                self.withdraw()?;
                return self.settle(texts);
            }
        }
        // An answer names a path, so a file shows one conflict at a time.
        let mut paths = BTreeSet::new();
        self.conflicts.retain(|conflict| paths.insert(conflict.path.clone()));
        if self.incoming.is_none() && self.stalled.is_empty() {
            self.answers.clear();
        }
        Ok(())
    }

    fn step(&mut self, step: Step) {
        let is_current =
            step.before.0.iter().all(|(path, file)| self.draft.tree().get(path) == file.as_ref());
        if !(is_current && step.edit.clone().is_some_and(|edit| self.draft.apply(edit).is_ok())) {
            // Someone who goes on typing has one conflict, and not one for each save.
            self.stalled.retain(|earlier| earlier.author != step.author || earlier.before != step.before);
            self.stalled.push(step);
        }
    }

    fn commit(&mut self, label: &Label) -> Result<()> {
        self.draft.tidy();
        let (mut work, mut bytes) = (Workspace::new(self.draft.base().clone()), 0);
        let fresh = Workspace::new(self.draft.tree().clone());
        let mut queue = |work: Workspace| {
            let id = format!("{}-{}", label.id, self.commits.len());
            self.commits.extend(
                (!work.edits().is_empty()).then(|| Commit { label: Label { id, ..label.clone() }, work }),
            );
        };
        for edit in self.draft.edits() {
            let size = if let Edit::Write { size, .. } = edit { *size } else { 0 };
            if (bytes + size > COMMIT_BYTES || work.edits().len() == COMMIT_EDITS) && !work.tree().is_empty()
            {
                let next = Workspace::new(work.tree().clone());
                queue(std::mem::replace(&mut work, next));
                bytes = 0;
            }
            work.apply(edit.clone())?;
            bytes += size;
        }
        queue(work);
        self.draft = fresh;
        Ok(())
    }

    /// Returns the queued commits to the draft, where whatever was refused can be put right.
    fn withdraw(&mut self) -> Result<()> {
        let layers = self.commits.iter().map(|commit| &commit.work).chain([&self.draft]);
        self.draft =
            Workspace::replay(self.landed.tree().clone(), layers.flat_map(Workspace::edits).cloned())?;
        self.commits.clear();
        Ok(())
    }

    fn arrive(&mut self, version: Remote, reply: Option<(String, Verdict)>) {
        let outgoing = self.outgoing().map(|(_, key)| key);
        match reply.filter(|(key, _)| outgoing.as_ref() == Some(key)) {
            Some((_, Verdict::Landed)) => self.landed = self.commits.remove(0).work,
            Some((_, Verdict::Conflicted)) => {}
            // The first commit may be on its way, so it must stay as it is until its own verdict comes.
            None if outgoing.is_some() => return,
            None if self
                .incoming
                .iter()
                .chain(&self.anchor)
                .any(|known| known.id.number() >= version.id.number()) =>
            {
                return;
            }
            None => {}
        }
        self.incoming = Some(version);
    }

    /// Moves every commit and the draft onto `incoming`, or none of them.
    fn rebase(&mut self, incoming: Remote, texts: &dyn Texts) -> Result<()> {
        if *self.landed.tree() != incoming.tree {
            let (mut old, mut new, mut commits) =
                (self.landed.tree().clone(), incoming.tree.clone(), Vec::new());
            let queued: Vec<_> = self
                .commits
                .iter()
                .map(|commit| (commit.label.clone(), commit.work.tree().clone()))
                .collect();
            for (label, ours) in queued {
                let Some(work) = self.merge(&old, &ours, &new, texts)? else { return Ok(()) };
                // A project cannot be empty, so such a commit's changes go with whatever follows it.
                if !work.tree().is_empty() {
                    (old, new) = (ours, work.tree().clone());
                    commits.extend((!work.edits().is_empty()).then_some(Commit { label, work }));
                }
            }
            let Some(draft) = self.merge(&old, &self.draft.tree().clone(), &new, texts)? else {
                return Ok(());
            };
            (self.commits, self.draft) = (commits, draft);
        }
        (self.landed, self.anchor, self.incoming) =
            (Workspace::new(incoming.tree.clone()), Some(incoming), None);
        Ok(())
    }

    /// `None` if it is held up, in which case the reason is noted.
    fn merge(
        &mut self,
        base: &Tree,
        ours: &Tree,
        theirs: &Tree,
        texts: &dyn Texts,
    ) -> Result<Option<Workspace>> {
        let mut answered = |conflict: &Conflict| {
            let question = question(conflict);
            self.answers
                .iter()
                .rfind(|answer| answer.question == question)
                .map(|answer| answer.resolution.clone())
        };
        match merge(base, ours, theirs, texts, &mut answered) {
            Ok(Merge { workspace, conflicts }) if conflicts.is_empty() => return Ok(Some(workspace)),
            Ok(Merge { conflicts, .. }) => self.conflicts.extend(conflicts),
            Err(refusal) if refusal.is_refusal() => self.refusal = Some(refusal),
            Err(error) => return Err(error),
        }
        Ok(None)
    }
}

impl Step {
    pub fn blobs(&self) -> impl Iterator<Item = Checksum> {
        self.before.0.values().chain(self.after.0.values()).flatten().map(|file| file.checksum)
    }

    pub fn reversed(self) -> Self {
        Self { edit: None, before: self.after, after: self.before, ..self }
    }
}

pub(super) fn question(conflict: &Conflict) -> (SourcePath, [Option<Checksum>; 2]) {
    (
        conflict.path.clone(),
        [&conflict.ours, &conflict.theirs].map(|side| side.as_ref().map(|side| side.file.checksum)),
    )
}
