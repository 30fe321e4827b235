//! Chat Completions, as OpenAI defined it and as other servers bend it.

mod calls;
mod reasoning;
mod request;
mod stream;

pub use self::request::write;
pub use self::stream::Stream;
