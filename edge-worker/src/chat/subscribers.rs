//! Event streams. A subscriber replays from the store until it has caught up, and is then pushed to.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use tokio::sync::broadcast::error::RecvError;
use tokio::sync::broadcast::{Receiver, Sender};
use viby_core::chat::{Frames, Topic, catch_up};
use viby_core::error::Result;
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
pub struct Subscribers(RefCell<BTreeMap<Topic, Sender<Push>>>);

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
    pub fn publish(&self, topic: Topic, frames: &Frames) {
        let mut channels = self.0.borrow_mut();
        let Some(channel) = channels.get(&topic) else { return };
        let Frames { after, last, ends, .. } = *frames;
        if channel
            .send(Push::Frames { after, last, ends, bytes: Rc::new(http::bytes(&frames.bytes)) })
            .is_err()
            || ends
        {
            channels.remove(&topic);
        }
    }

    pub fn heartbeat(&self) {
        self.0.borrow_mut().retain(|_, channel| channel.send(Push::Heartbeat).is_ok());
    }

    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    pub fn disconnect_all(&self) {
        self.0.borrow_mut().clear();
    }

    fn join(&self, topic: Topic) -> Receiver<Push> {
        self.0.borrow_mut().entry(topic).or_insert_with(|| Sender::new(BACKLOG)).subscribe()
    }
}

impl Object {
    pub(super) fn subscribe(
        self: &Rc<Self>,
        topic: Topic,
        after: Cursor,
        opening: Vec<u8>,
    ) -> Result<Response> {
        let object = self.clone();
        let body = streams::body(async move |writer| {
            writer.send(&http::bytes(&[b"retry: 1000\n\n", opening.as_slice()].concat())).await?;
            object.stream(writer, topic, after).await
        });
        http::respond(200, &HEADERS, &body?)
    }

    async fn stream(
        self: &Rc<Self>,
        writer: &Writer,
        topic: Topic,
        mut cursor: Cursor,
    ) -> Result<(), Stopped> {
        loop {
            while let Some(frames) = catch_up(&self.store, topic, cursor)? {
                writer.send(&http::bytes(&frames.bytes)).await?;
                if frames.ends {
                    return Ok(());
                }
                cursor = frames.last;
            }
            // Nothing is awaited between finding the store's end and joining, so no event can fall between them.
            let mut pushes = self.subscribers.join(topic);
            self.keep_time();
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
