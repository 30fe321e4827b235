//! The requests that start, stop and restart generations. One that lacks a ticket returns `None`.

use super::reply::Outcome;
use super::{ChatRecord, Context, Request, Runs};
use crate::access::Ticket;
use crate::error::{Error, ErrorCode, Result};
use crate::generation::{GenerationRecord, Run};
use crate::id::ChatId;
use crate::protocol::{
    AttemptReason, CancelInput, CreateChatInput, CreatedChat, GenerateInput, GenerationRef, GenerationReply,
    StartedGeneration, Status, Version,
};

pub(super) fn create_chat(
    cx: &mut Context<'_>,
    runs: &mut Runs,
    id: ChatId,
    request: &Request,
    input: CreateChatInput,
    ticket: Option<Ticket>,
) -> Result<Option<Outcome>> {
    let metadata = input.metadata.clone().metadata().unwrap_or_default();
    let mut chat = ChatRecord::new(cx, id, &request.scope, input.title.clone().text(), metadata);
    let generation = match input.into_generation() {
        Some(input) => match start(cx, runs, &mut chat, None, input, ticket)? {
            None => return Ok(None),
            started => started,
        },
        None => chat.save(cx).map(|()| None)?,
    };
    Outcome::json(&CreatedChat { chat: chat.chat, generation }).map(Some)
}

pub(super) fn prompt(
    cx: &mut Context<'_>,
    runs: &mut Runs,
    mut chat: ChatRecord,
    base: Option<Version>,
    input: GenerateInput,
    ticket: Option<Ticket>,
) -> Result<Option<Outcome>> {
    let started = start(cx, runs, &mut chat, base, input, ticket)?;
    started.map(|generation| Outcome::json(&StartedGeneration { generation })).transpose()
}

fn start(
    cx: &mut Context<'_>,
    runs: &mut Runs,
    chat: &mut ChatRecord,
    base: Option<Version>,
    input: GenerateInput,
    ticket: Option<Ticket>,
) -> Result<Option<GenerationRef>> {
    cx.settings.model(input.model.clone().text().as_deref())?;
    let Some(ticket) = ticket else { return Ok(None) };
    let run = Run::start(cx, chat, base.map(|base| base.id), input, ticket)?;
    let id = run.generation().id;
    runs.insert(id, run);
    Ok(Some(GenerationRef { id, chat_id: chat.chat.id }))
}

pub(super) fn cancel(
    cx: &mut Context<'_>,
    runs: &mut Runs,
    record: GenerationRecord,
    input: CancelInput,
) -> Result<Outcome> {
    let mut generation = record.generation;
    if let Some(run) = runs.get_mut(&generation.id) {
        run.cancel(cx, input.reason.text().unwrap_or_else(|| "Cancelled.".into()))?;
        generation.clone_from(run.generation());
    }
    Outcome::json(&GenerationReply { generation })
}

pub(super) fn restart(
    cx: &mut Context<'_>,
    runs: &mut Runs,
    mut chat: ChatRecord,
    record: GenerationRecord,
    reason: AttemptReason,
    ticket: Option<Ticket>,
) -> Result<Option<Outcome>> {
    let refuse = |state| {
        let message =
            format!("Only a failed or cancelled generation can be retried or resumed; this one {state}.");
        Err(Error::new(ErrorCode::InvalidGenerationState, message))
    };
    match record.generation.progress.status {
        Status::Queued | Status::Running => return refuse("is running"),
        Status::Succeeded => return refuse("has succeeded"),
        Status::Failed | Status::Cancelled => {
            cx.settings.model(Some(&record.generation.configuration.model))?
        }
    };
    let Some(ticket) = ticket else { return Ok(None) };
    let run = Run::restart(cx, &mut chat, record, reason, ticket)?;
    let generation = run.generation().clone();
    runs.insert(generation.id, run);
    Outcome::json(&GenerationReply { generation }).map(Some)
}
