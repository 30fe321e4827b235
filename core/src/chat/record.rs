use serde::{Deserialize, Serialize};

use super::{Context, Request};
use crate::access::Scope;
use crate::error::{Error, Result};
use crate::generation::GenerationRecord;
use crate::id::{ChatId, GenerationId};
use crate::protocol::{self, Deletion, Message, Metadata, Version};
use crate::store::{Kind, Order, Record, Span, Store, key};
use crate::time::Timestamp;

/// A chat as it is stored. Until this record exists, nothing else in the store counts.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChatRecord {
    pub chat: protocol::Chat,
    pub scope: Scope,
    pub deletion: Option<Deletion>,
    /// Whether the title is a real one, which no generation may replace.
    pub(crate) titled: bool,
    pub(crate) messages: u32,
    pub(crate) versions: u32,
    pub(crate) generations: u32,
    pub(crate) active: Vec<GenerationId>,
}

impl Record for ChatRecord {
    const KIND: Kind = Kind::Chat;
}

impl ChatRecord {
    pub const KEY: &str = "chat";

    pub(super) fn new(
        cx: &Context<'_>,
        id: ChatId,
        scope: &Scope,
        title: Option<String>,
        metadata: Metadata,
    ) -> Self {
        Self {
            titled: title.is_some(),
            chat: protocol::Chat {
                id,
                title: title.unwrap_or_else(|| "Untitled".into()),
                framework: cx.settings.framework.clone(),
                metadata,
                created_at: cx.now,
                updated_at: cx.now,
            },
            scope: scope.clone(),
            deletion: None,
            messages: 0,
            versions: 0,
            generations: 0,
            active: Vec::new(),
        }
    }

    pub fn read(store: &dyn Store) -> Result<Option<Self>> {
        store.read(Self::KEY)
    }

    pub(crate) fn require(store: &dyn Store) -> Result<Self> {
        store.require(Self::KEY)
    }

    /// The chat's one entrance: it opens to its owner, under its own id, and to no one else.
    pub(super) fn owned(store: &dyn Store, request: &Request) -> Result<Self> {
        let is_target = |chat: &Self| {
            chat.scope == request.scope && request.target.chat.is_none_or(|id| id == chat.chat.id)
        };
        Self::read(store)?.filter(is_target).ok_or_else(|| request.not_found())
    }

    pub(super) fn unless_deleted(self, request: &Request) -> Result<Self, Error> {
        if self.deletion.is_some() { Err(request.not_found()) } else { Ok(self) }
    }

    pub fn purge_after(&self) -> Option<Timestamp> {
        self.deletion?.purge_after
    }

    /// Whether it is deleted and can no longer be restored.
    pub fn is_expired(&self, now: Timestamp) -> bool {
        self.purge_after().is_some_and(|after| after <= now)
    }

    /// Makes the counts agree with the records beside it. A backup's copy of this record can be newer than the rest.
    pub fn reconcile(&mut self, store: &dyn Store) -> Result<()> {
        let last = Span::numbered(None, Order::Descending, 1);
        self.messages = store.list::<Message>(&last)?.pop().map_or(0, |message| message.id.number());
        self.versions = store.list::<Version>(&last)?.pop().map_or(0, |version| version.number);
        self.generations = 0;
        self.active.clear();
        while let Some(GenerationRecord { generation, .. }) = store.read(&key(self.generations + 1))? {
            self.generations += 1;
            self.active.extend(generation.progress.status.is_active().then_some(generation.id));
        }
        Ok(())
    }

    pub(crate) fn save(&mut self, cx: &Context<'_>) -> Result<()> {
        self.chat.updated_at = self.chat.updated_at.max(cx.now);
        cx.store.write(Self::KEY, self)
    }
}
