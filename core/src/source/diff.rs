//! How two trees differ, and how two texts do.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use gix_imara_diff::{Algorithm, BasicLineDiffPrinter, Diff, InternedInput, UnifiedDiffConfig};

use super::{Checksum, File, FileKind, SourcePath, Tree};
use crate::error::Result;

/// A longer text is compared whole, as a binary file is, so that three copies of one always fit in memory.
const MAX_COMPARED_BYTES: u64 = 5_000_000;
/// How many added files a removed one is compared with, in search of where it went.
const MOVE_CANDIDATES: usize = 200;

/// Where the contents of text files are kept.
pub trait Texts {
    /// Shows `visit` the text of each file in turn, until it returns `false`.
    fn each_text(
        &self,
        files: &mut dyn Iterator<Item = &File>,
        visit: &mut dyn FnMut(&str) -> bool,
    ) -> Result<()>;

    fn keep(&self, checksum: Checksum, text: &str) -> Result<()>;

    fn text(&self, file: &File) -> Result<String> {
        let mut whole = String::new();
        self.each_text(&mut [file].into_iter(), &mut |text| {
            whole.push_str(text);
            true
        })?;
        Ok(whole)
    }
}

/// A file, and where it is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Placed {
    pub path: SourcePath,
    pub file: Rc<File>,
}

/// What became of the files that two trees do not have in common.
#[derive(Debug, Default)]
pub struct TreeDiff {
    /// Each changed file of the first tree, by its path there, and what it is in the second.
    pub changed: BTreeMap<SourcePath, Option<Placed>>,
    pub added: BTreeMap<SourcePath, Rc<File>>,
}

/// A line diff in the unified format, without its file headers.
#[derive(Debug, PartialEq, Eq)]
pub struct Patch {
    pub additions: u32,
    pub deletions: u32,
    pub text: String,
}

impl File {
    pub fn has_lines(&self) -> bool {
        self.kind == FileKind::Text && self.size <= MAX_COMPARED_BYTES
    }
}

impl Placed {
    pub fn of(tree: &Tree, path: &SourcePath) -> Option<Self> {
        Some(Self { path: path.clone(), file: tree.get(path)?.clone() })
    }
}

impl TreeDiff {
    /// A file that is gone from one path and is at another with the same bytes counts as moved.
    pub fn between(before: &Tree, after: &Tree) -> Self {
        let differing = before.iter().filter(|(path, file)| after.get(path) != Some(file));
        let new = after.iter().filter(|(path, _)| before.get(path).is_none());
        let mut diff = Self {
            changed: differing.map(|(path, _)| (path.clone(), Placed::of(after, path))).collect(),
            added: new.map(|(path, file)| (path.clone(), file.clone())).collect(),
        };

        // Files that share their bytes are paired by name first. Empty ones have nothing else to go by.
        for by_name in [true, false] {
            let key = |path: &SourcePath, file: &File| {
                (file.checksum, by_name.then(|| path.file_name().to_owned()))
            };
            let mut arrivals = BTreeMap::<_, Vec<SourcePath>>::new();
            for (path, file) in diff.added.iter().rev().filter(|(_, file)| by_name || file.size > 0) {
                arrivals.entry(key(path, file)).or_default().push(path.clone());
            }
            for (path, fate) in diff.changed.iter_mut().filter(|(_, fate)| fate.is_none()) {
                let to = before.get(path).and_then(|file| arrivals.get_mut(&key(path, file))?.pop());
                *fate =
                    to.and_then(|to| diff.added.remove_entry(&to)).map(|(path, file)| Placed { path, file });
            }
        }
        diff
    }

    /// If this file looks deleted, but an added one shares at least half of its lines, that is where it moved.
    pub fn follow(&mut self, origin: &Placed, texts: &dyn Texts) -> Result<()> {
        if self.changed.get(&origin.path) != Some(&None) || !origin.file.has_lines() {
            return Ok(());
        }
        let is_close = |file: &File| {
            file.has_lines() && file.size <= origin.file.size * 3 && origin.file.size <= file.size * 3
        };
        let mut candidates: Vec<_> = self.added.iter().filter(|(_, file)| is_close(file)).collect();
        candidates.sort_by_key(|(path, file)| {
            (path.file_name() != origin.path.file_name(), file.size.abs_diff(origin.file.size))
        });

        let (text, mut best) = (texts.text(&origin.file)?, None);
        let lines = distinct_lines(&text);
        for (path, file) in candidates.into_iter().take(MOVE_CANDIDATES) {
            let other = texts.text(file)?;
            let other = distinct_lines(&other);
            let percent = 100 * lines.intersection(&other).count() / lines.len().max(other.len()).max(1);
            if percent >= 50 && best.as_ref().is_none_or(|(most, _)| percent > *most) {
                best = Some((percent, path.clone()));
            }
        }
        if let Some((path, file)) = best.and_then(|(_, path)| self.added.remove_entry(&path)) {
            self.changed.insert(origin.path.clone(), Some(Placed { path, file }));
        }
        Ok(())
    }
}

/// The lines that tell one file from another, which a lone bracket does not.
fn distinct_lines(text: &str) -> BTreeSet<&str> {
    text.lines().map(str::trim).filter(|line| line.chars().any(char::is_alphanumeric)).collect()
}

impl Patch {
    pub fn between(before: &str, after: &str) -> Self {
        let input = InternedInput::new(before, after);
        let mut diff = Diff::compute(Algorithm::Histogram, &input);
        diff.postprocess_lines(&input);
        let text = diff
            .unified_diff(&BasicLineDiffPrinter(&input.interner), UnifiedDiffConfig::default(), &input)
            .to_string();
        Self { additions: diff.count_additions(), deletions: diff.count_removals(), text }
    }
}
