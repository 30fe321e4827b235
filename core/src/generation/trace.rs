use std::collections::BTreeMap;

use crate::chat::messages::LoosePart;
use crate::id::PartId;
use crate::protocol::{AttemptReason, Event, EventKind};

/// The parts of a generation, folded from its events. The same fold serves a live run and one that is reloaded.
#[derive(Debug, Default)]
pub(super) struct Trace {
    started: u32,
    /// Parts that are being streamed, and their positions.
    open: Vec<(PartId, u32)>,
    completed: BTreeMap<u32, LoosePart>,
}

impl Trace {
    pub fn observe(&mut self, event: &Event) {
        match &event.kind {
            EventKind::AttemptQueued { reason: AttemptReason::Retry, .. } => *self = Self::default(),
            EventKind::PartStarted { part_id, position, .. } => {
                self.open.push((*part_id, *position));
                self.started += 1;
            }
            EventKind::PartFailed { part_id, .. } => drop(self.close(*part_id)),
            EventKind::PartCompleted { part } => {
                let (id, content) = (part.id, part.content.clone());
                let loose =
                    LoosePart { id, attempt: event.attempt_id, content, created_at: event.created_at };
                let position = self.close(id);
                self.completed.extend(position.map(|position| (position, loose)));
            }
            _ => {}
        }
    }

    pub fn started(&self) -> u32 {
        self.started
    }

    pub fn open(&self) -> Vec<PartId> {
        self.open.iter().map(|(id, _)| *id).collect()
    }

    /// In the order in which they started.
    pub fn completed(&self) -> Vec<LoosePart> {
        self.completed.values().cloned().collect()
    }

    fn close(&mut self, id: PartId) -> Option<u32> {
        let index = self.open.iter().position(|(open, _)| *open == id)?;
        Some(self.open.remove(index).1)
    }
}
