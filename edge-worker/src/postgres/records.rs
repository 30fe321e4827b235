//! The copies of everything inside a chat.

use std::pin::pin;

use futures_util::TryStreamExt;
use tokio_postgres::types::Type;
use viby_core::error::Result;
use viby_core::id::ChatId;
use viby_core::store::Kind;

use super::{Database, Parameters, column, without_nul};

/// A record on its way to or from Postgres.
pub struct Copy {
    pub kind: Kind,
    pub key: String,
    pub seq: u64,
    pub size: u64,
    /// `None` for a file whose bytes are in R2.
    pub value: Option<String>,
}

/// The table of each kind that holds JSON.
fn table(kind: Kind) -> Option<&'static str> {
    match kind {
        Kind::Message => Some("messages"),
        Kind::Version => Some("versions"),
        Kind::Tree => Some("trees"),
        Kind::Generation => Some("generations"),
        Kind::Step => Some("steps"),
        Kind::ToolCall => Some("tool_calls"),
        Kind::Events => Some("event_batches"),
        Kind::Receipt => Some("receipts"),
        Kind::Feed => Some("feed_batches"),
        Kind::Chat | Kind::Text | Kind::Binary => None,
    }
}

impl Database {
    /// Writes copies that are all of one kind. Writing them again changes nothing.
    pub async fn put_records(&self, chat: ChatId, kind: Kind, copies: &[Copy]) -> Result<()> {
        let chat = chat.to_string();
        let keys: Vec<&str> = copies.iter().map(|copy| copy.key.as_str()).collect();
        let seqs: Vec<i64> = copies.iter().map(|copy| copy.seq as i64).collect();
        let values: Vec<Option<&str>> = copies.iter().map(|copy| copy.value.as_deref()).collect();
        let shared: Parameters<'_> = &[
            (&chat, Type::TEXT),
            (&keys, Type::TEXT_ARRAY),
            (&seqs, Type::INT8_ARRAY),
            (&values, Type::TEXT_ARRAY),
        ];

        let Some(table) = table(kind) else {
            let (sizes, is_text): (Vec<i64>, _) =
                (copies.iter().map(|copy| copy.size as i64).collect(), kind == Kind::Text);
            let statement = "INSERT INTO viby.blobs (chat_id, is_text, checksum, seq, content, size)
                SELECT $1::uuid, $6, * FROM unnest($2, $3, $4, $5) ON CONFLICT DO NOTHING";
            return self
                .write(statement, &[shared, &[(&sizes, Type::INT8_ARRAY), (&is_text, Type::BOOL)]].concat())
                .await;
        };
        let cleaned: Vec<Option<String>> = values.iter().map(|json| without_nul((*json)?)).collect();
        let statement = format!(
            "INSERT INTO viby.{table} AS old (chat_id, key, seq, data, verbatim)
             SELECT $1::uuid, key, seq, coalesce(cleaned, json)::jsonb, CASE WHEN cleaned IS NOT NULL THEN json END
             FROM unnest($2, $3, $4, $5) AS copy (key, seq, json, cleaned)
             ON CONFLICT (chat_id, key) DO UPDATE SET seq = excluded.seq, data = excluded.data, verbatim = excluded.verbatim
             WHERE excluded.seq > old.seq"
        );
        self.write(&statement, &[shared, &[(&cleaned, Type::TEXT_ARRAY)]].concat()).await
    }

    /// Hands `keep` every record of the chat but the chat's own, all from one snapshot.
    pub async fn each_record(&self, chat: ChatId, mut keep: impl FnMut(Copy) -> Result<()>) -> Result<()> {
        let records = Kind::ALL.into_iter().filter_map(|kind| {
            let (number, table) = (kind as u8, table(kind)?);
            Some(format!("SELECT {number}, key, seq, 0, coalesce(verbatim, data::text) FROM viby.{table} WHERE chat_id = $1::uuid"))
        });
        let (text, binary) = (Kind::Text as u8, Kind::Binary as u8);
        let blobs = format!(
            "SELECT CASE WHEN is_text THEN {text} ELSE {binary} END, checksum, seq, size, content
             FROM viby.blobs WHERE chat_id = $1::uuid"
        );
        let query = records.chain([blobs]).collect::<Vec<_>>().join(" UNION ALL ");

        let mut rows = pin!(self.stream(&query, &[(&chat.to_string(), Type::TEXT)]).await?);
        while let Some(row) = rows.try_next().await? {
            let Some(kind) = Kind::from_number(column::<i32>(&row, 0)? as u8) else { continue };
            let (seq, size) =
                (column::<i64>(&row, 2)?.unsigned_abs(), column::<i64>(&row, 3)?.unsigned_abs());
            keep(Copy { kind, key: column(&row, 1)?, seq, size, value: column(&row, 4)? })?;
        }
        Ok(())
    }
}
