//! Copies a chat's records to Postgres and R2, behind the requests and streams that made them.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures_util::future::try_join_all;
use tokio::sync::Mutex;
use viby_core::chat::ChatRecord;
use viby_core::error::{Error, Result};

use viby_core::source::FileKind;
use viby_core::store::{Kind, Store};

use super::Object;
use crate::bucket;
use crate::platform::{sleep, spawn};
use crate::postgres::{Copy, Database};

/// Changes that come this close together are copied together.
const GATHER_MS: u64 = 250;
const BATCH_ROWS: u64 = 2_000;
const BATCH_BYTES: u64 = 2_000_000;
/// What a small binary file counts as, which keeps a batch to 40 uploads.
const UPLOAD_WEIGHT: u64 = 50_000;
/// A longer text goes to R2.
const INLINE_TEXT_BYTES: u64 = 1_000_000;

#[derive(Default)]
pub struct Outbox {
    /// Held while copying, and while purging, so that a late copy cannot bring a purged chat back.
    pub busy: Mutex<()>,
    is_planned: Cell<bool>,
    failures: Cell<u32>,
    /// The connection that listed the chat, kept for the copy that follows it.
    spare: RefCell<Option<Database>>,
}

struct Batch {
    /// By kind. The chat's own record is not among them.
    copies: Vec<Copy>,
    uploads: Vec<(FileKind, String, Vec<u8>)>,
    /// Every write up to this `seq` is in this batch or an earlier one.
    through: u64,
    is_last: bool,
}

impl Outbox {
    /// How long to wait before trying again.
    pub fn pause_ms(&self) -> u64 {
        (1_000 << self.failures.get().min(5)).min(8_000)
    }
}

impl Object {
    pub(super) fn copy_soon(self: &Rc<Self>) {
        if !self.outbox.is_planned.replace(true) {
            let object = self.clone();
            spawn(async move {
                sleep(GATHER_MS).await;
                object.outbox.is_planned.set(false);
                object.copy_all().await
            });
        }
    }

    /// Copies the chat's own row ahead of the rest, which is all that a list needs.
    pub(super) async fn list_now(&self, database: Database) -> Result<()> {
        self.copy_chat(&database).await?;
        if self.outbox.is_planned.get() {
            self.outbox.spare.replace(Some(database));
        }
        Ok(())
    }

    pub(super) async fn copy_all(&self) -> Result<()> {
        let _busy = self.outbox.busy.lock().await;
        let spare = self.outbox.spare.take();
        if !self.store.has_uncopied()? {
            return Ok(());
        }
        let outcome = async {
            self.drain(&if let Some(spare) = spare { spare } else { Database::connect().await? }).await
        }
        .await;
        self.outbox.failures.set(if outcome.is_ok() { 0 } else { self.outbox.failures.get() + 1 });
        outcome
    }

    /// Postgres always holds the chat as it was at one instant, so that a reload never finds half a change.
    /// File contents mean nothing until a version names them, so they alone may commit early.
    async fn drain(&self, database: &Database) -> Result<()> {
        let Some(chat) = ChatRecord::read(&self.store)?.map(|chat| chat.chat.id) else { return Ok(()) };
        let (mut sent, mut is_open) = (0, false);
        loop {
            let Batch { copies, uploads, through, is_last } = self.next_batch(sent)?;
            // Before the transaction where possible, so that a slow bucket pins no pooled connection.
            try_join_all(
                uploads
                    .into_iter()
                    .map(async |(kind, checksum, bytes)| bucket::put(chat, kind, &checksum, bytes).await),
            )
            .await?;
            if !is_open {
                database.begin().await?;
            }
            self.copy_chat(database).await?;
            let tables = copies.chunk_by(|copy, next| copy.kind == next.kind);
            try_join_all(
                tables.filter_map(|copies| Some(database.put_records(chat, copies.first()?.kind, copies))),
            )
            .await?;

            sent = through;
            is_open = !is_last
                && (is_open || copies.iter().any(|copy| !matches!(copy.kind, Kind::Text | Kind::Binary)));
            if !is_open {
                database.commit().await?;
                self.store.mark_copied(sent)?;
            }
            if is_last {
                return Ok(());
            }
        }
    }

    async fn copy_chat(&self, database: &Database) -> Result<()> {
        let (chat, stat) = (ChatRecord::read(&self.store)?, self.store.stat(Kind::Chat, ChatRecord::KEY)?);
        let Some((chat, (seq, _))) = chat.zip(stat) else { return Ok(()) };
        database.put_chat(&chat, seq).await
    }

    /// Everything is read at once, since a record can be rewritten while the batch is on its way.
    fn next_batch(&self, sent: u64) -> Result<Batch> {
        let mut copies = self.store.uncopied(sent, BATCH_ROWS)?;
        let found = copies.len();
        let weight =
            |copy: &Copy| if copy.kind == Kind::Binary { copy.size.max(UPLOAD_WEIGHT) } else { copy.size };
        let starts =
            copies.iter().scan(0, |bytes, copy| Some(std::mem::replace(bytes, *bytes + weight(copy))));
        copies.truncate(starts.take_while(|start| *start < BATCH_BYTES).count());
        let is_last = copies.len() == found && (found as u64) < BATCH_ROWS;
        let through = copies.last().filter(|_| !is_last).map_or(self.store.written()?, |copy| copy.seq);

        copies.retain(|copy| copy.kind != Kind::Chat);
        copies.sort_by_key(|copy| copy.kind);
        let mut uploads = Vec::new();
        for copies in copies.chunk_by_mut(|copy, next| copy.kind == next.kind) {
            let kind = copies.first().map_or(Kind::Chat, |copy| copy.kind);
            let keys: Vec<String> = copies.iter().map(|copy| copy.key.clone()).collect();
            for (copy, value) in copies.iter_mut().zip(self.store.get_many(kind, &keys)?) {
                // A binary that has no bytes here is in R2 already.
                let Some(value) = value else { continue };
                match kind {
                    Kind::Binary => uploads.push((FileKind::Artifact, copy.key.clone(), value)),
                    Kind::Text if copy.size > INLINE_TEXT_BYTES => {
                        uploads.push((FileKind::Text, copy.key.clone(), value))
                    }
                    _ => copy.value = Some(String::from_utf8(value).map_err(Error::internal)?),
                }
            }
        }
        Ok(Batch { copies, uploads, through, is_last })
    }
}
