//! `viby-core` on Cloudflare. The gateway authenticates and routes; a Durable Object per chat does the work.

mod bucket;
mod calls;
mod chat;
mod config;
mod gateway;
mod platform;
mod postgres;
mod user;
