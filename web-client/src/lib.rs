//! `viby-core` in a browser, Node or a Worker: requests that retry, and event streams that resume.

mod blobs;
mod events;
mod host;
mod request;
