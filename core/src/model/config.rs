//! Which model to call, where, and with which credentials.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde_json::{Map, Value};

/// A model as the host describes it.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ModelOptions {
    /// `anthropic/<id>`, `openai/<id>` or `openai-compatible/<id>`. The vendor's id may hold slashes.
    pub id: String,
    /// An empty key means that none is sent, whatever the environment holds.
    pub api_key: Option<String>,
    pub base_url: Option<String>,
    /// Sent with every request, in place of any default of the same name.
    pub headers: Option<BTreeMap<String, String>>,
    /// Top-level request fields that replace or add to ours. `null` removes one.
    pub body: Option<Map<String, Value>>,
}

impl From<String> for ModelOptions {
    fn from(id: String) -> Self {
        Self { id, ..Self::default() }
    }
}

/// No variant carries a URL or a header's value, since either may hold a credential.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ModelConfigError {
    #[error("The model {0:?} must be written as anthropic/<id>, openai/<id> or openai-compatible/<id>.")]
    InvalidId(String),
    #[error("The model {id} needs an API key. Set {variable}, or the model's apiKey.")]
    MissingKey { id: String, variable: &'static str },
    #[error("The model {id} needs a base URL. Set {variable}, or the model's baseUrl.")]
    MissingBaseUrl { id: String, variable: &'static str },
    #[error("Set {variable}, or the baseUrl of {id}, to an http(s) URL with no user name or password.")]
    InvalidBaseUrl { id: String, variable: &'static str },
    #[error("The header {name:?} of {id} cannot be sent. Keep the API key and headers to printable ASCII.")]
    InvalidHeader { id: String, name: String },
}

/// A model that is ready to be called.
#[derive(Clone)]
pub struct Model {
    pub(super) protocol: Protocol,
    /// With its provider, as in [`ModelOptions::id`].
    pub(super) name: String,
    pub(super) url: String,
    /// Names are in lower case.
    pub(super) headers: BTreeMap<String, String>,
    pub(super) body: Map<String, Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Protocol {
    Anthropic,
    Responses,
    Completions,
}

impl Model {
    /// Fills in what `options` leaves out from the environment variables that the vendors' own SDKs read.
    pub fn new(
        options: ModelOptions,
        var: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, ModelConfigError> {
        let id = options.id.trim().to_owned();
        let Some(protocol) = Protocol::of(&id) else { return Err(ModelConfigError::InvalidId(id)) };
        let (key_variable, url_variable) = match protocol {
            Protocol::Anthropic => ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
            Protocol::Responses | Protocol::Completions => ("OPENAI_API_KEY", "OPENAI_BASE_URL"),
        };
        let var = |name| var(name).filter(|value| !value.trim().is_empty());

        // A compatible server with an address of its own is another vendor's, and must not get OpenAI's key.
        let is_elsewhere = protocol == Protocol::Completions && options.base_url.is_some();
        let base_url = options.base_url.or_else(|| var(url_variable));
        let Some(base_url) = base_url.as_deref().or(protocol.default_base_url()) else {
            return Err(ModelConfigError::MissingBaseUrl { id, variable: url_variable });
        };
        let Some(url) = protocol.endpoint(base_url.trim()) else {
            return Err(ModelConfigError::InvalidBaseUrl { id, variable: url_variable });
        };

        let key = options.api_key.or_else(|| var(key_variable).filter(|_| !is_elsewhere));
        let mut headers = protocol.headers(key.as_deref().unwrap_or_default().trim());
        let custom = options.headers.into_iter().flatten();
        headers.extend(custom.map(|(name, value)| (name.to_ascii_lowercase(), value.trim().to_owned())));
        if let Some((name, _)) = headers.iter().find(|(name, value)| !is_sendable(name, value)) {
            return Err(ModelConfigError::InvalidHeader { id, name: name.clone() });
        }

        let model = Self { protocol, name: id, url, headers, body: options.body.unwrap_or_default() };
        // A gateway may take its credential in a header of its own, and a local server may want none.
        if key.is_none() && protocol != Protocol::Completions && model.secrets().next().is_none() {
            return Err(ModelConfigError::MissingKey { id: model.name, variable: key_variable });
        }
        Ok(model)
    }

    pub fn provider(&self) -> &'static str {
        self.protocol.provider()
    }

    /// The vendor's own id, without the provider.
    pub fn id(&self) -> &str {
        self.name.split_once('/').map_or("", |(_, id)| id)
    }

    /// Whether requests go to `domain` or to a host under it.
    pub(super) fn is_at(&self, domain: &str) -> bool {
        let host = authority(&self.url).and_then(|authority| authority.split(':').next());
        let prefix = host.and_then(|host| host.strip_suffix(domain));
        prefix.is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('.'))
    }

    /// The credentials among the headers, without a scheme such as `Bearer`.
    pub(super) fn secrets(&self) -> impl Iterator<Item = &str> {
        self.headers
            .iter()
            .filter(|(name, _)| ["auth", "key", "secret", "token"].iter().any(|word| name.contains(word)))
            .filter_map(|(_, value)| value.split_whitespace().next_back())
    }
}

impl Protocol {
    fn of(name: &str) -> Option<Self> {
        let (provider, _) = name.split_once('/').filter(|(_, id)| !id.is_empty())?;
        [Self::Anthropic, Self::Responses, Self::Completions].into_iter().find(|it| it.provider() == provider)
    }

    fn provider(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::Responses => "openai",
            Self::Completions => "openai-compatible",
        }
    }

    fn default_base_url(self) -> Option<&'static str> {
        match self {
            Self::Anthropic => Some("https://api.anthropic.com"),
            Self::Responses => Some("https://api.openai.com/v1"),
            Self::Completions => None,
        }
    }

    /// Keeps a query, such as Azure's `api-version`, and does not repeat a path that the base already has.
    fn endpoint(self, base_url: &str) -> Option<String> {
        let authority = authority(base_url)?;
        if authority.is_empty() || authority.contains('@') || base_url.contains([' ', '\t', '\n', '#']) {
            return None;
        }
        let (base, query) = base_url.split_at_checked(base_url.find('?').unwrap_or(base_url.len()))?;
        let (version, path) = match self {
            Self::Anthropic => ("/v1", "/messages"),
            Self::Responses => ("", "/responses"),
            Self::Completions => ("", "/chat/completions"),
        };
        let base = base.trim_end_matches('/').trim_end_matches(path);
        let base = base.strip_suffix(version).unwrap_or(base);
        Some(format!("{base}{version}{path}{query}"))
    }

    fn headers(self, key: &str) -> BTreeMap<String, String> {
        let bearer = format!("Bearer {key}");
        let mut headers = vec![("content-type", "application/json"), ("user-agent", USER_AGENT)];
        let credential = if self == Self::Anthropic {
            headers.push(("anthropic-version", "2023-06-01"));
            ("x-api-key", key)
        } else {
            ("authorization", bearer.as_str())
        };
        headers.extend((!key.is_empty()).then_some(credential));
        headers.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }
}

/// A Worker sends none by itself, and some firewalls refuse a request without one.
const USER_AGENT: &str = concat!("viby-edge/", env!("CARGO_PKG_VERSION"));

fn authority(url: &str) -> Option<&str> {
    url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"))?.split(['/', '?']).next()
}

/// `fetch` would throw on anything else, and its error quotes the value.
fn is_sendable(name: &str, value: &str) -> bool {
    !name.is_empty()
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte))
        && value.bytes().all(|byte| matches!(byte, b' '..=b'~'))
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").field("name", &self.name).finish_non_exhaustive()
    }
}

impl fmt::Debug for ModelOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModelOptions").field("id", &self.id).finish_non_exhaustive()
    }
}
