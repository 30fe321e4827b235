use js_sys::{JSON, Math, Uint8Array};
use viby_core::protocol::Cursor;
use viby_core::subscription::{Network, Next, ProtocolError, Subscription, is_passing};
use wasm_bindgen::prelude::*;

use crate::host::{Exchange, VibyStreamDisconnectedError, VibyStreamProtocolError, error_of_response};

/// A generation's events, each once and in order, over as many connections as it takes.
#[wasm_bindgen]
pub struct EventStream {
    exchange: Exchange,
    subscription: Subscription,
    max_reconnects: u32,
    state: State,
}

enum State {
    Connecting,
    Open,
    /// The connection is gone. Events that it brought are delivered before anything is done about that.
    Lost {
        cause: JsValue,
        retry_after_ms: Option<u64>,
    },
    Broken(ProtocolError),
}

#[wasm_bindgen]
impl EventStream {
    #[wasm_bindgen(constructor)]
    pub fn new(exchange: Exchange, after: Option<String>, retry_ms: u32, max_reconnects: u32) -> Self {
        let after = after.and_then(|cursor| cursor.parse::<Cursor>().ok());
        let subscription = Subscription::new(after, retry_ms.into(), max_reconnects);
        Self { exchange, subscription, max_reconnects, state: State::Connecting }
    }

    /// The events that have arrived, as an array, or `undefined` after the last. One call parses them all.
    pub async fn next(&mut self) -> Result<JsValue, JsValue> {
        loop {
            if let Some(events) = self.subscription.take_events() {
                let parsed = str::from_utf8(&events).ok().and_then(|json| JSON::parse(json).ok());
                return parsed.ok_or_else(|| {
                    VibyStreamProtocolError::new("The stream sent a frame that is not JSON.").into()
                });
            }
            if self.subscription.is_finished() {
                return Ok(JsValue::UNDEFINED);
            }
            self.state = match std::mem::replace(&mut self.state, State::Connecting) {
                State::Connecting => self.connect().await?,
                State::Open => self.read().await,
                State::Lost { cause, retry_after_ms } => self.back_off(&cause, retry_after_ms).await?,
                State::Broken(error) => return Err(VibyStreamProtocolError::new(&error.to_string()).into()),
            };
        }
    }
}

impl EventStream {
    async fn connect(&self) -> Result<State, JsValue> {
        let response = match self.exchange.open(self.cursor()).await {
            Ok(response) => response,
            Err(cause) => return Ok(State::Lost { cause, retry_after_ms: None }),
        };
        let header = |name| response.headers().get(name).ok().flatten();
        if response.ok() {
            // A single-page app's host answers any unknown path with its page, which no reconnect would cure.
            let is_page =
                header("content-type").is_some_and(|media_type| media_type.starts_with("text/html"));
            let is_stream = !is_page && js_sys::Reflect::get(&response, &"body".into())?.is_truthy();
            return Ok(if is_stream { State::Open } else { State::Broken(ProtocolError::NotAStream) });
        }
        let retry_after_ms = header("retry-after")
            .and_then(|seconds| seconds.parse::<u32>().ok())
            .map(|seconds| u64::from(seconds) * 1_000);
        let cause = error_of_response(&response).await;
        if is_passing(response.status()) { Ok(State::Lost { cause, retry_after_ms }) } else { Err(cause) }
    }

    async fn read(&mut self) -> State {
        match self.exchange.read().await {
            Ok(chunk) if chunk.is_undefined() => {
                self.subscription.close();
                State::Lost { cause: JsValue::UNDEFINED, retry_after_ms: None }
            }
            Ok(chunk) => {
                let received = self.subscription.receive(&chunk.unchecked_into::<Uint8Array>().to_vec());
                received.map_or_else(State::Broken, |()| State::Open)
            }
            Err(cause) => State::Lost { cause, retry_after_ms: None },
        }
    }

    async fn back_off(&mut self, cause: &JsValue, retry_after_ms: Option<u64>) -> Result<State, JsValue> {
        self.exchange.hang_up();
        let network = if self.exchange.is_offline() { Network::Offline } else { Network::Online };
        match self.subscription.disconnected(network, retry_after_ms, Math::random()) {
            Next::Reconnect { delay_ms } => {
                self.exchange.pause(delay_ms as f64).await.map(|()| State::Connecting)
            }
            Next::GiveUp => {
                Err(VibyStreamDisconnectedError::new(self.cursor(), self.max_reconnects, cause).into())
            }
        }
    }

    fn cursor(&self) -> Option<String> {
        self.subscription.cursor().map(|cursor| cursor.to_string())
    }
}
