use serde::{Deserialize, Serialize};

use super::Export;
use crate::access::{Scope, Ticket};
use crate::error::{Error, ErrorCode, Result};
use crate::id::ChatId;
use crate::protocol::{MAX_BODY_BYTES, MAX_SOURCE_BODY_BYTES, Operation, Target};
use crate::source::MAX_ARCHIVE_BYTES;

/// An authenticated request, but for its body.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Request {
    pub scope: Scope,
    pub target: Target,
    pub query: String,
    /// The id for the chat that this request creates.
    pub new_chat: Option<ChatId>,
    pub idempotency_key: Option<String>,
    pub last_event_id: Option<String>,
    pub entries: EntryDetail,
    pub body_is_archive: bool,
}

/// How much a reply says about a version's files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum EntryDetail {
    Full,
    Minimal,
    None,
}

/// A request's body, and what the chat has asked for in order to answer it.
#[derive(Default)]
pub struct Supplies<'a> {
    pub body: &'a [u8],
    /// The answer to [`super::Reply::NeedsTicket`].
    pub ticket: Option<Ticket>,
    /// The answer to [`super::Reply::NeedsExport`]. The store already holds its files' contents.
    pub export: Option<Export>,
}

impl Request {
    /// `header` looks up a header by its lowercase name.
    pub fn new(
        scope: Scope,
        target: Target,
        method: &str,
        query: &str,
        header: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let idempotency_key = header("idempotency-key").filter(|_| method == "POST");
        if idempotency_key.as_ref().is_some_and(|key| !(1..=255).contains(&key.len())) {
            return Err(Error::invalid("Idempotency-Key must have 1 to 255 characters."));
        }
        let prefer = header("prefer").unwrap_or_default().replace([' ', '"'], "").to_ascii_lowercase();
        let prefers = |wanted| prefer.split([',', ';']).any(|preference| preference == wanted);
        let content_type = header("content-type").unwrap_or_default().to_ascii_lowercase();
        // Browsers on Windows give a dropped archive the second of these types.
        let is_archive =
            ["application/zip", "application/x-zip"].iter().any(|zip| content_type.starts_with(zip));
        Ok(Self {
            scope,
            target,
            query: query.into(),
            new_chat: None,
            idempotency_key,
            last_event_id: header("last-event-id").filter(|id| !id.is_empty()),
            entries: match (prefers("entries=none"), prefers("return=minimal")) {
                (true, _) => EntryDetail::None,
                (false, true) => EntryDetail::Minimal,
                (false, false) => EntryDetail::Full,
            },
            body_is_archive: target.operation == Operation::ImportChat && is_archive,
        })
    }

    pub fn body_limit(&self) -> usize {
        match self.target.operation {
            _ if self.body_is_archive => MAX_ARCHIVE_BYTES,
            Operation::ImportChat | Operation::ApplyChanges | Operation::CommitChanges => {
                MAX_SOURCE_BODY_BYTES
            }
            _ => MAX_BODY_BYTES,
        }
    }

    pub fn body_too_large(&self) -> Error {
        let what = if self.body_is_archive { "archive" } else { "body" };
        Error::new(
            ErrorCode::BodyTooLarge,
            format_args!("The {what} is larger than the limit of {} bytes.", self.body_limit()),
        )
    }

    /// Names the first thing in the path, whether it is that or its chat that cannot be had.
    pub(super) fn not_found(&self) -> Error {
        Error::not_found(match self.target {
            Target { chat: None, generation: Some(_), .. } => "The generation",
            Target { chat: None, version: Some(_), .. } => "The version",
            _ => "The chat",
        })
    }
}
