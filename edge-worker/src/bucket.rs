//! R2, which holds the files that are too large or too binary for Postgres. Each chat has a prefix of its own.

use std::fmt::Display;

use viby_core::error::{Error, Result};
use viby_core::id::ChatId;
use viby_core::source::FileKind;
use web_sys::ReadableStream;
use worker::{Bucket, ResponseBody};

use crate::platform::{OrUnavailable, by_deadline, env};

const PUT_TIMEOUT_MS: u64 = 60_000;

pub async fn put(chat: ChatId, kind: FileKind, checksum: &str, bytes: Vec<u8>) -> Result<()> {
    let put =
        async { bucket()?.put(key(chat, kind, checksum), bytes).execute().await.map(drop).or_unavailable() };
    by_deadline(PUT_TIMEOUT_MS, "a write to R2", put).await
}

/// A file's length and bytes.
pub async fn get(chat: ChatId, kind: FileKind, checksum: impl Display) -> Result<(u64, ReadableStream)> {
    let key = key(chat, kind, checksum);
    let object = bucket()?.get(&key).execute().await.or_unavailable()?;
    match object.as_ref().and_then(|object| Some((object.size(), object.body()?.response_body().ok()?))) {
        Some((size, ResponseBody::Stream(stream))) => Ok((size, stream)),
        _ => Err(Error::internal(format_args!("{key} is missing from R2"))),
    }
}

pub async fn remove_chat(chat: ChatId) -> Result<()> {
    let bucket = bucket()?;
    loop {
        let page = bucket.list().prefix(format!("chats/{chat}/")).execute().await.or_unavailable()?;
        let keys: Vec<String> = page.objects().iter().map(worker::Object::key).collect();
        if !keys.is_empty() {
            bucket.delete_multiple(keys).await.or_unavailable()?;
        }
        if !page.truncated() {
            return Ok(());
        }
    }
}

fn key(chat: ChatId, kind: FileKind, checksum: impl Display) -> String {
    format!("chats/{chat}/{checksum}.{}", if kind == FileKind::Text { "text" } else { "binary" })
}

pub fn bucket() -> Result<Bucket> {
    env().bucket("VIBY_BUCKET").map_err(Error::internal)
}
