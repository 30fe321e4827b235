//! File contents on the wire.

use base64::prelude::{BASE64_STANDARD, Engine};
use js_sys::{Map, Uint8Array};
use viby_core::protocol::take_blob;
use wasm_bindgen::prelude::*;

#[wasm_bindgen(js_name = encodeBase64)]
pub fn encode_base64(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(bytes)
}

/// Each blob's bytes by its checksum, or `undefined` if `frames` is not whole frames.
#[wasm_bindgen(js_name = decodeBlobs)]
pub fn decode_blobs(mut frames: &[u8]) -> Option<Map> {
    let blobs = Map::new();
    while let Some((checksum, bytes)) = take_blob(&mut frames) {
        blobs.set(&checksum.to_string().into(), &Uint8Array::from(bytes));
    }
    frames.is_empty().then_some(blobs)
}
