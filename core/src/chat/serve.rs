//! Takes a request to the code for its route. What a path names is looked up first, so 404 wins over 400.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::reply::Outcome;
use super::{
    ChatRecord, Context, EntryDetail, Listing, Reply, Request, Runs, Supplies, Topic, commits, diffs, feed,
    imports, lifecycle, log, messages, prompts, versions,
};
use crate::error::{Error, ErrorCode, Result};
use crate::generation::GenerationRecord;
use crate::id::ChatId;
use crate::protocol::{
    AttemptReason, ChatDetail, ChatQuery, ChatRef, Cursor, MessageReply, Operation, PageQuery, parse_body,
    parse_query,
};
use crate::store::{Kind, Record};

/// What a request with an idempotency key did. It is stored in the transaction that did it.
#[derive(Serialize, Deserialize)]
struct Receipt {
    fingerprint: String,
    outcome: Outcome,
}

impl Record for Receipt {
    const KIND: Kind = Kind::Receipt;
}

enum Answer {
    Done(Outcome),
    Other(Reply),
}

pub(super) fn serve(
    cx: &mut Context<'_>,
    runs: &mut Runs,
    request: &Request,
    supplies: &Supplies<'_>,
) -> Result<Reply> {
    let chat = match request.new_chat {
        Some(_) => ChatRecord::read(cx.store)?.map(|chat| creator(chat, request)).transpose()?,
        None => Some(ChatRecord::owned(cx.store, request)?),
    };
    let key = request.idempotency_key.as_deref().map(|key| (key, fingerprint(request, supplies.body)));
    if let Some((key, fingerprint)) = &key
        && let Some(receipt) = cx.store.read::<Receipt>(key)?
    {
        chat.map(|chat| chat.unless_deleted(request)).transpose()?;
        if receipt.fingerprint != *fingerprint {
            let message = "This Idempotency-Key was already used for a different request. Send a new key.";
            return Err(Error::new(ErrorCode::IdempotencyKeyReused, message));
        }
        return render(cx, receipt.outcome, request.entries);
    }

    let answer = match (chat, request.new_chat) {
        (Some(chat), None) => route(cx, runs, chat, request, supplies)?,
        (None, Some(id)) => create(cx, runs, id, request, supplies)?,
        _ => return Err(Error::unavailable("a new chat's key is taken")),
    };
    match (answer, key) {
        (Answer::Other(reply), _) => Ok(reply),
        (Answer::Done(outcome), None) => render(cx, outcome, request.entries),
        (Answer::Done(outcome), Some((key, fingerprint))) => {
            let receipt = Receipt { fingerprint, outcome };
            cx.store.write(key, &receipt)?;
            render(cx, receipt.outcome, request.entries)
        }
    }
}

/// A chat that is to be created can exist already only if this request is a repeat.
fn creator(chat: ChatRecord, request: &Request) -> Result<ChatRecord> {
    if chat.scope == request.scope { Ok(chat) } else { Err(Error::unavailable("a new chat's key is taken")) }
}

fn fingerprint(request: &Request, body: &[u8]) -> String {
    let target = serde_json::to_vec(&(request.target, &request.query)).unwrap_or_default();
    format!("{:016x}", xxh3_64_with_seed(body, xxh3_64(&target)))
}

fn render(cx: &mut Context<'_>, outcome: Outcome, detail: EntryDetail) -> Result<Reply> {
    let Some(version) = outcome.entries.filter(|_| detail != EntryDetail::None) else {
        return Ok(Reply::Json(outcome.json.into()));
    };
    Listing::entries(&outcome.json, version.chat_key(), &cx.tree(version.number())?, detail)
        .map(Reply::Listing)
}

fn create(
    cx: &mut Context<'_>,
    runs: &mut Runs,
    id: ChatId,
    request: &Request,
    supplies: &Supplies<'_>,
) -> Result<Answer> {
    let body = supplies.body;
    Ok(match (request.target.operation, &supplies.export) {
        (Operation::ImportChat, _) => Answer::Done(imports::import(cx, id, request, body)?),
        (Operation::ForkVersion, None) => Answer::Other(Reply::NeedsExport),
        (Operation::ForkVersion, Some(export)) => {
            Answer::Done(imports::fork(cx, id, request, export, parse_body(body)?)?)
        }
        _ => ticketed(prompts::create_chat(cx, runs, id, request, parse_body(body)?, supplies.ticket)?),
    })
}

