//! The bytes of files, from SQLite or from R2.

use viby_core::error::{Error, Result};
use viby_core::id::ChatId;
use viby_core::source::{Checksum, FileKind};
use viby_core::store::{Kind, Store};

use super::Object;
use crate::bucket;
use crate::platform::streams::Reader;

pub type Blob = (FileKind, Checksum, u64);

/// Reads a list of files in order, a piece at a time.
pub struct Contents<'a> {
    store: &'a dyn Store,
    chat: ChatId,
    texts: Box<dyn Iterator<Item = Result<Vec<u8>>> + 'a>,
}

/// What is left of one file.
pub enum Content {
    Local(Option<Vec<u8>>),
    Remote(Reader),
}

impl Object {
    pub(super) fn contents<'a>(&'a self, chat: ChatId, blobs: &'a [Blob]) -> Contents<'a> {
        let store: &dyn Store = &self.store;
        let texts = blobs
            .iter()
            .filter(|(kind, ..)| *kind == FileKind::Text)
            .map(|(_, checksum, size)| (*checksum, *size));
        Contents { store, chat, texts: Box::new(store.texts(texts)) }
    }
}

impl Contents<'_> {
    /// `blob` must be the next in the list.
    pub async fn open(&mut self, (kind, checksum, size): Blob) -> Result<Content> {
        let local = match kind {
            FileKind::Text => {
                Some(self.texts.next().ok_or_else(|| Error::internal("files were read out of order"))??)
            }
            FileKind::Artifact => self.store.get(Kind::Binary, &checksum.to_string())?,
        };
        Ok(match local {
            Some(bytes) => Content::Local(Some(bytes)),
            None => Content::Remote(Reader::bulk(
                Some(bucket::get(self.chat, kind, checksum).await?.1),
                size as usize,
            )?),
        })
    }
}

impl Content {
    pub async fn next_piece(&mut self) -> Result<Option<Vec<u8>>> {
        match self {
            Self::Local(bytes) => Ok(bytes.take()),
            Self::Remote(reader) => {
                let mut piece = Vec::new();
                Ok(reader.read(&mut piece).await?.then_some(piece))
            }
        }
    }
}
