use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Health {
    #[schemars(extend("const" = "ok"))]
    pub status: &'static str,
}

/// What this server is set up to do.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Capabilities {
    /// Whom the server takes the caller for.
    pub scope: Scope,
    pub framework: String,
    pub models: Vec<ModelAlias>,
    pub features: Vec<&'static str>,
    pub limits: ServerLimits,
    /// Where previews are served from, if anywhere.
    pub preview_origin: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelAlias {
    /// What a prompt's `model` names.
    pub alias: String,
    pub provider: &'static str,
    pub model_id: String,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServerLimits {
    pub files: usize,
    pub file_bytes: u64,
    pub project_bytes: u64,
    pub archive_bytes: usize,
    pub body_bytes: usize,
    /// The limit on a JSON body that carries files: an import, or a set of changes.
    pub source_body_bytes: usize,
    pub request_burst: u64,
    pub requests_per_second: u64,
    pub active_generations: u64,
    pub max_steps: u64,
    pub max_duration_ms: u64,
    pub max_tokens: u64,
}

/// The owner of a chat. To any other scope, the chat does not exist.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Scope {
    pub tenant_id: String,
    pub user_id: String,
}
