//! The loop of an active generation: ask the model, run its calls, and ask again until it makes none.

use std::collections::BTreeMap;

use super::GenerationRecord;
use super::ending::Ending;
use super::events::EventLog;
use super::record::{Spent, queued};
use super::step::{CallParts, Step};
use crate::access::Ticket;
use crate::agent::Agent;
use crate::chat::messages::{self, LoosePart};
use crate::chat::{CallId, ChatRecord, Context, Effect, feed};
use crate::error::Result;
use crate::id::{AttemptId, GenerationId, PartId, VersionId};
use crate::model::{Finish, ModelError, ModelEvent, Reply};
use crate::protocol::{
    AttemptReason, Configuration, EventKind, GenerateInput, Generation, News, PartContent, PartErrorCode,
    Role, Status,
};
use crate::time::Timestamp;

/// A step that crashes the process every time must not do so for ever.
const MAX_INTERRUPTIONS: u32 = 5;
/// How many steps in a row may be cut short or malformed.
const MAX_FUMBLES: u32 = 4;
const FIRST_RETRY_MS: u64 = 500;
const LONGEST_RETRY_MS: u64 = 30_000;

#[derive(Debug)]
pub(crate) struct Run {
    pub(super) record: GenerationRecord,
    pub(super) log: EventLog,
    pub(super) agent: Agent,
    pub(super) phase: Phase,
    /// When the attempt would have started, had it never been interrupted.
    pub(super) began: Timestamp,
    /// The parts that were opened for the calls that are about to run, by the calls' ids.
    pub(super) call_parts: BTreeMap<String, CallParts>,
    /// Failed tries of the current step.
    retries: u32,
    time_limit_ms: u64,
}

#[derive(Debug)]
pub(super) enum Phase {
    /// Waiting for [`Effect::Proceed`] to come back.
    Ready,
    Listening {
        call: CallId,
        stalls_at: Timestamp,
        step: Step,
    },
    BackingOff {
        until: Timestamp,
    },
}

impl Run {
    pub fn start(
        cx: &mut Context<'_>,
        chat: &mut ChatRecord,
        base_version_id: Option<VersionId>,
        input: GenerateInput,
        ticket: Ticket,
    ) -> Result<Self> {
        let (alias, prompt, key) = (input.model.text(), input.prompt.0, chat.chat.id.chat_key());
        let (alias, model) = cx.settings.model(alias.as_deref())?;
        chat.generations += 1;
        let id = GenerationId::new(key, cx.tail(chat.generations));
        let text = PartContent::Text { text: prompt.clone() };
        let part = LoosePart {
            id: PartId::new(key, cx.random.u64(..)),
            attempt: None,
            content: text,
            created_at: cx.now,
        };
        let record = GenerationRecord {
            prompt_message: messages::append(cx, chat, id, Role::User, prompt.clone(), vec![part])?,
            generation: Generation {
                id,
                chat_id: chat.chat.id,
                base_version_id,
                active_attempt_id: AttemptId::new(key, 0),
                attempt_count: 0,
                prompt,
                configuration: Configuration {
                    model: alias.into(),
                    instructions: input.instructions.text(),
                    skills: serde_json::Map::new(),
                    metadata: input.metadata.metadata().unwrap_or_default(),
                },
                progress: queued(model),
                created_at: cx.now,
            },
            attempts: Vec::new(),
            reply_message: None,
            version: None,
            ticket,
            follows_latest: base_version_id.map_or(0, VersionId::number) == chat.versions,
            abandoned_steps: 0,
            final_cursor: None,
            spent: Spent::default(),
        };
        Self::restart(cx, chat, record, AttemptReason::Initial, ticket)
    }

    /// Queues a new attempt.
    pub fn restart(
        cx: &mut Context<'_>,
        chat: &mut ChatRecord,
        mut record: GenerationRecord,
        reason: AttemptReason,
        ticket: Ticket,
    ) -> Result<Self> {
        let alias = record.generation.configuration.model.clone();
        record.add_attempt(cx, reason, cx.settings.model(Some(&alias))?.1);
        record.ticket = ticket;
        if reason == AttemptReason::Retry {
            record.abandoned_steps = Agent::journal_length(cx.store, record.generation.id)?;
        }
        chat.active.push(record.generation.id);
        chat.save(cx)?;
        feed::announce(cx, chat, News::GenerationStarted { generation_id: record.generation.id })?;

        let mut run = Self::load(cx, chat, record)?;
        let Generation { prompt, attempt_count, .. } = &run.record.generation;
        if reason == AttemptReason::Initial {
            run.log.emit(cx, EventKind::GenerationCreated { prompt: prompt.clone() });
        }
        run.log.emit(cx, EventKind::AttemptQueued { number: *attempt_count, reason });
        Ok(run)
    }

