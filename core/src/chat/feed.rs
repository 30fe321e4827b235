//! A chat's feed: a short log of its versions and generations, for other tabs to follow.

use super::log::{self, Topic};
use super::{ChatRecord, Context, Reply, versions};
use crate::error::Result;
use crate::protocol::{Cursor, FeedEvent, News};

pub(crate) fn announce(cx: &mut Context<'_>, chat: &ChatRecord, news: News) -> Result<()> {
    let after = log::last_cursor(cx.store, Topic::Feed)?;
    let last = Cursor(after.0 + 1);
    let batch = batch(cx, chat, last, news)?;
    log::append(cx, Topic::Feed, after..last, batch, chat.deletion.map(|_| last))
}

/// A subscriber with no cursor starts from how things stand, and not from the beginning of the chat.
pub(super) fn subscribe(cx: &Context<'_>, chat: ChatRecord, after: Option<Cursor>) -> Result<Reply> {
    if let Some(after) = after {
        return Ok(Reply::Events { topic: Topic::Feed, after, opening: Vec::new() });
    }
    let news = News::Opened {
        chat: chat.chat.clone(),
        latest_version: versions::latest(cx.store, &chat)?,
        active_generation_ids: chat.active.clone(),
    };
    let after = log::last_cursor(cx.store, Topic::Feed)?;
    let opening = log::frames(&[batch(cx, &chat, after, news)?], None, None)?.bytes;
    Ok(Reply::Events { topic: Topic::Feed, after, opening })
}

fn batch(cx: &Context<'_>, chat: &ChatRecord, cursor: Cursor, news: News) -> Result<Vec<u8>> {
    Ok(serde_json::to_vec(&[FeedEvent { cursor, chat_id: chat.chat.id, news, created_at: cx.now }])?)
}
