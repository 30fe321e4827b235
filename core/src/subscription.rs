//! A client's side of an event stream: what to deliver, and when to reconnect or stop.

use serde::Deserialize;

use crate::protocol::{self, Cursor};
use crate::sse::{EventTooLarge, Frame, Item, Parser};

const MAX_RETRY_MS: u64 = 60_000;
const FIRST_REQUEST_RETRY_MS: u64 = 250;
/// Backoff stops growing here, so that a server that is back is found soon.
const BACKOFF_CEILING_MS: u64 = 5_000;

/// One subscription, across all its connections.
#[derive(Debug)]
pub struct Subscription {
    parser: Parser,
    progress: Progress,
    max_reconnects: u32,
}

#[derive(Debug, Default)]
struct Progress {
    cursor: Option<Cursor>,
    retry_ms: u64,
    /// Connections since the last sign of a healthy stream.
    fruitless: u32,
    next_is_superseded: bool,
    finished: bool,
    /// The new events, as the elements of a JSON array.
    ready: Vec<u8>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProtocolError {
    #[error("The response is not an event stream. Check baseUrl.")]
    NotAStream,
    #[error("The stream sent a frame that is not an event: {0}.")]
    Malformed(String),
    #[error("The stream sent a frame whose id is not its event's cursor.")]
    WrongId,
    #[error("The stream cannot be read: {0}.")]
    TooLarge(#[from] EventTooLarge),
}

/// What the device says of its network. Tries made while it is offline do not count, however long that lasts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Network {
    Online,
    Offline,
}

/// What to do after a connection has ended.
#[derive(Debug, PartialEq, Eq)]
pub enum Next {
    Reconnect { delay_ms: u64 },
    GiveUp,
}

#[derive(Deserialize)]
struct Head<'a> {
    cursor: &'a str,
    r#type: &'a str,
    #[serde(rename = "generationId", alias = "chatId")]
    _owner: &'a str,
}

impl<'a> Head<'a> {
    fn of(frame: &Frame<'a>) -> Result<Self, ProtocolError> {
        // Parsing here would double the work of the caller's own parse. The server's frames show all this up front.
        let plain = || {
            let rest = frame.data.strip_prefix(br#"{"cursor":""#)?.strip_prefix(frame.id)?;
            rest.strip_prefix(br#"","generationId":""#)
                .filter(|_| !frame.event.is_empty() && rest.ends_with(b"\"}"))?;
            Some(Self {
                cursor: str::from_utf8(frame.id).ok()?,
                r#type: str::from_utf8(frame.event).ok()?,
                _owner: "",
            })
        };
        let parsed = || {
            serde_json::from_slice(frame.data).map_err(|error| ProtocolError::Malformed(error.to_string()))
        };
        plain().map_or_else(parsed, Ok)
    }
}

impl Subscription {
    pub fn new(after: Option<Cursor>, retry_ms: u64, max_reconnects: u32) -> Self {
        let progress = Progress { cursor: after, retry_ms, ..Progress::default() };
        Self { parser: Parser::default(), progress, max_reconnects }
    }

    /// The `Last-Event-ID` for the next connection.
    pub fn cursor(&self) -> Option<Cursor> {
        self.progress.cursor
    }

    pub fn is_finished(&self) -> bool {
        self.progress.finished
    }

    pub fn receive(&mut self, chunk: &[u8]) -> Result<(), ProtocolError> {
        self.parser.push(chunk, |item| self.progress.item(item))
    }

    /// The server closed the stream in good order. A frame that this cut short comes again on the next connection.
    pub fn close(&mut self) {
        let _cut_short: Result<(), ProtocolError> = self.parser.finish(|item| match &item {
            Item::Event(frame) if serde_json::from_slice::<Head<'_>>(frame.data).is_err() => Ok(()),
            _ => self.progress.item(item),
        });
    }

    /// The events that have arrived since the last call, as one JSON array.
    pub fn take_events(&mut self) -> Option<Vec<u8>> {
        let mut events = std::mem::take(&mut self.progress.ready);
        events.push(b']');
        (events.len() > 1).then_some(events)
    }

    /// A connection failed or ended early. `jitter` is a random number from 0 to 1.
    pub fn disconnected(&mut self, network: Network, retry_after_ms: Option<u64>, jitter: f64) -> Next {
        self.parser = Parser::default();
        let progress = &mut self.progress;
        progress.next_is_superseded = false;
        if network == Network::Offline {
            return Next::Reconnect { delay_ms: BACKOFF_CEILING_MS };
        }
        if progress.fruitless >= self.max_reconnects {
            return Next::GiveUp;
        }
        let delay_ms = backoff(progress.retry_ms, progress.fruitless, jitter);
        progress.fruitless += 1;
        Next::Reconnect { delay_ms: delay_ms.max(retry_after_ms.unwrap_or(0)).min(MAX_RETRY_MS) }
    }
}

impl Progress {
    fn item(&mut self, item: Item<'_>) -> Result<(), ProtocolError> {
        match item {
            _ if self.finished => {}
            Item::Event(frame) => self.event(&frame)?,
            Item::Retry(millis) => self.retry_ms = millis,
            Item::Comment(comment) => match str::from_utf8(comment) {
                Ok(protocol::HEARTBEAT) => self.fruitless = 0,
                Ok(protocol::SUPERSEDED) => self.next_is_superseded = true,
                Ok(protocol::END) => self.finished = true,
                _ => {}
            },
        }
        Ok(())
    }

    fn event(&mut self, frame: &Frame<'_>) -> Result<(), ProtocolError> {
        let head = Head::of(frame)?;
        let cursor =
            head.cursor.parse().map_err(|error| ProtocolError::Malformed(format!("its cursor {error}")))?;
        if !frame.id.is_empty() && frame.id != head.cursor.as_bytes() {
            return Err(ProtocolError::WrongId);
        }
        let superseded = std::mem::take(&mut self.next_is_superseded);
        if self.cursor < Some(cursor) {
            self.cursor = Some(cursor);
            self.fruitless = 0;
            self.finished = protocol::is_terminal(head.r#type) && !superseded;
            self.ready.push(if self.ready.is_empty() { b'[' } else { b',' });
            self.ready.extend_from_slice(frame.data);
        }
        Ok(())
    }
}

/// Whether a reply with this status is worth another connection.
pub fn is_passing(status: u16) -> bool {
    matches!(status, 408 | 425 | 429 | 500..)
}

/// The wait before retry number `retries + 1`: it doubles each time, less up to a quarter at random.
fn backoff(first_ms: u64, retries: u32, jitter: f64) -> u64 {
    let full = first_ms.saturating_mul(1 << retries.min(16)).min(BACKOFF_CEILING_MS.max(first_ms));
    (full as f64 * (1.0 - jitter / 4.0)) as u64
}

/// The wait before a request that is safe to repeat is sent again, if it should be. `status` is `None` for no reply.
pub fn request_retry_ms(status: Option<u16>, retries: u32, jitter: f64) -> Option<u64> {
    matches!(status, None | Some(502..=504)).then(|| backoff(FIRST_REQUEST_RETRY_MS, retries, jitter))
}
