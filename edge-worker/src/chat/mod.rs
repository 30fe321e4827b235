//! The Durable Object that is one chat's only writer. It stores first, and then sends, calls and copies.

mod bodies;
mod contents;
mod effects;
mod fork;
mod model;
mod outbox;
mod purge;
mod reload;
mod replies;
mod requests;
mod store;
mod subscribers;
mod wake;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use js_sys::Promise;
use tokio::sync::Mutex;
use viby_core::access::Ticket;
use viby_core::chat::{CallId, Chat};
use viby_core::error::Result;
use wasm_bindgen::prelude::*;
use web_sys::{AbortController, Request, Response};

use crate::calls::{self, ChatCall, ChatName};
use crate::platform::sqlite::Sqlite;
use crate::platform::{self, http};

#[wasm_bindgen]
pub struct ChatObject(Rc<Object>);

/// The longest that a reload or a fork may hold up the chat's other requests.
const FILL_TIMEOUT_MS: u64 = 300_000;

/// Everything here but the store is a cache, and may be lost at any moment.
struct Object {
    store: store::SqlStore,
    /// `None` until it is loaded, and again after a failure.
    chat: RefCell<Option<Chat>>,
    /// Held while the store is filled from Postgres or from another chat, and while it is erased.
    filling: Mutex<()>,
    /// Held while a ticket is asked for. That ticket is `claimed`, though it has no generation yet.
    admitting: Mutex<()>,
    claimed: Cell<Option<Ticket>>,
    model_calls: RefCell<BTreeMap<CallId, AbortController>>,
    subscribers: subscribers::Subscribers,
    outbox: outbox::Outbox,
    wake: wake::Wake,
}

#[wasm_bindgen]
impl ChatObject {
    #[wasm_bindgen(constructor)]
    pub fn new(state: &JsValue) -> Self {
        Self(Rc::new(Object {
            store: store::SqlStore::new(Sqlite::of(state)),
            chat: RefCell::default(),
            filling: Mutex::default(),
            admitting: Mutex::default(),
            claimed: Cell::default(),
            model_calls: RefCell::default(),
            subscribers: subscribers::Subscribers::default(),
            outbox: outbox::Outbox::default(),
            wake: wake::Wake::default(),
        }))
    }

    pub fn fetch(&self, request: Request) -> Promise {
        let object = self.0.clone();
        platform::start(async move { http::conclude(object.answer(&request).await) })
    }

    pub fn alarm(&self) -> Promise {
        let object = self.0.clone();
        platform::start(async move {
            platform::log(object.on_alarm().await);
            Ok(JsValue::UNDEFINED)
        })
    }
}

impl Object {
    async fn answer(self: &Rc<Self>, incoming: &Request) -> Result<Response> {
        let (name, call): (ChatName, ChatCall) = calls::receive(incoming)?;
        self.load(&name, matches!(call, ChatCall::Serve { chat_is_new: true, .. })).await?;
        match call {
            ChatCall::Serve { request, length, .. } => {
                self.serve(&name, &request, incoming.body(), length).await
            }
            ChatCall::Export(request) => self.export(&request),
            ChatCall::Purge => http::json(200, &self.purge().await?),
            ChatCall::Holds(ticket) => {
                let is_running = self.chat.borrow().as_ref().is_some_and(|chat| chat.holds(ticket));
                http::json(200, &(is_running || self.claimed.get() == Some(ticket)))
            }
        }
    }
}
