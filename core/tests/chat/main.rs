//! A chat's state machine, driven through its public surface by a scripted model, a virtual clock and a store in memory.
#![cfg(feature = "server")]
#![allow(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

mod commits;
mod crashes;
mod guards;
mod hand_edits;
mod replicas;
mod script;
mod steps;
mod store;
mod tools;
mod versions;
mod world;
