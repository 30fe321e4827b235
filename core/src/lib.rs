//! Every decision of Viby Edge. Time, randomness, storage and the network are inputs; effects are return values.

mod comparison;
pub mod error;
pub mod id;
pub mod protocol;
pub mod replica;
pub mod source;
pub mod sse;
pub mod subscription;
pub mod text;
pub mod time;
pub mod tools;

#[cfg(feature = "server")]
pub mod access;
#[cfg(feature = "server")]
mod agent;
#[cfg(feature = "server")]
pub mod chat;
#[cfg(feature = "server")]
mod generation;
#[cfg(feature = "server")]
pub mod model;
#[cfg(feature = "server")]
pub mod settings;
#[cfg(feature = "server")]
pub mod store;
