//! The Workers runtime. Every import that can throw is marked `catch`, since an exception would end the isolate.

pub mod http;
pub mod sqlite;
pub mod streams;

use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, select};
use js_sys::{Object, Promise, Reflect};
use viby_core::error::{Error, Result};
use viby_core::time::Timestamp;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, future_to_promise};
use worker::{Delay, Env};

#[wasm_bindgen(module = "cloudflare:workers")]
extern "C" {
    #[wasm_bindgen(thread_local_v2, js_name = env)]
    static ENV: Env;

    #[wasm_bindgen(catch, js_name = waitUntil)]
    fn wait_until(work: &Promise) -> Result<(), JsValue>;
}

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_name = String)]
    fn describe(value: &JsValue) -> Result<String, JsValue>;
}

/// Turns a failure of the platform into a 503.
pub trait OrUnavailable<T> {
    fn or_unavailable(self) -> Result<T>;
}

impl<T, E: Into<JsValue>> OrUnavailable<T> for Result<T, E> {
    fn or_unavailable(self) -> Result<T> {
        self.map_err(|error| Error::unavailable(describe(&error.into()).unwrap_or_default()))
    }
}

pub fn env() -> Env {
    ENV.with(Env::clone)
}

/// A variable or secret. A blank one counts as unset.
pub fn var(name: &str) -> Option<String> {
    field(&env(), name).as_string().filter(|value| !value.trim().is_empty())
}

pub fn now() -> Timestamp {
    Timestamp(js_sys::Date::now() as i64)
}

pub fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(Error::internal)?;
    Ok(bytes)
}

pub async fn sleep(millis: u64) {
    Delay::from(Duration::from_millis(millis)).await;
}

/// The result of `work`, unless it takes longer than this.
pub async fn within<T>(millis: u64, work: impl Future<Output = T>) -> Option<T> {
    match select(pin!(work), pin!(sleep(millis))).await {
        Either::Left((value, _)) => Some(value),
        Either::Right(_) => None,
    }
}

/// For work that holds a lock or a connection, which must not do so for ever.
pub async fn by_deadline<T>(millis: u64, what: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
    within(millis, work).await.unwrap_or_else(|| Err(Error::unavailable(format_args!("{what} timed out"))))
}

/// Starts work that the runtime lets finish even if its caller hangs up. An abandoned future would never be freed.
pub fn start(work: impl Future<Output = Result<JsValue, JsValue>> + 'static) -> Promise {
    let promise = future_to_promise(work);
    log(wait_until(&promise).or_unavailable());
    promise
}

/// Runs `work` in the background, and logs its failure.
pub fn spawn(work: impl Future<Output = Result<()>> + 'static) {
    drop(start(async {
        log(work.await);
        Ok(JsValue::UNDEFINED)
    }));
}

pub fn log(outcome: Result<()>) {
    if let Err(error) = outcome {
        worker::console_error!("viby: {}", error.cause.unwrap_or(error.message));
    }
}

pub async fn settled(promise: Result<Promise, JsValue>) -> Result<JsValue> {
    JsFuture::from(promise.or_unavailable()?).await.or_unavailable()
}

/// `undefined` if there is no such property.
pub fn field(object: &JsValue, name: &str) -> JsValue {
    Reflect::get(object, &name.into()).unwrap_or_default()
}

pub fn object(fields: &[(&str, &JsValue)]) -> Object {
    let object = Object::new();
    for (name, value) in fields {
        // Setting a property of a plain new object cannot fail.
        let _ = Reflect::set(&object, &(*name).into(), value);
    }
    object
}
