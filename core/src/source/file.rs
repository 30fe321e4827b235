use std::rc::Rc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Checksum, SourcePath};

/// What a tree knows about a file. Its bytes are stored apart, under the checksum.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct File {
    pub kind: FileKind,
    pub media_type: MediaType,
    pub size: u64,
    pub checksum: Checksum,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub locked: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub executable: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
pub enum FileKind {
    Text,
    Artifact,
}

/// A media type such as `text/css`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub struct MediaType(Rc<str>);

const UNKNOWN: &str = "application/octet-stream";

impl FileKind {
    /// Text is UTF-8 with no NUL, under a name that does not promise something else.
    pub fn of(path: &SourcePath, bytes: &[u8]) -> Self {
        let media_type = infer(path);
        let is_control = |byte: &u8| *byte < b' ' && !matches!(byte, b'\t' | b'\n' | b'\r');
        let plausible = if media_type == UNKNOWN {
            !bytes.iter().any(is_control)
        } else {
            let textual = media_type.starts_with("text/") || matches!(path.extension(), "json" | "svg");
            bytes.is_empty() || textual && memchr::memchr(0, bytes).is_none()
        };
        if plausible && simdutf8::basic::from_utf8(bytes).is_ok() { Self::Text } else { Self::Artifact }
    }
}

impl MediaType {
    pub fn of(path: &SourcePath) -> Self {
        Self(infer(path).into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for MediaType {
    type Error = &'static str;

    /// It becomes a response header, so only printable ASCII will do.
    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.trim();
        let printable = text.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic());
        if !(printable && text.contains('/') && (3..=200).contains(&text.len())) {
            return Err("must be a media type such as text/plain, of at most 200 characters");
        }
        Ok(Self(text.into()))
    }
}

fn infer(path: &SourcePath) -> &'static str {
    match path.extension() {
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => "text/javascript",
        "md" | "mdx" | "txt" | "yaml" | "yml" | "toml" => "text/plain",
        "html" => "text/html",
        "css" => "text/css",
        "json" => "application/json",
        "pdf" => "application/pdf",
        "wasm" => "application/wasm",
        "png" => "image/png",
        "gif" => "image/gif",
        "webp" => "image/webp",
        "jpg" | "jpeg" => "image/jpeg",
        "svg" => "image/svg+xml",
        "ico" => "image/x-icon",
        "woff" => "font/woff",
        "woff2" => "font/woff2",
        "ttf" => "font/ttf",
        "otf" => "font/otf",
        "mp3" => "audio/mpeg",
        "wav" => "audio/wav",
        "mp4" => "video/mp4",
        "webm" => "video/webm",
        _ => UNKNOWN,
    }
}
