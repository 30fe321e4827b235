//! Copies a chat's records to Postgres and R2, behind the requests and streams that made them.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures_util::future::try_join_all;
use tokio::sync::Mutex;
use viby_core::chat::ChatRecord;
use viby_core::error::{Error, Result};
use viby_core::id::ChatId;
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
        let (mut sent, mut is_open) = (0, false);
        loop {
            if !is_open {
                database.begin().await?;
            }
            let Some(chat) = self.copy_chat(database).await? else { return Ok(()) };
            let (batch, is_last) = self.next_batch(sent)?;
            sent = batch.last().map_or(sent, |copy| copy.seq);
            is_open = !is_last
                && (is_open || batch.iter().any(|copy| !matches!(copy.kind, Kind::Text | Kind::Binary)));
            self.send(database, chat, batch).await?;
            if !is_open {
                database.commit().await?;
                self.store.mark_copied(sent)?;
            }
            if is_last {
                return Ok(());
            }
        }
    }

    async fn copy_chat(&self, database: &Database) -> Result<Option<ChatId>> {
        let (chat, stat) = (ChatRecord::read(&self.store)?, self.store.stat(Kind::Chat, ChatRecord::KEY)?);
        let Some((chat, (seq, _))) = chat.zip(stat) else { return Ok(None) };
        database.put_chat(&chat, seq).await?;
        Ok(Some(chat.chat.id))
    }

    /// The next records after `sent`, and whether they are all that there are.
    fn next_batch(&self, sent: u64) -> Result<(Vec<Copy>, bool)> {
        let mut batch = self.store.uncopied(sent, BATCH_ROWS)?;
        let found = batch.len();
        let starts = batch.iter().scan(0, |bytes, copy| Some(std::mem::replace(bytes, *bytes + copy.size)));
        let fitting = starts.take_while(|start| *start < BATCH_BYTES).count();
        batch.truncate(fitting);
        Ok((batch, fitting == found && (found as u64) < BATCH_ROWS))
    }

    async fn send(&self, database: &Database, chat: ChatId, mut batch: Vec<Copy>) -> Result<()> {
        // Everything is read before anything is awaited, since a record can be rewritten meanwhile.
        batch.sort_by_key(|copy| copy.kind);
        let (mut uploads, mut chat_row) = (Vec::new(), None);
        for copies in batch.chunk_by_mut(|copy, next| copy.kind == next.kind) {
            let kind = copies.first().map_or(Kind::Chat, |copy| copy.kind);
            let keys: Vec<String> = copies.iter().map(|copy| copy.key.clone()).collect();
            for (copy, value) in copies.iter_mut().zip(self.store.get_many(kind, &keys)?) {
                let value = value.unwrap_or_default();
                match kind {
                    Kind::Chat => chat_row = Some((serde_json::from_slice::<ChatRecord>(&value)?, copy.seq)),
                    Kind::Binary => uploads.push((FileKind::Artifact, copy.key.clone(), value)),
                    Kind::Text if copy.size > INLINE_TEXT_BYTES => {
                        uploads.push((FileKind::Text, copy.key.clone(), value))
                    }
                    _ => copy.value = Some(String::from_utf8(value).map_err(Error::internal)?),
                }
            }
        }
        try_join_all(
            uploads
                .into_iter()
                .map(async |(kind, checksum, bytes)| bucket::put(chat, kind, &checksum, bytes).await),
        )
        .await?;
        if let Some((record, seq)) = chat_row {
            database.put_chat(&record, seq).await?;
        }
        let tables = batch.chunk_by(|copy, next| copy.kind == next.kind).filter_map(|copies| {
            let kind = copies.first()?.kind;
            (kind != Kind::Chat).then(|| database.put_records(chat, kind, copies))
        });
        try_join_all(tables).await.map(drop)
    }
}
