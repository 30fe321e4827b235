//! Carries a request to a model, and its stream back to the state machine.

use std::cell::RefCell;
use std::rc::Rc;

use viby_core::chat::{CallId, Input, Pace};
use viby_core::error::{Error, Result};
use viby_core::model::{HttpRequest, Model, ModelError, ModelEvent, Prompt};
use viby_core::time::Timestamp;
use web_sys::{AbortController, AbortSignal, Response};

use super::Object;
use crate::platform::streams::Reader;
use crate::platform::{OrUnavailable, http, log, now, spawn, within};

const GATHER_BYTES: usize = 1 << 17;
const MAX_REFUSAL_BYTES: usize = 1 << 20;
/// How long a finished stream has to close by itself, which lets its connection serve the next step.
const CLOSE_GRACE_MS: u64 = 1_000;

thread_local!(static PACE: RefCell<Pace> = RefCell::default());

impl Object {
    pub(super) fn call_model(self: &Rc<Self>, call: CallId, model: Rc<Model>, prompt: &Prompt) -> Result<()> {
        let controller = AbortController::new().or_unavailable()?;
        self.model_calls.borrow_mut().insert(call, controller.clone());
        let (object, request) = (self.clone(), model.request(prompt));
        spawn(async move {
            let outcome = object.listen(call, &model, request, &controller.signal()).await;
            // A call that is no longer listed was aborted on purpose.
            let is_wanted = object.model_calls.borrow_mut().remove(&call).is_some();
            match outcome {
                Err(error) if is_wanted => {
                    controller.abort();
                    object.feed(Input::Model(call, vec![ModelEvent::Failed(error)]))
                }
                _ => Ok(()),
            }
        });
        Ok(())
    }

    async fn listen(
        self: &Rc<Self>,
        call: CallId,
        model: &Model,
        request: HttpRequest,
        signal: &AbortSignal,
    ) -> Result<(), ModelError> {
        // The cause can name the model's address, so only the log gets it.
        let broken = |message: &'static str| {
            move |error: Error| {
                if !signal.aborted() {
                    log(Err(error));
                }
                ModelError::transient(message)
            }
        };
        let response = send(request, signal)
            .await
            .map_err(broken("The model could not be reached. The server's log has the cause."))?;
        if !response.ok() {
            let body =
                Reader::whole(response.body(), 0, MAX_REFUSAL_BYTES).await.ok().flatten().unwrap_or_default();
            let headers = response.headers();
            return Err(model.refusal(
                response.status(),
                &|name| http::header(&headers, name),
                &body,
                now().0,
            ));
        }

        let cut = broken("The connection to the model was cut.");
        let (mut reader, mut decoder, mut chunk) =
            (Reader::prompt(response.body()).map_err(cut)?, model.decoder(), Vec::new());
        let mut last_commit = Timestamp(0);
        loop {
            let mut events = Vec::new();
            chunk.clear();
            let read = gather(&mut reader, &mut chunk, &mut last_commit).await;
            decoder.push(&chunk, &mut events);
            match read {
                Ok(true) => {}
                Ok(false) => decoder.finish(&mut events),
                Err(_) if events.last().is_some_and(ModelEvent::is_last) => {}
                Err(error) => events.push(ModelEvent::Failed(cut(error))),
            }
            let is_over = events.last().is_some_and(ModelEvent::is_last);
            if !events.is_empty() && !signal.aborted() {
                log(self.feed(Input::Model(call, events)));
            }
            if is_over || signal.aborted() {
                let closed =
                    within(CLOSE_GRACE_MS, async { while let Ok(true) = reader.read(&mut chunk).await {} })
                        .await;
                return closed.ok_or_else(|| ModelError::transient("The model's stream stayed open."));
            }
        }
    }
}

async fn send(request: HttpRequest, signal: &AbortSignal) -> Result<Response> {
    let HttpRequest { url, headers, body } = request;
    let (headers, body) = (http::headers(&headers)?, http::bytes(&{ body }));
    // A redirect would carry the key to wherever it points.
    let init = [
        ("method", &"POST".into()),
        ("redirect", &"manual".into()),
        ("headers", headers.as_ref()),
        ("body", &body),
        ("signal", signal.as_ref()),
    ];
    http::fetch(&url, &init).await
}

/// Appends the bytes for the next commit. It returns `false` at the end of the stream.
async fn gather(reader: &mut Reader, into: &mut Vec<u8>, last_commit: &mut Timestamp) -> Result<bool> {
    if !reader.read(into).await? {
        return Ok(false);
    }
    let hold_ms = || PACE.with_borrow(|pace| pace.hold_ms(*last_commit, now()));
    if let longest @ 1.. = hold_ms() {
        let more = async {
            while into.len() < GATHER_BYTES && reader.read(into).await? && hold_ms() > 0 {}
            Ok::<_, Error>(())
        };
        within(longest, more).await.transpose()?;
    }
    *last_commit = now();
    PACE.with_borrow_mut(|pace| pace.commit(*last_commit));
    Ok(true)
}
