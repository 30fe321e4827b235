//! What a chat asks of its storage: ordered keys and opaque values. It holds no rules.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::source::{Checksum, File, FileKind, Texts};

/// The collections of a chat. Stored data depends on these numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Chat = 1,
    Message = 2,
    Version = 3,
    Tree = 4,
    Generation = 5,
    Step = 6,
    ToolCall = 7,
    Events = 8,
    Receipt = 9,
    /// This and the next hold file contents by checksum. All other kinds hold JSON.
    Text = 10,
    Binary = 11,
    Feed = 12,
}

/// The keys strictly between `above` and `below`.
#[derive(Debug)]
pub struct Span {
    pub above: String,
    pub below: String,
    pub order: Order,
    pub limit: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Ascending,
    Descending,
}

/// One chat's storage. The caller of a [`crate::chat::Chat`] method makes all of that call's writes one transaction.
pub trait Store {
    /// The values of these keys, in order. A binary's bytes may have moved to other storage; a text's never do.
    fn get_many(&self, kind: Kind, keys: &[String]) -> Result<Vec<Option<Vec<u8>>>>;
    fn contains(&self, kind: Kind, key: &str) -> Result<bool>;
    fn scan(&self, kind: Kind, span: &Span) -> Result<Vec<Vec<u8>>>;
    fn put(&self, kind: Kind, key: &str, value: &[u8]) -> Result<()>;
    /// Like `put`, but a key that exists is left as it is.
    fn add(&self, kind: Kind, key: &str, value: &[u8]) -> Result<()>;
}

/// A type that is stored as JSON.
pub trait Record: Serialize + DeserializeOwned {
    const KIND: Kind;
}

impl Kind {
    pub const ALL: [Self; 12] = [
        Self::Chat,
        Self::Message,
        Self::Version,
        Self::Tree,
        Self::Generation,
        Self::Step,
        Self::ToolCall,
        Self::Events,
        Self::Receipt,
        Self::Text,
        Self::Binary,
        Self::Feed,
    ];

    pub fn from_number(number: u8) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| *kind as u8 == number)
    }
}

impl From<FileKind> for Kind {
    fn from(kind: FileKind) -> Self {
        match kind {
            FileKind::Text => Self::Text,
            FileKind::Artifact => Self::Binary,
        }
    }
}

/// A key that sorts as its number does.
pub(crate) fn key(number: impl Into<u64>) -> String {
    format!("{:010}", number.into())
}

/// The key of a numbered item that belongs to another.
pub(crate) fn child_key(parent: u32, number: impl Into<u64>) -> String {
    format!("{parent:010}/{:020}", number.into())
}

impl Span {
    /// The numbered keys that come after `after` in this order.
    pub(crate) fn numbered(after: Option<u32>, order: Order, limit: usize) -> Self {
        let (above, below) = match order {
            Order::Ascending => (after.unwrap_or(0), u32::MAX),
            Order::Descending => (0, after.unwrap_or(u32::MAX)),
        };
        Self { above: key(above), below: key(below), order, limit }
    }

    /// The children of `parent` whose number is above `after`.
    pub(crate) fn children(parent: u32, after: impl Into<u64>, limit: usize) -> Self {
        Self {
            above: child_key(parent, after),
            below: child_key(parent, u64::MAX),
            order: Order::Ascending,
            limit,
        }
    }
}

impl dyn Store + '_ {
    pub fn get(&self, kind: Kind, key: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.get_many(kind, &[key.into()])?.pop().flatten())
    }

    pub(crate) fn read<T: Record>(&self, key: &str) -> Result<Option<T>> {
        Ok(self.get(T::KIND, key)?.map(|json| serde_json::from_slice(&json)).transpose()?)
    }

    /// Reads a record that another one refers to.
    pub(crate) fn require<T: Record>(&self, key: &str) -> Result<T> {
        self.read(key)?
            .ok_or_else(|| Error::internal(format_args!("the {:?} record {key} is missing", T::KIND)))
    }

    pub(crate) fn list<T: Record>(&self, span: &Span) -> Result<Vec<T>> {
        self.scan(T::KIND, span)?.iter().map(|json| Ok(serde_json::from_slice(json)?)).collect()
    }

    pub(crate) fn write<T: Record>(&self, key: &str, record: &T) -> Result<()> {
        self.put(T::KIND, key, &serde_json::to_vec(record)?)
    }

    pub fn add_blob(&self, kind: FileKind, checksum: Checksum, bytes: &[u8]) -> Result<()> {
        self.add(kind.into(), &checksum.to_string(), bytes)
    }

    /// The contents of text files, read a batch at a time so that memory stays small however many there are.
    pub fn texts(
        &self,
        files: impl IntoIterator<Item = (Checksum, u64)>,
    ) -> impl Iterator<Item = Result<Vec<u8>>> {
        const BATCH_BYTES: u64 = 1 << 20;
        let mut files = files.into_iter();
        let batches = std::iter::from_fn(move || {
            let (mut keys, mut bytes) = (Vec::new(), 0);
            while bytes < BATCH_BYTES
                && let Some((checksum, size)) = files.next()
            {
                keys.push(checksum.to_string());
                bytes += size;
            }
            (!keys.is_empty()).then_some(keys)
        });
        batches.flat_map(move |keys| {
            let present =
                |text: Option<_>| text.ok_or_else(|| Error::internal("the text of a file is missing"));
            match self.get_many(Kind::Text, &keys) {
                Ok(texts) => texts.into_iter().map(present).collect(),
                Err(error) => vec![Err(error)],
            }
        })
    }
}

impl Texts for &dyn Store {
    fn each_text(
        &self,
        files: &mut dyn Iterator<Item = &File>,
        visit: &mut dyn FnMut(&str) -> bool,
    ) -> Result<()> {
        for bytes in self.texts(files.map(|file| (file.checksum, file.size))) {
            if !visit(as_text(&bytes?)?) {
                break;
            }
        }
        Ok(())
    }

    fn keep(&self, checksum: Checksum, text: &str) -> Result<()> {
        self.add_blob(FileKind::Text, checksum, text.as_bytes())
    }
}

/// Stored text was UTF-8 when it was stored.
pub(crate) fn as_text(bytes: &[u8]) -> Result<&str> {
    simdutf8::basic::from_utf8(bytes).map_err(Error::internal)
}
