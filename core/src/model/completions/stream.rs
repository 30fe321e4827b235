use serde::Deserialize;

use super::calls::{Calls, Fragment};
use super::reasoning::{Detail, Reasoning};
use crate::model::decoder::{End, Reader};
use crate::model::draft::{Draft, Place};
use crate::model::field::Field;

#[derive(Default)]
pub struct Stream {
    calls: Calls,
    reasoning: Reasoning,
    /// Ahead of all other blocks, since reasoning belongs to the message as a whole.
    place: Option<Place>,
}

impl Reader for Stream {
    /// The finish reason does not end the stream: usage may follow it.
    fn event(&mut self, json: &str, draft: &mut Draft) -> Result<(), End> {
        let chunk: Chunk = serde_json::from_str(json)?;
        End::on_error(chunk.error)?;
        if chunk.object.text() == "error" {
            return Err(End::complaint(json));
        }
        draft.count(chunk.usage);
        let Some(choice) = chunk.choices.as_deref().and_then(<[_]>::first) else { return Ok(()) };
        End::on_error(choice.error)?;
        draft.count(choice.usage);
        match &choice.delta {
            Some(delta) => self.read(delta, Form::Delta, draft),
            // After deltas, a whole message only repeats them.
            None if draft.size() == 0 && !choice.message.is_empty() => {
                self.read(&serde_json::from_str(choice.message.json())?, Form::Whole, draft);
            }
            None => {}
        }
        draft.stop(choice.finish_reason)
    }

    fn whole(&mut self, json: &str, draft: &mut Draft) -> Result<(), End> {
        self.event(json, draft)
    }

    fn close(&mut self, draft: &mut Draft) {
        let reasoning = &mut self.reasoning;
        if !reasoning.reasoning_details.is_empty() || reasoning.reasoning_content.is_some() {
            // It is the same text under a second name.
            reasoning.reasoning = None;
        }
        if let Some(place) = self.place.filter(|_| *reasoning != Reasoning::default()) {
            draft.fill(place, reasoning);
        }
    }
}

#[derive(PartialEq)]
enum Form {
    Delta,
    Whole,
}

impl Stream {
    fn read(&mut self, delta: &Delta<'_>, form: Form, draft: &mut Draft) {
        self.place.get_or_insert_with(|| draft.reserve());
        self.think(delta, draft);
        if delta.content.json().starts_with('[') {
            // Mistral sends a list of parts, of which some are thinking.
            for part in delta.content.parse::<Vec<Part>>() {
                if part.thinking.is_empty() { draft.text(part.text) } else { draft.progress() }
            }
        } else {
            draft.text(delta.content);
        }
        draft.refusal(delta.refusal);
        for fragment in delta.tool_calls.iter().flatten() {
            if form == Form::Whole {
                self.calls.separate();
            }
            self.calls.push(fragment, draft);
        }
    }

    fn think(&mut self, delta: &Delta<'_>, draft: &mut Draft) {
        let kept = &mut self.reasoning;
        for (text, more) in
            [(&mut kept.reasoning_content, delta.reasoning_content), (&mut kept.reasoning, delta.reasoning)]
        {
            if !more.is_empty() {
                text.get_or_insert_default().push_str(&draft.read(more));
            }
        }
        for detail in delta.reasoning_details.parse::<Vec<Detail>>() {
            kept.push_detail(detail);
        }
        if delta.extra_content.json().contains("thought_signature") {
            kept.extra_content = delta.extra_content.parse();
        }
        if !delta.reasoning_content.or(delta.reasoning).or(delta.reasoning_details).is_empty() {
            draft.progress();
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Chunk<'a> {
    #[serde(borrow)]
    object: Field<'a>,
    choices: Option<Vec<Choice<'a>>>,
    usage: Field<'a>,
    error: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Option<Delta<'a>>,
    message: Field<'a>,
    finish_reason: Field<'a>,
    usage: Field<'a>,
    error: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Delta<'a> {
    #[serde(borrow)]
    content: Field<'a>,
    refusal: Field<'a>,
    tool_calls: Option<Vec<Fragment<'a>>>,
    reasoning_content: Field<'a>,
    reasoning: Field<'a>,
    reasoning_details: Field<'a>,
    extra_content: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Part<'a> {
    #[serde(borrow)]
    text: Field<'a>,
    thinking: Field<'a>,
}
