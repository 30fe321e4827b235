//! The one way in for a project from outside, whether it comes as a list of files or as an archive.

use std::collections::BTreeMap;
use std::rc::Rc;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Checksum, File, FileKind, MediaType, SourcePath, Tree, TreeError};

/// A tree being built from uploaded files.
#[derive(Debug, Default)]
pub struct Import {
    tree: Tree,
    skipped: BTreeMap<String, SkipReason>,
}

/// A file to import. What is left open is judged from its name and bytes.
#[derive(Debug)]
pub struct Upload<'a> {
    pub path: SourcePath,
    pub bytes: &'a [u8],
    pub kind: Option<FileKind>,
    pub media_type: Option<MediaType>,
    pub locked: bool,
    pub executable: bool,
}

/// A file, or a whole folder, that an import left out.
#[derive(Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Skipped {
    pub path: String,
    pub reason: SkipReason,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SkipReason {
    /// `node_modules`.
    Dependencies,
    /// `.git`.
    VersionControl,
    /// What an operating system leaves behind, such as `.DS_Store`.
    SystemFile,
    /// `.env` and its like, which hold secrets. Templates such as `.env.example` are kept.
    Environment,
    /// A symbolic link.
    Link,
}

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("{0} appears twice in the import.")]
    Duplicate(SourcePath),

    #[error("The locked path {0} is not in the import.")]
    LockMissing(SourcePath),
    #[error("{0} is encrypted. Upload an archive that has no password.")]
    Encrypted(SourcePath),
    #[error("{0} cannot be read from the archive: {1}.")]
    Damaged(SourcePath, String),
    #[error("The upload cannot be read as a ZIP archive: it is damaged, or of another format ({0}).")]
    Unreadable(#[from] zip::result::ZipError),
    #[error(transparent)]
    Path(#[from] super::PathError),
    #[error(transparent)]
    Tree(#[from] TreeError),
}

impl Import {
    /// Adds a file, and returns it for the caller to store its bytes. A file that is skipped gives `None`.
    pub fn add(&mut self, upload: Upload<'_>) -> Result<Option<Rc<File>>, ImportError> {
        let Upload { path, bytes, kind, media_type, locked, executable } = upload;
        if self.skips(&path) {
            return Ok(None);
        }
        if self.tree.get(&path).is_some() {
            return Err(ImportError::Duplicate(path));
        }
        if kind == Some(FileKind::Text) && memchr::memchr(0, bytes).is_some() {
            return Err(TreeError::Nul(path).into());
        }
        self.tree.check_room(&path, bytes.len() as u64)?;
        let file = Rc::new(File {
            kind: kind.unwrap_or_else(|| FileKind::of(&path, bytes)),
            media_type: media_type.unwrap_or_else(|| MediaType::of(&path)),
            size: bytes.len() as u64,
            checksum: Checksum::of(bytes),
            locked,
            executable,
        });
        self.tree.set(path, Some(file.clone()));
        Ok(Some(file))
    }

    pub fn paths(&self) -> Vec<SourcePath> {
        self.tree.iter().map(|(path, _)| path.clone()).collect()
    }

    pub fn lock(&mut self, path: SourcePath) -> Result<(), ImportError> {
        let file = self.tree.get(&path).ok_or_else(|| ImportError::LockMissing(path.clone()))?;
        self.tree.set(path, Some(Rc::new(File { locked: true, ..File::clone(file) })));
        Ok(())
    }

    pub fn finish(self) -> Result<(Tree, Vec<Skipped>), TreeError> {
        if self.tree.is_empty() {
            return Err(TreeError::Empty);
        }
        let skipped = self.skipped();
        Ok((self.tree, skipped))
    }

    /// Unlike a version, a workspace may be empty.
    pub fn into_tree(self) -> Tree {
        self.tree
    }

    pub fn skipped(&self) -> Vec<Skipped> {
        self.skipped.iter().map(|(path, reason)| Skipped { path: path.clone(), reason: *reason }).collect()
    }

    /// Whether this path is left out, in which case it is reported.
    pub fn skips(&mut self, path: &SourcePath) -> bool {
        unwanted(path).map(|(part, reason)| self.skip(part, reason)).is_some()
    }

    pub(super) fn skip(&mut self, path: &str, reason: SkipReason) {
        self.skipped.insert(path.into(), reason);
    }
}

/// The outermost part of `path` that has no place in a project.
pub(super) fn unwanted(path: &SourcePath) -> Option<(&str, SkipReason)> {
    let by_name =
        path.folders().chain([path.as_str()]).zip(path.as_str().split('/')).find_map(|(part, name)| {
            let is = |names: &[&str]| names.iter().any(|known| name.eq_ignore_ascii_case(known));
            if is(&["node_modules"]) {
                Some((part, SkipReason::Dependencies))
            } else if is(&[".git"]) {
                Some((part, SkipReason::VersionControl))
            } else if is(&["__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini"]) || name.starts_with("._") {
                Some((part, SkipReason::SystemFile))
            } else {
                None
            }
        });
    by_name.or_else(|| holds_secrets(path).then_some((path.as_str(), SkipReason::Environment)))
}

fn holds_secrets(path: &SourcePath) -> bool {
    let name = path.file_name().to_ascii_lowercase();
    let is_template =
        name.split('.').any(|word| matches!(word, "example" | "sample" | "template" | "dist" | "ts"));
    let is_named =
        |stem: &str| name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    (is_named(".env") || is_named(".dev.vars")) && !is_template
}
