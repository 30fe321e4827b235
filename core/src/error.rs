//! Why a request was refused or failed, and what a client is told about it.

use std::fmt::Display;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::protocol::MergeConflict;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: ErrorCode,
    /// For the client: what went wrong, and what to do next.
    pub message: String,
    /// For the log alone.
    pub cause: Option<String>,
    pub retry_after_seconds: Option<u32>,
    pub conflict: Option<Box<MergeConflict>>,
}

/// The stable name of a failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    ConfigurationError,
    Unauthorized,
    OriginNotAllowed,
    NotFound,
    MethodNotAllowed,
    InvalidGenerationState,
    IdempotencyKeyReused,
    MergeConflict,
    BodyTooLarge,
    RateLimited,
    TooManyGenerations,
    InternalError,
    AuthNotConfigured,
    DatabaseNotReady,
    DatabaseUnavailable,
    TemporarilyUnavailable,
}

/// The body of every reply that is not a success.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ErrorReply {
    /// A message for people. Its wording may change.
    pub error: String,
    pub code: ErrorCode,
    /// With the code `merge_conflict`.
    #[serde(flatten)]
    pub conflict: Option<Box<MergeConflict>>,
}

impl ErrorCode {
    pub fn status(self) -> u16 {
        match self {
            Self::ConfigurationError => 400,
            Self::Unauthorized => 401,
            Self::OriginNotAllowed => 403,
            Self::NotFound => 404,
            Self::MethodNotAllowed => 405,
            Self::InvalidGenerationState | Self::IdempotencyKeyReused | Self::MergeConflict => 409,
            Self::BodyTooLarge => 413,
            Self::RateLimited | Self::TooManyGenerations => 429,
            Self::InternalError => 500,
            Self::AuthNotConfigured
            | Self::DatabaseNotReady
            | Self::DatabaseUnavailable
            | Self::TemporarilyUnavailable => 503,
        }
    }
}

impl Error {
    pub fn new(code: ErrorCode, message: impl Display) -> Self {
        Self { code, message: message.to_string(), cause: None, retry_after_seconds: None, conflict: None }
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(ErrorCode::ConfigurationError, message)
    }

    /// The one answer for what is missing, deleted or someone else's, so that it reveals nothing.
    pub fn not_found(resource: &str) -> Self {
        Self::new(ErrorCode::NotFound, format_args!("{resource} was not found."))
    }

    pub fn internal(cause: impl Display) -> Self {
        Self::new(ErrorCode::InternalError, "The server failed. Its log has the cause.").because(cause)
    }

    /// A passing fault of the platform.
    pub fn unavailable(cause: impl Display) -> Self {
        let message = "The server could not finish this request. Try again shortly.";
        Self::new(ErrorCode::TemporarilyUnavailable, message).because(cause).retry_after(1)
    }

    pub fn because(self, cause: impl Display) -> Self {
        Self { cause: Some(cause.to_string()), ..self }
    }

    pub fn retry_after(self, seconds: u32) -> Self {
        Self { retry_after_seconds: Some(seconds), ..self }
    }

    /// Whether the request was at fault, rather than the server.
    pub fn is_refusal(&self) -> bool {
        self.code.status() < 500
    }

    pub fn reply(&self) -> ErrorReply {
        ErrorReply { error: self.message.clone(), code: self.code, conflict: self.conflict.clone() }
    }
}

/// Only our own types are serialized with `?`, so a failure is ours. Requests go through `parse_body`.
impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::internal(error)
    }
}

/// Lets `?` turn these errors into a 400 that carries their message.
macro_rules! refusals {
    ($($error:ty),+) => {$(
        impl From<$error> for Error {
            fn from(error: $error) -> Self {
                Self::invalid(error)
            }
        }
    )+};
}

refusals!(
    crate::source::PathError,
    crate::source::TreeError,
    crate::source::ReplaceError,
    crate::source::ImportError
);
