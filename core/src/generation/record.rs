use serde::{Deserialize, Serialize};

use crate::access::Ticket;
use crate::chat::{Context, versions};
use crate::error::{Error, Result};
use crate::id::{AttemptId, GenerationId, MessageId, VersionId};
use crate::model::{Model, Usage};
use crate::protocol::{
    Attempt, AttemptReason, Cursor, Empty, Generation, GenerationDetail, Progress, Status, ToolCall,
};
use crate::store::{Kind, Record, Span, Store, key};

/// A generation as it is stored.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct GenerationRecord {
    pub generation: Generation,
    pub(super) attempts: Vec<Attempt>,
    pub(super) prompt_message: MessageId,
    pub(super) reply_message: Option<MessageId>,
    pub(super) version: Option<VersionId>,
    pub(super) ticket: Ticket,
    /// Whether it began on the latest version, and so must end on it. One that began on an older version branches.
    pub(super) follows_latest: bool,
    /// How many entries of the journal a retry has set aside.
    pub(super) abandoned_steps: u32,
    /// The cursor of the terminal event, while no attempt is active.
    pub final_cursor: Option<Cursor>,
    pub(super) spent: Spent,
}

/// What the latest attempt has used of its limits, as of its last finished step.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Spent {
    pub steps: u64,
    /// Reads from the vendor's cache are left out: each step reads the whole conversation again.
    pub tokens: u64,
    pub millis: u64,
    /// Restarts since the last finished step.
    pub interruptions: u32,
}

impl Record for GenerationRecord {
    const KIND: Kind = Kind::Generation;
}

impl GenerationRecord {
    pub fn find(store: &dyn Store, id: Option<GenerationId>) -> Result<Self> {
        let record: Option<Self> = id.map_or(Ok(None), |id| store.read(&key(id.number())))?;
        record
            .filter(|record| Some(record.generation.id) == id)
            .ok_or_else(|| Error::not_found("The generation"))
    }

    pub fn detail(self, store: &dyn Store) -> Result<GenerationDetail> {
        let mut tool_calls: Vec<ToolCall> =
            store.list(&Span::children(self.generation.id.number(), 0u32, usize::MAX))?;
        for call in &mut tool_calls {
            call.message_id = self.reply_message;
        }
        Ok(GenerationDetail {
            generation: self.generation,
            attempts: self.attempts,
            tasks: Empty::default(),
            steering: Empty::default(),
            tool_calls,
            artifacts: Empty::default(),
            version: self.version.map(|id| versions::find(store, Some(id))).transpose()?,
        })
    }

    pub(super) fn add_attempt(&mut self, cx: &mut Context<'_>, reason: AttemptReason, model: &Model) {
        let generation = &mut self.generation;
        generation.attempt_count += 1;
        generation.active_attempt_id = AttemptId::new(generation.id.chat_key(), cx.random.u64(..));
        generation.progress = queued(model);
        self.attempts.push(Attempt {
            id: generation.active_attempt_id,
            generation_id: generation.id,
            number: generation.attempt_count,
            reason,
            progress: queued(model),
            finish_reason: None,
            created_at: cx.now,
            worker_id: (),
            heartbeat_at: (),
            lease_expires_at: (),
        });
        self.final_cursor = None;
        self.spent = Spent::default();
    }

    pub(super) fn reason(&self) -> AttemptReason {
        self.attempts.last().map_or(AttemptReason::Initial, |attempt| attempt.reason)
    }

    pub fn count_interruption(mut self, store: &dyn Store) -> Result<()> {
        self.spent.interruptions += 1;
        self.save(store)
    }

    pub(super) fn count_step(&mut self, usage: Option<Usage>, millis: u64) {
        self.spent = Spent { steps: self.spent.steps + 1, millis, interruptions: 0, ..self.spent };
        let Some(Usage { input_tokens, cached_tokens, output_tokens }) = usage else { return };
        let total = input_tokens.saturating_add(output_tokens);
        self.spent.tokens = self.spent.tokens.saturating_add(total.saturating_sub(cached_tokens));
        let add = |sum: &mut Option<u64>, more| *sum = Some(sum.unwrap_or(0).saturating_add(more));
        let progress = &mut self.generation.progress;
        add(&mut progress.input_tokens, input_tokens);
        add(&mut progress.output_tokens, output_tokens);
        add(&mut progress.total_tokens, total);
    }

    pub(super) fn save(&mut self, store: &dyn Store) -> Result<()> {
        if let Some(attempt) = self.attempts.last_mut() {
            attempt.progress.clone_from(&self.generation.progress);
            attempt.finish_reason = (attempt.progress.status == Status::Succeeded).then(|| "stop".into());
        }
        store.write(&key(self.generation.id.number()), self)
    }
}

pub(super) fn queued(model: &Model) -> Progress {
    Progress {
        status: Status::Queued,
        model_provider: model.provider().into(),
        model_id: model.id().into(),
        input_tokens: None,
        output_tokens: None,
        total_tokens: None,
        cost: (),
        error: None,
        started_at: None,
        completed_at: None,
    }
}
