//! Renaming, deleting and restoring a chat.

use super::reply::Outcome;
use super::{ChatRecord, Context, feed};
use crate::error::{Error, ErrorCode, Result};
use crate::protocol::{ChatReply, DeleteChatInput, Deletion, DeletionReply, News, UpdateChatInput};

pub(super) fn update(cx: &mut Context<'_>, mut chat: ChatRecord, input: UpdateChatInput) -> Result<Outcome> {
    let (title, metadata) = (input.title.text(), input.metadata.metadata());
    if title.is_none() && metadata.is_none() {
        return Err(Error::invalid("Give a title, metadata or both."));
    }
    chat.titled |= title.is_some();
    chat.chat.title = title.unwrap_or(chat.chat.title);
    chat.chat.metadata = metadata.unwrap_or(chat.chat.metadata);
    updated(cx, chat)
}

pub(super) fn delete(cx: &mut Context<'_>, mut chat: ChatRecord, input: DeleteChatInput) -> Result<Outcome> {
    if let Some(active) = chat.active.first() {
        let message = format!("The generation {active} is still active. Cancel it, then delete the chat.");
        return Err(Error::new(ErrorCode::InvalidGenerationState, message));
    }
    let retention = input.retention_ms.0.unwrap_or(cx.settings.retention);
    let purge_after = retention.map(|millis| cx.now.plus(millis.0));
    let deletion = Deletion { chat_id: chat.chat.id, deleted_at: cx.now, purge_after };
    chat.deletion = Some(deletion);
    chat.save(cx)?;
    feed::announce(cx, &chat, News::ChatDeleted {})?;
    Outcome::json(&DeletionReply { deletion })
}

pub(super) fn restore(cx: &mut Context<'_>, mut chat: ChatRecord) -> Result<Outcome> {
    if chat.is_expired(cx.now) || chat.deletion.take().is_none() {
        return Err(Error::not_found("A deleted chat that can be restored"));
    }
    updated(cx, chat)
}

fn updated(cx: &mut Context<'_>, mut chat: ChatRecord) -> Result<Outcome> {
    chat.save(cx)?;
    feed::announce(cx, &chat, News::ChatUpdated { chat: chat.chat.clone() })?;
    Outcome::json(&ChatReply { chat: chat.chat })
}
