use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{Checksum, Delta, File, FileKind, MediaType, Placed, SourcePath, Tree, TreeError};

/// Edits staged over a tree. It deals in checksums; whoever writes a file keeps its bytes.
#[derive(Debug, Clone)]
pub struct Workspace {
    base: Tree,
    tree: Tree,
    edits: Vec<Edit>,
    /// For each path whose latest edit is a write, where that write is in `edits`.
    writes: BTreeMap<SourcePath, usize>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Edit {
    Write {
        path: SourcePath,
        kind: FileKind,
        checksum: Checksum,
        size: u64,
        media_type: Option<MediaType>,
        /// A file that can be run stays so, whatever this says.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        executable: bool,
    },
    Delete {
        path: SourcePath,
    },
    Move {
        from: SourcePath,
        to: SourcePath,
    },
}

impl Edit {
    pub fn write(path: SourcePath, content: &str, media_type: Option<MediaType>) -> Result<Self, TreeError> {
        Self::check_text(&path, content)?;
        Ok(Self::write_bytes(path, FileKind::Text, content.as_bytes(), media_type))
    }

    pub fn write_bytes(
        path: SourcePath,
        kind: FileKind,
        bytes: &[u8],
        media_type: Option<MediaType>,
    ) -> Self {
        Self::Write {
            path,
            kind,
            checksum: Checksum::of(bytes),
            size: bytes.len() as u64,
            media_type,
            executable: false,
        }
    }

    /// The write that gives exactly this file.
    pub(super) fn put(Placed { path, file }: Placed) -> Self {
        let File { kind, checksum, size, executable, .. } = *file;
        Self::Write { path, kind, checksum, size, media_type: Some(file.media_type.clone()), executable }
    }

    pub(super) fn check_text(path: &SourcePath, content: &str) -> Result<(), TreeError> {
        memchr::memchr(0, content.as_bytes()).map_or(Ok(()), |_| Err(TreeError::Nul(path.clone())))
    }
    pub fn checksum(&self) -> Option<Checksum> {
        if let Self::Write { checksum, .. } = self { Some(*checksum) } else { None }
    }

    pub fn paths(&self) -> [&SourcePath; 2] {
        match self {
            Self::Write { path, .. } | Self::Delete { path } => [path, path],
            Self::Move { from, to } => [from, to],
        }
    }
}

impl Workspace {
    pub fn new(base: Tree) -> Self {
        Self { tree: base.clone(), base, edits: Vec::new(), writes: BTreeMap::new() }
    }

    pub fn replay(base: Tree, edits: impl IntoIterator<Item = Edit>) -> Result<Self, TreeError> {
        let mut workspace = Self::new(base);
        edits.into_iter().try_for_each(|edit| workspace.apply(edit)).map(|()| workspace)
    }

    pub fn base(&self) -> &Tree {
        &self.base
    }

    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// The staged edits in order. Writes to one file with no move or delete between them count as one.
    pub fn edits(&self) -> &[Edit] {
        &self.edits
    }

    /// How the tree now differs from its base.
    pub fn delta(&self) -> Delta {
        Delta(self.changed().map(|path| (path.clone(), self.tree.get(path).cloned())).collect())
    }

    pub fn is_changed(&self) -> bool {
        self.changed().next().is_some()
    }

    /// Forgets the edits that later ones have cancelled, unless the rest depend on them.
    pub fn tidy(&mut self) {
        let changed: BTreeSet<&SourcePath> = self.changed().collect();
        let needed: Vec<&Edit> =
            self.edits.iter().filter(|edit| edit.paths().iter().any(|path| changed.contains(path))).collect();
        if needed.len() < self.edits.len()
            && let Ok(tidied) = Self::replay(self.base.clone(), needed.into_iter().cloned())
            && tidied.delta() == self.delta()
        {
            *self = tidied;
        }
    }

    fn changed(&self) -> impl Iterator<Item = &SourcePath> {
        self.edits.iter().flat_map(Edit::paths).filter(|path| self.tree.get(path) != self.base.get(path))
    }

    /// Applies an edit whole, or not at all.
    pub fn apply(&mut self, edit: Edit) -> Result<(), TreeError> {
        let tree = &mut self.tree;
        match &edit {
            Edit::Write { path, kind, checksum, size, media_type, executable } => {
                let old = tree.get(path).map(|_| unlocked(tree, path)).transpose()?;
                let media_type = media_type.as_ref().or(old.as_ref().map(|old| &old.media_type));
                let file = File {
                    kind: *kind,
                    media_type: media_type.cloned().unwrap_or_else(|| MediaType::of(path)),
                    size: *size,
                    checksum: *checksum,
                    locked: false,
                    executable: *executable || old.is_some_and(|old| old.executable),
                };
                put(tree, path, Rc::new(file))?;
            }
            Edit::Delete { path } => {
                unlocked(tree, path)?;
                tree.set(path.clone(), None);
            }
            Edit::Move { from, to } => {
                let file = unlocked(tree, from)?;
                if tree.get(to).is_some() {
                    return Err(TreeError::Exists(to.clone()));
                }
                // Gone first, so that it does not collide with its own new spelling.
                tree.set(from.clone(), None);
                put(tree, to, file.clone()).inspect_err(|_| tree.set(from.clone(), Some(file)))?;
            }
        }
        self.record(edit);
        Ok(())
    }

    fn record(&mut self, mut edit: Edit) {
        let Edit::Write { path, media_type, executable, .. } = &mut edit else {
            for path in edit.paths() {
                self.writes.remove(path);
            }
            return self.edits.push(edit);
        };
        let position = *self.writes.entry(path.clone()).or_insert(self.edits.len());
        match self.edits.get_mut(position) {
            Some(earlier) => {
                if let Edit::Write { media_type: earlier_type, executable: was_executable, .. } = earlier {
                    *media_type = media_type.take().or(earlier_type.take());
                    *executable |= *was_executable;
                }
                *earlier = edit;
            }
            None => self.edits.push(edit),
        }
    }
}

fn unlocked(tree: &Tree, path: &SourcePath) -> Result<Rc<File>, TreeError> {
    match tree.get(path) {
        None => Err(TreeError::Missing(path.clone())),
        Some(file) if file.locked => Err(TreeError::Locked(path.clone())),
        Some(file) => Ok(file.clone()),
    }
}

fn put(tree: &mut Tree, path: &SourcePath, file: Rc<File>) -> Result<(), TreeError> {
    if path.as_str().split('/').any(|name| name.eq_ignore_ascii_case(".git")) {
        return Err(TreeError::Reserved(path.clone()));
    }
    if tree.get(path).is_none()
        && let Some(existing) = tree.lookalike(path)
    {
        return Err(TreeError::Collides { path: path.clone(), existing: existing.clone() });
    }
    tree.check_room(path, file.size)?;
    tree.set(path.clone(), Some(file));
    Ok(())
}
