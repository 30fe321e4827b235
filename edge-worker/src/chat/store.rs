//! A chat's records in the object's SQLite. Its tables are made by the first write, so reading stores nothing.

use std::cell::Cell;

use viby_core::error::Result;
use viby_core::store::{Kind, Order, Span, Store};
use wasm_bindgen::JsValue;

use crate::platform::sqlite::{Row, Sqlite, number};
use crate::postgres::Copy;

/// Production refuses a row over 2 MB, though local workerd does not.
const ROW_BYTES: usize = 1_900_000;

pub struct SqlStore {
    pub sqlite: Sqlite,
    /// `None` when the tables must be looked at again.
    position: Cell<Option<Position>>,
    /// Whether anything but events has been written since this was last taken.
    pub changed: Cell<bool>,
}

#[derive(Clone, Copy, Default)]
struct Position {
    has_tables: bool,
    written: u64,
    copied: u64,
}

impl SqlStore {
    pub fn new(sqlite: Sqlite) -> Self {
        Self { sqlite, position: Cell::new(None), changed: Cell::new(false) }
    }

    pub fn transaction<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.sqlite.transaction(work).inspect_err(|_| self.position.set(None))
    }

    pub fn is_empty(&self) -> Result<bool> {
        Ok(!self.position()?.has_tables)
    }

    pub fn has_uncopied(&self) -> Result<bool> {
        self.position().map(|position| position.written > position.copied)
    }

    /// The oldest records after `seq` that Postgres lacks, without their values.
    pub fn uncopied(&self, seq: u64, limit: u64) -> Result<Vec<Copy>> {
        let parameters = [number(seq.max(self.position()?.copied)), number(limit)];
        let rows = self.query(
            "SELECT seq, size, kind, key FROM records WHERE seq > ? ORDER BY seq LIMIT ?",
            &parameters,
        )?;
        let copy = |row: &Row| {
            let kind = Kind::from_number(row.number(2) as u8)?;
            Some(Copy { kind, key: row.text(3), seq: row.number(0), size: row.number(1), value: None })
        };
        Ok(rows.iter().filter_map(copy).collect())
    }

    /// Notes that Postgres and R2 have everything up to `seq`, and lets go of the binary files among it.
    pub fn mark_copied(&self, seq: u64) -> Result<()> {
        let position = self.position()?;
        let range = [number(position.copied), number(seq), kind(Kind::Binary)];
        self.transaction(|| {
            let binaries = "seq > ? AND seq <= ? AND +kind = ?";
            self.sqlite.execute(
                &format!("DELETE FROM overflow WHERE seq IN (SELECT seq FROM records WHERE {binaries})"),
                &range,
            )?;
            self.sqlite.execute(&format!("UPDATE records SET value = NULL WHERE {binaries}"), &range)?;
            self.sqlite.execute("UPDATE state SET copied = ?", &[number(seq)])
        })?;
        self.position.set(Some(Position { copied: seq, ..position }));
        Ok(())
    }

    /// The `seq` of the latest write.
    pub fn written(&self) -> Result<u64> {
        Ok(self.position()?.written)
    }

    /// A record's `seq` and the length of its value.
    pub fn stat(&self, of: Kind, key: &str) -> Result<Option<(u64, u64)>> {
        let rows =
            self.query("SELECT seq, size FROM records WHERE kind = ? AND key = ?", &[kind(of), key.into()])?;
        Ok(rows.first().map(|row| (row.number(0), row.number(1))))
    }

    /// Writes a record under the `seq` that it had before.
    pub fn restore(&self, of: Kind, key: &str, seq: u64, value: &[u8]) -> Result<()> {
        self.insert(
            "INSERT OR REPLACE INTO records (value, seq, kind, key, size) VALUES (?, ?, ?, ?, ?)",
            of,
            key,
            seq,
            value,
        )
    }

    /// Notes a binary file whose bytes are in R2.
    pub fn restore_remote(&self, copy: &Copy) -> Result<()> {
        self.advance(copy.seq)?;
        let row = [number(copy.seq), kind(copy.kind), copy.key.as_str().into(), number(copy.size)];
        self.sqlite.execute("INSERT OR REPLACE INTO records (seq, kind, key, size) VALUES (?, ?, ?, ?)", &row)
    }

    pub async fn erase(&self) -> Result<()> {
        let erased = self.sqlite.erase().await;
        self.position.set(None);
        erased
    }

    fn position(&self) -> Result<Position> {
        if let Some(position) = self.position.get() {
            return Ok(position);
        }
        let mut position = Position::default();
        if !self.sqlite.query("SELECT 1 FROM sqlite_master WHERE name = 'state'", &[])?.is_empty() {
            for row in self.sqlite.query("SELECT (SELECT max(seq) FROM records), copied FROM state", &[])? {
                // Adding a blob that is already there uses up a `seq` and leaves no row.
                let copied = row.number(1);
                position = Position { has_tables: true, written: row.number(0).max(copied), copied };
            }
        }
        self.position.set(Some(position));
        Ok(position)
    }

    /// Gets ready to write the row with this `seq`.
    fn advance(&self, seq: u64) -> Result<()> {
        let position = self.position()?;
        if !position.has_tables {
            self.sqlite.execute(include_str!("../../../migrations/objects/chat_0001.sql"), &[])?;
        }
        self.position.set(Some(Position {
            has_tables: true,
            written: position.written.max(seq),
            ..position
        }));
        Ok(())
    }

    fn insert(&self, statement: &str, of: Kind, key: &str, seq: u64, value: &[u8]) -> Result<()> {
        self.advance(seq)?;
        let mut pieces = (0..).step_by(ROW_BYTES).zip(value.chunks(ROW_BYTES));
        let (_, head) = pieces.next().unwrap_or_default();
        self.sqlite.execute_with_blob(
            statement,
            head,
            &[number(seq), kind(of), key.into(), number(value.len() as u64)],
        )?;
        pieces.try_for_each(|(start, piece)| {
            self.sqlite.execute_with_blob(
                "INSERT INTO overflow (value, seq, start) VALUES (?, ?, ?)",
                piece,
                &[number(seq), number(start)],
            )
        })
    }

    fn query(&self, query: &str, parameters: &[JsValue]) -> Result<Vec<Row>> {
        if self.is_empty()? { Ok(Vec::new()) } else { self.sqlite.query(query, parameters) }
    }

    /// The whole value of a row of `seq, size, value`.
    fn value(&self, row: &Row) -> Result<Option<Vec<u8>>> {
        let size = row.number(1) as usize;
        let Some(mut value) = row.bytes(2) else { return Ok(None) };
        value.reserve_exact(size.saturating_sub(value.len()));
        for start in (value.len()..size).step_by(ROW_BYTES) {
            let at = [number(row.number(0)), number(start as u64)];
            for piece in self.sqlite.query("SELECT value FROM overflow WHERE seq = ? AND start = ?", &at)? {
                value.extend(piece.bytes(0).unwrap_or_default());
            }
        }
        Ok(Some(value))
    }
}

