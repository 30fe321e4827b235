use std::rc::Rc;

use serde_json::{Value, json};
use viby_core::model::{
    Block, Call, Model, ModelError, ModelEvent, ModelOptions, Prompt, Reply, ToolResult, ToolSpec, Turn,
    Usage,
};

pub const KEY: &str = "sk-test-0123456789";

pub fn configured(options: Value) -> Model {
    let options: ModelOptions = serde_json::from_value(options).unwrap();
    Model::new(options, &|name| name.ends_with("_API_KEY").then(|| KEY.to_owned())).unwrap()
}

pub fn anthropic() -> Model {
    configured(json!({ "id": "anthropic/claude" }))
}

pub fn openai() -> Model {
    configured(json!({ "id": "openai/gpt-5" }))
}

pub fn compatible() -> Model {
    compatible_at("http://localhost:11434/v1", "local")
}

pub fn compatible_at(base_url: &str, id: &str) -> Model {
    configured(json!({ "id": format!("openai-compatible/{id}"), "apiKey": KEY, "baseUrl": base_url }))
}

pub fn every_protocol() -> [Model; 3] {
    [anthropic(), openai(), compatible()]
}

pub fn sse(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}

/// A Chat Completions chunk.
pub fn chunk(delta: Value) -> Value {
    json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": null }] })
}

/// The Chat Completions chunk that gives the finish reason.
pub fn last_chunk(reason: &str) -> Value {
    json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": reason }] })
}

pub fn feed<'a>(model: &Model, chunks: impl IntoIterator<Item = &'a [u8]>) -> Vec<ModelEvent> {
    let (mut decoder, mut events) = (model.decoder(), Vec::new());
    for chunk in chunks {
        decoder.push(chunk, &mut events);
    }
    decoder.finish(&mut events);
    let ends = events.iter().filter(|event| matches!(event, ModelEvent::Finished(_) | ModelEvent::Failed(_)));
    assert_eq!(ends.count(), 1, "{events:?}");
    events
}

/// Decodes a body whole, byte by byte, and cut in two at every offset. All must agree.
pub fn decode(model: &Model, body: &str) -> Vec<ModelEvent> {
    let bytes = body.as_bytes();
    let events = feed(model, [bytes]);
    assert_eq!(feed(model, bytes.chunks(1)), events, "byte by byte");
    for cut in 0..bytes.len() {
        assert_eq!(feed(model, [&bytes[..cut], &bytes[cut..]]), events, "cut at {cut}");
    }
    events
}

/// The reply that `events` end in, which must be the sum of their deltas.
pub fn reply(events: &[ModelEvent]) -> Reply {
    let Some(ModelEvent::Finished(reply)) = events.last() else { panic!("no reply in {events:?}") };
    let text = reply
        .blocks
        .iter()
        .filter_map(|block| if let Block::Text(text) = block { Some(&**text) } else { None });
    assert_eq!(texts(events).concat(), text.collect::<String>());
    for (position, call) in calls(reply).into_iter().enumerate() {
        let deltas = events.iter().filter_map(|event| match event {
            ModelEvent::Arguments { index, name, delta } if *index == position && **name == call.name => {
                Some(&**delta)
            }
            _ => None,
        });
        assert_eq!(deltas.collect::<String>(), call.arguments);
    }
    reply.clone()
}

pub fn failure(events: &[ModelEvent]) -> ModelError {
    let Some(ModelEvent::Failed(error)) = events.last() else { panic!("no failure in {events:?}") };
    error.clone()
}

pub fn texts(events: &[ModelEvent]) -> Vec<&str> {
    events
        .iter()
        .filter_map(|event| if let ModelEvent::Text(text) = event { Some(&**text) } else { None })
        .collect()
}

pub fn calls(reply: &Reply) -> Vec<&Call> {
    reply
        .blocks
        .iter()
        .filter_map(|block| if let Block::Call(call) = block { Some(call) } else { None })
        .collect()
}

pub fn usage(input_tokens: u64, cached_tokens: u64, output_tokens: u64) -> Option<Usage> {
    Some(Usage { input_tokens, cached_tokens, output_tokens })
}

pub fn text(text: &str) -> Block {
    Block::Text(text.into())
}

pub fn call(id: &str, name: &str, arguments: &str) -> Block {
    Block::Call(Call { id: id.into(), name: name.into(), arguments: arguments.into(), replay: None })
}

pub fn user(text: &str) -> Turn {
    Turn::User(text.into())
}

pub fn result(call_id: &str, output: &str) -> Turn {
    Turn::Result(ToolResult { call_id: call_id.into(), output: output.into(), is_error: false })
}

pub fn prompt(turns: &[Turn]) -> Prompt {
    let tool =
        ToolSpec { name: "write", description: "Writes.".into(), parameters: json!({ "type": "object" }) };
    Prompt {
        system: "Build.".into(),
        tools: Rc::from([tool]),
        turns: turns.iter().cloned().map(Rc::new).collect(),
        max_output_tokens: 1000,
        cache_key: "chat-1".into(),
    }
}

/// The request body for `turns`, which must be the same after they were stored and loaded.
pub fn body(model: &Model, turns: &[Turn]) -> Value {
    let sent = model.request(&prompt(turns)).body;
    let loaded: Vec<Turn> = serde_json::from_str(&serde_json::to_string(turns).unwrap()).unwrap();
    assert_eq!(model.request(&prompt(&loaded)).body, sent);
    serde_json::from_slice(&sent).unwrap()
}

/// A prompt, the reply to it, and a result for each of its calls.
pub fn after(reply: &Reply) -> Vec<Turn> {
    let results = calls(reply).into_iter().map(|call| result(&call.id, "ok"));
    [user("Go"), Turn::Assistant(reply.blocks.clone())].into_iter().chain(results).collect()
}
