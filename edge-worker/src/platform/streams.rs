//! The runtime's own byte streams, which move data between sockets without passing it through JavaScript.

use js_sys::{Promise, Uint8Array};
use viby_core::error::Result;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::ReadableStream;

use super::{OrUnavailable, field, object, settled, spawn};

#[wasm_bindgen]
extern "C" {
    type Source;

    #[wasm_bindgen(catch, method, js_name = getReader)]
    fn get_reader(this: &Source, options: &JsValue) -> Result<ByobReader, JsValue>;

    type ByobReader;

    #[wasm_bindgen(catch, method, js_name = readAtLeast)]
    fn read_at_least(this: &ByobReader, bytes: u32, into: &Uint8Array) -> Result<Promise, JsValue>;

    #[wasm_bindgen(catch, method)]
    fn cancel(this: &ByobReader) -> Result<Promise, JsValue>;

    type IdentityTransformStream;

    #[wasm_bindgen(catch, constructor)]
    fn new() -> Result<IdentityTransformStream, JsValue>;

    type Sink;

    #[wasm_bindgen(catch, method, js_name = getWriter)]
    fn get_writer(this: &Sink) -> Result<Writer, JsValue>;

    #[derive(Clone)]
    pub type Writer;

    #[wasm_bindgen(catch, method, js_name = write)]
    fn write_chunk(this: &Writer, chunk: &JsValue) -> Result<Promise, JsValue>;

    #[wasm_bindgen(catch, method)]
    fn close(this: &Writer) -> Result<Promise, JsValue>;

    #[wasm_bindgen(catch, method)]
    fn abort(this: &Writer, reason: &str) -> Result<Promise, JsValue>;
}

/// Reads a body through one reused buffer.
pub struct Reader {
    reader: Option<ByobReader>,
    buffer: Uint8Array,
    at_least: u32,
    /// A read that was started, and whose bytes nobody has taken yet.
    pending: Option<JsFuture>,
}

impl Reader {
    /// Each read gives whatever has arrived.
    pub fn prompt(body: Option<ReadableStream>) -> Result<Self> {
        Self::new(body, 1 << 14, 1)
    }

    /// Each read waits to fill its buffer, which suits a body of about `expected` bytes that is needed whole.
    pub fn bulk(body: Option<ReadableStream>, expected: usize) -> Result<Self> {
        let size = expected.saturating_add(1).clamp(1 << 12, 1 << 20) as u32;
        Self::new(body, size, size)
    }

    fn new(body: Option<ReadableStream>, size: u32, at_least: u32) -> Result<Self> {
        let reader =
            body.map(|body| body.unchecked_into::<Source>().get_reader(&object(&[("mode", &"byob".into())])));
        Ok(Self {
            reader: reader.transpose().or_unavailable()?,
            buffer: Uint8Array::new_with_length(size),
            at_least,
            pending: None,
        })
    }

    /// Appends the next bytes. It returns `false` at the end of the body, and loses nothing if it is dropped.
    pub async fn read(&mut self, into: &mut Vec<u8>) -> Result<bool> {
        let Some(reader) = &self.reader else { return Ok(false) };
        let pending = match self.pending.take() {
            Some(pending) => pending,
            None => reader.read_at_least(self.at_least, &self.buffer).or_unavailable()?.into(),
        };
        let read = self.pending.insert(pending).await;
        self.pending = None;
        let read = read.or_unavailable()?;
        let Some(filled) =
            field(&read, "value").dyn_into::<Uint8Array>().ok().filter(|bytes| bytes.length() > 0)
        else {
            self.reader = None;
            return Ok(false);
        };
        let start = into.len();
        into.resize(start + filled.length() as usize, 0);
        filled.copy_to(into.get_mut(start..).unwrap_or_default());
        // A read takes the buffer that it is given, and hands the same memory back.
        self.buffer = Uint8Array::new(&filled.buffer());
        Ok(true)
    }

    /// The whole body, or `None` as soon as it is longer than `limit`.
    pub async fn whole(
        body: Option<ReadableStream>,
        expected: usize,
        limit: usize,
    ) -> Result<Option<Vec<u8>>> {
        let mut bytes = Vec::with_capacity(expected.min(limit));
        if body.is_some() {
            let mut reader = Self::bulk(body, expected)?;
            while reader.read(&mut bytes).await? {
                if bytes.len() > limit {
                    reader.cancel().await;
                    return Ok(None);
                }
            }
        }
        Ok(Some(bytes))
    }

    pub async fn cancel(self) {
        if let Some(reader) = self.reader {
            let _already_failed = settled(reader.cancel()).await;
        }
    }
}

/// Why a body was not written to its end.
pub enum Stopped {
    ReaderLeft,
    Failed(viby_core::error::Error),
}

impl From<viby_core::error::Error> for Stopped {
    fn from(error: viby_core::error::Error) -> Self {
        Self::Failed(error)
    }
}

impl Writer {
    /// Waits until the reader has taken the chunk.
    pub async fn send(&self, chunk: &JsValue) -> Result<(), Stopped> {
        settled(self.write_chunk(chunk)).await.map(drop).map_err(|_| Stopped::ReaderLeft)
    }
}

/// A response body that `write` fills in the background. If it fails, the reader sees a broken body, never a short one.
pub fn body(write: impl AsyncFnOnce(&Writer) -> Result<(), Stopped> + 'static) -> Result<JsValue> {
    let stream = IdentityTransformStream::new().or_unavailable()?;
    let writer = field(&stream, "writable").unchecked_into::<Sink>().get_writer().or_unavailable()?;
    spawn(async move {
        let (ending, outcome) = match write(&writer).await {
            Ok(()) => (writer.close(), Ok(())),
            Err(Stopped::ReaderLeft) => return Ok(()),
            Err(Stopped::Failed(error)) => {
                (writer.abort("The server could not finish this body."), Err(error))
            }
        };
        let _reader_left = settled(ending).await;
        outcome
    });
    Ok(field(&stream, "readable"))
}
