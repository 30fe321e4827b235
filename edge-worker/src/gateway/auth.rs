//! Finds out whose request this is, by the host's function or by a bearer JWT.

use js_sys::{Array, Function, Promise};
use viby_core::access::Scope;
use viby_core::error::{Error, ErrorCode, Result};
use wasm_bindgen::prelude::*;
use web_sys::{Headers, Request, Response};

use super::jwt::Verifier;
use crate::config::host_authenticate;
use crate::platform::{OrUnavailable, env, field, http, settled};

pub enum Authenticator {
    Host(Function),
    Jwt(Verifier),
}

pub enum Verdict {
    /// With headers for the response, such as a renewed cookie.
    Admitted(Scope, Vec<(String, String)>),
    /// The host has its own answer, such as a redirect to its sign-in page.
    Answered(Response),
}

impl Authenticator {
    pub fn of_host() -> Result<Self> {
        host_authenticate()
            .map_or_else(|| Verifier::from_vars().map(Self::Jwt), |function| Ok(Self::Host(function)))
    }

    pub async fn judge(&self, request: &Request) -> Result<Verdict> {
        match self {
            Self::Host(function) => ask_host(function, request).await,
            Self::Jwt(verifier) => {
                let authorization = http::header(&request.headers(), "authorization").unwrap_or_default();
                let bearer =
                    authorization.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
                let (_, token) =
                    bearer.ok_or_else(|| unauthorized("Send a bearer token in the Authorization header."))?;
                Ok(Verdict::Admitted(verifier.verify(token.trim()).await?.checked()?, Vec::new()))
            }
        }
    }
}

async fn ask_host(function: &Function, request: &Request) -> Result<Verdict> {
    let answer =
        settled(function.call2(&JsValue::UNDEFINED, request, &env()).map(|answer| Promise::resolve(&answer)))
            .await;
    let answer = answer.map_err(|error| {
        Error::internal(format_args!("authenticate threw: {}", error.cause.unwrap_or_default()))
    })?;
    if request.body_used() {
        return Err(Error::internal("authenticate read the request's body. Have it read request.clone()."));
    }
    if answer.is_falsy() {
        return Err(unauthorized("Sign in to use this API."));
    }
    match answer.dyn_into() {
        Ok(response) => Ok(Verdict::Answered(response)),
        Err(answer) => {
            Ok(Verdict::Admitted(scope(field(&answer, "scope"))?, pairs(&field(&answer, "headers"))?))
        }
    }
}

/// Each `Set-Cookie` stays a header of its own.
fn pairs(headers: &JsValue) -> Result<Vec<(String, String)>> {
    if headers.is_falsy() {
        return Ok(Vec::new());
    }
    let headers = Headers::new_with_headers(headers.unchecked_ref()).or_unavailable()?;
    serde_wasm_bindgen::from_value(Array::from(&headers).into()).map_err(Error::internal)
}

pub fn scope(value: JsValue) -> Result<Scope> {
    let scope: Result<Scope, _> = serde_wasm_bindgen::from_value(value);
    scope.map_err(|_| unauthorized("A scope needs a tenantId and a userId, both strings."))?.checked()
}

pub fn unauthorized(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::Unauthorized, message)
}
