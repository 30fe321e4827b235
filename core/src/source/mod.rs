//! Projects: trees of content-addressed files, and the ways in which they change.

mod archive;
mod checksum;
mod diff;
mod file;
mod import;
mod merge;
mod path;
mod replace;
mod search;
mod tree;
mod workspace;

pub use archive::{ArchiveWriter, archive_name};
pub use checksum::Checksum;
pub use diff::{Patch, Placed, Texts, TreeDiff};
pub use file::{File, FileKind, MediaType};
pub use import::{Import, ImportError, SkipReason, Skipped, Upload};
pub use merge::{Conflict, ConflictKind, Merge, Resolution, Side, TextMerge, has_markers, merge};
pub use path::{PathError, SourcePath};
pub use replace::{Occurrences, ReplaceError, replace};
pub use search::{Case, Hit, Search};
pub use tree::{Delta, Tree, TreeError};
pub use workspace::{Edit, Workspace};

pub const MAX_FILES: usize = 10_000;
pub const MAX_FILE_BYTES: u64 = 25_000_000;
pub const MAX_PROJECT_BYTES: u64 = 100_000_000;
pub const MAX_ARCHIVE_BYTES: usize = 50_000_000;
