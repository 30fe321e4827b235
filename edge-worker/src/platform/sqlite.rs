//! A Durable Object's SQLite database and its alarm.

use js_sys::{Array, Promise, Uint8Array};
use viby_core::error::{Error, Result};
use viby_core::time::Timestamp;
use wasm_bindgen::prelude::*;

use super::{OrUnavailable, field, settled};

#[wasm_bindgen]
extern "C" {
    type Storage;

    #[wasm_bindgen(catch, method, js_name = transactionSync)]
    fn transaction_sync(this: &Storage, work: &mut dyn FnMut() -> Result<(), JsValue>)
    -> Result<(), JsValue>;

    #[wasm_bindgen(catch, method, js_name = setAlarm)]
    fn set_alarm(this: &Storage, at: f64) -> Result<Promise, JsValue>;

    #[wasm_bindgen(catch, method, js_name = deleteAlarm)]
    fn delete_alarm(this: &Storage) -> Result<Promise, JsValue>;

    #[wasm_bindgen(catch, method, js_name = deleteAll)]
    fn delete_all(this: &Storage) -> Result<Promise, JsValue>;

    #[wasm_bindgen(catch, method)]
    fn sync(this: &Storage) -> Result<Promise, JsValue>;

    type Sql;

    #[wasm_bindgen(catch, method, variadic)]
    fn exec(this: &Sql, query: &str, parameters: &[JsValue]) -> Result<Cursor, JsValue>;

    #[wasm_bindgen(catch, method, variadic, js_name = exec)]
    fn exec_with_blob(
        this: &Sql,
        query: &str,
        blob: &[u8],
        parameters: &[JsValue],
    ) -> Result<Cursor, JsValue>;

    type Cursor;

    #[wasm_bindgen(catch, method)]
    fn raw(this: &Cursor) -> Result<Cursor, JsValue>;

    #[wasm_bindgen(catch, method, js_name = toArray)]
    fn to_array(this: &Cursor) -> Result<Array, JsValue>;
}

pub struct Sqlite {
    storage: Storage,
    sql: Sql,
}

pub struct Row(Array);

impl Sqlite {
    /// `state` is what the runtime passes to a Durable Object's constructor.
    pub fn of(state: &JsValue) -> Self {
        let storage = field(state, "storage");
        Self { sql: field(&storage, "sql").unchecked_into(), storage: storage.unchecked_into() }
    }

    pub fn query(&self, query: &str, parameters: &[JsValue]) -> Result<Vec<Row>> {
        let rows =
            self.sql.exec(query, parameters).and_then(|cursor| cursor.raw()?.to_array()).or_unavailable()?;
        Ok(rows.iter().map(|row| Row(row.unchecked_into())).collect())
    }

    pub fn execute(&self, query: &str, parameters: &[JsValue]) -> Result<()> {
        self.sql.exec(query, parameters).map(drop).or_unavailable()
    }

    /// The first parameter is `blob`, which SQLite reads straight from wasm memory.
    pub fn execute_with_blob(&self, query: &str, blob: &[u8], parameters: &[JsValue]) -> Result<()> {
        self.sql.exec_with_blob(query, blob, parameters).map(drop).or_unavailable()
    }

    /// Keeps all of `work`'s writes, or none if it fails.
    pub fn transaction<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let (mut work, mut outcome) = (Some(work), Err(Error::internal("a transaction did not run")));
        let committed = self.storage.transaction_sync(&mut || {
            if let Some(work) = work.take() {
                outcome = work();
            }
            if outcome.is_ok() { Ok(()) } else { Err(JsValue::NULL) }
        });
        let value = outcome?;
        committed.or_unavailable().map(|()| value)
    }

    /// The alarm commits with the writes around it. If it cannot, the runtime resets the object.
    pub fn set_alarm(&self, at: Timestamp) -> Result<()> {
        self.storage.set_alarm(at.0 as f64).map(drop).or_unavailable()
    }

    /// Waits until the writes so far are on disk.
    pub async fn sync(&self) -> Result<()> {
        settled(self.storage.sync()).await.map(drop)
    }

    pub async fn erase(&self) -> Result<()> {
        settled(self.storage.delete_all()).await?;
        settled(self.storage.delete_alarm()).await.map(drop)
    }
}

impl Row {
    /// Zero for null.
    pub fn number(&self, column: u32) -> u64 {
        self.0.get(column).as_f64().unwrap_or_default() as u64
    }

    pub fn text(&self, column: u32) -> String {
        self.0.get(column).as_string().unwrap_or_default()
    }

    pub fn bytes(&self, column: u32) -> Option<Vec<u8>> {
        let value = self.0.get(column);
        (!value.is_null()).then(|| Uint8Array::new(&value).to_vec())
    }
}

/// Integers cross as doubles, which hold them exactly up to 2^53.
pub fn number(value: u64) -> JsValue {
    (value as f64).into()
}
