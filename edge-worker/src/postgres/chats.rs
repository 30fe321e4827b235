//! The table of chats, which answers every question that spans them.

use tokio_postgres::Row;
use tokio_postgres::types::Type;
use viby_core::access::Scope;
use viby_core::chat::ChatRecord;
use viby_core::error::{Error, Result};
use viby_core::id::ChatId;
use viby_core::protocol::{ChatPage, Metadata, Page};
use viby_core::time::Timestamp;

use super::{Database, column, without_nul};
use crate::calls::ChatName;
use crate::platform::now;

const RECORD: &str = "SELECT coalesce(verbatim, data::text), seq FROM viby.chats";

impl Database {
    /// `seq` is that of the record in its object.
    pub async fn put_chat(&self, chat: &ChatRecord, seq: u64) -> Result<()> {
        let json = serde_json::to_string(chat)?;
        let clean = without_nul(&json);
        let statement = "INSERT INTO viby.chats AS old (id, seq, data, verbatim) VALUES ($1::uuid, $2, $3::jsonb, $4)
            ON CONFLICT (id) DO UPDATE SET seq = excluded.seq, data = excluded.data, verbatim = excluded.verbatim
            WHERE excluded.seq > old.seq";
        let (id, seq, data, verbatim) = (
            chat.chat.id.to_string(),
            seq as i64,
            clean.as_ref().unwrap_or(&json),
            clean.as_ref().and(Some(&json)),
        );
        self.write(
            statement,
            &[(&id, Type::TEXT), (&seq, Type::INT8), (data, Type::TEXT), (&verbatim, Type::TEXT)],
        )
        .await
    }

    pub async fn find_chat(&self, name: &ChatName) -> Result<Option<(ChatRecord, u64)>> {
        let (low, high) = name.key.bounds();
        let query = format!("{RECORD} WHERE id BETWEEN $1::uuid AND $2::uuid AND tenant_id = $3");
        let parameters = [low.to_string(), high.to_string(), name.tenant.clone()];
        let rows = self.read(&query, &parameters.each_ref().map(|text| (text as _, Type::TEXT))).await?;
        rows.first().map(|row| Ok((record(row)?, column::<i64>(row, 1)?.unsigned_abs()))).transpose()
    }

    pub async fn list_chats(
        &self,
        scope: &Scope,
        containing: &Metadata,
        page: Page<(Timestamp, ChatId)>,
    ) -> Result<ChatPage> {
        let query = format!(
            "{RECORD} WHERE tenant_id = $1 AND user_id = $2 AND deleted_at IS NULL AND metadata @> $3::jsonb
               AND (updated_at, id) < ($4::timestamptz, $5::uuid)
             ORDER BY updated_at DESC, id DESC LIMIT $6::integer"
        );
        let filter = serde_json::to_string(containing)?;
        let (before, id) = match page.after {
            Some((updated_at, id)) => (updated_at.max(Timestamp(0)).to_string(), id),
            None => ("infinity".into(), ChatId::from_random([0; 16])),
        };
        let (tenant, user, filter) =
            (scope.tenant_id.clone(), scope.user_id.clone(), without_nul(&filter).unwrap_or(filter));
        let parameters = [tenant, user, filter, before, id.to_string(), (page.size + 1).to_string()];
        let rows = self.read(&query, &parameters.each_ref().map(|text| (text as _, Type::TEXT))).await?;
        let found = rows.iter().map(|row| Ok(record(row)?.chat)).collect::<Result<_, Error>>()?;
        let (chats, next_cursor) = page.finish(found, |chat| (chat.updated_at, chat.id));
        Ok(ChatPage { chats, next_cursor })
    }

    /// Deleted chats that can no longer be restored: those of one owner, or everyone's.
    pub async fn expired_chats(&self, owner: Option<&Scope>, limit: u64) -> Result<Vec<ChatName>> {
        let query = format!(
            "{RECORD} WHERE purge_after <= $1::timestamptz AND ($2 IS NULL OR (tenant_id = $2 AND user_id = $3))
             ORDER BY purge_after LIMIT $4::integer"
        );
        let (tenant, user) = owner.map(|scope| (scope.tenant_id.clone(), scope.user_id.clone())).unzip();
        let parameters = [Some(now().to_string()), tenant, user, Some(limit.to_string())];
        let rows = self.read(&query, &parameters.each_ref().map(|text| (text as _, Type::TEXT))).await?;
        rows.iter()
            .map(|row| record(row).map(|chat| ChatName::new(&chat.scope, chat.chat.id.chat_key())))
            .collect()
    }

    /// Every other table follows by cascade.
    pub async fn remove_chat(&self, id: ChatId) -> Result<()> {
        self.write("DELETE FROM viby.chats WHERE id = $1::uuid", &[(&id.to_string(), Type::TEXT)]).await
    }
}

fn record(row: &Row) -> Result<ChatRecord> {
    Ok(serde_json::from_str(column(row, 0)?)?)
}
