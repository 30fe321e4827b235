//! The field types of requests. Each is checked as it is parsed, so a request that parses is a valid one.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, DeserializeOwned, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::error::{Error, Result};
use crate::text;

/// Parses a body that must be one JSON object. An empty body counts as `{}`.
pub fn parse_body<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii();
    let body =
        simdutf8::basic::from_utf8(body).map_err(|_| Error::invalid("The JSON body is not valid UTF-8."))?;
    if !body.is_empty() && !body.starts_with('{') {
        return Err(Error::invalid("The body must be a JSON object."));
    }
    let mut json = serde_json::Deserializer::from_str(if body.is_empty() { "{}" } else { body });
    let value = parse("JSON body", &mut json)?;
    json.end().map_err(|error| Error::invalid(format_args!("Invalid JSON body: {error}")))?;
    Ok(value)
}

pub fn parse_query<T: DeserializeOwned>(query: &str) -> Result<T> {
    parse("query", serde_urlencoded::Deserializer::new(form_urlencoded::parse(query.as_bytes())))
}

fn parse<'de, T: Deserialize<'de>>(part: &str, source: impl Deserializer<'de>) -> Result<T> {
    serde_path_to_error::deserialize(source).map_err(|error| {
        Error::invalid(format_args!("Invalid {part}: {}", text::cut(&error.to_string(), 1_000)))
    })
}

macro_rules! inline_schema {
    ([$($generics:tt)*] $type:ty, |$generator:pat_param| $schema:expr) => {
        impl<$($generics)*> JsonSchema for $type {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                std::any::type_name::<Self>().into()
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                $schema
            }
        }
    };
}

/// A field that may be left out, but may not be `null`.
#[derive(Debug, Clone, Copy)]
pub struct Optional<T>(pub Option<T>);

impl<T> Default for Optional<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Optional<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(deserializer).map(|value| Self(Some(value)))
    }
}

inline_schema!([T: JsonSchema] Optional<T>, |generator| generator.subschema_for::<T>());

impl<const MAX: usize> Optional<Text<MAX>> {
    pub fn text(self) -> Option<String> {
        self.0.map(|text| text.0)
    }
}

/// A string that is trimmed, and then is neither empty nor longer than `MAX`.
#[derive(Debug, Clone)]
pub struct Text<const MAX: usize>(pub String);

impl<'de, const MAX: usize> Deserialize<'de> for Text<MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match String::deserialize(deserializer)?.trim() {
            "" => Err(de::Error::custom("must not be empty")),
            long if text::length(long) > MAX => {
                Err(de::Error::custom(format_args!("must be at most {MAX} characters")))
            }
            trimmed => Ok(Self(trimmed.into())),
        }
    }
}

inline_schema!([const MAX: usize] Text<MAX>, |_| json_schema!({ "type": "string", "minLength": 1, "maxLength": MAX }));

/// An integer from `MIN` to `MAX`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Bounded<const MIN: u64, const MAX: u64>(pub u64);

impl<'de, const MIN: u64, const MAX: u64> Deserialize<'de> for Bounded<MIN, MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let number = u64::deserialize(deserializer).ok().filter(|number| (MIN..=MAX).contains(number));
        number
            .map(Self)
            .ok_or_else(|| de::Error::custom(format_args!("must be an integer from {MIN} to {MAX}")))
    }
}

inline_schema!([const MIN: u64, const MAX: u64] Bounded<MIN, MAX>, |_| {
    json_schema!({ "type": "integer", "minimum": MIN, "maximum": MAX })
});

/// An array that is refused as soon as it passes `MAX` items, before it can fill memory.
#[derive(Debug, Clone)]
pub struct List<T, const MAX: usize>(pub Vec<T>);

impl<'de, T: Deserialize<'de>, const MAX: usize> Deserialize<'de> for List<T, MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Items<T, const MAX: usize>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>, const MAX: usize> Visitor<'de> for Items<T, MAX> {
            type Value = List<T, MAX>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an array")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Self::Value, A::Error> {
                let mut items = Vec::new();
                while let Some(item) = sequence.next_element()? {
                    if items.len() == MAX {
                        return Err(de::Error::custom(format_args!("must have at most {MAX} items")));
                    }
                    items.push(item);
                }
                Ok(List(items))
            }
        }

        deserializer.deserialize_seq(Items(PhantomData))
    }
}

inline_schema!([T: JsonSchema, const MAX: usize] List<T, MAX>, |generator| {
    json_schema!({ "type": "array", "items": generator.subschema_for::<T>(), "maxItems": MAX })
});

/// Bytes in padded standard base64.
#[derive(Debug)]
pub struct Base64(pub Vec<u8>);

impl<'de> Deserialize<'de> for Base64 {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        /// Borrows from the body, which may be most of the memory that there is.
        #[derive(Deserialize)]
        struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

        let bytes = BASE64_STANDARD.decode(Borrowed::deserialize(deserializer)?.0.trim());
        let bytes = bytes.ok().filter(|bytes| !bytes.is_empty());
        bytes.map(Self).ok_or_else(|| de::Error::custom("must be padded standard base64, and not empty"))
    }
}

impl serde::Serialize for Base64 {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

inline_schema!([] Base64, |_| json_schema!({ "type": "string", "contentEncoding": "base64" }));

/// A field of the contract that this server cannot honour yet. Ignoring it would give a wrong result.
#[derive(Debug, Default)]
pub struct Unsupported;

impl<'de> Deserialize<'de> for Unsupported {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match <&serde_json::value::RawValue>::deserialize(deserializer)?.get() {
            empty if matches!(empty.split_whitespace().take(3).collect::<String>().as_str(), "[]" | "{}") => {
                Ok(Self)
            }
            _ => Err(de::Error::custom("is not supported by this server")),
        }
    }
}

/// Unwraps a field that the `type` of its object requires.
pub(super) fn required<T>(field: Optional<T>, name: &str) -> Result<T, String> {
    field.0.ok_or_else(|| format!("missing field `{name}`"))
}
