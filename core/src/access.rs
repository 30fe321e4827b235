//! Who is asking, from where, and how often.

use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorCode, Result};
pub use crate::protocol::Scope;
use crate::settings::UserLimits;
use crate::text;
use crate::time::Timestamp;

impl Scope {
    pub fn checked(self) -> Result<Self> {
        let is_valid = |id: &str| !id.trim().is_empty() && text::length(id) <= 255 && !id.contains('\0');
        if !(is_valid(&self.tenant_id) && is_valid(&self.user_id)) {
            return Err(Error::new(
                ErrorCode::Unauthorized,
                "A tenant and a user id must each have 1 to 255 characters.",
            ));
        }
        Ok(self)
    }
}

/// The origins whose pages may call the API, besides the Worker's own.
#[derive(Debug)]
pub struct Origins(Vec<String>);

impl Origins {
    pub fn new(listed: Vec<String>) -> Self {
        let normalized = listed.iter().map(|origin| origin.trim().trim_end_matches('/').to_ascii_lowercase());
        // Every sandboxed frame on the web has the origin "null".
        Self(normalized.filter(|origin| !origin.is_empty() && origin != "null").collect())
    }

    /// An entry that no browser would send is a mistake, and would silently allow nothing.
    pub fn check(origin: &str) -> Result<()> {
        match origin.trim().trim_end_matches('/').split_once("://") {
            Some((_, host)) if !host.is_empty() && !host.contains(['*', '/']) => Ok(()),
            _ => Err(Error::invalid(format_args!(
                "Invalid option allowedOrigins: {origin:?} must be like https://app.example.com, with no wildcard or path."
            ))),
        }
    }

    pub fn allow(&self, origin: &str, own: &str) -> bool {
        origin == own || self.0.iter().any(|listed| listed == origin)
    }

    pub fn refusal(origin: &str) -> Error {
        let message = format!(
            "The origin {origin} may not call this API. Add it to the allowedOrigins option or, without one, to VIBY_ALLOWED_ORIGINS."
        );
        Error::new(ErrorCode::OriginNotAllowed, message)
    }
}

/// One user's token bucket.
#[derive(Debug)]
pub struct RateLimit {
    /// In thousandths of a request, so that each millisecond adds a whole number.
    level: u64,
    capacity: u64,
    per_millisecond: u64,
    updated: Timestamp,
}

impl RateLimit {
    pub fn new(limits: &UserLimits, now: Timestamp) -> Self {
        let capacity = limits.request_burst.0 * 1_000;
        Self { level: capacity, capacity, per_millisecond: limits.requests_per_second.0, updated: now }
    }

    /// Grants as many of the `wanted` requests as there is room for.
    pub fn take(&mut self, wanted: u64, now: Timestamp) -> u64 {
        let earned = now.since(self.updated).saturating_mul(self.per_millisecond);
        self.level = self.level.saturating_add(earned).min(self.capacity);
        self.updated = now;
        let granted = wanted.min(self.level / 1_000);
        self.level -= granted * 1_000;
        granted
    }

    pub fn refusal(limits: &UserLimits) -> Error {
        let (burst, rate) = (limits.request_burst.0, limits.requests_per_second.0);
        let message = format!("Too many requests: a user may send {burst} at once and {rate} a second.");
        Error::new(ErrorCode::RateLimited, message).retry_after(1)
    }
}

/// One of the places that a user has for active generations.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Ticket(pub u32);

impl Ticket {
    pub fn refusal(limits: &UserLimits) -> Error {
        let most = limits.active_generations.0;
        let message =
            format!("A user may run {most} generations at once. Wait for one to end, or cancel one.");
        Error::new(ErrorCode::TooManyGenerations, message).retry_after(5)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_user_bursts_and_then_keeps_to_the_rate() {
        let mut limit = RateLimit::new(&UserLimits::default(), Timestamp(0));
        assert_eq!(limit.take(1_001, Timestamp(0)), 1_000);
        assert_eq!(limit.take(1, Timestamp(4)), 0);
        assert_eq!(limit.take(5, Timestamp(5)), 1);
        assert_eq!(limit.take(500, Timestamp(1_005)), 200);
        assert_eq!(limit.take(5_000, Timestamp(3_600_000)), 1_000);
    }

    #[test]
    fn origins_match_whole_however_they_were_typed() {
        let origins = Origins::new(vec![" https://App.example.com/ ".into(), "null".into(), String::new()]);
        let allowed = |origin| origins.allow(origin, "https://api.example.com");
        assert!(allowed("https://app.example.com") && allowed("https://api.example.com"));
        assert!(!allowed("https://app.example.com.example.net") && !allowed("null") && !allowed(""));
    }
}
