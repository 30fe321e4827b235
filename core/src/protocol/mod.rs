//! The wire API. The OpenAPI document and the TypeScript types are generated from these types and their comments.

mod blobs;
mod chats;
mod commits;
mod events;
mod feed;
mod fields;
mod generations;
mod messages;
mod metadata;
mod openapi;
mod paging;
mod routes;
mod service;
mod versions;

pub use blobs::*;
pub use chats::*;
pub use commits::*;
pub use events::*;
pub use feed::*;
pub use fields::*;
pub use generations::*;
pub use messages::*;
pub use metadata::*;
pub use openapi::*;
pub use paging::*;
pub use routes::*;
pub use service::*;
pub use versions::*;
