//! The tools that change the project. Their doc comments are what the model is told about them.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::guards::{refuse_elision, unfence};
use super::reading::text_file;
use super::{Done, path};
use crate::error::{Error, Result};
use crate::protocol::{FileEdit, PartContent};
use crate::source::{Edit, FileKind, MediaType, Occurrences, SourcePath, Texts, Workspace, replace};

/// Create a text file, or replace the whole of one. Give `path` before `content`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Write {
    /// The file's path.
    path: String,
    /// The complete text of the file.
    content: String,
    /// Leave this out unless the extension gives the wrong type.
    media_type: Option<String>,
}

/// Replace a piece of a text file. oldText must match in exactly one place, unless replaceAll is set.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Replace {
    /// The file's path.
    path: String,
    /// The text to replace, quoted from the file with enough lines to be unique.
    old_text: String,
    /// The text to put in its place.
    new_text: String,
    /// Replace every match.
    replace_all: Option<bool>,
}

/// Move or rename a file. Imports of it are not updated.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Move {
    /// The file's path.
    from: String,
    /// Its new path, which must be free.
    to: String,
}

/// Delete a file.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Delete {
    /// The file's path.
    path: String,
}

impl Write {
    pub fn run(self, texts: &dyn Texts, workspace: &mut Workspace) -> Result<Done> {
        let path = path(&self.path)?;
        let media_type =
            self.media_type.filter(|given| !given.is_empty()).map(MediaType::try_from).transpose();
        let media_type = media_type.map_err(|rule| Error::invalid(format_args!("mediaType {rule}.")))?;
        let mut content = unfence(&path, &self.content).to_owned();
        if workspace.tree().get(&path).is_some_and(|file| file.kind == FileKind::Text) {
            let (_, old) = text_file(texts, workspace.tree(), &path)?;
            refuse_elision(&old, &content)?;
            // Models write LF whatever they read, which would change every line of a CRLF file.
            if old.contains("\r\n") && old.matches("\r\n").count() == old.matches('\n').count() {
                content = content.replace("\r\n", "\n").replace('\n', "\r\n");
            }
        }
        stage_text(texts, workspace, path, &content, media_type)
    }
}

impl Replace {
    pub fn run(self, texts: &dyn Texts, workspace: &mut Workspace) -> Result<Done> {
        let path = path(&self.path)?;
        let (_, old) = text_file(texts, workspace.tree(), &path)?;
        let occurrences =
            if self.replace_all == Some(true) { Occurrences::All } else { Occurrences::ExactlyOne };
        let content = replace(&old, &self.old_text, &self.new_text, occurrences)?;
        refuse_elision(&self.old_text, &self.new_text)?;
        stage_text(texts, workspace, path, &content, None)
    }
}

impl Move {
    pub fn run(self, workspace: &mut Workspace) -> Result<Done> {
        let (from, to) = (path(&self.from)?, path(&self.to)?);
        let edit = Edit::Move { from: from.clone(), to: to.clone() };
        workspace.apply(edit.clone())?;
        Ok(done(edit, format!("Moved {from} to {to}."), FileEdit::Move { from, to }))
    }
}

impl Delete {
    pub fn run(self, workspace: &mut Workspace) -> Result<Done> {
        let path = path(&self.path)?;
        let edit = Edit::Delete { path: path.clone() };
        workspace.apply(edit.clone())?;
        Ok(done(edit, format!("Deleted {path}."), FileEdit::Delete { path }))
    }
}

fn stage_text(
    texts: &dyn Texts,
    workspace: &mut Workspace,
    path: SourcePath,
    content: &str,
    media_type: Option<MediaType>,
) -> Result<Done> {
    let existed = workspace.tree().get(&path).is_some();
    let edit = Edit::write(path.clone(), content, media_type)?;
    workspace.apply(edit.clone())?;
    edit.checksum().map_or(Ok(()), |checksum| texts.keep(checksum, content))?;
    Ok(match existed {
        true => done(edit, format!("Updated {path}."), FileEdit::Update { path }),
        false => done(edit, format!("Created {path}."), FileEdit::Create { path }),
    })
}

fn done(edit: Edit, output: String, shown: FileEdit) -> Done {
    Done { output, result: json!(edit), edit: Some(edit), part: Some(PartContent::FileEdit(shown)) }
}
