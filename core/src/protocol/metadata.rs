use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::error::Error;
use crate::text;

const MAX_BYTES: usize = 64_000;
const MAX_DEPTH: usize = 20;
const MAX_KEY_LENGTH: usize = 200;

/// A JSON object that belongs to the application: up to 64,000 bytes and 20 levels deep.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Metadata(pub Map<String, Value>);

/// Metadata from a request, within its limits.
#[derive(Debug, Clone, JsonSchema)]
#[schemars(transparent)]
pub struct MetadataInput(pub Metadata);

impl MetadataInput {
    pub fn from_query(json: super::Optional<String>) -> Result<Option<Metadata>, Error> {
        let parsed = json.0.map(|json| Self::parse(&json).map(|input| input.0)).transpose();
        parsed.map_err(|rule| Error::invalid(format_args!("Invalid query: metadata: {rule}")))
    }

    fn parse(json: &str) -> Result<Self, String> {
        let too_large = || format!("must be at most {MAX_BYTES} bytes of JSON");
        // Parsed JSON takes many times its own size, so what cannot fit however it is spaced is never parsed.
        if json.len() > MAX_BYTES * 8 {
            return Err(too_large());
        }
        let value: Value =
            serde_json::from_str(json).map_err(|error| format!("must be a JSON object ({error})"))?;
        check(&value, 0)?;
        match value {
            _ if value.to_string().len() > MAX_BYTES => Err(too_large()),
            Value::Object(object) => Ok(Self(Metadata(object))),
            _ => Err("must be a JSON object".into()),
        }
    }
}

impl<'de> Deserialize<'de> for MetadataInput {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(<&RawValue>::deserialize(deserializer)?.get()).map_err(de::Error::custom)
    }
}

impl super::Optional<MetadataInput> {
    pub fn metadata(self) -> Option<Metadata> {
        self.0.map(|input| input.0)
    }
}

fn check(value: &Value, depth: usize) -> Result<(), String> {
    match value {
        _ if depth > MAX_DEPTH => Err(format!("must be nested at most {MAX_DEPTH} levels deep")),
        Value::Array(items) => items.iter().try_for_each(|item| check(item, depth + 1)),
        Value::Object(object) => object.iter().try_for_each(|(key, item)| match key.as_str() {
            "__proto__" | "constructor" | "prototype" => Err(format!("must not have the key {key}")),
            _ if !(1..=MAX_KEY_LENGTH).contains(&text::length(key)) => {
                Err(format!("must have keys of 1 to {MAX_KEY_LENGTH} characters"))
            }
            _ => check(item, depth + 1),
        }),
        _ => Ok(()),
    }
}
