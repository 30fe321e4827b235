//! The route table. The router and the OpenAPI document both read it.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use super::*;
use crate::error::{Error, ErrorCode, Result};
use crate::id::{ArtifactId, ChatId, ChatKey, GenerationId, MessageId, VersionId};

pub const MAX_BODY_BYTES: usize = 10_485_760;
/// Room for the largest file in base64.
pub const MAX_SOURCE_BODY_BYTES: usize = 33_554_432;
pub const ZIP_MEDIA_TYPE: &str = "application/zip";

pub struct Route {
    pub operation: Operation,
    pub summary: &'static str,
    pub method: &'static str,
    pub path: &'static str,
    pub query: Option<Shape>,
    pub body: Option<Shape>,
    pub status: u16,
    pub returns: Returns,
}

pub type Shape = fn(&mut SchemaGenerator) -> Schema;

pub enum Returns {
    Json(Shape),
    /// Server-sent events, each with this as its data.
    Events(Shape),
    Bytes(&'static str),
}

const fn json<T: JsonSchema>() -> Returns {
    Returns::Json(SchemaGenerator::subschema_for::<T>)
}

const fn events<T: JsonSchema>() -> Returns {
    Returns::Events(SchemaGenerator::subschema_for::<T>)
}

macro_rules! routes {
    ($(
        #[doc = $summary:literal]
        $operation:ident: $method:ident $path:literal $(?$query:ident)? $(, $body:ident)? => $status:literal $returns:expr;
    )+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "camelCase")]
        pub enum Operation { $(#[doc = $summary] $operation),+ }

        pub const ROUTES: &[Route] = &[$(Route {
            operation: Operation::$operation,
            summary: $summary,
            method: stringify!($method),
            path: $path,
            query: routes!(@some $($query::json_schema)?),
            body: routes!(@some $(SchemaGenerator::subschema_for::<$body>)?),
            status: $status,
            returns: $returns,
        }),+];

        impl Operation {
            /// The status of a success.
            pub fn status(self) -> u16 {
                match self { $(Self::$operation => $status),+ }
            }
        }
    };
    (@some) => { None };
    (@some $shape:expr) => { Some($shape) };
}

routes! {
    /// Whether the server is ready. Needs no credentials.
    Health: GET "/health" => 200 json::<Health>();
    /// This document. Needs no credentials.
    OpenApi: GET "/openapi.json" => 200 json::<serde_json::Value>();
    /// The server's framework, models, features and limits.
    Capabilities: GET "/capabilities" => 200 json::<Capabilities>();

    /// List chats.
    ListChats: GET "/chats" ?ListChatsQuery => 200 json::<ChatPage>();
    /// Create a chat, and start a generation if there is a prompt.
    CreateChat: POST "/chats", CreateChatInput => 201 json::<CreatedChat>();
    /// Create a chat from files or a ZIP archive.
    ImportChat: POST "/chats/imports" ?ArchiveQuery, ImportInput => 201 json::<ImportReply>();
    /// Remove for good the caller's deleted chats whose retention has passed.
    PurgeChats: POST "/chats/purge", PurgeInput => 200 json::<PurgeReply>();
    /// Get a chat, with a page of its messages and of its versions.
    GetChat: GET "/chats/{chatId}" ?ChatQuery => 200 json::<ChatDetail>();
    /// Change a chat's title or metadata.
    UpdateChat: PATCH "/chats/{chatId}", UpdateChatInput => 200 json::<ChatReply>();
    /// Delete a chat. It can be restored until its retention has passed.
    DeleteChat: DELETE "/chats/{chatId}", DeleteChatInput => 200 json::<DeletionReply>();
    /// Restore a deleted chat.
    RestoreChat: POST "/chats/{chatId}/restore" => 200 json::<ChatReply>();
    /// Get file contents by checksum. Each is framed by its 32-byte checksum and 4-byte big-endian length.
    GetBlobs: POST "/chats/{chatId}/blobs", BlobsInput => 200 Returns::Bytes(BLOBS_MEDIA_TYPE);

    /// Merge changes that were made on any version onto the latest. If they clash, 409 carries both sides.
    CommitChanges: POST "/chats/{chatId}/commits", CommitInput => 201 json::<VersionDetail>();
    /// Follow a chat's versions and generations, from now or after `Last-Event-ID`.
    StreamFeed: GET "/chats/{chatId}/feed" => 200 events::<FeedEvent>();

    /// List messages.
    ListMessages: GET "/chats/{chatId}/messages" ?PageQuery => 200 json::<MessagePage>();
    /// Send a prompt about the latest version.
    CreateMessage: POST "/chats/{chatId}/messages", GenerateInput => 202 json::<StartedGeneration>();
    /// Get a message.
    GetMessage: GET "/chats/{chatId}/messages/{messageId}" => 200 json::<MessageReply>();

    /// List versions.
    ListVersions: GET "/chats/{chatId}/versions" ?PageQuery => 200 json::<VersionPage>();
    /// Get a version and its files.
    GetVersion: GET "/chats/{chatId}/versions/{versionId}" => 200 json::<VersionDetail>();
    /// Get the changes that made a version.
    GetChanges: GET "/chats/{chatId}/versions/{versionId}/changes" => 200 json::<ChangeList>();
    /// Compare a version with its parent, or with another version of the chat.
    GetDiff: GET "/chats/{chatId}/versions/{versionId}/diff" ?DiffQuery => 200 json::<VersionDiff>();
    /// Make a new version by changing this one.
    ApplyChanges: POST "/chats/{chatId}/versions/{versionId}/changes", ApplyInput => 201 json::<VersionDetail>();
    /// Make a new version with the files of this one.
    RestoreVersion: POST "/chats/{chatId}/versions/{versionId}/restore", RestoreInput => 201 json::<VersionDetail>();
    /// Start a new chat from a version.
    ForkVersion: POST "/chats/{chatId}/versions/{versionId}/fork", ForkInput => 201 json::<ForkReply>();
    /// Send a prompt about a version.
    IterateVersion: POST "/chats/{chatId}/versions/{versionId}/messages", GenerateInput => 202 json::<StartedGeneration>();
    /// Download a version as a ZIP archive.
    DownloadVersion: GET "/chats/{chatId}/versions/{versionId}/download" => 200 Returns::Bytes(ZIP_MEDIA_TYPE);
    /// Get a binary file of a version.
    GetArtifact: GET "/chats/{chatId}/versions/{versionId}/artifacts/{artifactId}" => 200 Returns::Bytes("*/*");
    /// Send a prompt about a version, naming its chat in the body.
    CreateIteration: POST "/versions/{versionId}/iterations", IterationInput => 202 json::<StartedGeneration>();
    /// Download a version as a ZIP archive, naming its chat in the query.
    GetDownload: GET "/versions/{versionId}/download" ?ChatRef => 200 Returns::Bytes(ZIP_MEDIA_TYPE);

    /// Get a generation, with its attempts, tool calls and version.
    GetGeneration: GET "/generations/{generationId}" => 200 json::<GenerationDetail>();
    /// Stream a generation's events, from the start or after `Last-Event-ID`.
    StreamEvents: GET "/generations/{generationId}/events" => 200 events::<Event>();
    /// Get a page of a generation's events.
    ListEvents: GET "/generations/{generationId}/events/page" ?EventQuery => 200 json::<EventPage>();
    /// Stop a generation and its model call. Its staged files are kept for a resume.
    CancelGeneration: POST "/generations/{generationId}/cancel", CancelInput => 200 json::<GenerationReply>();
    /// Start a failed or cancelled generation over.
    RetryGeneration: POST "/generations/{generationId}/retry" => 202 json::<GenerationReply>();
    /// Go on with a failed or cancelled generation, from its staged files.
    ResumeGeneration: POST "/generations/{generationId}/resume" => 202 json::<GenerationReply>();
}

/// What a request's method and path ask for.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Target {
    pub operation: Operation,
    pub chat: Option<ChatId>,
    pub version: Option<VersionId>,
    pub message: Option<MessageId>,
    pub generation: Option<GenerationId>,
    pub artifact: Option<ArtifactId>,
}

