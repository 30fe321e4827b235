//! ZIP archives, in and out.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io::{self, Cursor, Read, Write};
use std::rc::Rc;

use unicode_normalization::UnicodeNormalization;
use zip::result::ZipError;
use zip::write::{SimpleFileOptions, StreamWriter};
use zip::{CompressionMethod, DateTime, ZipArchive, ZipWriter};

use super::import::unwanted;
use super::tree::check_limits;
use super::{File, FileKind, Import, ImportError, SkipReason, Skipped, SourcePath, Upload};
use crate::text;
use crate::time::Timestamp;

/// Folders that are part of a project even when an archive holds nothing else.
const SOURCE_FOLDERS: [&str; 9] =
    ["src", "app", "pages", "public", "components", "lib", "assets", "styles", "docs"];
/// Files that mark the folder they are in as a project's root.
const ROOT_MARKERS: [&str; 2] = ["package.json", "index.html"];

/// An archive, and what was taken out of it.
type Filtered = (Vec<u8>, Vec<Skipped>);

struct Member {
    index: usize,
    path: SourcePath,
    size: u64,
    is_link: bool,
    is_encrypted: bool,
    executable: bool,
}

impl Import {
    /// Adds the files of an archive, and hands `keep` the bytes of each. Only one file is in memory at a time.
    pub fn add_archive<E: From<ImportError>>(
        &mut self,
        bytes: &[u8],
        mut keep: impl FnMut(&File, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(ImportError::from)?;
        let mut buffer = Vec::new();
        for member in self.choose(members(&archive)?)? {
            inflate(&mut archive, &member, &mut buffer)?;
            let Member { path, executable, .. } = member;
            let upload =
                Upload { path, bytes: &buffer, kind: None, media_type: None, locked: false, executable };
            if let Some(file) = self.add(upload)? {
                keep(&file, &buffer)?;
            }
        }
        Ok(())
    }

    /// The archive without what an import would skip, so that none of that is uploaded. `None` if it has no such file.
    pub fn filter_archive(bytes: &[u8]) -> Result<Option<Filtered>, ImportError> {
        let (mut import, mut archive) = (Self::default(), ZipArchive::new(Cursor::new(bytes))?);
        let chosen = import.choose(members(&archive)?)?;
        let skipped = import.skipped();
        if skipped.is_empty() {
            return Ok(None);
        }
        let mut filtered = ArchiveWriter::new(Timestamp(0));
        for member in chosen {
            filtered.zip.raw_copy_file(archive.by_index_raw(member.index)?)?;
        }
        Ok(Some((filtered.finish().map_err(ZipError::from)?, skipped)))
    }

    /// Drops what is skipped, and checks the limits on the rest before anything is inflated.
    fn choose(&mut self, members: Vec<Member>) -> Result<Vec<Member>, ImportError> {
        let wrapper = wrapper(&members);
        let (mut chosen, mut bytes, mut paths) = (Vec::new(), 0, BTreeSet::new());
        for mut member in members {
            if wrapper.as_ref().is_some_and(|wrapper| member.path.folders().next() == Some(wrapper)) {
                member.path = member.path.without_top_folder().unwrap_or(member.path);
            }
            if self.skips(&member.path) {
                continue;
            } else if member.is_link {
                self.skip(member.path.as_str(), SkipReason::Link);
                continue;
            } else if member.is_encrypted {
                return Err(ImportError::Encrypted(member.path));
            } else if !paths.insert(member.path.clone()) {
                return Err(ImportError::Duplicate(member.path));
            }
            check_limits(&member.path, member.size, chosen.len() + 1, bytes)?;
            bytes += member.size;
            chosen.push(member);
        }
        Ok(chosen)
    }
}

fn members(archive: &ZipArchive<Cursor<&[u8]>>) -> Result<Vec<Member>, ImportError> {
    if archive.has_duplicate_names() {
        let directory =
            archive.clone().into_inner().into_inner().get(archive.central_directory_start() as usize..);
        let name = repeated_name(directory.unwrap_or_default()).unwrap_or_default();
        return Err(ImportError::Duplicate(SourcePath::parse(&String::from_utf8_lossy(name))?));
    }
    let mut members = Vec::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_data(index)?;
        let name = entry.name()?;
        if !name.ends_with(['/', '\\']) {
            members.push(Member {
                index,
                path: SourcePath::parse(&name)?,
                size: entry.size(),
                is_link: entry.is_symlink(),
                is_encrypted: entry.encrypted(),
                executable: entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0),
            });
        }
    }
    Ok(members)
}

