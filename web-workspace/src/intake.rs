//! Projects on their way in: to a workspace, or to the server with what it would skip already left out.

use js_sys::{Array, Uint8Array};
use viby_core::error::Error;
use viby_core::replica::{Blobs, Replica};
use viby_core::source::{FileKind, Import, MediaType, SourcePath, Upload};
use wasm_bindgen::prelude::*;

use crate::handle::{Handle, author};
use crate::host::{Failure, Result, to_js};

#[wasm_bindgen]
#[derive(Default)]
pub struct Intake {
    import: Import,
    blobs: Blobs,
}

#[wasm_bindgen]
impl Intake {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether an import leaves this path out, in which case it joins `skipped`.
    pub fn skips(&mut self, path: &str) -> Result<bool> {
        Ok(self.import.skips(&SourcePath::parse(path)?))
    }

    pub fn skipped(&self) -> Result<JsValue> {
        to_js(&self.import.skipped())
    }

    #[wasm_bindgen(js_name = addText)]
    pub fn add_text(
        &mut self,
        path: &str,
        text: String,
        media_type: Option<String>,
        locked: bool,
    ) -> Result<()> {
        self.add(path, text.into_bytes(), Some(FileKind::Text), media_type, locked)
    }

    #[wasm_bindgen(js_name = addBytes)]
    pub fn add_bytes(
        &mut self,
        path: &str,
        bytes: Vec<u8>,
        media_type: Option<String>,
        locked: bool,
    ) -> Result<()> {
        self.add(path, bytes, None, media_type, locked)
    }

    #[wasm_bindgen(js_name = addArchive)]
    pub fn add_archive(&mut self, archive: &[u8]) -> Result<()> {
        self.import.add_archive(archive, |file, bytes| {
            self.blobs.add(file.checksum, bytes.to_vec());
            Ok::<_, Failure>(())
        })
    }

    /// The workspace that has these files. This intake is then empty.
    pub fn open(&mut self) -> Result<Handle> {
        let Self { import, blobs } = std::mem::take(self);
        Ok(Handle::of(Replica::new(import.into_tree(), blobs, author())))
    }
}

impl Intake {
    fn add(
        &mut self,
        path: &str,
        bytes: Vec<u8>,
        kind: Option<FileKind>,
        media_type: Option<String>,
        locked: bool,
    ) -> Result<()> {
        let (path, media_type) = (SourcePath::parse(path)?, self::media_type(media_type)?);
        if let Some(file) =
            self.import.add(Upload { path, bytes: &bytes, kind, media_type, locked, executable: false })?
        {
            self.blobs.add(file.checksum, bytes);
        }
        Ok(())
    }
}

/// A smaller archive and what it leaves out, or `undefined` if nothing is to be left out.
#[wasm_bindgen(js_name = filterArchive)]
pub fn filter_archive(archive: &[u8]) -> Result<Option<Array>> {
    let Some((filtered, skipped)) = Import::filter_archive(archive)? else { return Ok(None) };
    Ok(Some(Array::of2(&Uint8Array::from(filtered.as_slice()), &to_js(&skipped)?)))
}

pub fn media_type(given: Option<String>) -> Result<Option<MediaType>> {
    Ok(given
        .map(MediaType::try_from)
        .transpose()
        .map_err(|rule| Error::invalid(format_args!("mediaType {rule}.")))?)
}
