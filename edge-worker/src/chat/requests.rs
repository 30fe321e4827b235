//! Serves a request of the API, and fetches what the state machine asks for on the way.

use std::rc::Rc;

use futures_util::FutureExt;
use futures_util::future::RemoteHandle;
use viby_core::access::Ticket;
use viby_core::chat::{Reply, Request, Supplies};
use viby_core::error::Result;
use web_sys::{ReadableStream, Response};

use super::{Object, bodies};
use crate::calls::{ChatName, UserCall, ask_user};

use crate::platform::{log, random, spawn, within};
use crate::postgres::Database;

/// How long a reply waits for the list of chats to show its change. The change is safe either way.
const LISTING_PATIENCE_MS: u64 = 1_500;

impl Object {
    pub(super) async fn serve(
        self: &Rc<Self>,
        name: &ChatName,
        request: &Request,
        body: Option<ReadableStream>,
        length: usize,
    ) -> Result<Response> {
        let operation = request.target.operation;
        let database = operation.changes_list().then(connect_meanwhile);
        let body = bodies::read(request, body, length).await?;

        let mut supplies = Supplies { body: &body.bytes, ..Supplies::default() };
        let reply = match self.try_serve(request, &supplies)? {
            Reply::NeedsTicket => self.serve_with_ticket(name, request, &mut supplies).await?,
            Reply::NeedsExport => self.serve_fork(request, &mut supplies).await?,
            reply => reply,
        };
        drop(body);

        if let Some(database) = database {
            let listed = within(LISTING_PATIENCE_MS, async { self.list_now(database.await?).await }).await;
            log(listed.unwrap_or(Ok(())));
        }
        self.render(operation.status(), reply).await
    }

    pub(super) fn try_serve(self: &Rc<Self>, request: &Request, supplies: &Supplies<'_>) -> Result<Reply> {
        self.transact(|chat, store, now| chat.serve(store, now, request, supplies))
    }

    async fn serve_with_ticket(
        self: &Rc<Self>,
        name: &ChatName,
        request: &Request,
        supplies: &mut Supplies<'_>,
    ) -> Result<Reply> {
        let _one_at_a_time = self.admitting.lock().await;
        // A repeat of this request may have been served meanwhile, and must not need a ticket of its own.
        match self.try_serve(request, supplies)? {
            Reply::NeedsTicket => {}
            reply => return Ok(reply),
        }
        let ticket = Ticket(u32::from_le_bytes(random()?));
        self.claimed.set(Some(ticket));
        let taken = ask_user(&request.scope, &UserCall::TakeTicket(ticket, name.key)).await;
        self.claimed.set(None);
        // A ticket that goes unused is reclaimed when the user next runs short.
        supplies.ticket = taken.map(|()| Some(ticket))?;
        self.try_serve(request, supplies)
    }
}

/// Starts the handshake, which then overlaps the request's own work.
fn connect_meanwhile() -> RemoteHandle<Result<Database>> {
    let (connecting, handle) = Database::connect().remote_handle();
    spawn(connecting.map(Ok));
    handle
}
