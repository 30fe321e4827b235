//! Values and errors on their way to JavaScript.

use viby_core::error::Error;
use wasm_bindgen::prelude::*;

#[wasm_bindgen(raw_module = "../../dist/client/errors.js")]
extern "C" {
    type ConfigurationError;

    #[wasm_bindgen(constructor)]
    fn new(message: &str) -> ConfigurationError;

}

/// An error of `core` on its way to JavaScript.
pub struct Failure(Error);

pub type Result<T, E = Failure> = std::result::Result<T, E>;

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl From<Failure> for JsValue {
    fn from(Failure(error): Failure) -> Self {
        match error.cause {
            None => ConfigurationError::new(&error.message).into(),
            Some(cause) => JsError::new(&format!("The workspace failed: {cause}.")).into(),
        }
    }
}

/// Through JSON, which the engine parses faster than wasm can build objects.
pub fn to_js(value: &impl serde::Serialize) -> Result<JsValue> {
    Ok(js_sys::JSON::parse(&serde_json::to_string(value)?)
        .map_err(|_| Error::internal("JSON did not parse"))?)
}
