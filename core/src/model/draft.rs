//! A reply while it arrives. Every protocol builds one, so all give the same guarantees.

use std::borrow::Cow;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::decoder::End;
use super::failure::Complaint;
use super::field::{Deltas, Field};
use super::{Block, Call, Finish, ModelError, ModelEvent, Reply, Usage, history};

#[derive(Debug, Default)]
pub struct Draft {
    /// What the caller has not been told yet.
    pub events: Vec<ModelEvent>,
    pub finish: Option<Finish>,
    pub usage: Option<Usage>,
    model: String,
    blocks: Vec<Block>,
    /// For each call, its place among the blocks and the name that its events share.
    calls: Vec<(usize, Rc<str>)>,
    deltas: Deltas,
    is_refusal: bool,
    size: usize,
}

/// A place among the blocks that is kept for reasoning, which is whole only later.
#[derive(Debug, Clone, Copy)]
pub struct Place(usize);

impl Draft {
    pub fn new(model: &str) -> Self {
        Self { model: model.to_owned(), ..Self::default() }
    }

    /// How many bytes of deltas have been read.
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    pub fn progress(&mut self) {
        self.events.push(ModelEvent::Progress);
    }

    pub fn read<'a>(&mut self, delta: Field<'a>) -> Cow<'a, str> {
        let text = self.deltas.read(delta);
        self.size = self.size.saturating_add(text.len());
        text
    }

    pub fn text(&mut self, delta: Field<'_>) {
        let delta = self.read(delta);
        if delta.is_empty() {
            return;
        }
        match self.blocks.last_mut() {
            Some(Block::Text(text)) => text.push_str(&delta),
            _ => self.blocks.push(Block::Text(delta.to_string())),
        }
        self.events.push(ModelEvent::Text(delta.into_owned()));
    }

    /// Text in which the model declines. OpenAI ends such a reply as it ends any other.
    pub fn refusal(&mut self, delta: Field<'_>) {
        self.is_refusal |= !delta.is_empty();
        self.text(delta);
    }

    /// Starts a call, and returns its index among the calls.
    pub fn open_call(&mut self, id: &str, name: &str) -> usize {
        let index = self.calls.len();
        self.calls.push((self.blocks.len(), name.into()));
        let call = Call { id: id.to_owned(), name: name.to_owned(), arguments: String::new(), replay: None };
        self.blocks.push(Block::Call(call));
        self.progress();
        index
    }

    pub fn call(&mut self, index: usize) -> Option<&mut Call> {
        match self.blocks.get_mut(self.calls.get(index)?.0)? {
            Block::Call(call) => Some(call),
            _ => None,
        }
    }

    /// Supplies an id or a name that the call was opened without, and announces what waited for the name.
    pub fn identify(&mut self, index: usize, id: &str, name: &str) {
        let Some(call) = self.call(index) else { return };
        if call.id.is_empty() {
            id.clone_into(&mut call.id);
        }
        if call.name.is_empty() && !name.is_empty() {
            name.clone_into(&mut call.name);
            let waiting = std::mem::take(&mut call.arguments);
            if let Some((_, shared)) = self.calls.get_mut(index) {
                *shared = name.into();
            }
            self.arguments(index, waiting.into());
        }
    }

    pub fn arguments(&mut self, index: usize, delta: Cow<'_, str>) {
        let Some(call) = self.call(index).filter(|_| !delta.is_empty()) else { return };
        call.arguments.push_str(&delta);
        self.events.push(match self.calls.get(index) {
            Some((_, name)) if !name.is_empty() => {
                ModelEvent::Arguments { index, name: Rc::clone(name), delta: delta.into_owned() }
            }
            _ => ModelEvent::Progress,
        });
    }

    pub fn reserve(&mut self) -> Place {
        self.blocks.push(Block::Reasoning(String::new()));
        Place(self.blocks.len() - 1)
    }

    /// Keeps `state` for the next request. A place that is never filled is dropped.
    pub fn fill(&mut self, place: Place, state: &impl Serialize) {
        if let Some(block) = self.blocks.get_mut(place.0) {
            *block = Block::Reasoning(history::seal(&self.model, state));
        }
    }

    /// Keeps `state` for the next request, as part of a call.
    pub fn attach(&mut self, index: usize, state: &impl Serialize) {
        let sealed = history::seal(&self.model, state);
        if let Some(call) = self.call(index) {
            call.replay = Some(sealed);
        }
    }

    /// Notes why the model stopped. Gateways pass one vendor's reasons through another's protocol.
    pub fn stop(&mut self, reason: Field<'_>) -> Result<(), End> {
        let reason = reason.text().to_ascii_lowercase();
        let has = |words: &[&str]| words.iter().any(|word| reason.contains(word));
        self.finish = Some(match reason.as_str() {
            "" | "null" => return Ok(()),
            _ if has(&["error", "abort", "cancel", "malformed", "insufficient"]) => {
                return Err(End::Complaint(Complaint::read(&reason)));
            }
            _ if has(&["length", "max_", "context_window"]) => Finish::Length,
            _ if has(&["filter", "refusal", "safety", "sensitive", "recitation", "prohibited"]) => {
                Finish::ContentFilter
            }
            _ => Finish::Stop,
        });
        Ok(())
    }

    /// Takes the reply out, if the model got as far as saying why it stopped.
    pub fn conclude(&mut self) -> Result<Reply, ModelError> {
        let finish = match self.finish {
            None => return Err(ModelError::transient("The model's reply ended before it was complete.")),
            Some(_) if self.is_refusal => Finish::ContentFilter,
            Some(finish) => finish,
        };
        for index in 0..self.calls.len() {
            let Some(call) = self.call(index) else { continue };
            if call.name.is_empty() {
                return Err(ModelError::transient("The model called a tool without naming it."));
            }
            // A call with no arguments streams none, unless it was cut before they began.
            if call.arguments.is_empty() && finish == Finish::Stop {
                self.arguments(index, "{}".into());
            }
        }
        let mut blocks = std::mem::take(&mut self.blocks);
        blocks.retain(|block| !matches!(block, Block::Reasoning(state) if state.is_empty()));
        Ok(Reply { blocks, finish, usage: self.usage })
    }

    /// Notes usage as either of OpenAI's protocols reports it.
    pub fn count(&mut self, usage: Field<'_>) {
        let usage: OpenAiUsage = usage.parse();
        let Some(input_tokens) = usage.prompt_tokens.or(usage.input_tokens).number() else { return };
        let details: OpenAiUsage = usage.prompt_tokens_details.or(usage.input_tokens_details).parse();
        let cached = [details.cached_tokens, usage.prompt_cache_hit_tokens, usage.cached_tokens];
        let output = usage.completion_tokens.or(usage.output_tokens).number().unwrap_or(0);
        // Gemini and xAI count reasoning in the total only.
        let rest = usage.total_tokens.number().unwrap_or(0).saturating_sub(input_tokens);
        self.usage = Some(Usage {
            input_tokens,
            cached_tokens: cached.into_iter().filter_map(Field::number).max().unwrap_or(0),
            output_tokens: output.max(rest),
        });
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OpenAiUsage<'a> {
    #[serde(borrow)]
    prompt_tokens: Field<'a>,
    prompt_tokens_details: Field<'a>,
    completion_tokens: Field<'a>,
    input_tokens: Field<'a>,
    input_tokens_details: Field<'a>,
    output_tokens: Field<'a>,
    total_tokens: Field<'a>,
    cached_tokens: Field<'a>,
    prompt_cache_hit_tokens: Field<'a>,
}
