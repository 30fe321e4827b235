//! File contents in bulk. Each frame is a 32-byte checksum, a 4-byte big-endian length, and that many bytes.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::Deserialize;

use super::List;
use crate::source::{Checksum, MAX_FILES};

pub const BLOBS_MEDIA_TYPE: &str = "application/vnd.viby.blobs";

#[derive(Debug, Deserialize, JsonSchema)]
pub struct BlobsInput {
    /// Checksums of files in any version of the chat.
    pub checksums: List<Checksum, MAX_FILES>,
}

pub fn blob_header(checksum: Checksum, length: u64) -> Vec<u8> {
    [checksum.0.as_slice(), &(length as u32).to_be_bytes()].concat()
}

/// Takes the first frame off `bytes`, if all of it is there.
pub fn take_blob<'a>(bytes: &mut &'a [u8]) -> Option<(Checksum, &'a [u8])> {
    let (checksum, rest) = bytes.split_first_chunk()?;
    let (length, rest) = rest.split_first_chunk()?;
    let (blob, rest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
    *bytes = rest;
    Some((Checksum(*checksum), blob))
}

/// The `Content-Disposition` of a stored file, whatever its name holds.
pub fn content_disposition(file_name: &str) -> String {
    const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'_').remove(b'-');
    let plain = |character: char| {
        if character.is_ascii_alphanumeric() || ".-".contains(character) { character } else { '_' }
    };
    let ascii: String = file_name.chars().map(plain).take(200).collect();
    format!("inline; filename=\"{ascii}\"; filename*=UTF-8''{}", utf8_percent_encode(file_name, ENCODED))
}
