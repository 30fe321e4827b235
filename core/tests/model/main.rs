//! The vendor protocols, driven by streams written for these tests. None is a recording.
#![cfg(feature = "server")]
#![allow(clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

mod anthropic;
mod calls;
mod completions;
mod config;
mod framing;
mod history;
mod refusals;
mod responses;
mod support;
