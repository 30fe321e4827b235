//! The tools that look at the project. Their doc comments are what the model is told about them.

use std::rc::Rc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Done, path};
use crate::error::{Error, Result};
use crate::protocol::PartContent;
use crate::source::{Case, File, FileKind, Hit, PathError, Search, SourcePath, Texts, Tree, TreeError};
use crate::text;

const LISTED_FILES: usize = 1_000;
const READ_LINES: usize = 2_000;
const READ_LENGTH: usize = 100_000;

/// List the project's files with their sizes.
#[derive(Deserialize, JsonSchema)]
pub struct Selection {
    /// List only this folder.
    prefix: Option<String>,
    /// Only paths that match this, such as src/**/*.tsx. Without a slash it matches file names.
    glob: Option<String>,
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

/// Find the lines of text files that hold a string.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Find {
    /// The text to find.
    query: String,
    /// Take the query as a regular expression. False by default.
    regex: Option<bool>,
    /// Search only this folder or file.
    prefix: Option<String>,
    /// Only paths that match this, such as src/**/*.tsx. Without a slash it matches file names.
    glob: Option<String>,
    /// False by default.
    case_sensitive: Option<bool>,
    /// The most lines to return: 50 by default, at most 200.
    limit: Option<usize>,
}

impl Selection {
    pub fn files<'a>(
        &'a self,
        tree: &'a Tree,
    ) -> Result<impl Iterator<Item = (&'a SourcePath, &'a Rc<File>)>> {
        let (prefix, glob) =
            (prefix(self.prefix.as_deref())?, self.glob.as_deref().filter(|glob| !glob.is_empty()));
        // Each pair of braces multiplies the work.
        if glob.is_some_and(|glob| {
            glob.len() > 200 || glob.matches('{').count() > 3 || fast_glob::validate(glob).is_err()
        }) {
            return Err(Error::invalid(
                "glob must be a valid glob of at most 200 characters and three pairs of braces.",
            ));
        }
        let matches = move |path: &SourcePath| {
            glob.is_none_or(|glob| {
                fast_glob::glob_match(glob, if glob.contains('/') { path.as_str() } else { path.file_name() })
            })
        };
        Ok(tree.iter().filter(move |(path, _)| {
            prefix.as_ref().is_none_or(|prefix| path.is_within(prefix)) && matches(path)
        }))
    }

    pub(super) fn run(self, tree: &Tree) -> Result<Done> {
        let listed = describe(self.files(tree)?, LISTED_FILES);
        let result = self.files(tree)?.take(LISTED_FILES).map(|(path, file)| entry(path, file)).collect();
        Ok(Done {
            output: if listed.is_empty() { "No files.".into() } else { listed },
            edit: None,
            result,
            part: None,
        })
    }
}

impl Read {
    pub fn run(self, texts: &dyn Texts, tree: &Tree) -> Result<Done> {
        let path = path(&self.path)?;
        let (file, content) = text_file(texts, tree, &path)?;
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
    /// How many lines were asked for.
    pub fn limit(&self) -> usize {
        self.limit.unwrap_or(50).max(1)
    }

    /// The first `most` matching lines, in order of path.
    pub fn hits(&self, texts: &dyn Texts, tree: &Tree, most: usize) -> Result<Vec<Hit>> {
        if !(1..=500).contains(&text::length(&self.query)) {
            return Err(Error::invalid("query must have 1 to 500 characters."));
        }
        let case = if self.case_sensitive == Some(true) { Case::Sensitive } else { Case::Insensitive };
        let search = match self.regex {
            Some(true) => Search::pattern(&self.query, case).map_err(|error| {
                Error::invalid(format_args!("query is not a valid regular expression: {error}."))
            })?,
            _ => Search::literal(&self.query, case),
        };
        let selection = Selection { prefix: self.prefix.clone(), glob: self.glob.clone() };
        let files: Vec<_> = selection.files(tree)?.filter(|(_, file)| file.kind == FileKind::Text).collect();

        let (mut paths, mut hits) = (files.iter().map(|(path, _)| path), Vec::new());
        texts.each_text(&mut files.iter().map(|(_, file)| &***file), &mut |text| {
            let room = most - hits.len();
            hits.extend(paths.next().into_iter().flat_map(|path| search.hits(path, text)).take(room));
            hits.len() < most
        })?;
        Ok(hits)
    }

    pub(super) fn run(self, texts: &dyn Texts, tree: &Tree) -> Result<Done> {
        let limit = self.limit().min(200);
        let mut hits = self.hits(texts, tree, limit + 1)?;
        let note = if hits.len() > limit {
            Some("[There are more matches.]")
        } else {
            hits.is_empty().then_some("No matches.")
        };
        hits.truncate(limit);

        let lines =
            hits.iter().map(|hit| format!("{}:{}:{}: {}", hit.path, hit.line, hit.column, hit.preview));
        let output = lines.chain(note.map(String::from)).collect::<Vec<_>>().join("\n");
        let part = PartContent::Search {
            path: prefix(self.prefix.as_deref())?,
            query: self.query,
            matches: Some(hits.len() as u32),
        };
        Ok(Done { output, edit: None, result: json!(hits), part: Some(part) })
    }
}

/// A line for each of the first `most` files.
pub fn describe<'a>(mut files: impl Iterator<Item = (&'a SourcePath, &'a Rc<File>)>, most: usize) -> String {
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

pub fn text_file<'a>(texts: &dyn Texts, tree: &'a Tree, path: &SourcePath) -> Result<(&'a File, String)> {
    let file = tree.get(path).ok_or_else(|| TreeError::Missing(path.clone()))?;
    if file.kind != FileKind::Text {
        return Err(Error::invalid(format_args!("{path} is a binary file.")));
    }
    Ok((file, texts.text(file)?))
}

pub fn entry(path: &SourcePath, file: &File) -> serde_json::Value {
    let File { kind, media_type, size, checksum, locked, .. } = file;
    json!({ "type": kind, "path": path, "mediaType": media_type, "size": size, "checksum": checksum, "locked": locked })
}

/// The root, however it is spelled, is no prefix at all.
fn prefix(spelling: Option<&str>) -> Result<Option<SourcePath>> {
    match path(spelling.unwrap_or_default()) {
        Err(PathError::Empty(_)) => Ok(None),
        prefix => Ok(Some(prefix?)),
    }
}
