//! Replies that end in a list of files, which can be as large as a project and so is written a piece at a time.

use std::collections::VecDeque;
use std::rc::Rc;

use super::EntryDetail;
use crate::error::{Error, Result};
use crate::id::{ArtifactId, ChatKey};
use crate::protocol::{Change, Entry, EntryBody};
use crate::source::{Checksum, Edit, File, FileKind, SourcePath, Tree};
use crate::store::{Store, as_text};

const PIECE_BYTES: u64 = 1_500_000;
/// About what an item takes besides its content.
const ITEM_BYTES: u64 = 200;

#[derive(Debug)]
pub struct Listing {
    /// What goes before the next item.
    lead: Vec<u8>,
    items: VecDeque<Item>,
}

#[derive(Debug)]
enum Item {
    Entry(ChatKey, SourcePath, Rc<File>, EntryDetail),
    Change(Edit),
}

impl Listing {
    pub(super) fn entries(json: &str, chat: ChatKey, tree: &Tree, detail: EntryDetail) -> Result<Self> {
        Self::new(
            json,
            tree.iter().map(|(path, file)| Item::Entry(chat, path.clone(), file.clone(), detail)).collect(),
        )
    }

    pub(super) fn changes(json: &str, edits: Vec<Edit>) -> Result<Self> {
        Self::new(json, edits.into_iter().map(Item::Change).collect())
    }

    /// `json` is the whole reply, with an empty list as its last field.
    fn new(json: &str, items: VecDeque<Item>) -> Result<Self> {
        let lead =
            json.strip_suffix("]}").ok_or_else(|| Error::internal("a reply does not end in its list"))?;
        Ok(Self { lead: lead.into(), items })
    }

    /// Whether the piece that was taken last was the end of the reply.
    pub fn is_finished(&self) -> bool {
        self.items.is_empty()
    }

    pub fn next_piece(&mut self, store: &dyn Store) -> Result<Vec<u8>> {
        let (mut items, mut bytes) = (Vec::new(), 0);
        while bytes < PIECE_BYTES
            && let Some(item) = self.items.pop_front()
        {
            bytes += ITEM_BYTES + item.text().map_or(0, |(_, size)| size);
            items.push(item);
        }

        let mut piece = std::mem::replace(&mut self.lead, b",".into());
        piece.reserve((bytes + bytes / 8) as usize);
        let mut texts = store.texts(items.iter().filter_map(Item::text));
        for item in &items {
            let content = item.text().and_then(|_| texts.next()).transpose()?;
            item.write(content.as_deref().map(as_text).transpose()?, &mut piece)?;
            piece.push(b',');
        }
        piece.pop_if(|last| *last == b',');
        if self.is_finished() {
            piece.extend_from_slice(b"]}");
        }
        Ok(piece)
    }
}

impl Item {
    /// The content that it shows, if any.
    fn text(&self) -> Option<(Checksum, u64)> {
        match self {
            Self::Entry(_, _, file, EntryDetail::Full) if file.kind == FileKind::Text => {
                Some((file.checksum, file.size))
            }
            Self::Change(Edit::Write { kind: FileKind::Text, checksum, size, .. }) => {
                Some((*checksum, *size))
            }
            _ => None,
        }
    }

    fn write(&self, content: Option<&str>, out: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::Entry(chat, path, file, _) => {
                let body = match file.kind {
                    FileKind::Text => EntryBody::Text { content },
                    FileKind::Artifact => EntryBody::Artifact { artifact_id: artifact_id(*chat, path, file) },
                };
                let File { media_type, size, checksum, locked, executable, .. } = &**file;
                serde_json::to_writer(
                    out,
                    &Entry {
                        path,
                        media_type,
                        size: *size,
                        checksum: *checksum,
                        locked: *locked,
                        executable: *executable,
                        body,
                    },
                )?;
            }
            Self::Change(edit) => {
                serde_json::to_writer(out, &Change::of(edit.clone(), content.map(Vec::from))?)?
            }
        }
        Ok(())
    }
}

/// The same in every version that has these bytes at this path.
pub(super) fn artifact_id(chat: ChatKey, path: &SourcePath, file: &File) -> ArtifactId {
    ArtifactId::new(chat, xxhash_rust::xxh3::xxh3_64(&[&file.checksum.0, path.as_str().as_bytes()].concat()))
}
