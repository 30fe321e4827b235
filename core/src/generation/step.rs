//! Shows a model's step while it is being written.

use std::collections::BTreeMap;

use super::events::EventLog;
use crate::agent::ArgumentScanner;
use crate::chat::Context;
use crate::id::PartId;
use crate::model::Call;
use crate::protocol::{EventKind, PartContent, PartError, PartErrorCode, PartType};
use crate::source::SourcePath;
use crate::tools::Tool;

#[derive(Debug, Default)]
pub(super) struct Step {
    text: Option<PartId>,
    /// The calls that change a file's text, by their place among the step's calls.
    writes: BTreeMap<usize, Write>,
}

#[derive(Debug, Default)]
struct Write {
    scanner: ArgumentScanner,
    parts: Option<CallParts>,
}

/// The parts that show one tool call.
#[derive(Debug, Clone, Copy)]
pub(super) struct CallParts {
    /// What the call does, if its tool has a type of part.
    pub typed: Option<PartId>,
    pub call: PartId,
}

impl CallParts {
    pub fn start(
        cx: &mut Context<'_>,
        log: &mut EventLog,
        tool: Option<Tool>,
        path: Option<SourcePath>,
    ) -> Self {
        let typed = tool.and_then(Tool::part_type).map(|part_type| log.start_part(cx, part_type, path));
        Self { typed, call: log.start_part(cx, PartType::ToolCall, None) }
    }
}

impl Step {
    pub fn text(&mut self, cx: &mut Context<'_>, log: &mut EventLog, delta: String) {
        self.text.get_or_insert_with(|| log.start_part(cx, PartType::Text, None));
        log.emit(cx, EventKind::OutputDelta { delta });
    }

    pub fn arguments(
        &mut self,
        cx: &mut Context<'_>,
        log: &mut EventLog,
        index: usize,
        name: &str,
        json: &str,
    ) {
        let tool @ Some(Tool::Write | Tool::Edit) = Tool::named(name) else { return };
        let write = self.writes.entry(index).or_default();
        let delta = write.scanner.push(json);
        if write.parts.is_none() && (!delta.is_empty() || write.scanner.path().is_some()) {
            write.parts = Some(CallParts::start(cx, log, tool, write.scanner.path()));
        }
        if let Some(part_id) = write.parts.and_then(|parts| parts.typed).filter(|_| !delta.is_empty()) {
            log.emit(cx, EventKind::PartDelta { part_id, delta });
        }
    }

    /// Completes the text, and hands over the parts that stay open until their calls have run.
    pub fn finish<'a>(
        mut self,
        cx: &mut Context<'_>,
        log: &mut EventLog,
        text: &str,
        calls: impl Iterator<Item = &'a Call>,
    ) -> BTreeMap<String, CallParts> {
        if self.text.is_none() && !text.is_empty() {
            self.text(cx, log, text.into());
        }
        if let Some(id) = self.text {
            log.complete_part(cx, id, PartContent::Text { text: text.into() });
        }
        let kept = calls
            .enumerate()
            .filter_map(|(index, call)| Some((call.id.clone(), self.writes.remove(&index)?.parts?)));
        let kept = kept.collect();
        let dropped = self.writes.into_values().filter_map(|write| write.parts);
        for part_id in dropped.flat_map(|parts| parts.typed.into_iter().chain([parts.call])) {
            let message = "The model did not finish this call.".into();
            let error = PartError { message, code: PartErrorCode::IncompletePart, retryable: true };
            log.emit(cx, EventKind::PartFailed { part_id, error });
        }
        kept
    }
}
