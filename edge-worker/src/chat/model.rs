//! Carries a request to a model, and its stream back to the state machine.

use std::rc::Rc;

use viby_core::chat::{CallId, Input};
use viby_core::error::{Error, Result};
use viby_core::model::{HttpRequest, Model, ModelError, ModelEvent, Prompt};
use web_sys::{AbortController, AbortSignal, Response};

use super::Object;
use crate::platform::streams::Reader;
use crate::platform::{OrUnavailable, http, log, now, spawn, within};

const MAX_REFUSAL_BYTES: usize = 1 << 20;
/// How long a finished stream has to close by itself, which lets its connection serve the next step.
const CLOSE_GRACE_MS: u64 = 1_000;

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
        let response = send(request, signal).await.map_err(broken("The model could not be reached."))?;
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
        loop {
            let mut events = Vec::new();
            chunk.clear();
            match reader.read(&mut chunk).await.map_err(cut)? {
                true => decoder.push(&chunk, &mut events),
                false => decoder.finish(&mut events),
            }
            let is_over = matches!(events.last(), Some(ModelEvent::Finished(_) | ModelEvent::Failed(_)));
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
