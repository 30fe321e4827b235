//! How the gateway and the Durable Objects call each other. Only this Worker can reach them, so a call is trusted.

use js_sys::Promise;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use viby_core::access::{Scope, Ticket};
use viby_core::chat::Request;
use viby_core::error::{Error, ErrorReply, Result};
use viby_core::id::{ChatId, ChatKey};
use wasm_bindgen::prelude::*;
use web_sys::{ReadableStream, Response};

use crate::platform::http::{header, headers};
use crate::platform::{OrUnavailable, env, field, object, settled};

const CALL_HEADER: &str = "viby-call";

#[wasm_bindgen]
extern "C" {
    type Namespace;

    #[wasm_bindgen(catch, method, js_name = getByName)]
    fn get_by_name(this: &Namespace, name: &str) -> Result<Stub, JsValue>;

    type Stub;

    #[wasm_bindgen(catch, method)]
    fn fetch(this: &Stub, url: &str, init: &JsValue) -> Result<Promise, JsValue>;
}

/// Names a chat's object.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ChatName {
    pub tenant: String,
    pub key: ChatKey,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ChatCall {
    /// A request of the API, whose body is the call's.
    Serve { request: Request, length: usize, chat_is_new: bool },
    /// The version that this request forks, and then its blobs.
    Export(Request),
    /// Whether this ticket is still in use.
    Holds(Ticket),
    /// Remove the chat for good if it has expired, and say whether it had.
    Purge,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum UserCall {
    /// How many of these requests the rate limit allows.
    TakeRequests(u64),
    /// The chat that this idempotency key creates: the proposed one, unless the key has been seen.
    NameChat {
        key: String,
        proposed: ChatId,
    },
    TakeTicket(Ticket, ChatKey),
    ReturnTicket(Ticket),
}

impl ChatName {
    pub fn new(scope: &Scope, key: ChatKey) -> Self {
        Self { tenant: scope.tenant_id.clone(), key }
    }

    pub async fn send(&self, call: &ChatCall, body: Option<ReadableStream>) -> Result<Response> {
        send("VIBY_CHATS", &format!("{}/{}", self.key, self.tenant), &(self, call), body).await
    }

    pub async fn ask<T: DeserializeOwned>(&self, call: &ChatCall) -> Result<T> {
        parse(&success(self.send(call, None).await?).await?).await
    }
}

pub async fn ask_user<T: DeserializeOwned>(scope: &Scope, call: &UserCall) -> Result<T> {
    let name = serde_json::to_string(&[&scope.tenant_id, &scope.user_id])?;
    parse(&success(send("VIBY_USERS", &name, &(scope, call), None).await?).await?).await
}

/// The object's own name, and the call.
pub fn receive<T: DeserializeOwned>(request: &web_sys::Request) -> Result<T> {
    let encoded = header(&request.headers(), CALL_HEADER).unwrap_or_default();
    Ok(serde_json::from_str(&String::from(js_sys::decode_uri(&encoded).or_unavailable()?))?)
}

/// Turns an object's refusal back into the error that it was.
pub async fn success(response: Response) -> Result<Response> {
    if response.ok() {
        return Ok(response);
    }
    let ErrorReply { error, code, .. } = parse(&response).await?;
    let retry_after_seconds =
        header(&response.headers(), "retry-after").and_then(|seconds| seconds.parse().ok());
    Err(Error { retry_after_seconds, ..Error::new(code, error) })
}

async fn send(
    binding: &str,
    name: &str,
    call: &impl Serialize,
    body: Option<ReadableStream>,
) -> Result<Response> {
    let namespace: Namespace = field(&env(), binding).unchecked_into();
    if namespace.is_undefined() {
        return Err(Error::internal(format_args!(
            "the Worker has no Durable Object binding named {binding}"
        )));
    }
    let call = String::from(js_sys::encode_uri(&serde_json::to_string(call)?));
    let body = body.map_or(JsValue::NULL, Into::into);
    let init = object(&[
        ("method", &"POST".into()),
        ("headers", headers(&[(CALL_HEADER, call)])?.as_ref()),
        ("body", &body),
    ]);
    let stub = namespace.get_by_name(name).or_unavailable()?;
    Ok(settled(stub.fetch("https://object/", &init)).await?.unchecked_into())
}

async fn parse<T: DeserializeOwned>(response: &Response) -> Result<T> {
    Ok(serde_json::from_str(&settled(response.text()).await?.as_string().unwrap_or_default())?)
}