    /// Goes on with an attempt whose process is gone, from its last finished step.
    pub fn recover(cx: &mut Context<'_>, id: GenerationId) -> Result<Self> {
        let record = GenerationRecord::find(cx.store, Some(id))?;
        let mut run = Self::load(cx, &ChatRecord::require(cx.store)?, record)?;
        run.log.fail_open_parts(cx, PartErrorCode::IncompletePart, "The server restarted.");
        if is_hopeless(&run.record) {
            run.fail(cx, format!("The server restarted {MAX_INTERRUPTIONS} times during one step."))?;
        }
        Ok(run)
    }

    fn load(cx: &mut Context<'_>, chat: &ChatRecord, mut record: GenerationRecord) -> Result<Self> {
        record.save(cx.store)?;
        let generation = &record.generation;
        // One that is about to be failed does not read the journal that may be what brings the process down.
        let skipped = if is_hopeless(&record) { u32::MAX } else { record.abandoned_steps };
        cx.effects.push(Effect::Proceed(generation.id));
        Ok(Self {
            log: EventLog::open(cx.store, generation.id, generation.active_attempt_id)?,
            agent: Agent::load(cx, &chat.chat.framework, generation, record.prompt_message, skipped)?,
            phase: Phase::Ready,
            began: Timestamp(cx.now.0.saturating_sub_unsigned(record.spent.millis)),
            call_parts: BTreeMap::new(),
            retries: 0,
            time_limit_ms: cx.settings.agent.max_duration_ms.0,
            record,
        })
    }

    pub fn generation(&self) -> &Generation {
        &self.record.generation
    }

    pub fn ticket(&self) -> Ticket {
        self.record.ticket
    }

    pub fn is_active(&self) -> bool {
        self.generation().progress.status.is_active()
    }

    pub fn flush(&mut self, cx: &mut Context<'_>) -> Result<()> {
        self.log.flush(cx, self.record.final_cursor)
    }

    pub fn next_wake(&self) -> Timestamp {
        match self.phase {
            Phase::Ready => self.deadline(),
            Phase::Listening { stalls_at: at, .. } | Phase::BackingOff { until: at } => {
                at.min(self.deadline())
            }
        }
    }

    /// Does the next thing that needs no waiting: one tool call, or one request to the model.
    pub fn proceed(&mut self, cx: &mut Context<'_>) -> Result<()> {
        if !matches!(self.phase, Phase::Ready) {
            return Ok(());
        }
        if self.generation().progress.status == Status::Queued {
            let progress = &mut self.record.generation.progress;
            (progress.status, progress.started_at) = (Status::Running, Some(cx.now));
            self.record.save(cx.store)?;
            let (number, reason) = (self.generation().attempt_count, self.record.reason());
            self.log.emit(cx, EventKind::AttemptStarted { number, reason });
        }
        if let Some(call) = self.agent.next_call() {
            cx.effects.push(Effect::Proceed(self.generation().id));
            return self.run_tool(cx, &call);
        }
        match self.exhausted(cx) {
            Some(limit) => self.fail(cx, limit),
            None => self.ask_model(cx),
        }
    }

    pub fn hear(&mut self, cx: &mut Context<'_>, from: CallId, events: Vec<ModelEvent>) -> Result<()> {
        for event in events {
            let Phase::Listening { call, stalls_at, step } = &mut self.phase else { break };
            if *call != from {
                break;
            }
            *stalls_at = cx.now.plus(cx.settings.agent.stall_timeout_ms.0);
            match event {
                ModelEvent::Progress => {}
                ModelEvent::Text(delta) => step.text(cx, &mut self.log, delta),
                ModelEvent::Arguments { index, name, delta } => {
                    step.arguments(cx, &mut self.log, index, &name, &delta)
                }
                ModelEvent::Finished(reply) => {
                    let step = std::mem::take(step);
                    self.finish_step(cx, step, reply)?;
                }
                ModelEvent::Failed(error) => self.retry_step(cx, error)?,
            }
        }
        Ok(())
    }

    pub fn tick(&mut self, cx: &mut Context<'_>) -> Result<()> {
        match self.phase {
            _ if cx.now < self.next_wake() => Ok(()),
            _ if cx.now >= self.deadline() => {
                self.fail(cx, limit_reached("time", "maxDurationMs", self.time_limit_ms))
            }
            Phase::Listening { .. } => {
                let silence = cx.settings.agent.stall_timeout_ms.0;
                self.retry_step(
                    cx,
                    ModelError::transient(format!(
                        "The model stalled: it timed out after {silence} ms of silence."
                    )),
                )
            }
            Phase::Ready | Phase::BackingOff { .. } => self.ask_model(cx),
        }
    }

