//! What the package's TypeScript provides: the caller's `fetch` with its timers and signals, and the error classes.

use wasm_bindgen::prelude::*;
use web_sys::Response;

#[wasm_bindgen]
extern "C" {
    /// One request, which can be sent many times. Once the caller has aborted it, `pause` fails with the reason.
    #[wasm_bindgen(typescript_type = "object")]
    pub type Exchange;

    /// Sends the request with fresh headers.
    #[wasm_bindgen(catch, method)]
    pub async fn open(this: &Exchange, last_event_id: Option<String>) -> Result<Response, JsValue>;

    /// The next chunk of the open response, or `undefined` at its end. It fails if the socket stays silent.
    #[wasm_bindgen(catch, method)]
    pub async fn read(this: &Exchange) -> Result<JsValue, JsValue>;

    #[wasm_bindgen(method, js_name = hangUp)]
    pub fn hang_up(this: &Exchange);

    /// Waits, though no longer than until the device comes back online.
    #[wasm_bindgen(catch, method)]
    pub async fn pause(this: &Exchange, millis: f64) -> Result<(), JsValue>;

    #[wasm_bindgen(method, getter, js_name = isOffline)]
    pub fn is_offline(this: &Exchange) -> bool;
}

#[wasm_bindgen(raw_module = "../../dist/client/errors.js")]
extern "C" {
    /// The error that a response which is not a success stands for.
    #[wasm_bindgen(js_name = errorOfResponse)]
    pub async fn error_of_response(response: &Response) -> JsValue;

    pub type VibyStreamProtocolError;

    #[wasm_bindgen(constructor)]
    pub fn new(message: &str) -> VibyStreamProtocolError;

    pub type VibyStreamDisconnectedError;

    #[wasm_bindgen(constructor)]
    pub fn new(cursor: Option<String>, reconnects: u32, cause: &JsValue) -> VibyStreamDisconnectedError;
}
