//! Writing a generation's events.

use super::trace::Trace;
use crate::chat::{Context, Topic, log};
use crate::error::Result;
use crate::id::{AttemptId, GenerationId, PartId};
use crate::protocol::{Cursor, Event, EventKind, PartContent, PartError, PartErrorCode, PartType, TracePart};
use crate::source::SourcePath;
use crate::store::Store;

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
            let batches = log::batches(store, Topic::Generation(generation), log.stored)?;
            for batch in &batches {
                for event in serde_json::from_slice::<Vec<Event>>(batch)? {
                    log.trace.observe(&event);
                    log.stored = event.cursor;
                }
            }
            if batches.is_empty() {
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
        self.stored = last;
        log::append(cx, Topic::Generation(self.generation), after..last, batch, final_cursor)
    }
}
