//! From the bytes of a 2xx reply to events.

use super::config::Protocol;
use super::draft::Draft;
use super::failure::Complaint;
use super::field::{Field, lossy};
use super::{Finish, Model, ModelError, ModelEvent, Reply, anthropic, completions, responses};
use crate::sse::{self, EventTooLarge, Frame, Item, MAX_EVENT_BYTES};

/// Reads one reply, wherever its chunks are cut.
pub struct Decoder {
    /// Gone once `Finished` or `Failed` has been emitted.
    open: Option<(sse::Parser, Reading)>,
}

/// One protocol's side of decoding.
pub trait Reader {
    /// Reads the JSON object of one event.
    fn event(&mut self, json: &str, draft: &mut Draft) -> Result<(), End>;

    /// Reads the body from a server that ignored `stream`.
    fn whole(&mut self, json: &str, draft: &mut Draft) -> Result<(), End>;

    /// Hands over the reasoning that it was still collecting.
    fn close(&mut self, _draft: &mut Draft) {}
}

/// Why there is nothing more to read.
#[derive(Debug)]
pub enum End {
    /// The stream is over, which does not yet make the reply complete.
    Closed,
    Complaint(Complaint),
    /// To skip an unreadable event could leave a hole in a file, so it ends the step.
    Garbled,
    TooLarge,
    NotAReply,
}

impl End {
    /// Ends with the vendor's error, if there is one.
    pub fn on_error(error: Field<'_>) -> Result<(), Self> {
        if error.is_empty() { Ok(()) } else { Err(Self::complaint(error.json())) }
    }

    pub fn complaint(body: &str) -> Self {
        Self::Complaint(Complaint::read(body))
    }
}

impl From<EventTooLarge> for End {
    fn from(_: EventTooLarge) -> Self {
        Self::TooLarge
    }
}

impl From<serde_json::Error> for End {
    fn from(_: serde_json::Error) -> Self {
        Self::Garbled
    }
}

impl Model {
    pub fn decoder(&self) -> Decoder {
        let reader: Box<dyn Reader> = match self.protocol {
            Protocol::Anthropic => Box::<anthropic::Stream>::default(),
            Protocol::Responses => Box::<responses::Stream>::default(),
            Protocol::Completions => Box::<completions::Stream>::default(),
        };
        let reading =
            Reading { model: self.clone(), reader, draft: Draft::new(&self.name), body: Some(Vec::new()) };
        Decoder { open: Some((sse::Parser::default(), reading)) }
    }
}

impl Decoder {
    /// Appends the events that this chunk completes.
    pub fn push(&mut self, chunk: &[u8], events: &mut Vec<ModelEvent>) {
        let Some((parser, reading)) = &mut self.open else { return };
        match parser.push(chunk, |item| reading.item(item)).and_then(|()| reading.keep(chunk)) {
            Ok(()) => events.append(&mut reading.draft.events),
            Err(end) => {
                reading.end(end, events);
                self.open = None;
            }
        }
    }

    /// Ends the body. By the time this returns, exactly one `Finished` or `Failed` has been emitted.
    pub fn finish(&mut self, events: &mut Vec<ModelEvent>) {
        let Some((mut parser, mut reading)) = self.open.take() else { return };
        let end = match parser.finish(|item| reading.item(item)) {
            Ok(()) => reading.body.take().map_or(End::Closed, |body| reading.whole(&lossy(&body))),
            // The connection dropped inside the last event.
            Err(End::Garbled) => End::Closed,
            Err(end) => end,
        };
        reading.end(end, events);
    }
}

impl std::fmt::Debug for Decoder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Decoder").field("is_open", &self.open.is_some()).finish()
    }
}

struct Reading {
    model: Model,
    reader: Box<dyn Reader>,
    draft: Draft,
    /// Every byte so far, until an event proves this to be a stream. Servers mislabel their content type.
    body: Option<Vec<u8>>,
}

impl Reading {
    fn keep(&mut self, chunk: &[u8]) -> Result<(), End> {
        if let Some(body) = &mut self.body {
            body.extend_from_slice(chunk);
        }
        let size = self.body.as_ref().map_or(self.draft.size(), Vec::len);
        if size > MAX_EVENT_BYTES { Err(End::TooLarge) } else { Ok(()) }
    }

    fn item(&mut self, item: Item<'_>) -> Result<(), End> {
        let Item::Event(Frame { event, data, .. }) = item else { return Ok(()) };
        let data = lossy(data);
        if event == b"error" {
            return Err(End::complaint(&data));
        }
        match self.data(&data) {
            // With no blank lines between them, several events arrive as the lines of one.
            Err(End::Garbled) if data.lines().skip(1).any(|line| line.starts_with(['{', '['])) => {
                data.lines().try_for_each(|line| self.data(line))
            }
            outcome => outcome,
        }
    }

    fn data(&mut self, data: &str) -> Result<(), End> {
        match data.trim_ascii() {
            "[DONE]" => Err(End::Closed),
            json if json.starts_with('{') => {
                self.body = None;
                self.reader.event(json, &mut self.draft)
            }
            json if json.starts_with("[{") => Err(End::complaint(json)),
            _keep_alive => Ok(()),
        }
    }

    /// Makes what it can of a body that held no event.
    fn whole(&mut self, body: &str) -> End {
        let body = body.trim_start_matches('\u{feff}').trim();
        let is_prose = body.contains(' ') && !body.contains([':', '{', '[']);
        if body.starts_with('<') || is_prose {
            return End::NotAReply;
        }
        // Keep-alives and nothing else, or JSON that was cut short.
        if serde_json::from_str::<serde::de::IgnoredAny>(body).is_err() {
            return End::Closed;
        }
        match self.reader.whole(body, &mut self.draft) {
            Ok(()) if self.draft.finish.is_some() || !self.draft.is_empty() => {
                // JSON that parses is complete, whether or not it gives a reason.
                self.draft.finish.get_or_insert(Finish::Stop);
                End::Closed
            }
            Ok(()) | Err(End::Garbled) => match Complaint::read(body) {
                complaint if complaint.is_empty() => End::NotAReply,
                complaint => End::Complaint(complaint),
            },
            Err(end) => end,
        }
    }

    fn end(&mut self, end: End, events: &mut Vec<ModelEvent>) {
        let last = self.outcome(end).map_or_else(ModelEvent::Failed, ModelEvent::Finished);
        events.append(&mut self.draft.events);
        events.push(last);
    }

    fn outcome(&mut self, end: End) -> Result<Reply, ModelError> {
        match end {
            End::Closed => {
                self.reader.close(&mut self.draft);
                self.draft.conclude()
            }
            End::Complaint(complaint) => {
                Err(complaint.explain(&self.model, "The model provider reported an error"))
            }
            End::Garbled => Err(ModelError::transient("The model provider sent a garbled stream.")),
            End::TooLarge => Err(ModelError::permanent(format!(
                "The model's reply is larger than {MAX_EVENT_BYTES} bytes."
            ))),
            End::NotAReply => Err(ModelError::permanent(
                "The model provider answered with a web page or some other document, not a model's reply. Check the base URL.",
            )),
        }
    }
}
