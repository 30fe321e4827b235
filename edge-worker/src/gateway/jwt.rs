//! Bearer JWTs, signed with a shared secret or by an identity provider that publishes its keys.

use std::cell::RefCell;
use std::rc::Rc;

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use serde::Deserialize;
use viby_core::access::Scope;
use viby_core::error::{Error, ErrorCode, Result};
use viby_core::time::Timestamp;

use super::auth::unauthorized;
use crate::platform::{by_deadline, http, log, now, settled, var};

const CLOCK_SKEW_SECONDS: u64 = 5;
const KEYS_LAST_MS: u64 = 10 * 60 * 1_000;
/// An unknown key id may mean a rotation, but must not let a caller make us fetch on every request.
const KEYS_COOLDOWN_MS: u64 = 5_000;
const FETCH_TIMEOUT_MS: u64 = 5_000;

pub enum Verifier {
    Secret(String),
    Published { url: String },
}

#[derive(Deserialize)]
struct Claims {
    sub: String,
    tenant: String,
}

type Keys = Rc<[(Option<String>, DecodingKey)]>;

thread_local!(static KEYS: RefCell<Option<(Keys, Timestamp)>> = const { RefCell::new(None) });

impl Verifier {
    pub fn from_vars() -> Result<Self> {
        let missing = |message| Err(Error::new(ErrorCode::AuthNotConfigured, message));
        match (var("VIBY_JWKS_URL"), var("VIBY_JWT_SECRET")) {
            // A provider signs tokens for all its customers with the same keys.
            (Some(_), _) if var("VIBY_JWT_ISSUER").is_none() || var("VIBY_JWT_AUDIENCE").is_none() => {
                missing("VIBY_JWKS_URL also needs VIBY_JWT_ISSUER and VIBY_JWT_AUDIENCE.")
            }
            (Some(url), _) => Ok(Self::Published { url }),
            (None, Some(secret)) => Ok(Self::Secret(secret)),
            (None, None) => missing(
                "No authentication is set up. Set VIBY_JWT_SECRET or VIBY_JWKS_URL, or pass `authenticate` to createVibyWorker.",
            ),
        }
    }

    pub async fn verify(&self, token: &str) -> Result<Scope> {
        let url = match self {
            Self::Secret(secret) => {
                return decode(token, &DecodingKey::from_secret(secret.as_bytes()).map_err(Error::internal)?);
            }
            Self::Published { url } => url,
        };
        let id = jsonwebtoken::decode_header(token).map_err(rejected)?.kid;
        let keys = published_keys(url, &id).await?;
        let mut outcome = Err(unauthorized("The token was not signed by any of the published keys."));
        for (_, key) in keys.iter().filter(|(known, _)| id.is_none() || *known == id) {
            outcome = outcome.or_else(|_| decode(token, key));
        }
        outcome
    }
}

/// The key decides the family of algorithms, so a token cannot choose a weaker one.
fn decode(token: &str, key: &DecodingKey) -> Result<Scope> {
    let mut validation = Validation::new_for_family(key.family());
    (validation.leeway, validation.validate_nbf, validation.validate_aud) = (CLOCK_SKEW_SECONDS, true, false);
    if let Some(issuer) = var("VIBY_JWT_ISSUER") {
        validation.set_issuer(&[issuer]);
        validation.required_spec_claims.insert("iss".into());
    }
    if let Some(audience) = var("VIBY_JWT_AUDIENCE") {
        validation.set_audience(&[audience]);
        validation.validate_aud = true;
        validation.required_spec_claims.insert("aud".into());
    }
    let Claims { sub, tenant } = jsonwebtoken::decode(token, key, &validation).map_err(rejected)?.claims;
    Ok(Scope { tenant_id: tenant, user_id: sub })
}

fn rejected(error: jsonwebtoken::errors::Error) -> Error {
    unauthorized(match error.kind() {
        ErrorKind::ExpiredSignature => "The token has expired.".into(),
        ErrorKind::Json(_) => "The token must be a signed JWT with the claims exp, sub and tenant.".into(),
        _ => format!("The token is not valid: {error}."),
    })
}

/// While the provider cannot be reached, the keys that it last published stay in use.
async fn published_keys(url: &str, wanted: &Option<String>) -> Result<Keys> {
    let cached = KEYS.with_borrow(Clone::clone);
    if let Some((keys, fetched)) = &cached {
        let is_known = wanted.is_none() || keys.iter().any(|(id, _)| id == wanted);
        if now().since(*fetched) < if is_known { KEYS_LAST_MS } else { KEYS_COOLDOWN_MS } {
            return Ok(keys.clone());
        }
    }
    let fetched = by_deadline(FETCH_TIMEOUT_MS, "VIBY_JWKS_URL", fetch_keys(url)).await;
    let keys = match (fetched, cached) {
        (Err(error), Some((stale, _))) => {
            log(Err(error));
            stale
        }
        (fetched, _) => fetched?,
    };
    KEYS.set(Some((keys.clone(), now())));
    Ok(keys)
}

async fn fetch_keys(url: &str) -> Result<Keys> {
    #[derive(Deserialize)]
    struct Set {
        keys: Vec<serde_json::Value>,
    }

    let body = settled(http::fetch(url, &[]).await?.text()).await?.as_string().unwrap_or_default();
    let set: Set = serde_json::from_str(&body)
        .map_err(|error| Error::unavailable(format_args!("VIBY_JWKS_URL: {error}")))?;
    // A set may also hold keys of types that are no use here. A symmetric one would be a published secret.
    let usable = set.keys.into_iter().filter_map(|key| {
        let jwk: Jwk = serde_json::from_value(key).ok()?;
        let key = DecodingKey::from_jwk(&jwk).ok().filter(|key| key.family() != AlgorithmFamily::Hmac)?;
        Some((jwk.common.key_id, key))
    });
    Ok(usable.collect())
}
