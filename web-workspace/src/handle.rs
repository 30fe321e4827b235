//! A [`Replica`] for JavaScript. Contents cross as strings or bytes, and everything else as JSON.

use js_sys::{Math, Uint8Array};
use viby_core::error::Error;
use viby_core::id::VersionId;
use viby_core::protocol::{FileResolution, RestoreInput, parse_body, take_blob};
use viby_core::replica::{Blobs, Label, Replica, Verdict};
use viby_core::source::{ArchiveWriter, Checksum, Occurrences, SourcePath, Tree};
use viby_core::time::Timestamp;
use viby_core::tools::{self, Find, Selection};
use wasm_bindgen::prelude::*;

use crate::host::{Result, to_js};
use crate::intake::media_type;

#[wasm_bindgen]
pub struct Handle(Replica);

impl Handle {
    pub fn of(replica: Replica) -> Self {
        Self(replica)
    }
}

/// Reading and editing.
#[wasm_bindgen]
impl Handle {
    #[wasm_bindgen(constructor)]
    pub fn new(has_store: bool) -> Self {
        let replica = Replica::new(Tree::default(), Blobs::default(), author());
        Self(if has_store { replica.with_store() } else { replica })
    }

    pub fn list(&self, selection: &str) -> Result<JsValue> {
        let selection: Selection = parse_body(selection.as_bytes())?;
        to_js(
            &selection.files(self.0.tree())?.map(|(path, file)| tools::entry(path, file)).collect::<Vec<_>>(),
        )
    }

    pub fn search(&self, find: &str) -> Result<JsValue> {
        let find: Find = parse_body(find.as_bytes())?;
        to_js(&find.hits(&self.0.blobs, self.0.tree(), find.limit())?)
    }

    #[wasm_bindgen(js_name = readText)]
    pub fn read_text(&mut self, path: &str) -> Result<JsValue> {
        let path = SourcePath::parse(path)?;
        self.0.read(&path)?;
        let (file, text) = tools::text_file(&self.0.blobs, self.0.tree(), &path)?;
        let entry = to_js(&tools::entry(&path, file))?;
        js_sys::Reflect::set(&entry, &"content".into(), &text.into())
            .map_err(|_| Error::internal("an entry is frozen"))?;
        Ok(entry)
    }

    #[wasm_bindgen(js_name = readBytes)]
    pub fn read_bytes(&mut self, path: &str) -> Result<Uint8Array> {
        let checksum = self.0.read(&SourcePath::parse(path)?)?.checksum;
        Ok(self.0.blobs.read(checksum, |bytes| Uint8Array::from(bytes))?)
    }

    #[wasm_bindgen(js_name = writeText)]
    pub fn write_text(&mut self, path: &str, text: String, of_type: Option<String>) -> Result<()> {
        Ok(self.0.write_text(SourcePath::parse(path)?, text, media_type(of_type)?)?)
    }

    #[wasm_bindgen(js_name = writeBytes)]
    pub fn write_bytes(&mut self, path: &str, bytes: Vec<u8>, of_type: Option<String>) -> Result<()> {
        Ok(self.0.write_bytes(SourcePath::parse(path)?, bytes, media_type(of_type)?)?)
    }

    pub fn replace(&mut self, path: &str, old: &str, new: &str, all: bool) -> Result<String> {
        let occurrences = if all { Occurrences::All } else { Occurrences::ExactlyOne };
        Ok(self.0.replace(SourcePath::parse(path)?, old, new, occurrences)?)
    }

    pub fn relocate(&mut self, from: &str, to: &str) -> Result<()> {
        Ok(self.0.relocate(SourcePath::parse(from)?, SourcePath::parse(to)?)?)
    }

    pub fn delete(&mut self, path: &str) -> Result<()> {
        Ok(self.0.delete(SourcePath::parse(path)?)?)
    }

    #[wasm_bindgen(js_name = runTool)]
    pub fn run_tool(&mut self, name: &str, arguments: &str) -> Result<String> {
        match serde_json::from_str(arguments) {
            Ok(arguments) => Ok(self.0.run_tool(name, &arguments)?),
            Err(error) => Ok(tools::refused(&tools::malformed(&error).message)),
        }
    }

    pub fn undo(&mut self) -> Result<bool> {
        Ok(self.0.undo()?)
    }

    pub fn redo(&mut self) -> Result<bool> {
        Ok(self.0.redo()?)
    }

    pub fn commit(&mut self, id: String, label: &str) -> Result<()> {
        let RestoreInput { title, summary } = parse_body(label.as_bytes())?;
        Ok(self.0.commit(Label { id, title: title.text(), summary: summary.text() })?)
    }

    pub fn resolve(&mut self, answer: &str) -> Result<()> {
        let (path, resolution) = parse_body::<FileResolution>(answer.as_bytes())?.parse()?;
        Ok(self.0.resolve(&path, resolution)?)
    }