impl Target {
    /// `path` is what follows the base path.
    pub fn resolve(method: &str, path: &str) -> Result<Self> {
        let segments = segments(path)?;
        let mut routes = matching(&segments).peekable();
        routes.peek().ok_or_else(|| Error::not_found("The route"))?;
        let route = routes
            .find(|route| route.method == method || (method, route.operation) == ("HEAD", Operation::Health))
            .ok_or_else(|| {
                Error::new(
                    ErrorCode::MethodNotAllowed,
                    format_args!("This route takes {}.", allowed_methods(path)),
                )
            })?;

        let mut target = Self::of(route.operation);
        for (pattern, id) in route.patterns().zip(&segments) {
            let missing = |resource| move || Error::not_found(resource);
            match pattern {
                "{chatId}" => target.chat = Some(ChatId::parse(id).ok_or_else(missing("The chat"))?),
                "{versionId}" => {
                    target.version = Some(VersionId::parse(id).ok_or_else(missing("The version"))?)
                }
                "{messageId}" => {
                    target.message = Some(MessageId::parse(id).ok_or_else(missing("The message"))?)
                }
                "{artifactId}" => {
                    target.artifact = Some(ArtifactId::parse(id).ok_or_else(missing("The artifact"))?)
                }
                "{generationId}" => {
                    target.generation = Some(GenerationId::parse(id).ok_or_else(missing("The generation"))?);
                }
                _ => {}
            }
        }
        Ok(target)
    }

