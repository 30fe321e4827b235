use std::borrow::{Borrow, Cow};
use std::fmt;
use std::rc::Rc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::text;

const MAX_LENGTH: usize = 500;

/// A path relative to the project's root, with forward slashes.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub struct SourcePath(Rc<str>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PathError {
    #[error("The path {0:?} names no file.")]
    Empty(String),
    #[error("The path {0:?} is absolute. Give it relative to the project's root.")]
    Absolute(String),
    #[error("The path {0:?} leads out of the project.")]
    Escapes(String),
    #[error("The path {0:?} holds a NUL character.")]
    Nul(String),
    #[error("The path that starts with {0:?} is longer than {MAX_LENGTH} characters.")]
    TooLong(String),
}

impl SourcePath {
    /// Turns `\` into `/`, and resolves `.`, `..` and repeated slashes.
    pub fn parse(spelling: &str) -> Result<Self, PathError> {
        if text::length(spelling) > MAX_LENGTH {
            return Err(PathError::TooLong(text::cut(spelling, 60).into()));
        }
        if spelling.contains('\0') {
            return Err(PathError::Nul(spelling.into()));
        }
        let mut segments = Vec::new();
        for segment in spelling.split(['/', '\\']) {
            match segment {
                "" | "." => {}
                ".." => drop(segments.pop().ok_or_else(|| PathError::Escapes(spelling.into()))?),
                name => segments.push(name),
            }
        }
        let is_drive =
            |segment: &&str| matches!(segment.as_bytes(), [letter, b':'] if letter.is_ascii_alphabetic());
        if spelling.starts_with(['/', '\\']) || segments.first().is_some_and(is_drive) {
            return Err(PathError::Absolute(spelling.into()));
        }
        if segments.is_empty() {
            return Err(PathError::Empty(spelling.into()));
        }
        Ok(Self(segments.join("/").into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit_once('/').map_or(&self.0, |(_, name)| name)
    }

    pub fn extension(&self) -> &str {
        self.file_name().rsplit_once('.').map_or("", |(_, extension)| extension)
    }

    /// The folders that hold this path, outermost first.
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.0.match_indices('/').filter_map(|(end, _)| self.0.get(..end))
    }

    /// Whether this path is `prefix` or lies inside it.
    pub fn is_within(&self, prefix: &Self) -> bool {
        self.0.strip_prefix(prefix.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// Not a path, but the key that sorts just before everything inside this one.
    pub(super) fn as_folder(&self) -> Self {
        Self(format!("{self}/").into())
    }

    /// This path as seen from inside its outermost folder.
    pub(super) fn without_top_folder(&self) -> Option<Self> {
        self.0.split_once('/').map(|(_, rest)| Self(rest.into()))
    }

    /// What the file systems of macOS and Windows compare: paths that fold alike are one file there.
    pub(super) fn folded(&self) -> Cow<'_, str> {
        if self.0.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
            Cow::Borrowed(&self.0)
        } else if self.0.is_ascii() {
            self.0.to_ascii_lowercase().into()
        } else {
            self.0.nfc().flat_map(char::to_lowercase).collect()
        }
    }
}

impl TryFrom<String> for SourcePath {
    type Error = PathError;

    fn try_from(spelling: String) -> Result<Self, PathError> {
        Self::parse(&spelling)
    }
}

impl Borrow<str> for SourcePath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for SourcePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
