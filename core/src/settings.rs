//! How a server is set up: the host's options, with environment variables for what they leave out.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Deserializer, de};

use crate::access::{Origins, Scope};
use crate::error::{Error, Result};
use crate::model::{Model, ModelOptions};
use crate::protocol::{self, Bounded, Capabilities, ModelAlias, Optional, Retention, ServerLimits, Text};
use crate::source;

const DEFAULT_MODEL: &str = "default";
const DEFAULT_RETENTION_MS: u64 = 30 * 24 * 60 * 60 * 1_000;

#[derive(Debug)]
pub struct Settings {
    /// Starts with a slash and does not end in one, or is empty.
    pub base_path: String,
    pub framework: String,
    pub origins: Origins,
    pub agent: AgentLimits,
    pub limits: UserLimits,
    pub retention: Retention,
    /// A model that is set up wrongly refuses prompts, and leaves the rest of the API working.
    models: BTreeMap<String, Result<Rc<Model>>>,
}

/// The options of `createVibyWorker` that are data.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Options {
    base_path: Option<String>,
    framework: Optional<Text<100>>,
    allowed_origins: Option<Vec<String>>,
    model: Option<ModelChoice>,
    models: BTreeMap<String, ModelChoice>,
    agent: AgentLimits,
    retention: RetentionOptions,
    limits: UserLimits,
}

/// A model's id, or all of its options.
#[derive(Debug, Clone)]
struct ModelChoice(ModelOptions);

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct RetentionOptions {
    deleted_chats_ms: Optional<Retention>,
}

/// What one attempt may spend.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct AgentLimits {
    pub max_steps: Bounded<1, 1_000>,
    pub max_duration_ms: Bounded<1_000, 3_600_000>,
    pub max_tokens: Bounded<1_000, 100_000_000>,
    pub max_output_tokens: Bounded<256, 1_000_000>,
    pub stall_timeout_ms: Bounded<100, 3_600_000>,
    pub max_retries: Bounded<0, 20>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct UserLimits {
    pub request_burst: Bounded<1, 1_000_000_000>,
    pub requests_per_second: Bounded<1, 1_000_000_000>,
    pub active_generations: Bounded<1, 10_000>,
}

impl Default for AgentLimits {
    fn default() -> Self {
        Self {
            max_steps: Bounded(20),
            max_duration_ms: Bounded(900_000),
            max_tokens: Bounded(200_000),
            max_output_tokens: Bounded(16_384),
            stall_timeout_ms: Bounded(120_000),
            max_retries: Bounded(6),
        }
    }
}

impl Default for UserLimits {
    fn default() -> Self {
        Self {
            request_burst: Bounded(1_000),
            requests_per_second: Bounded(200),
            active_generations: Bounded(20),
        }
    }
}

impl<'de> Deserialize<'de> for ModelChoice {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(id) => Ok(Self(id.into())),
            options => serde_json::from_value(options).map(Self).map_err(de::Error::custom),
        }
    }
}

impl Options {
    pub fn parse(json: &str) -> Result<Self> {
        let options = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json));
        let options: Self = options.map_err(|error| {
            // The position is in JSON that the host never saw.
            let message = error.to_string();
            Error::invalid(format_args!(
                "Invalid option {}",
                message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause)
            ))
        })?;
        options.allowed_origins.iter().flatten().try_for_each(|origin| Origins::check(origin))?;
        // Keys and addresses may come from variables, which are not there yet.
        for ModelChoice(model) in options.model.iter().chain(options.models.values()) {
            Model::new(model.clone(), &|_| Some("https://unknown.invalid".into())).map_err(Error::invalid)?;
        }
        Ok(options)
    }

    pub fn base_path(&self) -> String {
        let segments = self.base_path.as_deref().unwrap_or("/api/viby").split('/');
        segments.filter(|segment| !segment.is_empty()).flat_map(|segment| ["/", segment]).collect()
    }
}

impl Settings {
    pub fn new(options: Options, var: &dyn Fn(&str) -> Option<String>) -> Self {
        let base_path = options.base_path();
        let default = options.model.or_else(|| var("VIBY_MODEL").map(|id| ModelChoice(id.into())));
        let choices = default.map(|choice| (DEFAULT_MODEL.into(), choice)).into_iter().chain(options.models);
        let models = choices
            .map(|(alias, choice)| (alias, Model::new(choice.0, var).map(Rc::new).map_err(Error::invalid)));
        let listed =
            || var("VIBY_ALLOWED_ORIGINS").unwrap_or_default().split(',').map(str::to_owned).collect();
        Self {
            base_path,
            framework: options.framework.text().unwrap_or_else(|| "vite".into()),
            origins: Origins::new(options.allowed_origins.unwrap_or_else(listed)),
            agent: options.agent,
            limits: options.limits,
            retention: options.retention.deleted_chats_ms.0.unwrap_or(Some(Bounded(DEFAULT_RETENTION_MS))),
            models: models.collect(),
        }
    }

    /// The alias that a prompt asks for, and its model.
    pub fn model<'a>(&'a self, alias: Option<&'a str>) -> Result<(&'a str, &'a Rc<Model>)> {
        let alias = alias.unwrap_or(DEFAULT_MODEL);
        match self.models.get(alias) {
            Some(model) => Ok((alias, model.as_ref().map_err(Clone::clone)?)),
            None if self.models.is_empty() => Err(Error::invalid(
                "No model is set up. Set VIBY_MODEL, or pass `model` to createVibyWorker.",
            )),
            None => {
                let known =
                    self.usable_models().map(|(alias, _)| alias.as_str()).collect::<Vec<_>>().join(", ");
                Err(Error::invalid(format_args!(
                    "The model alias {alias:?} is not set up. Use one of: {known}."
                )))
            }
        }
    }

    fn usable_models(&self) -> impl Iterator<Item = (&String, &Rc<Model>)> {
        self.models.iter().filter_map(|(alias, model)| Some((alias, model.as_ref().ok()?)))
    }

    pub fn capabilities(&self, scope: Scope) -> Capabilities {
        let models = self.usable_models().map(|(alias, model)| ModelAlias {
            alias: alias.clone(),
            provider: model.provider(),
            model_id: model.id().into(),
        });
        Capabilities {
            scope,
            framework: self.framework.clone(),
            models: models.collect(),
            features: vec![
                "chats",
                "versions",
                "generations",
                "imports",
                "idempotency",
                "minimal-replies",
                "commits",
                "diffs",
                "feed",
            ],
            limits: ServerLimits {
                files: source::MAX_FILES,
                file_bytes: source::MAX_FILE_BYTES,
                project_bytes: source::MAX_PROJECT_BYTES,
                archive_bytes: source::MAX_ARCHIVE_BYTES,
                body_bytes: protocol::MAX_BODY_BYTES,
                source_body_bytes: protocol::MAX_SOURCE_BODY_BYTES,
                request_burst: self.limits.request_burst.0,
                requests_per_second: self.limits.requests_per_second.0,
                active_generations: self.limits.active_generations.0,
                max_steps: self.agent.max_steps.0,
                max_duration_ms: self.agent.max_duration_ms.0,
                max_tokens: self.agent.max_tokens.0,
            },
            preview_origin: None,
        }
    }
}
