use std::collections::BTreeMap;
use std::ops::Bound;
use std::rc::Rc;

use rpds::{RedBlackTreeMap, RedBlackTreeSet};
use serde::{Deserialize, Serialize};

use super::{File, MAX_FILE_BYTES, MAX_FILES, MAX_PROJECT_BYTES, SourcePath};

/// The files of a project, by path. A clone shares its structure, so a version costs only what it changes.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Tree {
    files: RedBlackTreeMap<SourcePath, Rc<File>>,
    /// The paths that folding changes, under their folded form.
    folded: RedBlackTreeSet<(Rc<str>, Option<SourcePath>)>,
    bytes: u64,
}

/// What turns one tree into another: the file at each path that differs, or `None` where it is gone.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Delta(pub BTreeMap<SourcePath, Option<Rc<File>>>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TreeError {
    #[error("{0} does not exist.")]
    Missing(SourcePath),
    #[error("{0} already exists.")]
    Exists(SourcePath),
    #[error("{0} is locked and cannot be changed.")]
    Locked(SourcePath),
    #[error("{path} collides with {existing}: they are one file on macOS and Windows. Use {existing}.")]
    Collides { path: SourcePath, existing: SourcePath },
    #[error("{0} cannot be written: .git belongs to git, which runs what it finds there.")]
    Reserved(SourcePath),
    #[error("{0} cannot be both a file and a folder.")]
    FileAndFolder(String),
    #[error("{0} is given as text but holds a NUL character.")]
    Nul(SourcePath),
    #[error("{0} is larger than the limit of {MAX_FILE_BYTES} bytes for one file.")]
    FileTooLarge(SourcePath),
    #[error("A project can have at most {MAX_FILES} files.")]
    TooManyFiles,
    #[error("A project can hold at most {MAX_PROJECT_BYTES} bytes.")]
    ProjectTooLarge,
    #[error("A project cannot be empty: it needs at least one file.")]
    Empty,
}

impl Tree {
    pub fn get(&self, path: &SourcePath) -> Option<&Rc<File>> {
        self.files.get(path)
    }

    /// In order of path.
    pub fn iter(&self) -> impl Iterator<Item = (&SourcePath, &Rc<File>)> {
        self.files.iter()
    }

    pub fn len(&self) -> usize {
        self.files.size()
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// The delta that makes this tree from nothing.
    pub fn snapshot(&self) -> Delta {
        Delta(self.iter().map(|(path, file)| (path.clone(), Some(file.clone()))).collect())
    }

    /// Replays a stored delta. It was checked when it was made, so no rule applies.
    pub fn patch(&mut self, delta: Delta) {
        for (path, file) in delta.0 {
            self.set(path, file);
        }
    }

    pub fn patched(&self, delta: &Delta) -> Self {
        let mut tree = self.clone();
        tree.patch(delta.clone());
        tree
    }

    /// The paths at which the two trees differ.
    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a SourcePath> {
        let changed = self.iter().filter(|(path, file)| other.get(path) != Some(file));
        changed.chain(other.iter().filter(|(path, _)| self.get(path).is_none())).map(|(path, _)| path)
    }

    pub(super) fn set(&mut self, path: SourcePath, file: Option<Rc<File>>) {
        let folded = path.folded();
        if folded != path.as_str() {
            let spelling = (Rc::from(folded), Some(path.clone()));
            match file {
                Some(_) => self.folded.insert_mut(spelling),
                None => drop(self.folded.remove_mut(&spelling)),
            }
        }
        self.bytes += file.as_ref().map_or(0, |file| file.size);
        self.bytes -= self.get(&path).map_or(0, |replaced| replaced.size);
        match file {
            Some(file) => self.files.insert_mut(path, file),
            None => drop(self.files.remove_mut(&path)),
        }
    }

    /// Checks that a file of this size can be put at `path`, in place of any that is there.
    pub(super) fn check_room(&self, path: &SourcePath, size: u64) -> Result<(), TreeError> {
        let replaced = self.get(path);
        if let Some(nested) = self.nested(path).next().filter(|_| replaced.is_none()) {
            return Err(TreeError::FileAndFolder(nested.min(path).to_string()));
        }
        let others = self.bytes - replaced.map_or(0, |file| file.size);
        check_limits(path, size, self.len() + usize::from(replaced.is_none()), others)
    }

    /// The files that would have to go for a new one to be put at `path`.
    pub(super) fn obstacles(&self, path: &SourcePath) -> Vec<SourcePath> {
        let taken = self.files.get_key_value(path).map(|(taken, _)| taken).or_else(|| self.lookalike(path));
        taken.into_iter().chain(self.nested(path)).cloned().collect()
    }

    /// The files that are a folder of `path`, or that have it as a folder.
    fn nested<'a>(&'a self, path: &'a SourcePath) -> impl Iterator<Item = &'a SourcePath> {
        let above = path.folders().filter_map(|folder| self.files.get_key_value(folder));
        let from_folder = (Bound::Excluded(path.as_folder()), Bound::Unbounded);
        above
            .chain(self.files.range(from_folder).take_while(|(next, _)| next.is_within(path)))
            .map(|(found, _)| found)
    }

    /// A path of this tree that differs from `path` only in case or Unicode form.
    pub(super) fn lookalike(&self, path: &SourcePath) -> Option<&SourcePath> {
        let folded: Rc<str> = path.folded().into();
        let plain = self.files.get_key_value(&*folded).map(|(plain, _)| plain);
        let respelled =
            self.folded.range((folded.clone(), None)..).next().filter(|(next, _)| *next == folded);
        plain.or(respelled.and_then(|(_, spelling)| spelling.as_ref()))
    }
}

/// Checks a file of `size` that makes `count` files, beside `others` bytes.
pub(super) fn check_limits(path: &SourcePath, size: u64, count: usize, others: u64) -> Result<(), TreeError> {
    if size > MAX_FILE_BYTES {
        Err(TreeError::FileTooLarge(path.clone()))
    } else if count > MAX_FILES {
        Err(TreeError::TooManyFiles)
    } else if others + size > MAX_PROJECT_BYTES {
        Err(TreeError::ProjectTooLarge)
    } else {
        Ok(())
    }
}
