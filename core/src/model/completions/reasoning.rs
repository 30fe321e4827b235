//! Reasoning, which goes back under the name that the server gave it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Fields of an assistant message.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reasoning {
    /// DeepSeek, Moonshot, llama.cpp and xAI.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_content: Option<String>,
    /// Ollama, vLLM, Groq and Cerebras.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<String>,
    /// OpenRouter.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reasoning_details: Vec<Detail>,
    /// A Gemini thought signature that came outside any call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra_content: Option<Value>,
}

pub type Detail = Map<String, Value>;

impl Reasoning {
    /// Joins the fragments of a detail, since its signature covers the whole text.
    pub fn push_detail(&mut self, fragment: Detail) {
        let Some(detail) = self.reasoning_details.last_mut().filter(|detail| continues(detail, &fragment))
        else {
            return self.reasoning_details.push(fragment);
        };
        for (name, value) in fragment.into_iter().filter(|(_, value)| is_set(value)) {
            match (detail.get_mut(&name), value) {
                (Some(Value::String(text)), Value::String(more)) if name == "text" || name == "summary" => {
                    text.push_str(&more);
                }
                (_, value) => drop(detail.insert(name, value)),
            }
        }
    }
}

fn continues(detail: &Detail, fragment: &Detail) -> bool {
    let agree = |name| get(detail, name).zip(get(fragment, name)).is_none_or(|(known, given)| known == given);
    let is_prose =
        matches!(get(fragment, "type").and_then(Value::as_str), Some("reasoning.text" | "reasoning.summary"));
    // A signature closes its text, and the next text may well reuse the index.
    let is_closed = get(detail, "signature").is_some() && get(fragment, "text").is_some();
    is_prose && !is_closed && ["type", "index", "id", "signature"].into_iter().all(agree)
}

fn get<'a>(detail: &'a Detail, name: &str) -> Option<&'a Value> {
    detail.get(name).filter(|value| is_set(value))
}

fn is_set(value: &Value) -> bool {
    !value.is_null() && value != ""
}
