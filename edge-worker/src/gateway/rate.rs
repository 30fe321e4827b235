//! The rate limit. A user's object owns the count, and an isolate draws on it in advance to keep it off the hot path.

use std::cell::RefCell;
use std::collections::BTreeMap;

use viby_core::access::{RateLimit, Scope};
use viby_core::error::Result;
use viby_core::settings::UserLimits;
use viby_core::time::Timestamp;

use crate::calls::{UserCall, ask_user};
use crate::platform::{log, now, spawn};

/// An advance is this share of the burst, so that what idle isolates hold is never much of it.
const ADVANCE_SHARE: u64 = 50;
const LARGEST_ADVANCE: u64 = 100;
const USERS_REMEMBERED: usize = 10_000;
const DRAW_TIMEOUT_MS: u64 = 1_000;

#[derive(Default)]
struct Advance {
    requests: u64,
    drawing_since: Option<Timestamp>,
}

thread_local!(static ADVANCES: RefCell<BTreeMap<Scope, Advance>> = RefCell::default());

pub async fn admit(scope: &Scope, limits: &UserLimits) -> Result<()> {
    let spend = || {
        with_advance(scope, |advance| {
            advance.requests.checked_sub(1).map(|left| advance.requests = left).is_some()
        })
    };
    // A draw may have come back while this request was asking for itself.
    if !(spend() || take(scope, 1).await > 0 || spend()) {
        return Err(RateLimit::refusal(limits));
    }
    let size = (limits.request_burst.0 / ADVANCE_SHARE).min(LARGEST_ADVANCE);
    let should_draw = with_advance(scope, |advance| {
        let is_drawing = advance.drawing_since.is_some_and(|since| now().since(since) < DRAW_TIMEOUT_MS);
        (advance.requests < size / 4 && !is_drawing).then(|| advance.drawing_since = Some(now())).is_some()
    });
    if should_draw {
        let scope = scope.clone();
        spawn(async move {
            let granted = take(&scope, size).await;
            with_advance(&scope, |advance| {
                *advance = Advance { requests: advance.requests + granted, drawing_since: None }
            });
            Ok(())
        });
    }
    Ok(())
}

/// If the user's object cannot be reached, the requests are allowed: a limit must not become an outage.
async fn take(scope: &Scope, wanted: u64) -> u64 {
    ask_user(scope, &UserCall::TakeRequests(wanted)).await.unwrap_or_else(|error| {
        log(Err(error));
        wanted
    })
}

fn with_advance<T>(scope: &Scope, work: impl FnOnce(&mut Advance) -> T) -> T {
    ADVANCES.with_borrow_mut(|advances| {
        if advances.len() >= USERS_REMEMBERED {
            advances.clear();
        }
        work(advances.entry(scope.clone()).or_default())
    })
}
