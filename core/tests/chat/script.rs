//! Steps for a scripted model: a stand-in that says what a test tells it to.

use serde_json::{Value, json};
use viby_core::model::{Block, Call, Finish, ModelEvent, Prompt, Reply, Turn, Usage};

pub fn call(tool: &str, arguments: Value) -> Block {
    raw_call(tool, &arguments.to_string())
}

pub fn raw_call(tool: &str, arguments: &str) -> Block {
    Block::Call(Call {
        id: String::new(),
        name: format!("workspace_{tool}"),
        arguments: arguments.into(),
        replay: None,
    })
}

pub fn write(path: &str, content: &str) -> Block {
    call("write_file", json!({ "path": path, "content": content }))
}

pub fn edit(path: &str, old: &str, new: &str) -> Block {
    call("edit_file", json!({ "path": path, "oldText": old, "newText": new }))
}

pub fn text(text: &str) -> Block {
    Block::Text(text.into())
}

/// The events of a step that streams these blocks a few characters at a time.
pub fn step(blocks: Vec<Block>, finish: Finish) -> Vec<ModelEvent> {
    let pieces = |text: &str| {
        let characters: Vec<char> = text.chars().collect();
        characters.chunks((characters.len() / 8).max(9)).map(String::from_iter).collect::<Vec<_>>()
    };
    let (mut events, mut index) = (Vec::new(), 0);
    for block in &blocks {
        match block {
            Block::Text(text) => events.extend(pieces(text).into_iter().map(ModelEvent::Text)),
            Block::Reasoning(_) => events.push(ModelEvent::Progress),
            Block::Call(call) => {
                let arguments =
                    |delta| ModelEvent::Arguments { index, name: call.name.as_str().into(), delta };
                events.extend(pieces(&call.arguments).into_iter().map(arguments));
                index += 1;
            }
        }
    }
    let usage = Some(Usage { input_tokens: 100, cached_tokens: 0, output_tokens: 10 });
    events.push(ModelEvent::Finished(Reply { blocks, finish, usage }));
    events
}

/// The turns since the current prompt.
pub fn journal(prompt: &Prompt) -> Vec<&Turn> {
    let opening = prompt
        .turns
        .iter()
        .rposition(|turn| matches!(&**turn, Turn::User(text) if text.contains("<project>")));
    prompt.turns[opening.unwrap() + 1..].iter().map(|turn| &**turn).collect()
}

pub fn steps_taken(prompt: &Prompt) -> usize {
    journal(prompt).iter().filter(|turn| matches!(turn, Turn::Assistant(_))).count()
}

/// What the tools have answered so far.
pub fn outputs(prompt: &Prompt) -> Vec<String> {
    let output =
        |turn: &&Turn| if let Turn::Result(result) = turn { Some(result.output.clone()) } else { None };
    journal(prompt).iter().filter_map(output).collect()
}

/// Vendors refuse a conversation in which a call has no result, or a result has no call.
pub fn assert_paired(prompt: &Prompt) {
    let (mut waiting, mut seen) = (std::collections::VecDeque::new(), std::collections::BTreeSet::new());
    for turn in &prompt.turns {
        match &**turn {
            Turn::Result(result) => assert_eq!(waiting.pop_front(), Some(&result.call_id)),
            _ if !waiting.is_empty() => panic!("{waiting:?} got no result"),
            Turn::User(_) => {}
            Turn::Assistant(blocks) => {
                for block in blocks {
                    let Block::Call(call) = block else { continue };
                    assert!(
                        !call.id.is_empty() && seen.insert(&call.id),
                        "the id {:?} is empty or repeated",
                        call.id
                    );
                    waiting.push_back(&call.id);
                }
            }
        }
    }
    assert!(waiting.is_empty(), "{waiting:?} got no result");
}
