use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use crate::error::{Error, Result};
use crate::source::{Checksum, File, Texts};

/// File contents in memory, by checksum.
#[derive(Debug, Default)]
pub struct Blobs {
    held: RefCell<BTreeMap<Checksum, Blob>>,
    /// Bytes that have been added since the last sweep.
    growth: Cell<usize>,
}

/// Text is checked once, as it comes in, and not at every search.
#[derive(Debug)]
enum Blob {
    Text(String),
    Bytes(Vec<u8>),
}

impl Blobs {
    pub fn add(&self, checksum: Checksum, bytes: Vec<u8>) {
        self.insert(
            checksum,
            String::from_utf8(bytes).map_or_else(|not_text| Blob::Bytes(not_text.into_bytes()), Blob::Text),
        );
    }

    pub fn has(&self, checksum: Checksum) -> bool {
        self.held.borrow().contains_key(&checksum)
    }

    pub fn read<T>(&self, checksum: Checksum, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
        self.held.borrow().get(&checksum).map(|blob| read(blob.bytes())).ok_or_else(|| missing(checksum))
    }

    pub(super) fn add_text(&self, checksum: Checksum, text: String) {
        self.insert(checksum, Blob::Text(text));
    }

    /// Drops what is not `live`, once enough has been added for that to be worth finding out.
    pub(super) fn sweep(&self, live: impl FnOnce() -> BTreeSet<Checksum>) {
        const WORTHWHILE_BYTES: usize = 4 << 20;
        if self.growth.get() >= WORTHWHILE_BYTES {
            let live = live();
            self.held.borrow_mut().retain(|checksum, _| live.contains(checksum));
            self.growth.set(0);
        }
    }

    fn insert(&self, checksum: Checksum, blob: Blob) {
        self.growth.set(self.growth.get() + blob.bytes().len() + size_of::<(Checksum, Blob)>());
        self.held.borrow_mut().insert(checksum, blob);
    }
}

impl Blob {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Bytes(bytes) => bytes,
        }
    }
}

impl Texts for Blobs {
    fn each_text(
        &self,
        files: &mut dyn Iterator<Item = &File>,
        visit: &mut dyn FnMut(&str) -> bool,
    ) -> Result<()> {
        let held = self.held.borrow();
        for file in files {
            let Some(Blob::Text(text)) = held.get(&file.checksum) else { return Err(missing(file.checksum)) };
            if !visit(text) {
                break;
            }
        }
        Ok(())
    }

    fn keep(&self, checksum: Checksum, text: &str) -> Result<()> {
        self.add_text(checksum, text.into());
        Ok(())
    }
}

fn missing(checksum: Checksum) -> Error {
    Error::internal(format_args!("the contents of {checksum} are not in memory"))
}