fn route(
    cx: &mut Context<'_>,
    runs: &mut Runs,
    chat: ChatRecord,
    request: &Request,
    supplies: &Supplies<'_>,
) -> Result<Answer> {
    use Answer::{Done, Other};

    let Request { target, query, .. } = request;
    let chat = if target.operation == Operation::RestoreChat { chat } else { chat.unless_deleted(request)? };
    let (store, body, ticket) = (cx.store, supplies.body, supplies.ticket);
    let version = || versions::find(store, target.version);
    let generation = || GenerationRecord::find(store, target.generation);
    let topic = || generation().map(|record| Topic::Generation(record.generation.id));
    let confirm = |named: ChatRef| {
        (ChatId::parse(&named.chat_id) == Some(chat.chat.id)).then_some(()).ok_or_else(|| request.not_found())
    };

    Ok(match target.operation {
        Operation::GetChat => Other(detail(cx, chat, parse_query(query)?)?),
        Operation::UpdateChat => Done(lifecycle::update(cx, chat, parse_body(body)?)?),
        Operation::DeleteChat => Done(lifecycle::delete(cx, chat, parse_body(body)?)?),
        Operation::RestoreChat => Done(lifecycle::restore(cx, chat)?),
        Operation::GetBlobs => Other(versions::blobs(store, &chat, parse_body(body)?)?),

        Operation::CommitChanges => Done(commits::commit(cx, chat, parse_body(body)?)?),
        Operation::StreamFeed => Other(feed::subscribe(cx, chat, resume_point(request)?)?),

        Operation::ListMessages => {
            let PageQuery { limit, after } = parse_query(query)?;
            Other(Reply::json(&messages::page(store, limit, after)?)?)
        }
        Operation::GetMessage => {
            Other(Reply::json(&MessageReply { message: messages::find(store, target.message)? })?)
        }
        Operation::CreateMessage => {
            let base = versions::latest(store, &chat)?;
            ticketed(prompts::prompt(cx, runs, chat, base, parse_body(body)?, ticket)?)
        }

        Operation::ListVersions => {
            let PageQuery { limit, after } = parse_query(query)?;
            Other(Reply::json(&versions::page(store, limit, after)?)?)
        }
        Operation::GetVersion => Done(versions::detail(version()?)?),
        Operation::GetChanges => Other(versions::changes(store, &version()?)?),
        Operation::GetDiff => Other(Reply::json(&diffs::diff(cx, &version()?, parse_query(query)?)?)?),
        Operation::GetArtifact => Other(versions::artifact(cx, &version()?, target.artifact)?),
        Operation::ApplyChanges => Done(versions::apply(cx, chat, version()?, parse_body(body)?)?),
        Operation::RestoreVersion => Done(versions::restore(cx, chat, version()?, parse_body(body)?)?),
        Operation::IterateVersion | Operation::CreateIteration => {
            let base = version()?;
            if target.chat.is_none() {
                confirm(parse_body(body)?)?;
            }
            ticketed(prompts::prompt(cx, runs, chat, Some(base), parse_body(body)?, ticket)?)
        }
        Operation::DownloadVersion | Operation::GetDownload => {
            let version = version()?;
            if target.chat.is_none() {
                confirm(parse_query(query)?)?;
            }
            let tree = cx.tree(version.number)?;
            Other(Reply::Archive(version, tree))
        }

        Operation::GetGeneration => Other(Reply::json(&generation()?.detail(store)?)?),
        Operation::StreamEvents => Other(Reply::Events {
            topic: topic()?,
            after: resume_point(request)?.unwrap_or_default(),
            opening: Vec::new(),
        }),
        Operation::ListEvents => Other(Reply::Json(log::page(store, topic()?, parse_query(query)?)?)),
        Operation::CancelGeneration => Done(prompts::cancel(cx, runs, generation()?, parse_body(body)?)?),
        Operation::RetryGeneration => {
            ticketed(prompts::restart(cx, runs, chat, generation()?, AttemptReason::Retry, ticket)?)
        }
        Operation::ResumeGeneration => {
            ticketed(prompts::restart(cx, runs, chat, generation()?, AttemptReason::Resume, ticket)?)
        }

        Operation::Health
        | Operation::OpenApi
        | Operation::Capabilities
        | Operation::ListChats
        | Operation::PurgeChats
        | Operation::CreateChat
        | Operation::ImportChat
        | Operation::ForkVersion => {
            return Err(Error::internal("a request reached a chat that is not its target"));
        }
    })
}

fn ticketed(outcome: Option<Outcome>) -> Answer {
    outcome.map_or(Answer::Other(Reply::NeedsTicket), Answer::Done)
}

fn detail(cx: &Context<'_>, chat: ChatRecord, query: ChatQuery) -> Result<Reply> {
    let messages = messages::page(cx.store, query.messages_limit, query.messages_after)?;
    let versions = versions::page(cx.store, query.versions_limit, query.versions_after)?;
    Reply::json(&ChatDetail {
        chat: chat.chat,
        messages: messages.messages,
        messages_next_cursor: messages.next_cursor,
        versions: versions.versions,
        versions_next_cursor: versions.next_cursor,
    })
}

fn resume_point(request: &Request) -> Result<Option<Cursor>> {
    let cursor = request.last_event_id.as_deref().map(str::parse).transpose();
    cursor.map_err(|rule| Error::invalid(format_args!("Last-Event-ID {rule}.")))
}
