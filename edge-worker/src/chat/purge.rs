//! Removes an expired chat from all three stores.

use viby_core::chat::ChatRecord;
use viby_core::error::Result;

use super::Object;
use crate::bucket;
use crate::platform::now;
use crate::postgres::Database;

impl Object {
    /// Whether there was anything to purge. Each store is found through the next, so a crash leaves no orphan.
    pub(super) async fn purge(&self) -> Result<bool> {
        let _busy = self.outbox.busy.lock().await;
        let Some(chat) = ChatRecord::read(&self.store)?.filter(|chat| chat.is_expired(now())) else {
            return Ok(false);
        };
        let database = Database::connect().await?;
        bucket::remove_chat(chat.chat.id).await?;
        database.remove_chat(chat.chat.id).await?;
        let _filling = self.filling.lock().await;
        self.reset();
        self.erase().await?;
        Ok(true)
    }
}