    pub fn of(operation: Operation) -> Self {
        Self { operation, chat: None, version: None, message: None, generation: None, artifact: None }
    }

    /// The key of the chat that the path leads to.
    pub fn chat_key(&self) -> Option<ChatKey> {
        let by_version = || self.version.map(VersionId::chat_key);
        self.chat.map(ChatId::chat_key).or_else(by_version).or(self.generation.map(GenerationId::chat_key))
    }
}

impl Operation {
    pub fn creates_chat(self) -> bool {
        matches!(self, Self::CreateChat | Self::ImportChat | Self::ForkVersion)
    }

    /// Whether the next list of chats has to show what this did.
    pub fn changes_list(self) -> bool {
        self.creates_chat() || matches!(self, Self::UpdateChat | Self::DeleteChat | Self::RestoreChat)
    }
}

/// The value of the `Allow` header for a path.
pub fn allowed_methods(path: &str) -> String {
    let segments = segments(path).unwrap_or_default();
    matching(&segments).map(|route| route.method).collect::<Vec<_>>().join(", ")
}

impl Route {
    pub(super) fn patterns(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.path.split('/').skip(1)
    }

    fn matches(&self, segments: &[Cow<'_, str>]) -> bool {
        self.patterns().count() == segments.len()
            && self
                .patterns()
                .zip(segments)
                .all(|(pattern, segment)| pattern.starts_with('{') || pattern == segment)
    }
}

/// The routes of the first path that matches, so that `/chats/imports` is never taken for a chat.
fn matching<'a>(segments: &'a [Cow<'_, str>]) -> impl Iterator<Item = &'static Route> + 'a {
    let path = ROUTES.iter().find(|route| route.matches(segments)).map(|route| route.path);
    ROUTES.iter().filter(move |route| Some(route.path) == path)
}

fn segments(path: &str) -> Result<Vec<Cow<'_, str>>> {
    let is_escape = |rest: &str| {
        rest.as_bytes().first_chunk::<2>().is_some_and(|hex| hex.iter().all(u8::is_ascii_hexdigit))
    };
    let decoded = path.split('/').filter(|segment| !segment.is_empty()).map(|segment| {
        percent_decode_str(segment).decode_utf8().ok().filter(|_| segment.split('%').skip(1).all(is_escape))
    });
    decoded.collect::<Option<_>>().ok_or_else(|| Error::invalid("The path has invalid percent-encoding."))
}
