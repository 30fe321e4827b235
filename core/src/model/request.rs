//! The HTTP request for one step.

use std::borrow::Cow;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::config::Protocol;
use super::{Model, Prompt, anthropic, completions, responses};

/// A POST. It has no `Debug`, because its headers hold the key.
#[derive(Clone)]
pub struct HttpRequest {
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Model {
    pub fn request(&self, prompt: &Prompt) -> HttpRequest {
        let mut body = Body { json: vec![b'{'], overrides: &self.body };
        body.set("model", self.id());
        body.set("stream", &true);
        match self.protocol {
            Protocol::Anthropic => anthropic::write(self, prompt, &mut body),
            Protocol::Responses => responses::write(self, prompt, &mut body),
            Protocol::Completions => completions::write(self, prompt, &mut body),
        }
        let headers = self.headers.clone().into_iter().collect();
        HttpRequest { url: self.url.clone(), headers, body: body.finish() }
    }
}

/// A JSON object written field by field, so that the host's overrides apply without a copy of the transcript.
pub struct Body<'a> {
    json: Vec<u8>,
    overrides: &'a Map<String, Value>,
}

impl Body<'_> {
    pub fn set(&mut self, name: &str, value: &(impl Serialize + ?Sized)) {
        if !self.overrides.contains_key(name) {
            self.write(name, value);
        }
    }

    /// Vendors refuse an empty list where they accept a missing one.
    pub fn set_list<T: Serialize>(&mut self, name: &str, items: impl IntoIterator<Item = T>) {
        let items: Vec<T> = items.into_iter().collect();
        if !items.is_empty() {
            self.set(name, &items);
        }
    }

    fn write(&mut self, name: &str, value: &(impl Serialize + ?Sized)) {
        if self.json.len() > 1 {
            self.json.push(b',');
        }
        // Neither can fail: the writer is memory, and every map has strings for keys.
        let _ = serde_json::to_writer(&mut self.json, name);
        self.json.push(b':');
        let _ = serde_json::to_writer(&mut self.json, value);
    }

    fn finish(mut self) -> Vec<u8> {
        for (name, value) in self.overrides.iter().filter(|(_, value)| !value.is_null()) {
            self.write(name, value);
        }
        self.json.push(b'}');
        self.json
    }
}

/// Asks Anthropic to cache the request up to and including the block that carries it.
#[derive(Clone, Copy, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum CacheControl {
    Ephemeral,
}

/// OpenAI's `prompt_cache_key`, which may be 64 characters at most.
pub fn cache_key(prompt: &Prompt) -> Cow<'_, str> {
    match prompt.cache_key.as_str() {
        key if key.len() <= 64 => key.into(),
        key => format!("{:032x}", xxhash_rust::xxh3::xxh3_128(key.as_bytes())).into(),
    }
}

/// The system prompt, unless it is blank.
pub fn system(prompt: &Prompt) -> Option<&str> {
    Some(prompt.system.as_str()).filter(|text| !text.trim().is_empty())
}

/// Writes JSON as a string, which is how OpenAI's protocols carry arguments.
pub fn as_string<S: Serializer>(json: &RawValue, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(json.get())
}
