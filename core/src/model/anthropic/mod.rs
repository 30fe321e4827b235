//! Anthropic's Messages API.

mod request;
mod stream;

pub use self::request::write;
pub use self::stream::Stream;
