//! What the model is told before its first step.

use std::rc::Rc;

use super::reading::describe;
use crate::model::{Block, Turn};
use crate::protocol::{Message, Role};
use crate::source::Tree;

/// How many files the opening turn lists. The model can list the rest.
const LISTED_FILES: usize = 300;

/// It does not change within a chat unless the instructions do, so a vendor can cache it.
pub(super) fn system(framework: &str, instructions: Option<&str>) -> String {
    let extra = instructions.map(|instructions| format!("\n\n{instructions}")).unwrap_or_default();
    format!("{}\nA new project uses this framework: {framework}.{extra}", include_str!("system.md"))
}

/// Earlier prompts and their summaries, then this prompt and the project's files.
///
/// Earlier tool calls are left out, so no call can lack its result however an earlier generation ended.
pub(super) fn opening(history: Vec<Message>, prompt: &str, project: &Tree) -> Vec<Rc<Turn>> {
    let earlier = history.into_iter().skip_while(|message| message.role != Role::User).map(|message| {
        match message.role {
            Role::User => Turn::User(message.content),
            Role::Assistant => Turn::Assistant(vec![Block::Text(message.content)]),
        }
    });
    let files = if project.is_empty() {
        "The project is empty.".into()
    } else {
        describe(project.iter(), LISTED_FILES)
    };
    earlier.chain([Turn::User(format!("{prompt}\n\n<project>\n{files}\n</project>"))]).map(Rc::new).collect()
}
