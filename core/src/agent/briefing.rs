//! What the model is told before its first step.

use std::rc::Rc;

use crate::model::{Block, Turn};
use crate::protocol::{Message, Role};
use crate::source::Tree;
use crate::tools::describe;

/// How many files the opening turn lists. The model can list the rest.
const LISTED_FILES: usize = 300;
const UNANSWERED: &str = "[That request was not finished, and none of its changes are in the project.]";

/// It does not change within a chat unless the instructions do, so a vendor can cache it.
pub(super) fn system(framework: &str, instructions: Option<&str>) -> String {
    let extra = instructions.map(|instructions| format!("\n\n{instructions}")).unwrap_or_default();
    format!("{}\nA new project uses this framework: {framework}.{extra}", include_str!("system.md"))
}

/// Earlier prompts and their summaries, then this prompt and the project's files.
///
/// Earlier tool calls are left out, so no call can lack its result however an earlier generation ended.
pub(super) fn opening(history: Vec<Message>, prompt: &str, project: &Tree) -> Vec<Rc<Turn>> {
    let mut turns = Vec::new();
    let ask = |turns: &mut Vec<Turn>, text| {
        // Two prompts in a row would read as one request, and the model would carry out a cancelled one.
        if matches!(turns.last(), Some(Turn::User(_))) {
            turns.push(Turn::Assistant(vec![Block::Text(UNANSWERED.into())]));
        }
        turns.push(Turn::User(text));
    };
    for message in history.into_iter().skip_while(|message| message.role != Role::User) {
        match (message.role, turns.last_mut()) {
            (Role::User, _) => ask(&mut turns, message.content),
            // Generations that ran side by side answer one after the other.
            (Role::Assistant, Some(Turn::Assistant(blocks))) => {
                blocks.push(Block::Text(format!("\n\n{}", message.content)))
            }
            (Role::Assistant, _) => turns.push(Turn::Assistant(vec![Block::Text(message.content)])),
        }
    }
    let files = if project.is_empty() {
        "The project is empty.".into()
    } else {
        describe(project.iter(), LISTED_FILES)
    };
    ask(&mut turns, format!("{prompt}\n\n<project>\n{files}\n</project>"));
    turns.into_iter().map(Rc::new).collect()
}
