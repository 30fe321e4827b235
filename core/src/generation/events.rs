//! A generation's event log. The events of one transaction are stored as one JSON array, under its last cursor.

use std::io::Write;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::GenerationRecord;
use super::trace::Trace;
use crate::chat::{Context, Effect};
use crate::error::{Error, Result};
use crate::id::{AttemptId, GenerationId, PartId};
use crate::protocol::{
    self, Cursor, Event, EventKind, EventQuery, PartContent, PartError, PartErrorCode, PartType, TracePart,
};
use crate::source::SourcePath;
use crate::store::{Kind, Span, Store, child_key};

/// How many batches are read at once.
const BATCHES: usize = 64;

/// Events as SSE frames.
#[derive(Debug, Clone)]
pub struct Frames {
    /// The cursor that a subscriber must hold for these to be its next.
    pub after: Cursor,
    pub last: Cursor,
    pub bytes: Vec<u8>,
    /// Whether the stream closes after these.
    pub ends: bool,
}

/// The writing end of the log.
#[derive(Debug)]
pub(super) struct EventLog {
    generation: GenerationId,
    pub attempt: AttemptId,
    stored: Cursor,
    unstored: Vec<Event>,
    pub trace: Trace,
}

impl EventLog {
    /// Reads the whole log once, to learn where it ends and what its parts are.
    pub fn open(store: &dyn Store, generation: GenerationId, attempt: AttemptId) -> Result<Self> {
        let mut log =
            Self { generation, attempt, stored: Cursor(0), unstored: Vec::new(), trace: Trace::default() };
        loop {
            let batches = batches(store, generation, log.stored)?;
            for batch in &batches {
                for event in serde_json::from_slice::<Vec<Event>>(batch)? {
                    log.trace.observe(&event);
                    log.stored = event.cursor;
                }
            }
            if batches.len() < BATCHES {
                return Ok(log);
            }
        }
    }

    pub fn cursor(&self) -> Cursor {
        Cursor(self.stored.0 + self.unstored.len() as u64)
    }

    pub fn emit(&mut self, cx: &Context<'_>, kind: EventKind) {
        let cursor = Cursor(self.cursor().0 + 1);
        let event = Event {
            cursor,
            generation_id: self.generation,
            attempt_id: Some(self.attempt),
            kind,
            created_at: cx.now,
        };
        self.trace.observe(&event);
        self.unstored.push(event);
    }

    pub fn start_part(&mut self, cx: &mut Context<'_>, r#type: PartType, path: Option<SourcePath>) -> PartId {
        let part_id = PartId::new(self.generation.chat_key(), cx.random.u64(..));
        self.emit(cx, EventKind::PartStarted { part_id, position: self.trace.started(), r#type, path });
        part_id
    }

    pub fn complete_part(&mut self, cx: &Context<'_>, id: PartId, content: PartContent) {
        self.emit(cx, EventKind::PartCompleted { part: TracePart { id, content } });
    }

    /// Voids every part that was started and not finished.
    pub fn fail_open_parts(&mut self, cx: &Context<'_>, code: PartErrorCode, message: &str) {
        for part_id in self.trace.open() {
            let error =
                PartError { message: message.into(), code, retryable: code == PartErrorCode::IncompletePart };
            self.emit(cx, EventKind::PartFailed { part_id, error });
        }
    }

    /// Stores the new events, and asks for them to be sent.
    pub fn flush(&mut self, cx: &mut Context<'_>, final_cursor: Option<Cursor>) -> Result<()> {
        if self.unstored.is_empty() {
            return Ok(());
        }
        let (after, last) = (self.stored, self.cursor());
        let batch = serde_json::to_vec(&std::mem::take(&mut self.unstored))?;
        cx.store.put(Kind::Events, &child_key(self.generation.number(), last.0), &batch)?;
        self.stored = last;
        cx.effects.push(Effect::Publish(self.generation, frames(&[batch], after, final_cursor)?));
        Ok(())
    }
}

/// The next stored frames for a subscriber at `after`. `None` means that it has them all, and more will come.
pub fn catch_up(store: &dyn Store, generation: GenerationId, after: Cursor) -> Result<Option<Frames>> {
    let final_cursor = GenerationRecord::find(store, Some(generation))?.final_cursor;
    let frames = frames(&batches(store, generation, after)?, after, final_cursor)?;
    Ok(match (frames.bytes.is_empty(), final_cursor) {
        (false, _) => Some(frames),
        (true, Some(_)) => {
            Some(Frames { bytes: format!(": {}\n\n", protocol::END).into(), ends: true, ..frames })
        }
        (true, None) => None,
    })
}

/// A [`protocol::EventPage`], made from the stored JSON as it is.
pub(crate) fn event_page(store: &dyn Store, record: &GenerationRecord, query: EventQuery) -> Result<Vec<u8>> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Page {
        events: Vec<Box<RawValue>>,
        next_cursor: Option<Cursor>,
    }

    let limit = query.limit.0.map_or(100, |limit| limit.0 as usize);
    let mut page = Page { events: Vec::new(), next_cursor: None };
    while page.events.len() < limit {
        let after = page.next_cursor.or(query.after.0).unwrap_or_default();
        let batches = batches(store, record.generation.id, after)?;
        for event in stored_events(&batches, after)?.into_iter().take(limit - page.events.len()) {
            page.events.push(event.json.to_owned());
            page.next_cursor = Some(event.cursor);
        }
        if batches.len() < BATCHES {
            break;
        }
    }
    Ok(serde_json::to_vec(&page)?)
}

fn batches(store: &dyn Store, generation: GenerationId, after: Cursor) -> Result<Vec<Vec<u8>>> {
    store.scan(Kind::Events, &Span::children(generation.number(), after.0, BATCHES))
}

struct StoredEvent<'a> {
    cursor: Cursor,
    r#type: &'a str,
    json: &'a RawValue,
}

fn stored_events(batches: &[Vec<u8>], after: Cursor) -> Result<Vec<StoredEvent<'_>>> {
    #[derive(Deserialize)]
    struct Head<'a> {
        cursor: Cursor,
        r#type: &'a str,
    }

    let mut events = Vec::new();
    for batch in batches {
        for json in serde_json::from_slice::<Vec<&RawValue>>(batch)? {
            let Head { cursor, r#type } = serde_json::from_str(json.get())?;
            events.extend((cursor > after).then_some(StoredEvent { cursor, r#type, json }));
        }
    }
    Ok(events)
}

fn frames(batches: &[Vec<u8>], after: Cursor, final_cursor: Option<Cursor>) -> Result<Frames> {
    let (mut bytes, mut last) = (Vec::new(), after);
    for StoredEvent { cursor, r#type, json } in stored_events(batches, after)? {
        if protocol::is_terminal(r#type) && Some(cursor) != final_cursor {
            write!(bytes, ": {}\n\n", protocol::SUPERSEDED).map_err(Error::internal)?;
        }
        write!(bytes, "id: {cursor}\nevent: {type}\ndata: {json}\n\n").map_err(Error::internal)?;
        last = cursor;
    }
    Ok(Frames { after, last, bytes, ends: Some(last) == final_cursor })
}