    pub fn cancel(&mut self, cx: &mut Context<'_>, reason: String) -> Result<()> {
        self.end(cx, Ending::Cancelled(reason))
    }

    pub(super) fn fail(&mut self, cx: &mut Context<'_>, error: String) -> Result<()> {
        self.end(cx, Ending::Failed(error))
    }

    /// Leaves the current phase, and hangs up on the model if it was listening.
    pub(super) fn enter(&mut self, cx: &mut Context<'_>, phase: Phase) {
        if let Phase::Listening { call, .. } = std::mem::replace(&mut self.phase, phase) {
            cx.effects.push(Effect::AbortModel(call));
        }
    }

    fn deadline(&self) -> Timestamp {
        self.began.plus(self.time_limit_ms)
    }

    /// The reason not to take another step, if there is one.
    fn exhausted(&self, cx: &Context<'_>) -> Option<String> {
        let (spent, limits) = (&self.record.spent, &cx.settings.agent);
        if spent.steps >= limits.max_steps.0 {
            Some(limit_reached("step", "maxSteps", limits.max_steps.0))
        } else if spent.tokens >= limits.max_tokens.0 {
            Some(limit_reached("token", "maxTokens", limits.max_tokens.0))
        } else if self.agent.fumbles() >= MAX_FUMBLES {
            Some(format!(
                "The model's output was cut off, malformed or left in conflict {MAX_FUMBLES} times in a row."
            ))
        } else {
            None
        }
    }

    fn ask_model(&mut self, cx: &mut Context<'_>) -> Result<()> {
        let generation = self.generation();
        let model = match cx.settings.model(Some(&generation.configuration.model)) {
            Ok((_, model)) => model.clone(),
            Err(error) => return self.fail(cx, error.message),
        };
        let call = CallId { generation: generation.id, nonce: cx.random.u64(..) };
        cx.effects.push(Effect::CallModel(call, model, self.agent.prompt(&cx.settings.agent)));
        let stalls_at = cx.now.plus(cx.settings.agent.stall_timeout_ms.0);
        self.enter(cx, Phase::Listening { call, stalls_at, step: Step::default() });
        Ok(())
    }

    fn finish_step(&mut self, cx: &mut Context<'_>, step: Step, reply: Reply) -> Result<()> {
        // The reply is whole, so the connection is left to close by itself and be used again.
        self.phase = Phase::Ready;
        self.retries = 0;
        self.record.count_step(reply.usage, cx.now.since(self.began));
        if reply.finish == Finish::ContentFilter {
            return self.fail(cx, "The model's vendor refused or filtered its reply.".into());
        }
        let text = self.agent.hear(cx.store, reply.blocks, reply.finish)?;
        self.call_parts = step.finish(cx, &mut self.log, &text, self.agent.pending_calls());
        if self.agent.is_done() {
            let chat = ChatRecord::require(cx.store)?;
            match self.catch_up(cx, &chat) {
                Ok(true) => return self.succeed(cx, chat, text),
                Ok(false) => {}
                // The two sets of changes can pass a project's limits together.
                Err(refusal) if refusal.is_refusal() => {
                    self.agent.remind(
                        cx.store,
                        &format!("Your changes cannot be merged with newer ones: {refusal}"),
                    )?;
                }
                Err(error) => return Err(error),
            }
        }
        cx.effects.push(Effect::Proceed(self.generation().id));
        self.record.save(cx.store)
    }

    /// Gives up on what was streamed of this step. Earlier steps and their edits stay.
    fn retry_step(&mut self, cx: &mut Context<'_>, error: ModelError) -> Result<()> {
        let backoff = (FIRST_RETRY_MS << self.retries).min(LONGEST_RETRY_MS);
        let delay_ms = error.retry_after_ms.unwrap_or_else(|| cx.random.u64(backoff * 3 / 4..=backoff));
        let until = cx.now.plus(delay_ms);
        if !error.retryable
            || u64::from(self.retries) >= cx.settings.agent.max_retries.0
            || until >= self.deadline()
        {
            return self.fail(cx, error.message);
        }
        self.retries += 1;
        self.enter(cx, Phase::BackingOff { until });
        self.log.fail_open_parts(cx, PartErrorCode::IncompletePart, &error.message);
        self.log.emit(cx, EventKind::AttemptRetrying { retry: self.retries, delay_ms, error: error.message });
        Ok(())
    }
}

fn is_hopeless(record: &GenerationRecord) -> bool {
    record.spent.interruptions > MAX_INTERRUPTIONS
}

fn limit_reached(what: &str, option: &str, value: u64) -> String {
    format!(
        "The {what} limit was reached ({option} is {value}). The staged files are kept: resume to go on from them."
    )
}
