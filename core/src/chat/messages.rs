//! The conversation as people see it. What the model and its tools said on the way is in each generation's journal.

use super::{ChatRecord, Context};
use crate::error::{Error, Result};
use crate::id::{AttemptId, GenerationId, MessageId, PartId};
use crate::protocol::{Empty, Message, MessagePage, Page, PageCursor, PageSize, Part, PartContent, Role};
use crate::store::{Kind, Order, Record, Span, Store, key};
use crate::time::Timestamp;

impl Record for Message {
    const KIND: Kind = Kind::Message;
}

/// A part that is not in a message yet.
#[derive(Debug, Clone)]
pub(crate) struct LoosePart {
    pub id: PartId,
    pub attempt: Option<AttemptId>,
    pub content: PartContent,
    pub created_at: Timestamp,
}

/// Adds a message to the chat. The caller saves the chat.
pub(crate) fn append(
    cx: &mut Context<'_>,
    chat: &mut ChatRecord,
    generation: GenerationId,
    role: Role,
    content: String,
    parts: Vec<LoosePart>,
) -> Result<MessageId> {
    chat.messages += 1;
    let id = MessageId::new(generation.chat_key(), cx.tail(chat.messages));
    let parts = (0..).zip(parts).map(|(position, part)| Part {
        id: part.id,
        message_id: id,
        generation_id: Some(generation),
        attempt_id: part.attempt,
        position,
        content: part.content,
        created_at: part.created_at,
    });
    let message = Message {
        id,
        chat_id: chat.chat.id,
        generation_id: Some(generation),
        role,
        content,
        finish_reason: (role == Role::Assistant).then(|| "stop".into()),
        parts: parts.collect(),
        attachments: Empty::default(),
        created_at: cx.now,
    };
    cx.store.write(&key(chat.messages), &message)?;
    Ok(id)
}

pub(super) fn find(store: &dyn Store, id: Option<MessageId>) -> Result<Message> {
    let message: Option<Message> = id.map_or(Ok(None), |id| store.read(&key(id.number())))?;
    message.filter(|message| Some(message.id) == id).ok_or_else(|| Error::not_found("The message"))
}

pub(super) fn page(store: &dyn Store, size: PageSize, after: PageCursor) -> Result<MessagePage> {
    let page = Page::of("messages", size, after)?;
    let found = store.list(&Span::numbered(page.after, Order::Ascending, page.size + 1))?;
    let (messages, next_cursor) = page.finish(found, |message: &Message| message.id.number());
    Ok(MessagePage { messages, next_cursor })
}

/// Up to `count` of the messages just before this one, oldest first.
pub(crate) fn before(store: &dyn Store, message: MessageId, count: usize) -> Result<Vec<Message>> {
    let mut messages = store.list(&Span::numbered(Some(message.number()), Order::Descending, count))?;
    messages.reverse();
    Ok(messages)
}
