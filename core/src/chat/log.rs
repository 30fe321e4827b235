//! The logs that subscribers follow. The events of one transaction are stored as one JSON array, under its last cursor.

use std::io::Write;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{ChatRecord, Context, Effect};
use crate::error::{Error, Result};
use crate::generation::GenerationRecord;
use crate::id::GenerationId;
use crate::protocol::{self, Cursor, EventQuery};
use crate::store::{Kind, Order, Span, Store, child_key};

/// How many batches are read at once.
const BATCHES: usize = 64;

/// Events as SSE frames.
#[derive(Debug, Clone)]
pub struct Frames {
    /// The cursor that a subscriber must hold for these to be its next.
    pub after: Cursor,
    pub last: Cursor,
    pub bytes: Vec<u8>,
    /// Whether the stream closes after these.
    pub ends: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Feed,
    Generation(GenerationId),
}

impl Topic {
    fn place(self) -> (Kind, u32) {
        match self {
            Self::Feed => (Kind::Feed, 0),
            Self::Generation(id) => (Kind::Events, id.number()),
        }
    }

    /// The cursor of the event that ended the log, while it stands.
    fn final_cursor(self, store: &dyn Store) -> Result<Option<Cursor>> {
        match self {
            Self::Feed => ChatRecord::require(store)?.deletion.map(|_| last_cursor(store, self)).transpose(),
            Self::Generation(id) => Ok(GenerationRecord::find(store, Some(id))?.final_cursor),
        }
    }
}

/// Stores the events after `cursors.start` up to `cursors.end`, and asks for them to be sent.
pub(crate) fn append(
    cx: &mut Context<'_>,
    topic: Topic,
    cursors: Range<Cursor>,
    batch: Vec<u8>,
    final_cursor: Option<Cursor>,
) -> Result<()> {
    let (kind, parent) = topic.place();
    cx.store.put(kind, &child_key(parent, cursors.end.0), &batch)?;
    cx.effects.push(Effect::Publish(topic, frames(&[batch], Some(cursors.start), final_cursor)?));
    Ok(())
}

pub(super) fn last_cursor(store: &dyn Store, topic: Topic) -> Result<Cursor> {
    let (kind, parent) = topic.place();
    let last = store.scan(kind, &Span { order: Order::Descending, ..Span::children(parent, 0u32, 1) })?;
    Ok(stored_events(&last, None)?.last().map(|event| event.cursor).unwrap_or_default())
}

/// The next stored frames for a subscriber at `after`. `None` means that it has them all, and more will come.
pub fn catch_up(store: &dyn Store, topic: Topic, after: Cursor) -> Result<Option<Frames>> {
    let final_cursor = topic.final_cursor(store)?;
    let frames = frames(&batches(store, topic, after)?, Some(after), final_cursor)?;
    Ok(match (frames.bytes.is_empty(), final_cursor) {
        (false, _) => Some(frames),
        (true, Some(_)) => {
            Some(Frames { bytes: format!(": {}\n\n", protocol::END).into(), ends: true, ..frames })
        }
        (true, None) => None,
    })
}

/// A [`protocol::EventPage`], made from the stored JSON as it is.
pub(super) fn page(store: &dyn Store, topic: Topic, query: EventQuery) -> Result<Vec<u8>> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Page {
        events: Vec<Box<RawValue>>,
        next_cursor: Option<Cursor>,
    }

    let limit = query.limit.0.map_or(100, |limit| limit.0 as usize);
    let mut page = Page { events: Vec::new(), next_cursor: None };
    while page.events.len() < limit {
        let after = page.next_cursor.or(query.after.0).unwrap_or_default();
        let batches = batches(store, topic, after)?;
        for event in stored_events(&batches, Some(after))?.into_iter().take(limit - page.events.len()) {
            page.events.push(event.json.to_owned());
            page.next_cursor = Some(event.cursor);
        }
        if batches.len() < BATCHES {
            break;
        }
    }
    Ok(serde_json::to_vec(&page)?)
}

pub(crate) fn batches(store: &dyn Store, topic: Topic, after: Cursor) -> Result<Vec<Vec<u8>>> {
    let (kind, parent) = topic.place();
    store.scan(kind, &Span::children(parent, after.0, BATCHES))
}

struct StoredEvent<'a> {
    cursor: Cursor,
    r#type: &'a str,
    json: &'a RawValue,
}

fn stored_events(batches: &[Vec<u8>], after: Option<Cursor>) -> Result<Vec<StoredEvent<'_>>> {
    #[derive(Deserialize)]
    struct Head<'a> {
        cursor: Cursor,
        r#type: &'a str,
    }

    let mut events = Vec::new();
    for batch in batches {
        for json in serde_json::from_slice::<Vec<&RawValue>>(batch)? {
            let Head { cursor, r#type } = serde_json::from_str(json.get())?;
            events.extend((Some(cursor) > after).then_some(StoredEvent { cursor, r#type, json }));
        }
    }
    Ok(events)
}

pub(super) fn frames(
    batches: &[Vec<u8>],
    after: Option<Cursor>,
    final_cursor: Option<Cursor>,
) -> Result<Frames> {
    let (mut bytes, mut last) = (Vec::new(), after.unwrap_or_default());
    for StoredEvent { cursor, r#type, json } in stored_events(batches, after)? {
        if protocol::is_terminal(r#type) && Some(cursor) != final_cursor {
            write!(bytes, ": {}\n\n", protocol::SUPERSEDED).map_err(Error::internal)?;
        }
        write!(bytes, "id: {cursor}\nevent: {type}\ndata: {json}\n\n").map_err(Error::internal)?;
        last = cursor;
    }
    Ok(Frames { after: after.unwrap_or_default(), last, bytes, ends: Some(last) == final_cursor })
}