    pub fn changes(&self) -> Result<JsValue> {
        to_js(&self.0.changes()?)
    }

    pub fn diff(&self) -> Result<JsValue> {
        to_js(&self.0.diff()?)
    }

    pub fn conflicts(&self) -> Result<JsValue> {
        to_js(&self.0.conflicts()?)
    }

    #[wasm_bindgen(getter, js_name = hasConflicts)]
    pub fn has_conflicts(&self) -> bool {
        self.0.has_conflicts()
    }

    #[wasm_bindgen(getter, js_name = isAhead)]
    pub fn is_ahead(&self) -> bool {
        self.0.is_ahead()
    }

    #[wasm_bindgen(js_name = takeTouched)]
    pub fn take_touched(&mut self) -> Vec<String> {
        self.0.take_touched().iter().map(ToString::to_string).collect()
    }

    /// Each name in the archive starts with `prefix`.
    pub fn zip(&self, prefix: &str) -> Result<Vec<u8>> {
        let mut archive = ArchiveWriter::new(Timestamp(js_sys::Date::now() as i64));
        for (path, file) in self.0.tree().iter() {
            let written = self.0.blobs.read(file.checksum, |bytes| {
                archive.start(&format!("{prefix}{path}"), file).and_then(|()| archive.write(bytes))
            });
            written?.map_err(Error::internal)?;
        }
        Ok(archive.finish().map_err(Error::internal)?)
    }

    pub fn sweep(&mut self) {
        self.0.sweep();
    }
}

/// Saving and syncing.
#[wasm_bindgen]
impl Handle {
    #[wasm_bindgen(getter, js_name = isSaved)]
    pub fn is_saved(&self) -> bool {
        self.0.is_saved()
    }

    pub fn snapshot(&self) -> Result<JsValue> {
        to_js(&self.0.snapshot()?)
    }

    pub fn saved(&mut self, operations: usize) {
        self.0.saved(operations);
    }

    pub fn adopt(&mut self, state: &str) -> Result<()> {
        Ok(self.0.adopt(state)?)
    }

    #[wasm_bindgen(getter, js_name = versionId)]
    pub fn version_id(&self) -> Option<String> {
        self.0.version().map(|id| id.to_string())
    }

    /// The idempotency key and body of the next commit to send.
    #[wasm_bindgen(js_name = nextPush)]
    pub fn next_push(&self) -> Result<Option<Vec<String>>> {
        Ok(self.0.next_push()?.map(|push| vec![push.idempotency_key, push.body]))
    }

    pub fn withdraw(&mut self, push_key: String) -> Result<()> {
        Ok(self.0.withdraw(push_key)?)
    }

    #[wasm_bindgen(js_name = checkMergeable)]
    pub fn check_mergeable(&self) -> Result<()> {
        Ok(self.0.check_mergeable()?)
    }

    #[wasm_bindgen(js_name = addVersion)]
    pub fn add_version(&mut self, reply: &str) -> Result<String> {
        Ok(self.0.add_version(reply)?.to_string())
    }

    /// The checksums of a version's contents.
    #[wasm_bindgen(js_name = blobsOf)]
    pub fn blobs_of(&self, version: &str) -> Result<JsValue> {
        to_js(&self.0.blobs_of(version_id(version)?))
    }

    pub fn arrive(&mut self, version: &str, push_key: Option<String>, landed: bool) -> Result<()> {
        let verdict = if landed { Verdict::Landed } else { Verdict::Conflicted };
        Ok(self.0.arrive(version_id(version)?, push_key.map(|key| (key, verdict)))?)
    }

    #[wasm_bindgen(js_name = hasBlob)]
    pub fn has_blob(&self, digits: &str) -> Result<bool> {
        Ok(self.0.blobs.has(checksum(digits)?))
    }

    pub fn blob(&self, digits: &str) -> Result<Uint8Array> {
        Ok(self.0.blobs.read(checksum(digits)?, |bytes| Uint8Array::from(bytes))?)
    }

    #[wasm_bindgen(js_name = addBlob)]
    pub fn add_blob(&self, digits: &str, bytes: Vec<u8>) -> Result<()> {
        self.0.blobs.add(checksum(digits)?, bytes);
        Ok(())
    }

    /// Adds the blobs of a reply from the server.
    #[wasm_bindgen(js_name = addFrames)]
    pub fn add_frames(&self, mut frames: &[u8]) {
        while let Some((checksum, bytes)) = take_blob(&mut frames) {
            self.0.blobs.add(checksum, bytes.to_vec());
        }
    }
}

pub fn author() -> u32 {
    (Math::random() * f64::from(u32::MAX)) as u32
}

fn version_id(text: &str) -> Result<VersionId> {
    Ok(VersionId::parse(text).ok_or_else(|| Error::not_found("The version"))?)
}

fn checksum(digits: &str) -> Result<Checksum> {
    Ok(Checksum::parse(digits).ok_or_else(|| Error::internal("a stored checksum is not one"))?)
}
