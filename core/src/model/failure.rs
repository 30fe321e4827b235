//! What a vendor's error means: whether to try again, when, and what to tell the user.

use std::borrow::Cow;

use jiff::fmt::rfc2822::DateTimeParser;
use serde_json::Value;

use super::field::lossy;
use super::{Model, ModelError};

const MESSAGE_CHARS: usize = 400;

/// A larger body is not an error message, and is not worth parsing.
const BODY_BYTES: usize = 256 * 1024;

/// Codes of faults that waiting does not cure, although they come with status 429 or inside a stream.
const LASTING: [&str; 9] = [
    "authentication_error",
    "billing_error",
    "billing_hard_limit_reached",
    "billing_not_active",
    "context_length_exceeded",
    "exceeded_current_quota_error",
    "insufficient_quota",
    "invalid_api_key",
    "invalid_prompt",
];

impl Model {
    /// Explains a reply whose status is not 2xx. `header` is asked for names in lower case.
    pub fn refusal(
        &self,
        status: u16,
        header: &dyn Fn(&str) -> Option<String>,
        body: &[u8],
        now_ms: i64,
    ) -> ModelError {
        let complaint = Complaint::read(&lossy(body));
        let advice = match status {
            300..=399 => " (check the base URL)",
            401 => " (check the API key)",
            404 | 405 => " (check the model id and the base URL)",
            _ => "",
        };
        let mut error = complaint.explain(self, &format!("The model provider answered {status}{advice}"));
        error.retryable &= match header("x-should-retry").as_deref() {
            Some("true") => true,
            Some("false") => false,
            _ => matches!(status, 408 | 409 | 429 | 500 | 502..=504 | 506..),
        };
        error.retry_after_ms = retry_after_ms(header, now_ms).or(error.retry_after_ms);
        error
    }
}

fn retry_after_ms(header: &dyn Fn(&str) -> Option<String>, now_ms: i64) -> Option<u64> {
    header("retry-after-ms").and_then(|millis| duration_ms(&millis, 1.0)).or_else(|| {
        let value = header("retry-after")?;
        duration_ms(&value, 1000.0).or_else(|| {
            let date = DateTimeParser::new().parse_timestamp(value.trim()).ok()?;
            Some(u64::try_from(date.as_millisecond().saturating_sub(now_ms)).unwrap_or(0))
        })
    })
}

fn duration_ms(number: &str, unit_ms: f64) -> Option<u64> {
    let number: f64 = number.trim().parse().ok()?;
    // The cap lets a caller add the delay to a clock without overflow.
    (number.is_finite() && number >= 0.0).then(|| (number * unit_ms).ceil().min(f64::from(u32::MAX)) as u64)
}

/// An error in a vendor's own words, which may quote a credential.
#[derive(Debug, Default)]
pub struct Complaint {
    message: String,
    is_lasting: bool,
    retry_after_ms: Option<u64>,
}

impl Complaint {
    /// Reads any of the envelopes in use, or a line of plain text.
    pub fn read(body: &str) -> Self {
        let body = body.trim();
        if body.len() > BODY_BYTES {
            return Self::default();
        }
        match serde_json::from_str(body) {
            Ok(json) => Self::from_json(&json),
            Err(_) if body.starts_with(['<', '{', '[']) => Self::default(),
            Err(_) => Self { message: body.to_owned(), ..Self::default() },
        }
    }

    fn from_json(json: &Value) -> Self {
        // Gemini wraps its error in a list.
        let outer = json.get(0).unwrap_or(json);
        let error = outer.get("error").filter(|error| error.is_object()).unwrap_or(outer);
        let text = |pointer: &str| error.pointer(pointer)?.as_str().filter(|text| !text.is_empty());
        let places =
            ["", "/message", "/error", "/detail", "/detail/0/msg", "/msg", "/errors/0/message", "/code"];
        let mut message = places.into_iter().find_map(text).unwrap_or_default().to_owned();
        // OpenRouter's own message only says that the provider behind it failed.
        if let Some(upstream) = text("/metadata/raw") {
            message = format!("{message}: {}", Self::read(upstream).message);
        }
        // Gemini words a limit per minute and a limit per day alike. Only the details tell them apart.
        let details = || list(error, "details");
        let is_daily = details().flat_map(|detail| list(detail, "violations")).any(|violation| {
            violation.get("quotaId").and_then(Value::as_str).is_some_and(|id| id.contains("PerDay"))
        });
        let delay = details().find_map(|detail| detail.get("retryDelay")?.as_str()?.strip_suffix('s'));
        Self {
            message,
            is_lasting: is_daily
                || ["/code", "/type"].into_iter().filter_map(text).any(|code| LASTING.contains(&code)),
            retry_after_ms: delay.and_then(|seconds| duration_ms(seconds, 1000.0)),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.message.is_empty()
    }

    /// Puts the vendor's words after `lead`, on one line, masked and then cut short.
    pub fn explain(self, model: &Model, lead: &str) -> ModelError {
        // A dummy key such as `x` is no secret, and masking it would blot out the message.
        let secrets = model.secrets().filter(|secret| secret.len() > 3);
        let masked = secrets.fold(self.message, |message, secret| message.replace(secret, "[redacted]"));
        let words: Vec<_> = masked
            .split(|c: char| c.is_whitespace() || c.is_control())
            .filter(|word| !word.is_empty())
            .collect();
        let message = match words.join(" ") {
            said if said.is_empty() => format!("{lead}."),
            said => format!("{lead}: {}", shorten(&said, MESSAGE_CHARS)),
        };
        ModelError { message, retryable: !self.is_lasting, retry_after_ms: self.retry_after_ms }
    }
}

fn list<'a>(object: &'a Value, name: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    object.get(name).and_then(Value::as_array).into_iter().flatten()
}

pub fn shorten(text: &str, chars: usize) -> Cow<'_, str> {
    let head = text.char_indices().nth(chars).and_then(|(end, _)| text.get(..end));
    head.map_or(text.into(), |head| format!("{head}…").into())
}
