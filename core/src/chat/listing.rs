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
    long_text: Option<LongText>,
}

/// A text that is longer than a piece. Escaped whole, it could take several times its size.
#[derive(Debug)]
struct LongText {
    text: String,
    sent: usize,
    /// The rest of its item, from the closing quote on.
    closing: Vec<u8>,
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
        Ok(Self { lead: lead.into(), items, long_text: None })
    }

    /// Whether the piece that was taken last was the end of the reply.
    pub fn is_finished(&self) -> bool {
        self.items.is_empty() && self.long_text.is_none()
    }

    pub fn next_piece(&mut self, store: &dyn Store) -> Result<Vec<u8>> {
        let mut piece = std::mem::take(&mut self.lead);
        if self.long_text.is_none()
            && let Some(item) = self.items.pop_front_if(|item| item.is_long())
        {
            self.long_text = Some(LongText::open(store, &item, &mut piece)?);
        }
        match &mut self.long_text {
            None => self.write_items(store, &mut piece)?,
            Some(long_text) => {
                if long_text.write_more(&mut piece)? {
                    return Ok(piece);
                }
            }
        }
        self.long_text = None;
        piece.extend_from_slice(if self.is_finished() { b"]}" } else { b"," });
        Ok(piece)
    }

    fn write_items(&mut self, store: &dyn Store, piece: &mut Vec<u8>) -> Result<()> {
        let (mut items, mut bytes) = (Vec::new(), 0);
        while let Some(item) = self.items.pop_front_if(|item| bytes < PIECE_BYTES && !item.is_long()) {
            bytes += ITEM_BYTES + item.text().map_or(0, |(_, size)| size);
            items.push(item);
        }
        piece.reserve((bytes + bytes / 8) as usize);
        let mut texts = store.texts(items.iter().filter_map(Item::text));
        for item in &items {
            let content = item.text().and_then(|_| texts.next()).transpose()?;
            item.write(content.as_deref().map(as_text).transpose()?, piece)?;
            piece.push(b',');
        }
        piece.pop_if(|last| *last == b',');
        Ok(())
    }
}

impl LongText {
    /// Writes the item as far as the opening quote of its content.
    fn open(store: &dyn Store, item: &Item, piece: &mut Vec<u8>) -> Result<Self> {
        const OPENING: &[u8] = br#""content":""#;
        item.write(Some(""), piece)?;
        let start =
            memchr::memmem::rfind(piece, OPENING).ok_or_else(|| Error::internal("an item has no content"))?;
        let bytes = store.texts(item.text()).next().transpose()?.unwrap_or_default();
        Ok(Self {
            text: String::from_utf8(bytes).map_err(Error::internal)?,
            sent: 0,
            closing: piece.split_off(start + OPENING.len()),
        })
    }

    /// Whether there is more after this.
    fn write_more(&mut self, piece: &mut Vec<u8>) -> Result<bool> {
        let end = self.text.ceil_char_boundary(self.sent + PIECE_BYTES as usize);
        let quoted = serde_json::to_vec(self.text.get(self.sent..end).unwrap_or_default())?;
        piece.extend_from_slice(quoted.get(1..quoted.len() - 1).unwrap_or_default());
        self.sent = end;
        if end == self.text.len() {
            piece.append(&mut self.closing);
        }
        Ok(end < self.text.len())
    }
}

impl Item {
    fn is_long(&self) -> bool {
        self.text().is_some_and(|(_, size)| size > PIECE_BYTES)
    }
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
