//! Reads request bodies within the memory that all chats of an isolate share. Large ones take turns.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use viby_core::chat::Request;
use viby_core::error::{Error, Result};
use viby_core::time::Timestamp;
use web_sys::ReadableStream;

use crate::platform::streams::Reader;
use crate::platform::{now, sleep};

const SMALL_BYTES: usize = 1 << 20;
/// For all large bodies together. Parsing or inflating one takes as much again.
const BUDGET_BYTES: usize = 32 << 20;
const PATIENCE_MS: u64 = 20_000;
const POLL_MS: u64 = 25;
/// A request whose object is reset never gives its share back, so shares lapse.
const SHARE_MS: u64 = 120_000;

pub struct Body {
    pub bytes: Vec<u8>,
    share: Option<Rc<Share>>,
}

struct Share {
    bytes: usize,
    lapses: Timestamp,
}

thread_local!(static SHARES: RefCell<Vec<Weak<Share>>> = RefCell::default());

/// `length` is zero if the client did not say.
pub async fn read(request: &Request, stream: Option<ReadableStream>, length: usize) -> Result<Body> {
    let mut body = Body { bytes: Vec::with_capacity(length.min(SMALL_BYTES)), share: None };
    if stream.is_none() {
        return Ok(body);
    }
    let (mut reader, limit) = (Reader::bulk(stream, length)?, request.body_limit());
    while reader.read(&mut body.bytes).await? {
        if body.bytes.len() > limit {
            reader.cancel().await;
            return Err(request.body_too_large());
        }
        if body.bytes.len() >= SMALL_BYTES && body.share.is_none() {
            let most = if length == 0 { limit + SMALL_BYTES } else { length };
            body.share = Some(take_share(most).await?);
            body.bytes.reserve_exact(most.saturating_sub(body.bytes.len()));
        }
    }
    Ok(body)
}

/// It polls, because the runtime does not let one object's work wake another's.
async fn take_share(bytes: usize) -> Result<Rc<Share>> {
    for _ in 0..PATIENCE_MS / POLL_MS {
        let granted = SHARES.with_borrow_mut(|shares| {
            shares.retain(|share| share.upgrade().is_some_and(|share| share.lapses > now()));
            let taken: usize = shares.iter().filter_map(Weak::upgrade).map(|share| share.bytes).sum();
            let share = (taken == 0 || taken + bytes <= BUDGET_BYTES)
                .then(|| Rc::new(Share { bytes, lapses: now().plus(SHARE_MS) }))?;
            shares.push(Rc::downgrade(&share));
            Some(share)
        });
        match granted {
            Some(share) => return Ok(share),
            None => sleep(POLL_MS).await,
        }
    }
    Err(Error::unavailable("too many large uploads are being read at once"))
}
