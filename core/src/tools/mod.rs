//! The tools with which a model works on a project, on the server or in a workspace.

mod guards;
mod reading;
mod writing;

use std::rc::Rc;

pub use reading::{Find, Selection, describe, entry, text_file};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::protocol::{PartContent, PartType, ToolEffect};
use crate::source::{Edit, PathError, SourcePath, Texts, Workspace};
use crate::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    List,
    Read,
    Search,
    Write,
    Edit,
    Move,
    Delete,
}

#[derive(Debug, Clone, serde::Serialize)]
pub struct ToolSpec {
    pub name: &'static str,
    pub description: String,
    /// A JSON Schema of type `object`.
    pub parameters: serde_json::Value,
}

/// What a call that succeeded did.
#[derive(Debug)]
pub struct Done {
    /// For the model.
    pub output: String,
    pub edit: Option<Edit>,
    /// For the record of the call.
    pub result: Value,
    pub part: Option<PartContent>,
}

const TOOLS: [Tool; 7] =
    [Tool::List, Tool::Read, Tool::Search, Tool::Write, Tool::Edit, Tool::Move, Tool::Delete];

impl Tool {
    pub fn named(name: &str) -> Option<Self> {
        TOOLS.into_iter().find(|tool| tool.names().0 == name)
    }

    pub fn recorded_name(self) -> &'static str {
        self.names().1
    }

    pub fn part_type(self) -> Option<PartType> {
        match self {
            Self::List => None,
            Self::Read => Some(PartType::FileRead),
            Self::Search => Some(PartType::Search),
            Self::Write | Self::Edit | Self::Move | Self::Delete => Some(PartType::FileEdit),
        }
    }

    pub fn effect(self) -> ToolEffect {
        if self.part_type() == Some(PartType::FileEdit) { ToolEffect::Write } else { ToolEffect::Read }
    }

    pub fn specs() -> Rc<[ToolSpec]> {
        thread_local!(static SPECS: Rc<[ToolSpec]> = TOOLS.map(Tool::spec).into());
        SPECS.with(Rc::clone)
    }

    /// A refusal is the model's mistake, and leaves the workspace as it was.
    pub fn run(texts: &dyn Texts, workspace: &mut Workspace, name: &str, arguments: &Value) -> Result<Done> {
        let tool = Self::named(name).ok_or_else(|| {
            let known = TOOLS.map(|tool| tool.names().0).join(", ");
            Error::invalid(format_args!(
                "There is no tool named {:?}. The tools are {known}.",
                text::cut(name, 200)
            ))
        })?;
        match tool {
            Self::List => parse::<reading::Selection>(arguments)?.run(workspace.tree()),
            Self::Read => parse::<reading::Read>(arguments)?.run(texts, workspace.tree()),
            Self::Search => parse::<reading::Find>(arguments)?.run(texts, workspace.tree()),
            Self::Write => parse::<writing::Write>(arguments)?.run(texts, workspace),
            Self::Edit => parse::<writing::Replace>(arguments)?.run(texts, workspace),
            Self::Move => parse::<writing::Move>(arguments)?.run(workspace),
            Self::Delete => parse::<writing::Delete>(arguments)?.run(workspace),
        }
    }

    /// The name that the model calls, and the name that is recorded.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::List => ("workspace_list_files", "workspace.list-files"),
            Self::Read => ("workspace_read_file", "workspace.read-file"),
            Self::Search => ("workspace_search", "workspace.search"),
            Self::Write => ("workspace_write_file", "workspace.write-file"),
            Self::Edit => ("workspace_edit_file", "workspace.edit-file"),
            Self::Move => ("workspace_move_file", "workspace.move-file"),
            Self::Delete => ("workspace_delete_file", "workspace.delete-file"),
        }
    }

    fn arguments(self, generator: &mut SchemaGenerator) -> Schema {
        match self {
            Self::List => reading::Selection::json_schema(generator),
            Self::Read => reading::Read::json_schema(generator),
            Self::Search => reading::Find::json_schema(generator),
            Self::Write => writing::Write::json_schema(generator),
            Self::Edit => writing::Replace::json_schema(generator),
            Self::Move => writing::Move::json_schema(generator),
            Self::Delete => writing::Delete::json_schema(generator),
        }
    }

    /// Keeps to the plainest JSON Schema, since some servers refuse `format` and lists of types.
    fn spec(self) -> ToolSpec {
        let mut schema = self.arguments(&mut SchemaSettings::draft07().into_generator());
        let description =
            schema.remove("description").and_then(|text| text.as_str().map(|text| text.replace('\n', " ")));
        for property in schema
            .get_mut("properties")
            .and_then(Value::as_object_mut)
            .into_iter()
            .flat_map(|all| all.values_mut())
        {
            let field = |name| property.get(name).cloned().unwrap_or_default();
            *property = json!({ "type": field("type").get(0).cloned().unwrap_or(field("type")), "description": field("description") });
        }
        ToolSpec {
            name: self.names().0,
            description: description.unwrap_or_default(),
            parameters: schema.into(),
        }
    }
}

fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T> {
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        Error::invalid(format_args!("Invalid arguments: {}.", text::cut(&error.to_string(), 500)))
    })
}

/// What a model is told of a call that was refused.
pub fn refused(message: &str) -> String {
    format!("Error: {message}")
}

/// Arguments that are not JSON are never repaired: a guess would save half a file as if it were whole.
pub fn malformed(error: &serde_json::Error) -> Error {
    if error.is_eof() {
        Error::invalid(
            "The arguments were cut off before the JSON ended, most likely by the output limit, so nothing was changed. \
             Send smaller pieces: split the code into several files, or write a short file and extend it with workspace_edit_file.",
        )
    } else {
        Error::invalid(format_args!(
            "The arguments are not valid JSON ({error}), so nothing was changed. Send the call again."
        ))
    }
}

/// Models often write a path from the root, with a leading slash.
pub fn path(spelling: &str) -> Result<SourcePath, PathError> {
    SourcePath::parse(spelling.trim_start_matches(['/', '\\']))
}
