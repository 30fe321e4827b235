//! The Durable Object that owns what is counted across one user's chats.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures_util::future::join_all;
use js_sys::Promise;
use viby_core::access::{RateLimit, Scope, Ticket};
use viby_core::error::Result;
use viby_core::id::{ChatId, ChatKey};
use wasm_bindgen::prelude::*;
use web_sys::{Request, Response};

use crate::calls::{self, ChatCall, ChatName, UserCall};
use crate::config::settings;
use crate::platform::sqlite::{Sqlite, number};
use crate::platform::{self, by_deadline, http, now};

/// How long a repeat of a request to create a chat finds the first one's chat.
const CREATION_MEMORY_MS: u64 = 24 * 60 * 60 * 1_000;

const AUDIT_TIMEOUT_MS: u64 = 5_000;

#[wasm_bindgen]
pub struct UserObject(Rc<User>);

struct User {
    sqlite: Sqlite,
    /// Whether this instance has made its tables and dropped what has expired. Counting requests stores nothing.
    tidied: Cell<bool>,
    rate: RefCell<Option<RateLimit>>,
}

#[wasm_bindgen]
impl UserObject {
    #[wasm_bindgen(constructor)]
    pub fn new(state: &JsValue) -> Self {
        Self(Rc::new(User { sqlite: Sqlite::of(state), tidied: Cell::new(false), rate: RefCell::new(None) }))
    }

    pub fn fetch(&self, request: Request) -> Promise {
        let user = self.0.clone();
        platform::start(async move { http::conclude(user.answer(&request).await) })
    }
}

impl User {
    async fn answer(&self, request: &Request) -> Result<Response> {
        let (scope, call): (Scope, UserCall) = calls::receive(request)?;
        match call {
            UserCall::TakeRequests(wanted) => {
                let limits = settings()?.limits;
                let granted = self
                    .rate
                    .borrow_mut()
                    .get_or_insert_with(|| RateLimit::new(&limits, now()))
                    .take(wanted, now());
                http::json(200, &granted)
            }
            UserCall::NameChat { key, proposed } => http::json(200, &self.name_chat(&key, proposed)?),
            UserCall::TakeTicket(ticket, chat) => {
                http::json(200, &self.take_ticket(&scope, ticket, chat).await?)
            }
            UserCall::ReturnTicket(ticket) => http::json(200, &self.return_ticket(ticket)?),
        }
    }

    fn tables(&self) -> Result<&Sqlite> {
        if !self.tidied.get() {
            self.sqlite.execute(include_str!("../../migrations/objects/user_0001.sql"), &[])?;
            let oldest = number(now().0.unsigned_abs().saturating_sub(CREATION_MEMORY_MS));
            self.sqlite.execute("DELETE FROM creations WHERE created_at < ?", &[oldest])?;
            self.tidied.set(true);
        }
        Ok(&self.sqlite)
    }

    fn name_chat(&self, key: &str, proposed: ChatId) -> Result<ChatId> {
        let known = self.tables()?.query("SELECT chat_id FROM creations WHERE key = ?", &[key.into()])?;
        if let Some(id) = known.first().and_then(|row| ChatId::parse(&row.text(0))) {
            return Ok(id);
        }
        let row = [key.into(), proposed.to_string().into(), number(now().0.unsigned_abs())];
        self.sqlite.execute("INSERT INTO creations VALUES (?, ?, ?)", &row)?;
        Ok(proposed)
    }

    async fn take_ticket(&self, scope: &Scope, ticket: Ticket, chat: ChatKey) -> Result<()> {
        let limits = settings()?.limits;
        let is_full = || Ok(self.tickets()?.len() as u64 >= limits.active_generations.0);
        if is_full()? {
            self.audit(scope).await?;
        }
        match is_full() {
            Ok(false) => self
                .sqlite
                .execute("INSERT INTO tickets VALUES (?, ?)", &[ticket.0.into(), chat.to_string().into()]),
            Ok(true) => Err(Ticket::refusal(&limits)),
            Err(error) => Err(error),
        }
    }

    /// A crash can lose a ticket's return, so a user is refused only after each chat has confirmed its ticket.
    async fn audit(&self, scope: &Scope) -> Result<()> {
        let checks = self.tickets()?.into_iter().map(async |(ticket, key)| {
            let held = by_deadline(
                AUDIT_TIMEOUT_MS,
                "an audit",
                ChatName::new(scope, key).ask(&ChatCall::Holds(ticket)),
            )
            .await
            .unwrap_or(true);
            if held { Ok(()) } else { self.return_ticket(ticket) }
        });
        join_all(checks).await.into_iter().collect()
    }

    fn return_ticket(&self, ticket: Ticket) -> Result<()> {
        self.tables()?.execute("DELETE FROM tickets WHERE ticket = ?", &[ticket.0.into()])
    }

    fn tickets(&self) -> Result<Vec<(Ticket, ChatKey)>> {
        let rows = self.tables()?.query("SELECT ticket, chat_key FROM tickets", &[])?;
        Ok(rows
            .iter()
            .filter_map(|row| Some((Ticket(row.number(0) as u32), ChatKey::parse(&row.text(1))?)))
            .collect())
    }
}
