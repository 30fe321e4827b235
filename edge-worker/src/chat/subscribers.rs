//! Event streams. A subscriber replays from the store until it has caught up, and is then pushed to.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use tokio::sync::broadcast::error::RecvError;
use tokio::sync::broadcast::{Receiver, Sender};
use viby_core::chat::{Frames, catch_up};
use viby_core::error::Result;
use viby_core::id::GenerationId;
use viby_core::protocol::{self, Cursor};
use wasm_bindgen::JsValue;
use web_sys::Response;

use super::Object;
use crate::platform::http;
use crate::platform::streams::{self, Stopped, Writer};

/// A subscriber that falls further behind than this many batches goes back to the store, so it holds no memory.
const BACKLOG: usize = 16;

const HEADERS: [(&str, &str); 3] = [
    ("content-type", "text/event-stream; charset=utf-8"),
    ("cache-control", "no-cache, no-transform"),
    ("x-accel-buffering", "no"),
];

#[derive(Default)]
pub struct Subscribers(RefCell<BTreeMap<GenerationId, Sender<Push>>>);

#[derive(Clone)]
enum Push {
    /// The bytes are copied to JavaScript once, for all subscribers.
    Frames {
        after: Cursor,
        last: Cursor,
        ends: bool,
        bytes: Rc<JsValue>,
    },
    Heartbeat,
}

impl Subscribers {
    pub fn publish(&self, generation: GenerationId, frames: &Frames) {
        let mut channels = self.0.borrow_mut();
        let Some(channel) = channels.get(&generation) else { return };
        let Frames { after, last, ends, .. } = *frames;
        if channel
            .send(Push::Frames { after, last, ends, bytes: Rc::new(http::bytes(&frames.bytes)) })
            .is_err()
            || ends
        {
            channels.remove(&generation);
        }
    }

    pub fn heartbeat(&self) {
        self.0.borrow_mut().retain(|_, channel| channel.send(Push::Heartbeat).is_ok());
    }

    pub fn disconnect_all(&self) {
        self.0.borrow_mut().clear();
    }

    fn join(&self, generation: GenerationId) -> Receiver<Push> {
        self.0.borrow_mut().entry(generation).or_insert_with(|| Sender::new(BACKLOG)).subscribe()
    }
}

impl Object {
    pub(super) fn subscribe(self: &Rc<Self>, generation: GenerationId, after: Cursor) -> Result<Response> {
        let object = self.clone();
        http::respond(
            200,
            &HEADERS,
            &streams::body(async move |writer| object.stream(writer, generation, after).await)?,
        )
    }

    async fn stream(
        &self,
        writer: &Writer,
        generation: GenerationId,
        mut cursor: Cursor,
    ) -> Result<(), Stopped> {
        writer.send(&http::bytes(b"retry: 1000\n\n")).await?;
        loop {
            while let Some(frames) = catch_up(&self.store, generation, cursor)? {
                writer.send(&http::bytes(&frames.bytes)).await?;
                if frames.ends {
                    return Ok(());
                }
                cursor = frames.last;
            }
            // Nothing is awaited between finding the store's end and joining, so no event can fall between them.
            let mut pushes = self.subscribers.join(generation);
            loop {
                match pushes.recv().await {
                    Ok(Push::Frames { after, last, ends, bytes }) if after == cursor => {
                        writer.send(&bytes).await?;
                        if ends {
                            return Ok(());
                        }
                        cursor = last;
                    }
                    Ok(Push::Heartbeat) => {
                        writer.send(&http::bytes(format!(": {}\n\n", protocol::HEARTBEAT).as_bytes())).await?
                    }
                    Ok(Push::Frames { .. }) | Err(RecvError::Lagged(_)) => break,
                    Err(RecvError::Closed) => return Ok(()),
                }
            }
        }
    }
}
