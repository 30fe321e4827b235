//! Building responses, and calling out.

use js_sys::{Promise, Uint8Array};
use serde::Serialize;
use viby_core::error::{Error, ErrorCode, Result};
use wasm_bindgen::prelude::*;
use web_sys::{Headers, Response};

use super::{OrUnavailable, log, object, settled};

pub const JSON: [(&str, &str); 3] = [
    ("content-type", "application/json"),
    ("cache-control", "no-store"),
    ("x-content-type-options", "nosniff"),
];

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = Response)]
    type NewResponse;

    #[wasm_bindgen(catch, constructor, js_class = "Response")]
    fn new(body: &JsValue, init: &JsValue) -> Result<NewResponse, JsValue>;

    #[wasm_bindgen(catch, js_name = fetch)]
    fn global_fetch(url: &str, init: &JsValue) -> Result<Promise, JsValue>;
}

pub fn headers<N: AsRef<str>, V: AsRef<str>>(pairs: &[(N, V)]) -> Result<Headers> {
    let headers = Headers::new().or_unavailable()?;
    for (name, value) in pairs {
        // The runtime's message would quote the value, which may be a credential.
        headers
            .set(name.as_ref(), value.as_ref())
            .map_err(|_| Error::invalid(format_args!("The header {} is not valid.", name.as_ref())))?;
    }
    Ok(headers)
}

pub fn header(headers: &Headers, name: &str) -> Option<String> {
    headers.get(name).ok().flatten()
}

pub fn respond(status: u16, pairs: &[(&str, &str)], body: &JsValue) -> Result<Response> {
    let init = object(&[("status", &status.into()), ("headers", headers(pairs)?.as_ref())]);
    NewResponse::new(body, &init).map(JsCast::unchecked_into).or_unavailable()
}

pub fn bytes(bytes: &[u8]) -> JsValue {
    Uint8Array::from(bytes).into()
}

pub fn json(status: u16, body: &impl Serialize) -> Result<Response> {
    respond(status, &JSON, &bytes(&serde_json::to_vec(body)?))
}

/// The client gets the message and the code. The cause goes to the log.
pub fn failure(error: Error) -> Result<Response> {
    let response = json(error.code.status(), &error.reply())?;
    if let Some(seconds) = error.retry_after_seconds {
        response.headers().set("retry-after", &seconds.to_string()).or_unavailable()?;
    }
    if error.code == ErrorCode::Unauthorized {
        response.headers().set("www-authenticate", "Bearer").or_unavailable()?;
    }
    if !error.is_refusal() {
        log(Err(error));
    }
    Ok(response)
}

/// What a handler hands back to the runtime.
pub fn conclude(outcome: Result<Response>) -> Result<JsValue, JsValue> {
    outcome.or_else(failure).map(Into::into).map_err(|error| JsError::new(&error.message).into())
}

/// A copy whose headers can be changed. The body is passed on, not read.
pub fn editable(response: &Response) -> Result<Response> {
    let body = response.body().map_or(JsValue::NULL, Into::into);
    NewResponse::new(&body, response).map(JsCast::unchecked_into).or_unavailable()
}

pub async fn fetch(url: &str, init: &[(&str, &JsValue)]) -> Result<Response> {
    Ok(settled(global_fetch(url, &object(init))).await?.unchecked_into())
}
