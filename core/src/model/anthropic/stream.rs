use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::Usage;
use crate::model::decoder::{End, Reader};
use crate::model::draft::{Draft, Place};
use crate::model::field::Field;

#[derive(Default)]
pub struct Stream {
    /// By the vendor's block index.
    open: BTreeMap<Option<u64>, Open>,
    /// Uncached input, cache writes, cache reads and output. Each event may update any of them.
    tokens: [u64; 4],
}

enum Open {
    Call(usize),
    Thinking(Place, Thinking),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "thinking")]
struct Thinking {
    thinking: String,
    signature: String,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "redacted_thinking")]
struct RedactedThinking<'a> {
    data: &'a str,
}

impl Reader for Stream {
    fn event(&mut self, json: &str, draft: &mut Draft) -> Result<(), End> {
        let event: Event = serde_json::from_str(json)?;
        End::on_error(event.error)?;
        let index = event.index.number();
        match &*event.r#type.text() {
            "content_block_delta" => self.delta(index, &event.delta.unwrap_or_default(), draft),
            "content_block_start" => self.start(index, &event.content_block.parse(), draft),
            "content_block_stop" => self.stop(index, draft),
            // A gateway that retries upstream can splice a second reply onto the first.
            "message_start" if !draft.is_empty() => return Err(End::Garbled),
            "message_start" => self.whole(event.message.json(), draft)?,
            "message_delta" => {
                self.count(event.usage, draft);
                draft.stop(event.delta.unwrap_or_default().stop_reason)?;
            }
            "message_stop" => return Err(End::Closed),
            "error" => return Err(End::complaint(json)),
            _ => {}
        }
        Ok(())
    }

    fn whole(&mut self, json: &str, draft: &mut Draft) -> Result<(), End> {
        let message: Message = serde_json::from_str(json)?;
        for block in message.content.unwrap_or_default() {
            self.start(None, &block, draft);
        }
        self.count(message.usage, draft);
        draft.stop(message.stop_reason)
    }

    fn close(&mut self, draft: &mut Draft) {
        while let Some(&index) = self.open.keys().next() {
            self.stop(index, draft);
        }
    }
}

impl Stream {
    fn start(&mut self, index: Option<u64>, block: &Content<'_>, draft: &mut Draft) {
        self.stop(index, draft);
        match &*block.r#type.text() {
            "text" => draft.text(block.text),
            "tool_use" => {
                let call = draft.open_call(&block.id.text(), &block.name.text());
                // In a stream this is `{}`, and stands in for the deltas to come.
                if !block.input.is_empty() {
                    draft.arguments(call, block.input.text());
                }
                self.open.insert(index, Open::Call(call));
            }
            "thinking" => {
                let thinking = Thinking { thinking: String::new(), signature: String::new() };
                self.open.insert(index, Open::Thinking(draft.reserve(), thinking));
                self.delta(index, block, draft);
            }
            "redacted_thinking" => {
                let place = draft.reserve();
                draft.fill(place, &RedactedThinking { data: &block.data.text() });
                draft.progress();
            }
            _ => draft.progress(),
        }
    }

    fn delta(&mut self, index: Option<u64>, delta: &Content<'_>, draft: &mut Draft) {
        match self.open.get_mut(&index) {
            _ if delta.text.raw().is_some() => draft.text(delta.text),
            Some(Open::Call(call)) => {
                let delta = draft.read(delta.partial_json);
                draft.arguments(*call, delta);
            }
            Some(Open::Thinking(_, block)) => {
                block.thinking.push_str(&draft.read(delta.thinking));
                block.signature.push_str(&draft.read(delta.signature));
                draft.progress();
            }
            None => draft.progress(),
        }
    }

    fn stop(&mut self, index: Option<u64>, draft: &mut Draft) {
        if let Some(Open::Thinking(place, thinking)) = self.open.remove(&index) {
            draft.fill(place, &thinking);
        }
    }

    fn count(&mut self, usage: Field<'_>, draft: &mut Draft) {
        if usage.is_empty() {
            return;
        }
        let usage: Tokens = usage.parse();
        let counts = [
            usage.input_tokens,
            usage.cache_creation_input_tokens,
            usage.cache_read_input_tokens,
            usage.output_tokens,
        ];
        for (known, count) in self.tokens.iter_mut().zip(counts) {
            // Gateways write zero for what they do not know.
            *known = count.number().filter(|count| *count > 0).unwrap_or(*known);
        }
        let [uncached, written, cached_tokens, output_tokens] = self.tokens;
        let input_tokens = uncached.saturating_add(written).saturating_add(cached_tokens);
        draft.usage = Some(Usage { input_tokens, cached_tokens, output_tokens });
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event<'a> {
    #[serde(borrow)]
    r#type: Field<'a>,
    index: Field<'a>,
    delta: Option<Content<'a>>,
    content_block: Field<'a>,
    message: Field<'a>,
    usage: Field<'a>,
    error: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message<'a> {
    #[serde(borrow)]
    content: Option<Vec<Content<'a>>>,
    stop_reason: Field<'a>,
    usage: Field<'a>,
}

/// A block or a delta, of any type.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Content<'a> {
    #[serde(borrow)]
    r#type: Field<'a>,
    text: Field<'a>,
    id: Field<'a>,
    name: Field<'a>,
    input: Field<'a>,
    partial_json: Field<'a>,
    thinking: Field<'a>,
    signature: Field<'a>,
    data: Field<'a>,
    stop_reason: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tokens<'a> {
    #[serde(borrow)]
    input_tokens: Field<'a>,
    cache_creation_input_tokens: Field<'a>,
    cache_read_input_tokens: Field<'a>,
    output_tokens: Field<'a>,
}
