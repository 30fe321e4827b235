//! The tools that look at the project. Their doc comments are what the model is told about them.

use std::rc::Rc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::tools::{Done, path};
use crate::error::{Error, Result};
use crate::protocol::PartContent;
use crate::source::{Case, File, FileKind, PathError, Search, SourcePath, Texts, Tree, TreeError};
use crate::store::{Store, as_text};
use crate::text;

const LISTED_FILES: usize = 1_000;
const READ_LINES: usize = 2_000;
const READ_LENGTH: usize = 100_000;

/// List the project's files with their sizes.
#[derive(Deserialize, JsonSchema)]
pub(super) struct List {
    /// List only this folder.
    prefix: Option<String>,
}

/// Read a text file. A long file comes in pieces, and the result says where the next one starts.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Read {
    /// The file's path.
    path: String,
    /// The first line to read, counting from 1.
    start_line: Option<usize>,
    /// The last line to read.
    end_line: Option<usize>,
}

/// Find the lines of text files that hold a literal string.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Find {
    /// The text to find. It is not a regular expression.
    query: String,
    /// Search only this folder or file.
    prefix: Option<String>,
    /// False by default.
    case_sensitive: Option<bool>,
    /// The most lines to return: 50 by default, at most 200.
    limit: Option<usize>,
}

impl List {
    pub fn run(self, tree: &Tree) -> Result<Done> {
        let prefix = prefix(self.prefix)?;
        let files = || within(tree, prefix.as_ref());
        let output =
            if files().next().is_none() { "No files.".into() } else { describe(files(), LISTED_FILES) };
        let result = files().take(LISTED_FILES).map(|(path, file)| entry(path, file)).collect();
        Ok(Done { output, edit: None, result, part: None })
    }
}

impl Read {
    pub fn run(self, store: &dyn Store, tree: &Tree) -> Result<Done> {
        let path = path(&self.path)?;
        let (file, content) = text_file(store, tree, &path)?;
        let (first, total) = (self.start_line.unwrap_or(1).max(1), content.split_inclusive('\n').count());
        let wanted = self.end_line.unwrap_or(total).min(total).saturating_sub(first - 1);
        if wanted == 0 && total > 0 {
            return Err(Error::invalid(format_args!(
                "That range holds no lines: {path} has lines 1 to {total}."
            )));
        }

        let (mut piece, mut lines, mut cut) = (String::new(), 0, "");
        for line in content.split_inclusive('\n').skip(first - 1).take(wanted.min(READ_LINES)) {
            if lines > 0 && piece.len() + line.len() > READ_LENGTH {
                break;
            }
            let shown = text::cut(line, READ_LENGTH);
            cut = if shown.len() < line.len() { " The last line is too long to show whole." } else { "" };
            piece.push_str(shown);
            lines += 1;
        }
        let mut result = entry(&path, file);
        result.as_object_mut().map(|fields| fields.insert("content".into(), json!(piece)));
        let output = match piece.len() == content.len() {
            true if piece.is_empty() => "[The file is empty.]".into(),
            true => piece,
            false => format!(
                "{piece}\n[Lines {first} to {} of {total}.{cut} Set startLine to read more.]",
                first + lines - 1
            ),
        };
        Ok(Done { output, edit: None, result, part: Some(PartContent::FileRead { path }) })
    }
}

impl Find {
    pub fn run(self, store: &dyn Store, tree: &Tree) -> Result<Done> {
        if !(1..=500).contains(&text::length(&self.query)) {
            return Err(Error::invalid("query must have 1 to 500 characters."));
        }
        let case = if self.case_sensitive == Some(true) { Case::Sensitive } else { Case::Insensitive };
        let search = Search::literal(&self.query, case).map_err(Error::invalid)?;
        let (prefix, limit) = (prefix(self.prefix)?, self.limit.unwrap_or(50).clamp(1, 200));

        let files = || within(tree, prefix.as_ref()).filter(|(_, file)| file.kind == FileKind::Text);
        let mut hits = Vec::new();
        for ((path, _), bytes) in
            files().zip(store.texts(files().map(|(_, file)| (file.checksum, file.size))))
        {
            hits.extend(search.hits(path, as_text(&bytes?)?).take(limit + 1 - hits.len()));
            if hits.len() > limit {
                break;
            }
        }
        let more = hits.len() > limit;
        hits.truncate(limit);

        let lines =
            hits.iter().map(|hit| format!("{}:{}:{}: {}", hit.path, hit.line, hit.column, hit.preview));
        let note =
            if more { Some("[There are more matches.]") } else { hits.is_empty().then_some("No matches.") };
        let output = lines.chain(note.map(String::from)).collect::<Vec<_>>().join("\n");
        let part =
            PartContent::Search { query: self.query, path: prefix.clone(), matches: Some(hits.len() as u32) };
        Ok(Done { output, edit: None, result: json!(hits), part: Some(part) })
    }
}

/// A line for each of the first `most` files.
pub(super) fn describe<'a>(
    mut files: impl Iterator<Item = (&'a SourcePath, &'a Rc<File>)>,
    most: usize,
) -> String {
    let describe = |(path, file): (_, &Rc<File>)| {
        let binary = if file.kind == FileKind::Artifact { ", binary" } else { "" };
        format!("{path} ({} bytes{binary}{})", file.size, if file.locked { ", locked" } else { "" })
    };
    let mut lines: Vec<String> = files.by_ref().take(most).map(describe).collect();
    if let more @ 1.. = files.count() {
        lines.push(format!("[{more} more files. List a folder with workspace_list_files to see them.]"));
    }
    lines.join("\n")
}

pub(super) fn text_file<'a>(
    store: &dyn Store,
    tree: &'a Tree,
    path: &SourcePath,
) -> Result<(&'a File, String)> {
    let file = tree.get(path).ok_or_else(|| TreeError::Missing(path.clone()))?;
    if file.kind != FileKind::Text {
        return Err(Error::invalid(format_args!("{path} is a binary file.")));
    }
    Ok((file, store.text(file)?))
}

fn entry(path: &SourcePath, file: &File) -> serde_json::Value {
    let File { kind, media_type, size, checksum, locked, .. } = file;
    json!({ "type": kind, "path": path, "mediaType": media_type, "size": size, "checksum": checksum, "locked": locked })
}

/// The root, however it is spelled, is no prefix at all.
fn prefix(spelling: Option<String>) -> Result<Option<SourcePath>> {
    match path(&spelling.unwrap_or_default()) {
        Err(PathError::Empty(_)) => Ok(None),
        prefix => Ok(Some(prefix?)),
    }
}

fn within<'a>(
    tree: &'a Tree,
    prefix: Option<&'a SourcePath>,
) -> impl Iterator<Item = (&'a SourcePath, &'a Rc<File>)> {
    tree.iter().filter(move |(path, _)| prefix.is_none_or(|prefix| path.is_within(prefix)))
}
