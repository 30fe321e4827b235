//! Turns the state machine's replies into responses. Whatever can be as large as a project is streamed.

use std::rc::Rc;

use futures_util::{StreamExt, TryStreamExt};
use tokio::sync::mpsc;
use viby_core::chat::{Listing, Reply};
use viby_core::error::{Error, Result};
use viby_core::id::ChatId;
use viby_core::protocol::{BLOBS_MEDIA_TYPE, Version, ZIP_MEDIA_TYPE, blob_header, content_disposition};
use viby_core::source::{ArchiveWriter, Checksum, File, FileKind, SourcePath, Tree, archive_name};
use viby_core::store::{Kind, Store};
use web_sys::Response;

use super::Object;
use super::contents::Blob;
use crate::bucket;
use crate::platform::{http, spawn, streams};

const PIECE_BYTES: usize = 1 << 20;
/// An archive up to this size is made before it is sent, so that its length is known. A larger one is streamed.
const WHOLE_ARCHIVE_BYTES: usize = 12 << 20;

impl Object {
    pub(super) async fn render(self: &Rc<Self>, status: u16, reply: Reply) -> Result<Response> {
        match reply {
            Reply::Json(json) => http::respond(status, &http::JSON, &http::bytes(&json)),
            Reply::Listing(listing) => self.send_listing(status, listing),
            Reply::Archive(version, tree) => self.send_archive(version, tree).await,
            Reply::Artifact(chat, path, file) => self.send_artifact(chat, &path, &file).await,
            Reply::Blobs(chat, blobs) => self.send_blobs(chat, self.with_sizes(blobs)?, Vec::new()),
            Reply::Events { topic, after, opening } => self.subscribe(topic, after, opening),
            Reply::NeedsTicket | Reply::NeedsExport => {
                Err(Error::internal("a request was not given what it needs"))
            }
        }
    }

    fn send_listing(self: &Rc<Self>, status: u16, mut listing: Listing) -> Result<Response> {
        let first = http::bytes(&listing.next_piece(&self.store)?);
        if listing.is_finished() {
            return http::respond(status, &http::JSON, &first);
        }
        let object = self.clone();
        let body = streams::body(async move |writer| {
            writer.send(&{ first }).await?;
            while !listing.is_finished() {
                writer.send(&http::bytes(&listing.next_piece(&object.store)?)).await?;
            }
            Ok(())
        });
        http::respond(status, &http::JSON, &body?)
    }

    /// Sends `lead`, and then each blob in its frame.
    pub(super) fn send_blobs(
        self: &Rc<Self>,
        chat: ChatId,
        blobs: Vec<Blob>,
        lead: Vec<u8>,
    ) -> Result<Response> {
        let object = self.clone();
        let body = streams::body(async move |writer| {
            let (mut contents, mut pending) = (object.contents(chat, &blobs), lead);
            for &(kind, checksum, size) in &blobs {
                pending.extend(blob_header(checksum, size));
                let mut content = contents.open((kind, checksum, size)).await?;
                while let Some(piece) = content.next_piece().await? {
                    for part in piece.chunks(PIECE_BYTES) {
                        pending.extend_from_slice(part);
                        if pending.len() >= PIECE_BYTES {
                            writer.send(&http::bytes(&pending)).await?;
                            pending.clear();
                        }
                    }
                }
            }
            writer.send(&http::bytes(&pending)).await
        });
        http::respond(
            200,
            &[("content-type", BLOBS_MEDIA_TYPE), ("cache-control", "no-store"), INERT[0], INERT[1]],
            &body?,
        )
    }

    fn with_sizes(&self, blobs: Vec<(FileKind, Checksum)>) -> Result<Vec<Blob>> {
        let sized = blobs.into_iter().map(|(kind, checksum)| {
            let stat = self.store.stat(kind.into(), &checksum.to_string())?;
            Ok((kind, checksum, stat.map_or(0, |(_, size)| size)))
        });
        sized.collect()
    }

    async fn send_artifact(&self, chat: ChatId, path: &SourcePath, file: &File) -> Result<Response> {
        let body = match (&self.store as &dyn Store).get(Kind::Binary, &file.checksum.to_string())? {
            Some(bytes) => http::bytes(&bytes),
            None => bucket::get(chat, file.kind, file.checksum).await?.1.into(),
        };
        let (etag, disposition) = (format!("\"{}\"", file.checksum), content_disposition(path.file_name()));
        let headers = [
            ("content-type", file.media_type.as_str()),
            ("etag", &etag),
            ("cache-control", "private, no-store"),
            ("content-disposition", &disposition),
            INERT[0],
            INERT[1],
        ];
        http::respond(200, &headers, &body)
    }

    async fn send_archive(self: &Rc<Self>, version: Version, tree: Tree) -> Result<Response> {
        let disposition = format!("attachment; filename=\"{}\"", archive_name(&version.title));
        let headers = [
            ("content-type", ZIP_MEDIA_TYPE),
            ("cache-control", "no-store"),
            ("content-disposition", &disposition),
        ];

        let (object, (sender, mut receiver)) = (self.clone(), mpsc::channel(1));
        spawn(async move {
            if let Err(error) = object.write_archive(&version, &tree, &sender).await {
                let _reader_left = sender.send(Err(error)).await;
            }
            Ok(())
        });
        let mut pieces = futures_util::stream::poll_fn(move |cx| receiver.poll_recv(cx));
        let first = pieces.try_next().await?.unwrap_or_default();
        if first.len() < WHOLE_ARCHIVE_BYTES {
            return http::respond(200, &headers, &http::bytes(&first));
        }
        let body = streams::body(async move |writer| {
            let mut pieces = futures_util::stream::iter([Ok(first)]).chain(pieces);
            while let Some(piece) = pieces.try_next().await? {
                writer.send(&http::bytes(&{ piece })).await?;
            }
            Ok(())
        });
        http::respond(200, &headers, &body?)
    }

    /// The first piece is the whole archive if it is shorter than [`WHOLE_ARCHIVE_BYTES`].
    async fn write_archive(
        &self,
        version: &Version,
        tree: &Tree,
        pieces: &mpsc::Sender<Result<Vec<u8>>>,
    ) -> Result<()> {
        let blobs: Vec<Blob> = tree.iter().map(|(_, file)| (file.kind, file.checksum, file.size)).collect();
        let mut contents = self.contents(version.chat_id, &blobs);
        let (mut archive, mut enough) = (ArchiveWriter::new(version.created_at), WHOLE_ARCHIVE_BYTES);
        for ((path, file), blob) in tree.iter().zip(&blobs) {
            archive.start(path.as_str(), file).map_err(Error::internal)?;
            let mut content = contents.open(*blob).await?;
            while let Some(piece) = content.next_piece().await? {
                for part in piece.chunks(PIECE_BYTES) {
                    archive.write(part).map_err(Error::internal)?;
                    if archive.pending() >= enough {
                        pieces.send(Ok(archive.take())).await.map_err(Error::unavailable)?;
                        enough = PIECE_BYTES;
                    }
                }
            }
        }
        pieces.send(archive.finish().map_err(Error::internal)).await.map_err(Error::unavailable)
    }
}

/// A stored file is anyone's content. With these, a browser never runs it on the API's origin.
const INERT: [(&str, &str); 2] =
    [("x-content-type-options", "nosniff"), ("content-security-policy", "sandbox; default-src 'none'")];
