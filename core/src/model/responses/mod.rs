//! OpenAI's Responses API, used statelessly.

mod request;
mod stream;

pub use self::request::write;
pub use self::stream::Stream;

/// What one step leaves for the next.
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
enum State<Item> {
    /// A reasoning item, ready to be sent as input.
    Reasoning(Item),
    /// Whether the text that follows is commentary or the answer. Models that set it do worse without it.
    Phase(String),
}
