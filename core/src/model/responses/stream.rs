use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::State;
use crate::model::Finish;
use crate::model::decoder::{End, Reader};
use crate::model::draft::{Draft, Place};
use crate::model::field::Field;

#[derive(Default)]
pub struct Stream {
    /// By output index. Item ids will not do: some gateways change them from one event to the next.
    open: BTreeMap<Option<u64>, Open>,
    /// The item that an event with no index is about.
    latest: Option<u64>,
    /// Once true, the text of a finished item is only a repeat.
    streams_text: bool,
}

#[derive(Clone, Copy)]
enum Open {
    Message,
    Call(usize),
    Reasoning(Place),
    Other,
}

impl Reader for Stream {
    fn event(&mut self, json: &str, draft: &mut Draft) -> Result<(), End> {
        let event: Event = serde_json::from_str(json)?;
        End::on_error(event.error)?;
        let index = event.output_index.number().or(self.latest);
        let kind = event.r#type.text();
        match kind.strip_prefix("response.").unwrap_or(&kind) {
            kind @ ("output_text.delta" | "refusal.delta") => {
                self.streams_text = true;
                if kind == "refusal.delta" { draft.refusal(event.delta) } else { draft.text(event.delta) }
            }
            "function_call_arguments.delta" => {
                if let Some(&Open::Call(call)) = self.open.get(&index) {
                    let delta = draft.read(event.delta);
                    draft.arguments(call, delta);
                }
            }
            "function_call_arguments.done" => {
                if let Some(&Open::Call(call)) = self.open.get(&index) {
                    settle_arguments(call, event.arguments, draft);
                }
            }
            "output_item.added" => {
                self.latest = index;
                self.open.insert(index, begin(&event.item.parse(), draft));
            }
            "output_item.done" => {
                let item = event.item.parse::<Item>();
                let open = self.open.remove(&index);
                if !(self.streams_text && item.r#type.text() == "message") {
                    complete(open, &item, draft);
                }
            }
            kind @ ("completed" | "done" | "incomplete" | "failed") => {
                conclude(&event.response.parse(), kind, draft)?;
                return Err(End::Closed);
            }
            "error" => return Err(End::complaint(json)),
            _ if !event.delta.is_empty() => draft.progress(),
            _ => {}
        }
        Ok(())
    }

    fn whole(&mut self, json: &str, draft: &mut Draft) -> Result<(), End> {
        let response: Response = serde_json::from_str(json)?;
        if response.output.raw().is_none() { Ok(()) } else { conclude(&response, "completed", draft) }
    }
}

fn begin(item: &Item<'_>, draft: &mut Draft) -> Open {
    draft.progress();
    match &*item.r#type.text() {
        "message" => {
            if !item.phase.is_empty() {
                let place = draft.reserve();
                draft.fill(place, &State::<()>::Phase(item.phase.text().into_owned()));
            }
            Open::Message
        }
        "function_call" => Open::Call(draft.open_call(&item.call_id.text(), &item.name.text())),
        "reasoning" => Open::Reasoning(draft.reserve()),
        _ => Open::Other,
    }
}

/// Takes from a finished item whatever its deltas did not bring, which on some servers is everything.
fn complete(open: Option<Open>, item: &Item<'_>, draft: &mut Draft) {
    match open.unwrap_or_else(|| begin(item, draft)) {
        Open::Message => {
            for part in item.content.parse::<Vec<Part>>() {
                draft.text(part.text);
                draft.refusal(part.refusal);
            }
        }
        Open::Call(call) => {
            draft.identify(call, &item.call_id.or(item.id).text(), &item.name.text());
            settle_arguments(call, item.arguments, draft);
        }
        // With neither, the item is only a reference to something that was not stored.
        Open::Reasoning(place) if !item.encrypted_content.or(item.content).is_empty() => {
            let reasoning = Reasoning {
                id: item.id.raw(),
                summary: item.summary.parse(),
                encrypted_content: item.encrypted_content.raw(),
                content: item.content.raw().filter(|_| item.encrypted_content.is_empty()),
            };
            draft.fill(place, &State::Reasoning(reasoning));
            draft.progress();
        }
        _ => {}
    }
}

/// The final arguments outrank the deltas.
fn settle_arguments(index: usize, arguments: Field<'_>, draft: &mut Draft) {
    let Some(call) = draft.call(index).filter(|_| !arguments.is_empty()) else { return };
    let arguments = arguments.text();
    match arguments.strip_prefix(&call.arguments) {
        Some(rest) => draft.arguments(index, rest.into()),
        None => call.arguments = arguments.into_owned(),
    }
}

fn conclude(response: &Response<'_>, implied_status: &str, draft: &mut Draft) -> Result<(), End> {
    End::on_error(response.error)?;
    if draft.is_empty() {
        for item in response.output.parse::<Vec<Item>>() {
            complete(None, &item, draft);
        }
    }
    draft.count(response.usage);
    let status = response.status.text();
    match if status.is_empty() { implied_status } else { &status } {
        "completed" | "done" => draft.finish = Some(Finish::Stop),
        "incomplete" => {
            let reason = response.incomplete_details.parse::<Incomplete>().reason;
            draft.finish =
                Some(if reason.text() == "content_filter" { Finish::ContentFilter } else { Finish::Length });
        }
        status => return Err(End::complaint(&format!("the response's status is {status}"))),
    }
    Ok(())
}

/// A reasoning item with only the fields that are accepted as input.
#[derive(Serialize)]
#[serde(tag = "type", rename = "reasoning")]
struct Reasoning<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a RawValue>,
    summary: Vec<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    encrypted_content: Option<&'a RawValue>,
    /// Servers of open models send their reasoning in the clear.
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event<'a> {
    #[serde(borrow)]
    r#type: Field<'a>,
    output_index: Field<'a>,
    delta: Field<'a>,
    arguments: Field<'a>,
    item: Field<'a>,
    response: Field<'a>,
    error: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Response<'a> {
    #[serde(borrow)]
    status: Field<'a>,
    output: Field<'a>,
    usage: Field<'a>,
    incomplete_details: Field<'a>,
    error: Field<'a>,
}

/// An output item of any type.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Item<'a> {
    #[serde(borrow)]
    r#type: Field<'a>,
    id: Field<'a>,
    content: Field<'a>,
    phase: Field<'a>,
    call_id: Field<'a>,
    name: Field<'a>,
    arguments: Field<'a>,
    summary: Field<'a>,
    encrypted_content: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Part<'a> {
    #[serde(borrow)]
    text: Field<'a>,
    refusal: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Incomplete<'a> {
    #[serde(borrow)]
    reason: Field<'a>,
}
