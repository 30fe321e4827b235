//! Refills an object whose storage is empty from Postgres and R2.

use std::rc::Rc;

use viby_core::chat::ChatRecord;
use viby_core::error::Result;
use viby_core::source::FileKind;
use viby_core::store::{Kind, Store};

use super::{FILL_TIMEOUT_MS, Object};
use crate::bucket;
use crate::calls::ChatName;
use crate::platform::by_deadline;
use crate::platform::streams::Reader;
use crate::postgres::Database;

impl Object {
    /// Gets the chat ready. Only Postgres can say that a chat does not exist, unless its id was made just now.
    pub(super) async fn load(self: &Rc<Self>, name: &ChatName, is_new: bool) -> Result<()> {
        if self.chat.borrow().is_some() {
            return Ok(());
        }
        let _filling = self.filling.lock().await;
        if self.chat.borrow().is_none() && !is_new && !self.exists()? {
            by_deadline(FILL_TIMEOUT_MS, "a reload", self.reload(name)).await?;
        }
        self.open().await
    }

    pub(super) fn exists(&self) -> Result<bool> {
        self.store.contains(Kind::Chat, ChatRecord::KEY)
    }

    /// Removes what a reload or a fork left behind when it failed part of the way.
    pub(super) async fn erase_leftovers(&self) -> Result<()> {
        let _filling = self.filling.lock().await;
        if self.exists()? || self.store.is_empty()? { Ok(()) } else { self.erase().await }
    }

    async fn reload(&self, name: &ChatName) -> Result<()> {
        let database = Database::connect().await?;
        let Some((mut chat, seq)) = database.find_chat(name).await? else { return Ok(()) };
        self.erase().await?;
        self.watch()?;

        let mut large_texts = Vec::new();
        let copied = database.each_record(chat.chat.id, |copy| match &copy.value {
            Some(value) => self.store.restore(copy.kind, &copy.key, copy.seq, value.as_bytes()),
            None if copy.kind == Kind::Binary => self.store.restore_remote(&copy),
            None => {
                large_texts.push(copy);
                Ok(())
            }
        });
        copied.await?;
        drop(database);
        for copy in large_texts {
            let (size, body) = bucket::get(chat.chat.id, FileKind::Text, &copy.key).await?;
            let text = Reader::whole(Some(body), size as usize, usize::MAX).await?.unwrap_or_default();
            self.store.restore(copy.kind, &copy.key, copy.seq, &text)?;
        }

        // The chat's own record comes last: with it, the store is whole.
        chat.reconcile(&self.store)?;
        self.store.transaction(|| {
            self.store.restore(Kind::Chat, ChatRecord::KEY, seq, &serde_json::to_vec(&chat)?)?;
            self.store.mark_copied(self.store.written()?)
        })
    }
}