impl Store for SqlStore {
    fn get_many(&self, of: Kind, keys: &[String]) -> Result<Vec<Option<Vec<u8>>>> {
        let rows = match keys {
            [key] => self.query(
                "SELECT seq, size, value FROM records WHERE kind = ? AND key = ?",
                &[kind(of), key.into()],
            )?,
            _ => self.query(
                "SELECT seq, size, records.value FROM json_each(?) AS wanted
                 LEFT JOIN records ON kind = ? AND records.key = wanted.value ORDER BY wanted.rowid",
                &[serde_json::to_string(keys)?.into(), kind(of)],
            )?,
        };
        let mut values = rows.iter().map(|row| self.value(row)).collect::<Result<Vec<_>>>()?;
        values.resize(keys.len(), None);
        Ok(values)
    }

    fn contains(&self, of: Kind, key: &str) -> Result<bool> {
        Ok(self.stat(of, key)?.is_some())
    }

    fn scan(&self, of: Kind, span: &Span) -> Result<Vec<Vec<u8>>> {
        let order = if span.order == Order::Ascending { "ASC" } else { "DESC" };
        let query = format!(
            "SELECT seq, size, value FROM records WHERE kind = ? AND key > ? AND key < ? ORDER BY key {order} LIMIT ?"
        );
        let rows = self.query(
            &query,
            &[kind(of), span.above.as_str().into(), span.below.as_str().into(), number(span.limit as u64)],
        )?;
        rows.iter().filter_map(|row| self.value(row).transpose()).collect()
    }

    fn put(&self, of: Kind, key: &str, value: &[u8]) -> Result<()> {
        self.changed.set(self.changed.get() || of != Kind::Events);
        self.restore(of, key, self.position()?.written + 1, value)
    }

    fn add(&self, of: Kind, key: &str, value: &[u8]) -> Result<()> {
        if value.len() > ROW_BYTES && self.contains(of, key)? {
            return Ok(());
        }
        let statement = "INSERT OR IGNORE INTO records (value, seq, kind, key, size) VALUES (?, ?, ?, ?, ?)";
        self.insert(statement, of, key, self.position()?.written + 1, value)
    }
}

fn kind(kind: Kind) -> JsValue {
    (kind as u8).into()
}
