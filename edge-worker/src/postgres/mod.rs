//! Postgres, through Hyperdrive: connect, query, close. Hyperdrive pools by transaction, so nothing is prepared.

mod chats;
mod records;

use std::cell::Cell;

use futures_util::{Stream, TryStreamExt};
pub use records::Copy;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, NoTls, Row};
use viby_core::error::{Error, ErrorCode, Result};

use crate::platform::{env, spawn, within};

/// The last migration in `migrations/postgres`.
const SCHEMA_VERSION: i32 = 1;
const CONNECT_TIMEOUT_MS: u64 = 5_000;
const QUERY_TIMEOUT_MS: u64 = 30_000;

thread_local!(static SCHEMA_IS_CURRENT: Cell<bool> = const { Cell::new(false) });

/// A connection, which closes when it is dropped.
pub struct Database(Client);

type Parameters<'a> = &'a [(&'a (dyn ToSql + Sync), Type)];

impl Database {
    pub async fn connect() -> Result<Self> {
        let hyperdrive = env().hyperdrive("VIBY_DATABASE").map_err(Error::internal)?;
        let mut config = Config::new();
        config.user(hyperdrive.user()).password(hyperdrive.password()).dbname(hyperdrive.database());
        let handshake = config.connect_raw(hyperdrive.connect().map_err(unavailable)?, NoTls);
        let (client, connection) = timely(CONNECT_TIMEOUT_MS, handshake).await?;
        // A broken connection shows as an error of the query that was using it.
        spawn(async { connection.await.or(Ok(())) });
        let database = Self(client);
        if !SCHEMA_IS_CURRENT.get() {
            database.check_schema().await?;
        }
        Ok(database)
    }

    /// Refuses if the schema is behind. A database that cannot be reached is no reason to refuse a write.
    pub async fn refuse_if_behind() -> Result<()> {
        match SCHEMA_IS_CURRENT.get() {
            true => Ok(()),
            false => Self::connect()
                .await
                .err()
                .filter(|error| error.code == ErrorCode::DatabaseNotReady)
                .map_or(Ok(()), Err),
        }
    }

    pub async fn check_schema(&self) -> Result<()> {
        let rows = self.read("SELECT coalesce(max(version), 0) FROM viby.migrations", &[]).await?;
        let version: i32 = rows.first().map_or(Ok(0), |row| column(row, 0))?;
        SCHEMA_IS_CURRENT.set(version >= SCHEMA_VERSION);
        if version < SCHEMA_VERSION { Err(behind()) } else { Ok(()) }
    }

    async fn read(&self, query: &str, parameters: Parameters<'_>) -> Result<Vec<Row>> {
        timely(QUERY_TIMEOUT_MS, self.0.query_typed(&uncached(query), parameters)).await
    }

    /// Like `read`, for more rows than memory would hold.
    async fn stream(
        &self,
        query: &str,
        parameters: Parameters<'_>,
    ) -> Result<impl Stream<Item = Result<Row>> + use<>> {
        let rows =
            timely(QUERY_TIMEOUT_MS, self.0.query_typed_raw(&uncached(query), parameters.iter().cloned()))
                .await?;
        Ok(rows.map_err(failure))
    }

    async fn write(&self, statement: &str, parameters: Parameters<'_>) -> Result<()> {
        timely(QUERY_TIMEOUT_MS, self.0.execute_typed(statement, parameters)).await.map(drop)
    }

    pub async fn begin(&self) -> Result<()> {
        timely(QUERY_TIMEOUT_MS, self.0.batch_execute("BEGIN")).await
    }

    pub async fn commit(&self) -> Result<()> {
        timely(QUERY_TIMEOUT_MS, self.0.batch_execute("COMMIT")).await
    }
}

/// Hyperdrive caches a read for a minute, whatever is written meanwhile, unless it names a function such as `now()`.
fn uncached(query: &str) -> String {
    format!("WITH uncached AS (SELECT now()) {query}")
}

fn column<'a, T: tokio_postgres::types::FromSql<'a>>(row: &'a Row, index: usize) -> Result<T> {
    row.try_get(index).map_err(Error::internal)
}

async fn timely<T>(millis: u64, work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
    within(millis, work).await.ok_or_else(|| unavailable("Postgres did not answer in time"))?.map_err(failure)
}

fn failure(error: tokio_postgres::Error) -> Error {
    match error.as_db_error() {
        Some(refusal) if *refusal.code() == SqlState::UNDEFINED_TABLE => behind(),
        // The detail is left out, since it can quote a row.
        Some(refusal) => {
            unavailable(format_args!("Postgres: {} ({})", refusal.message(), refusal.code().code()))
        }
        None => unavailable(format_args!("Postgres: {error:?}")),
    }
}

fn behind() -> Error {
    Error::new(
        ErrorCode::DatabaseNotReady,
        "The database's schema is behind this Worker. Run `npx viby db migrate`.",
    )
}

fn unavailable(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::DatabaseUnavailable, "The database cannot be reached. Try again shortly.")
        .because(cause)
        .retry_after(1)
}

/// JSON that `jsonb` accepts, which it does not if a string holds a NUL.
fn without_nul(json: &str) -> Option<String> {
    let replace = |piece: &str| piece.replace(r"\u0000", r"\ufffd");
    json.contains(r"\u0000").then(|| json.split(r"\\").map(replace).collect::<Vec<_>>().join(r"\\"))
}
