//! The table of tools.

use std::rc::Rc;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{reading, writing};
use crate::error::{Error, Result};
use crate::model::ToolSpec;
use crate::protocol::{PartContent, PartType, ToolEffect};
use crate::source::{Edit, PathError, SourcePath, Workspace};
use crate::store::Store;
use crate::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tool {
    List,
    Read,
    Search,
    Write,
    Edit,
    Move,
    Delete,
}

/// What a call that succeeded did.
#[derive(Debug)]
pub(crate) struct Done {
    /// For the model.
    pub(super) output: String,
    pub(super) edit: Option<Edit>,
    /// For the record of the call.
    pub result: Value,
    pub part: Option<PartContent>,
}

const TOOLS: [Tool; 7] =
    [Tool::List, Tool::Read, Tool::Search, Tool::Write, Tool::Edit, Tool::Move, Tool::Delete];

impl Tool {
    pub fn named(name: &str) -> Option<Self> {
        TOOLS.into_iter().find(|tool| tool.row().0 == name)
    }

    pub fn recorded_name(self) -> &'static str {
        self.row().1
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

    pub(super) fn specs() -> Rc<[ToolSpec]> {
        thread_local!(static SPECS: Rc<[ToolSpec]> = TOOLS.map(Tool::spec).into());
        SPECS.with(Rc::clone)
    }

    /// The name that the model calls, the name that is recorded, and the arguments.
    fn row(self) -> (&'static str, &'static str, fn(&mut SchemaGenerator) -> Schema) {
        match self {
            Self::List => ("workspace_list_files", "workspace.list-files", reading::List::json_schema),
            Self::Read => ("workspace_read_file", "workspace.read-file", reading::Read::json_schema),
            Self::Search => ("workspace_search", "workspace.search", reading::Find::json_schema),
            Self::Write => ("workspace_write_file", "workspace.write-file", writing::Write::json_schema),
            Self::Edit => ("workspace_edit_file", "workspace.edit-file", writing::Replace::json_schema),
            Self::Move => ("workspace_move_file", "workspace.move-file", writing::Move::json_schema),
            Self::Delete => ("workspace_delete_file", "workspace.delete-file", writing::Delete::json_schema),
        }
    }

    /// Keeps to the plainest JSON Schema, since some servers refuse `format` and lists of types.
    fn spec(self) -> ToolSpec {
        let (name, _, arguments) = self.row();
        let mut schema = arguments(&mut SchemaSettings::draft07().into_generator());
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
        ToolSpec { name, description: description.unwrap_or_default(), parameters: schema.into() }
    }
}

/// A refusal is the model's mistake, and leaves the workspace as it was.
pub(super) fn run(
    store: &dyn Store,
    workspace: &mut Workspace,
    name: &str,
    arguments: &Value,
) -> Result<Done> {
    let tool = Tool::named(name).ok_or_else(|| {
        let known = TOOLS.map(|tool| tool.row().0).join(", ");
        Error::invalid(format_args!(
            "There is no tool named {:?}. The tools are {known}.",
            text::cut(name, 200)
        ))
    })?;
    match tool {
        Tool::List => parse::<reading::List>(arguments)?.run(workspace.tree()),
        Tool::Read => parse::<reading::Read>(arguments)?.run(store, workspace.tree()),
        Tool::Search => parse::<reading::Find>(arguments)?.run(store, workspace.tree()),
        Tool::Write => parse::<writing::Write>(arguments)?.run(store, workspace),
        Tool::Edit => parse::<writing::Replace>(arguments)?.run(store, workspace),
        Tool::Move => parse::<writing::Move>(arguments)?.run(workspace),
        Tool::Delete => parse::<writing::Delete>(arguments)?.run(workspace),
    }
}

fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T> {
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        Error::invalid(format_args!("Invalid arguments: {}.", text::cut(&error.to_string(), 500)))
    })
}

/// Arguments that are not JSON are never repaired: a guess would save half a file as if it were whole.
pub(super) fn malformed(error: &serde_json::Error) -> Error {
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
pub(super) fn path(spelling: &str) -> Result<SourcePath, PathError> {
    SourcePath::parse(spelling.trim_start_matches(['/', '\\']))
}
