//! Copies a version from one chat's object to another's, as blob frames of which the first describes the version.

use std::collections::BTreeSet;
use std::rc::Rc;

use viby_core::chat::{Export, Reply, Request, Supplies};
use viby_core::error::{Error, Result};
use viby_core::protocol::{blob_header, take_blob};
use viby_core::source::{Checksum, FileKind};
use viby_core::store::Store;
use web_sys::Response;

use super::{FILL_TIMEOUT_MS, Object};
use crate::calls::{ChatCall, ChatName, success};
use crate::platform::by_deadline;
use crate::platform::streams::Reader;

/// A frame's header, and the one read that runs past its end.
const SLACK_BYTES: usize = 2 << 20;

impl Object {
    /// The source's side.
    pub(super) fn export(self: &Rc<Self>, request: &Request) -> Result<Response> {
        let export = self.transact(|chat, store, now| Ok((chat.export(store, now, request)?, Vec::new())))?;
        let json = serde_json::to_vec(&export)?;
        let lead = [blob_header(Checksum([0; 32]), json.len() as u64), json].concat();
        self.send_blobs(export.version.chat_id, blobs(&export), lead)
    }

    /// The new chat's side.
    pub(super) async fn serve_fork(
        self: &Rc<Self>,
        request: &Request,
        supplies: &mut Supplies<'_>,
    ) -> Result<Reply> {
        let filling = self.filling.lock().await;
        let outcome =
            by_deadline(FILL_TIMEOUT_MS, "a fork", self.copy_source(request)).await.and_then(|export| {
                supplies.export = Some(export);
                self.try_serve(request, supplies)
            });
        drop(filling);
        if outcome.is_err() {
            self.erase_leftovers().await?;
        }
        outcome
    }

    async fn copy_source(&self, request: &Request) -> Result<Export> {
        let key = request.target.chat_key().ok_or_else(|| Error::internal("a fork names no source"))?;
        let response =
            ChatName::new(&request.scope, key).send(&ChatCall::Export(request.clone()), None).await?;
        let mut reader = Reader::bulk(success(response).await?.body(), usize::MAX)?;

        let (mut received, mut export, mut expected) = (Vec::new(), None, Vec::new().into_iter());
        while reader.read(&mut received).await? {
            let mut rest = received.as_slice();
            while let Some((_, bytes)) = take_blob(&mut rest) {
                match expected.next() {
                    Some((kind, checksum, _)) => {
                        (&self.store as &dyn Store).add_blob(kind, checksum, bytes)?
                    }
                    None => expected = blobs(export.insert(serde_json::from_slice(bytes)?)).into_iter(),
                }
            }
            received.drain(..received.len() - rest.len());
            // Growing step by step would take twice the largest file.
            let largest = expected.as_slice().iter().map(|(.., size)| *size as usize).max().unwrap_or(0);
            received.reserve_exact((largest + SLACK_BYTES).saturating_sub(received.len()));
            self.watch()?;
        }
        export
            .filter(|_| expected.len() == 0)
            .ok_or_else(|| Error::unavailable("the copy of a version was cut short"))
    }
}

/// Each blob of a version once, in the order in which they are sent.
fn blobs(export: &Export) -> Vec<(FileKind, Checksum, u64)> {
    BTreeSet::from_iter(export.files().map(|file| (file.kind, file.checksum, file.size)))
        .into_iter()
        .collect()
}
