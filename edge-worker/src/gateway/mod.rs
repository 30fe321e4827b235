//! The Worker's front door: origin, route, credentials and rate, and then the chat's own object.

mod auth;
mod cors;
mod jwt;
mod lists;
mod rate;

use js_sys::Promise;
use viby_core::access::Scope;
use viby_core::chat;
use viby_core::error::{Error, ErrorCode, Result};
use viby_core::id::ChatId;
use viby_core::protocol::{self, Health, Operation, Target};
use viby_core::settings::Settings;
use wasm_bindgen::prelude::*;
use web_sys::{Headers, Request, Response, Url};

use self::auth::Verdict;
use self::cors::Cors;
use crate::calls::{ChatCall, ChatName, UserCall, ask_user};
use crate::config::settings;
use crate::platform::streams::Reader;
use crate::platform::{self, OrUnavailable, http};
use crate::postgres::Database;

/// Answers a request. `scope` is given for a call from the host's own code, which needs no credentials.
#[wasm_bindgen(js_name = handleRequest)]
pub fn handle_request(request: Request, scope: JsValue) -> Promise {
    platform::start(async move { http::conclude(handle(&request, scope).await) })
}

/// Purges the expired chats whose own alarm did not.
#[wasm_bindgen(js_name = handleSchedule)]
pub fn handle_schedule() -> Promise {
    platform::start(async {
        lists::sweep().await.map(|()| JsValue::UNDEFINED).map_err(|error| JsError::from(error).into())
    })
}

/// One request, and the headers that its response gets whatever the outcome.
struct Exchange<'a> {
    settings: &'a Settings,
    request: &'a Request,
    method: String,
    url: Url,
    headers: Headers,
    extra_headers: Vec<(String, String)>,
}

async fn handle(request: &Request, scope: JsValue) -> Result<Response> {
    let settings = settings()?;
    let url = Url::new(&request.url()).or_unavailable()?;
    let (method, headers) = (request.method(), request.headers());
    let cors = Cors::of(&settings.origins, &headers, &url);
    let mut exchange =
        Exchange { settings: &settings, request, extra_headers: cors.headers(&method), method, url, headers };

    let outcome = match cors.check(&exchange.method) {
        Ok(()) if exchange.method == "OPTIONS" => http::respond(204, &[], &JsValue::NULL),
        Ok(()) => exchange.route(scope).await,
        Err(refusal) => Err(refusal),
    };
    let response = outcome.or_else(http::failure)?;
    if exchange.extra_headers.is_empty() {
        return Ok(response);
    }
    let response = http::editable(&response)?;
    for (name, value) in &exchange.extra_headers {
        response.headers().append(name, value).or_unavailable()?;
    }
    Ok(response)
}

impl Exchange<'_> {
    async fn route(&mut self, scope: JsValue) -> Result<Response> {
        let pathname = self.url.pathname();
        let path = pathname
            .strip_prefix(&self.settings.base_path)
            .filter(|path| path.is_empty() || path.starts_with('/'));
        let path = path.ok_or_else(|| Error::not_found("The route"))?;
        let target = Target::resolve(&self.method, path);

        let scope = if scope.is_undefined() {
            let authenticator = auth::Authenticator::of_host()?;
            if let Some(response) = self.public(target.as_ref().ok()).await? {
                return Ok(response);
            }
            match authenticator.judge(self.request).await? {
                Verdict::Answered(response) => return Ok(response),
                Verdict::Admitted(scope, headers) => {
                    self.extra_headers.extend(headers);
                    scope
                }
            }
        } else {
            auth::scope(scope)?
        };
        rate::admit(&scope, &self.settings.limits).await?;

        if target.as_ref().is_err_and(|error| error.code == ErrorCode::MethodNotAllowed) {
            self.extra_headers.push(("allow".into(), protocol::allowed_methods(path)));
        }
        let target = target?;
        match self.public(Some(&target)).await? {
            Some(response) => Ok(response),
            None => self.serve(scope, target).await,
        }
    }

    /// The routes that need no credentials.
    async fn public(&self, target: Option<&Target>) -> Result<Option<Response>> {
        match target.map(|target| target.operation) {
            Some(Operation::OpenApi) => {
                http::json(200, &protocol::openapi(&self.settings.base_path)).map(Some)
            }
            Some(Operation::Health) => {
                crate::bucket::bucket()?;
                Database::connect().await?.check_schema().await?;
                http::json(200, &Health { status: "ok" }).map(Some)
            }
            _ => Ok(None),
        }
    }

    async fn serve(&self, scope: Scope, target: Target) -> Result<Response> {
        let search = self.url.search();
        let header = |name: &str| http::header(&self.headers, name);
        let request =
            chat::Request::new(scope, target, &self.method, search.trim_start_matches('?'), &header)?;
        let length = header("content-length").and_then(|length| length.parse::<u64>().ok()).unwrap_or(0);
        if length > request.body_limit() as u64 {
            return Err(request.body_too_large());
        }
        match target.operation {
            Operation::Capabilities => http::json(200, &self.settings.capabilities(request.scope)),
            Operation::ListChats => http::json(200, &lists::chats(&request).await?),
            Operation::PurgeChats => {
                let body = Reader::whole(self.request.body(), length as usize, request.body_limit()).await?;
                http::json(
                    200,
                    &lists::purge(&request.scope, &body.ok_or_else(|| request.body_too_large())?).await?,
                )
            }
            _ => self.forward(request, length as usize).await,
        }
    }

    async fn forward(&self, mut request: chat::Request, length: usize) -> Result<Response> {
        let mut chat_is_new = false;
        if request.target.operation.creates_chat() {
            Database::refuse_if_behind().await?;
            let proposed = ChatId::from_random(platform::random()?);
            let id = match request.idempotency_key.clone() {
                Some(key) => ask_user(&request.scope, &UserCall::NameChat { key, proposed }).await?,
                None => proposed,
            };
            (request.new_chat, chat_is_new) = (Some(id), id == proposed);
        }
        let key = request.new_chat.map(ChatId::chat_key).or(request.target.chat_key());
        let name =
            ChatName::new(&request.scope, key.ok_or_else(|| Error::internal("a route names no chat"))?);
        name.send(&ChatCall::Serve { request, length, chat_is_new }, self.request.body()).await
    }
}
