//! JSON from servers that agree on the names of fields more than on their types.

use std::borrow::Cow;
use std::fmt;

use serde::de::Visitor;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// A value of any type, borrowed from its event and decoded only if it is needed. Missing and null are alike.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(transparent)]
pub struct Field<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Field<'a> {
    pub fn raw(self) -> Option<&'a RawValue> {
        self.0
    }

    /// The value as it was written, or nothing.
    pub fn json(self) -> &'a str {
        self.0.map_or("", RawValue::get)
    }

    pub fn is_empty(self) -> bool {
        matches!(self.json(), "" | "\"\"" | "[]" | "{}" | "false")
    }

    pub fn or(self, other: Self) -> Self {
        if self.is_empty() { other } else { self }
    }

    /// A string's text, or any other value's JSON. That suits numeric ids, and arguments sent as an object.
    pub fn text(self) -> Cow<'a, str> {
        match self.escaped() {
            Some(escaped) if escaped.contains('\\') => Cow::Owned(unescape(self.json())),
            Some(plain) => Cow::Borrowed(plain),
            None => Cow::Borrowed(self.json()),
        }
    }

    /// A count or an index, even if it is written as `"7"` or `7.0`.
    pub fn number(self) -> Option<u64> {
        self.escaped().unwrap_or(self.json()).split('.').next()?.parse().ok()
    }

    /// The value as a `T`, or the default if it has another shape.
    pub fn parse<T: Deserialize<'a> + Default>(self) -> T {
        self.0.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
    }

    fn escaped(self) -> Option<&'a str> {
        self.json().strip_prefix('"')?.strip_suffix('"')
    }
}

/// Reads successive deltas. A server that counts in UTF-16 may cut one between the halves of a character.
#[derive(Debug, Default)]
pub struct Deltas {
    /// The escape of a leading surrogate that ended the last delta.
    held: String,
}

impl Deltas {
    pub fn read<'a>(&mut self, delta: Field<'a>) -> Cow<'a, str> {
        let Some(escaped) = delta.escaped() else { return delta.text() };
        let (whole, half) = split_leading_surrogate(escaped).unwrap_or((escaped, ""));
        if escaped.is_empty() || (self.held.is_empty() && half.is_empty()) {
            return delta.text();
        }
        let held = std::mem::replace(&mut self.held, half.to_owned());
        Cow::Owned(unescape(&format!("\"{held}{whole}\"")))
    }
}

fn split_leading_surrogate(escaped: &str) -> Option<(&str, &str)> {
    let (before, last) = escaped.split_at_checked(escaped.len().checked_sub(r"\ud800".len())?)?;
    let unit = u16::from_str_radix(last.strip_prefix(r"\u")?, 16).ok()?;
    let is_escape = before.bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 0;
    (is_escape && (0xD800..0xDC00).contains(&unit)).then_some((before, last))
}

/// Goes through bytes, the one way in which `serde_json` lets an unpaired surrogate pass.
fn unescape(literal: &str) -> String {
    struct Lossy;

    impl Visitor<'_> for Lossy {
        type Value = String;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a string")
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
            Ok(lossy(bytes).into_owned())
        }
    }

    serde_json::Deserializer::from_str(literal).deserialize_bytes(Lossy).unwrap_or_default()
}

/// As `String::from_utf8_lossy`, but several times faster on valid text.
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    simdutf8::basic::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}
