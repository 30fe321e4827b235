use js_sys::Math;
use viby_core::subscription::request_retry_ms;
use wasm_bindgen::prelude::*;
use web_sys::Response;

use crate::host::{Exchange, error_of_response};

/// Sends a request until it is answered, at most `retries` more times. Only a success is returned.
#[wasm_bindgen]
pub async fn send(exchange: &Exchange, retries: u32) -> Result<Response, JsValue> {
    let mut retried = 0;
    loop {
        let (status, error) = match exchange.open(None).await {
            Ok(response) if response.ok() => return Ok(response),
            Ok(response) => (Some(response.status()), error_of_response(&response).await),
            Err(error) => (None, error),
        };
        let delay_ms =
            request_retry_ms(status, retried, Math::random()).filter(|_| retried < retries).ok_or(error)?;
        exchange.pause(delay_ms as f64).await?;
        retried += 1;
    }
}
