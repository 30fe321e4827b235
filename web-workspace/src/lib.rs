//! `viby-core`'s workspace in a browser, Node or a Worker. It is a module of its own, which a page that only calls the
//! API never downloads.

mod handle;
mod host;
mod intake;
