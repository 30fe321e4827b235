//! Reading and changing the draft.

use serde_json::Value;

use super::Replica;
use super::state::{Answer, Label, Operation, Step, question};
use crate::error::{Error, Result};
use crate::protocol::{Change, PartContent};
use crate::source::{
    Checksum, Delta, Edit, File, FileKind, MediaType, Occurrences, Resolution, SourcePath, TreeError,
    Workspace, replace,
};
use crate::tools::{self, Tool};

const UNDO_STEPS: usize = 100;
const UNDO_BYTES: u64 = 64_000_000;

impl Replica {
    /// The file at `path`, which this handle has then seen.
    pub fn read(&mut self, path: &SourcePath) -> Result<&File> {
        self.seen.insert(path.clone(), self.tree().get(path).cloned());
        Ok(self.tree().get(path).ok_or_else(|| TreeError::Missing(path.clone()))?)
    }

    pub fn write_text(
        &mut self,
        path: SourcePath,
        text: String,
        media_type: Option<MediaType>,
    ) -> Result<()> {
        let edit = Edit::write(path, &text, media_type)?;
        edit.checksum()
            .into_iter()
            .zip([text])
            .for_each(|(checksum, text)| self.blobs.add_text(checksum, text));
        self.overwrite(edit)
    }

    /// Whether they are text is judged as in an import.
    pub fn write_bytes(
        &mut self,
        path: SourcePath,
        bytes: Vec<u8>,
        media_type: Option<MediaType>,
    ) -> Result<()> {
        let edit = Edit::write_bytes(path.clone(), FileKind::of(&path, &bytes), &bytes, media_type);
        edit.checksum()
            .into_iter()
            .zip([bytes])
            .for_each(|(checksum, bytes)| self.blobs.add(checksum, bytes));
        self.overwrite(edit)
    }

    pub fn delete(&mut self, path: SourcePath) -> Result<()> {
        self.overwrite(Edit::Delete { path })
    }

    pub fn relocate(&mut self, from: SourcePath, to: SourcePath) -> Result<()> {
        self.take_step(self.step(Edit::Move { from, to })?)
    }

    /// Returns the file's new text.
    pub fn replace(
        &mut self,
        path: SourcePath,
        old: &str,
        new: &str,
        occurrences: Occurrences,
    ) -> Result<String> {
        let text = replace(&tools::text_file(&self.blobs, self.tree(), &path)?.1, old, new, occurrences)?;
        let step = self.step(Edit::write(path, &text, None)?)?;
        self.blobs.add_text(Checksum::of(text.as_bytes()), text.clone());
        self.take_step(step).map(|()| text)
    }

    /// Runs one of the agent's tools, and returns what a model is told.
    pub fn run_tool(&mut self, name: &str, arguments: &Value) -> Result<String> {
        let mut scratch = Workspace::new(self.tree().clone());
        let done = match Tool::run(&self.blobs, &mut scratch, name, arguments) {
            Err(refusal) if refusal.is_refusal() => return Ok(tools::refused(&refusal.message)),
            done => done?,
        };
        match (done.edit, done.part) {
            (Some(edit), _) if matches!(Tool::named(name), Some(Tool::Write | Tool::Delete)) => {
                self.overwrite(edit)?
            }
            (Some(edit), _) => self.take_step(self.step(edit)?)?,
            (_, Some(PartContent::FileRead { path })) => self.read(&path).map(drop)?,
            _ => {}
        }
        Ok(done.output)
    }
    /// Whether there was anything to undo.
    pub fn undo(&mut self) -> Result<bool> {
        let Some(step) = self.undo.pop_back() else { return Ok(false) };
        self.redo.push(step.clone());
        self.attempt(step.reversed()).map(|()| true)
    }

    pub fn redo(&mut self) -> Result<bool> {
        let Some(step) = self.redo.pop() else { return Ok(false) };
        self.undo.push_back(step.clone());
        self.attempt(step).map(|()| true)
    }

    pub fn changes(&self) -> Result<Vec<Change>> {
        let mut draft = self.state.draft.clone();
        draft.tidy();
        draft.edits().iter().map(|edit| self.change(edit)).collect()
    }

    pub fn commit(&mut self, label: Label) -> Result<()> {
        if !self.state.draft.is_changed() {
            return Err(Error::invalid("There are no changes to commit."));
        }
        if self.tree().is_empty() {
            return Err(TreeError::Empty.into());
        }
        self.perform(Operation::Commit(label))
    }

    pub fn resolve(&mut self, path: &SourcePath, resolution: Resolution) -> Result<()> {
        let conflict = self.state.conflicts.iter().find(|conflict| conflict.path == *path);
        let question =
            question(conflict.ok_or_else(|| Error::invalid(format_args!("{path} has no conflict.")))?);
        if let Resolution::Text(text) = &resolution {
            Edit::write(path.clone(), text, None)?;
        }
        self.seen.remove(path);
        self.perform(Operation::Answer(Answer { question, resolution }))
    }

    /// An edit as the API takes it, with its bytes.
    pub(super) fn change(&self, edit: &Edit) -> Result<Change> {
        let bytes = edit.checksum().map(|checksum| self.blobs.read(checksum, <[u8]>::to_vec)).transpose()?;
        Change::of(edit.clone(), bytes)
    }

    /// Replaces or removes a whole file, in the belief that it is still what this handle last saw.
    fn overwrite(&mut self, edit: Edit) -> Result<()> {
        let mut step = self.step(edit)?;
        for (path, file) in &mut step.before.0 {
            *file = self.seen.get(path).unwrap_or(file).clone();
        }
        self.take_step(step)
    }

    /// Once a step is taken, the handle knows its own result: not what a merge may have added to it.
    fn attempt(&mut self, step: Step) -> Result<()> {
        let after = step.after.clone();
        self.perform(Operation::Step(step))?;
        let is_stalled =
            self.state.stalled.last().is_some_and(|last| last.author == self.author && last.after == after);
        self.seen.extend(after.0.into_iter().filter(|_| !is_stalled));
        Ok(())
    }

    /// Checks an edit against the files as they are.
    fn step(&self, edit: Edit) -> Result<Step> {
        let mut scratch = Workspace::new(self.tree().clone());
        scratch.apply(edit.clone())?;
        let [before, after] = [scratch.base(), scratch.tree()]
            .map(|tree| Delta(edit.paths().map(|path| (path.clone(), tree.get(path).cloned())).into()));
        Ok(Step { author: self.author, edit: Some(edit), before, after })
    }

    fn take_step(&mut self, step: Step) -> Result<()> {
        self.attempt(step.clone())?;
        self.redo.clear();
        self.undo.push_back(step);
        let size = |step: &Step| step.before.0.values().flatten().map(|file| file.size).sum::<u64>();
        while self.undo.len() > UNDO_STEPS || self.undo.iter().map(size).sum::<u64>() > UNDO_BYTES {
            self.undo.pop_front();
        }
        Ok(())
    }
}
