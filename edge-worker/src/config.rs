//! The options that the host gave `createVibyWorker`. The gateway and the Durable Objects all run its module.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use js_sys::Function;
use viby_core::error::{Error, Result};
use viby_core::settings::{Options, Settings};
use wasm_bindgen::prelude::*;

use crate::platform::var;

struct Host {
    options: Options,
    authenticate: Option<Function>,
    /// Variables are read on first use: they are not there while a deploy checks the module.
    settings: OnceCell<Rc<Settings>>,
}

thread_local!(static HOST: RefCell<Option<Host>> = const { RefCell::new(None) });

/// Takes the options as JSON, and returns the base path.
#[wasm_bindgen]
pub fn configure(options: &str, authenticate: Option<Function>) -> Result<String, JsError> {
    let options = Options::parse(options)?;
    let base_path = options.base_path();
    if HOST.with_borrow(Option::is_some) {
        return Err(JsError::new("createVibyWorker can be called only once in a Worker."));
    }
    HOST.set(Some(Host { options, authenticate, settings: OnceCell::new() }));
    Ok(base_path)
}

pub fn settings() -> Result<Rc<Settings>> {
    HOST.with_borrow(|host| {
        let host = host
            .as_ref()
            .ok_or_else(|| Error::internal("call createVibyWorker at the top level of the Worker"))?;
        Ok(host.settings.get_or_init(|| Rc::new(Settings::new(host.options.clone(), &var))).clone())
    })
}

pub fn host_authenticate() -> Option<Function> {
    HOST.with_borrow(|host| host.as_ref()?.authenticate.clone())
}
