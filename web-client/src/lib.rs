//! `viby-core` in a browser, Node or a Worker: requests that retry, streams that resume, and workspaces.

mod blobs;
mod events;
mod host;
mod imports;
mod request;
mod workspace;