/// The zip crate keeps one entry of each name and does not say which had two, so this walks the central directory.
fn repeated_name(mut directory: &[u8]) -> Option<&[u8]> {
    let mut names = BTreeSet::new();
    loop {
        let (header, rest) = directory.split_first_chunk::<46>()?;
        let [name, extra, comment] =
            [[header[28], header[29]], [header[30], header[31]], [header[32], header[33]]]
                .map(u16::from_le_bytes)
                .map(usize::from);
        if let Some(name) = names.replace(rest.get(..name)?) {
            return Some(name);
        }
        directory = rest.get(name + extra + comment..)?;
    }
}

/// The one folder around the whole project, as Finder, Explorer and GitHub add it.
fn wrapper(members: &[Member]) -> Option<String> {
    let paths = || members.iter().map(|member| &member.path).filter(|path| unwanted(path).is_none());
    let top = paths().next()?.folders().next()?;
    let is_marker =
        |path: &SourcePath| path.folders().count() == 1 && ROOT_MARKERS.contains(&path.file_name());
    let encloses_all = paths().all(|path| path.folders().next() == Some(top));
    (encloses_all && (!SOURCE_FOLDERS.contains(&top) || paths().any(is_marker))).then(|| top.into())
}

/// Reads no more than the size that was checked, whatever the compressed bytes hold.
fn inflate(
    archive: &mut ZipArchive<Cursor<&[u8]>>,
    member: &Member,
    into: &mut Vec<u8>,
) -> Result<(), ImportError> {
    into.clear();
    into.reserve_exact(member.size as usize + 1);
    let read =
        archive.by_index(member.index).and_then(|entry| Ok(entry.take(member.size + 1).read_to_end(into)?));
    let damaged = |cause: &dyn ToString| ImportError::Damaged(member.path.clone(), cause.to_string());
    match read.map_err(|error| damaged(&error))? as u64 == member.size {
        true => Ok(()),
        false => Err(damaged(&"it does not have the size that the archive states")),
    }
}

/// Writes an archive piece by piece, so that it can be sent while it is made.
pub struct ArchiveWriter {
    zip: ZipWriter<StreamWriter<Output>>,
    output: Output,
    modified: DateTime,
}

#[derive(Clone, Default)]
struct Output(Rc<RefCell<Vec<u8>>>);

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl ArchiveWriter {
    pub fn new(modified: Timestamp) -> Self {
        let instant = jiff::Timestamp::from_millisecond(modified.0).unwrap_or_default();
        let at = jiff::tz::Offset::UTC.to_datetime(instant);
        let [month, day, hour, minute] = [at.month(), at.day(), at.hour(), at.minute()].map(i8::unsigned_abs);
        let modified = DateTime::from_date_and_time(at.year().unsigned_abs(), month, day, hour, minute, 0);
        let output = Output::default();
        Self { zip: ZipWriter::new_stream(output.clone()), output, modified: modified.unwrap_or_default() }
    }

    pub fn start(&mut self, path: &str, file: &File) -> io::Result<()> {
        // Everything is deflated: some readers refuse a stored entry whose size comes after its data.
        // The fastest level makes random bytes larger, and the next does not.
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .compression_level(Some(if file.kind == FileKind::Text { 1 } else { 2 }))
            .last_modified_time(self.modified)
            .unix_permissions(if file.executable { 0o755 } else { 0o644 });
        Ok(self.zip.start_file(path, options)?)
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.zip.write_all(bytes)
    }

    /// How many bytes `take` would give.
    pub fn pending(&self) -> usize {
        self.output.0.borrow().len()
    }

    pub fn take(&mut self) -> Vec<u8> {
        self.output.0.take()
    }

    /// The rest of the archive.
    pub fn finish(self) -> io::Result<Vec<u8>> {
        self.zip.finish()?;
        Ok(self.output.0.take())
    }
}

/// A file name that is safe in a header and on any disk.
pub fn archive_name(title: &str) -> String {
    let plain: String = title.to_lowercase().nfkd().collect();
    let words: Vec<&str> = plain
        .split(|c: char| !c.is_ascii_lowercase() && !c.is_ascii_digit())
        .filter(|word| !word.is_empty())
        .collect();
    let slug = if words.is_empty() { "viby-project".into() } else { words.join("-") };
    format!("{}.zip", text::cut(&slug, 80))
}
