//! The routes that span chats, and so start from Postgres.

use futures_util::future::join_all;
use viby_core::access::Scope;
use viby_core::chat::Request;
use viby_core::error::Result;
use viby_core::protocol::{
    ChatPage, ListChatsQuery, MetadataInput, Page, PurgeInput, PurgeReply, parse_body, parse_query,
};

use crate::calls::ChatCall;
use crate::platform::log;
use crate::postgres::Database;

/// Keeps one scheduled run well inside a Worker's limit on subrequests.
const SWEEP_LIMIT: u64 = 2_000;
const PURGES_AT_ONCE: usize = 4;

pub async fn chats(request: &Request) -> Result<ChatPage> {
    let query: ListChatsQuery = parse_query(&request.query)?;
    let page = Page::of("chats", query.limit, query.after)?;
    let filter = MetadataInput::from_query(query.metadata)?.unwrap_or_default();
    Database::connect().await?.list_chats(&request.scope, &filter, page).await
}

pub async fn purge(scope: &Scope, body: &[u8]) -> Result<PurgeReply> {
    let limit = parse_body::<PurgeInput>(body)?.limit.0.map_or(20, |limit| limit.0);
    let outcomes = purge_expired(Some(scope), limit).await?;
    Ok(PurgeReply { purged: outcomes.into_iter().map(|purged| purged.map(u32::from)).sum::<Result<_>>()? })
}

pub async fn sweep() -> Result<()> {
    purge_expired(None, SWEEP_LIMIT).await?.into_iter().for_each(|outcome| log(outcome.map(drop)));
    Ok(())
}

/// Postgres only proposes: each chat's object knows whether it has been restored since.
async fn purge_expired(owner: Option<&Scope>, limit: u64) -> Result<Vec<Result<bool>>> {
    let expired = Database::connect().await?.expired_chats(owner, limit).await?;
    let mut outcomes = Vec::new();
    for names in expired.chunks(PURGES_AT_ONCE) {
        outcomes.extend(join_all(names.iter().map(|name| name.ask(&ChatCall::Purge))).await);
    }
    Ok(outcomes)
}
