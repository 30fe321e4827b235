//! Which pages may call the API.

use viby_core::access::Origins;
use viby_core::error::Result;
use web_sys::{Headers, Url};

use crate::platform::http::header;

pub enum Cors {
    /// Not from a browser, or a page's plain read of its own origin.
    NoOrigin,
    Allowed {
        origin: String,
        requested_headers: Option<String>,
    },
    Foreign(String),
}

impl Cors {
    pub fn of(origins: &Origins, headers: &Headers, url: &Url) -> Self {
        match header(headers, "origin") {
            None => Self::NoOrigin,
            Some(origin) if !origins.allow(&origin, &url.origin()) => Self::Foreign(origin),
            Some(origin) => {
                Self::Allowed { origin, requested_headers: header(headers, "access-control-request-headers") }
            }
        }
    }

    /// A browser sends a foreign page's write with the user's cookies, and hides only the reply. So it is refused here.
    pub fn check(&self, method: &str) -> Result<()> {
        match self {
            Self::Foreign(origin) if !matches!(method, "GET" | "HEAD") => Err(Origins::refusal(origin)),
            _ => Ok(()),
        }
    }

    pub fn headers(&self, method: &str) -> Vec<(String, String)> {
        let mut headers = match self {
            Self::NoOrigin => Vec::new(),
            _ => vec![("vary", "Origin")],
        };
        if let Self::Allowed { origin, requested_headers } = self {
            headers.extend([
                ("access-control-allow-origin", origin.as_str()),
                ("access-control-allow-credentials", "true"),
            ]);
            if method == "OPTIONS" {
                headers.extend([
                    ("access-control-allow-methods", "GET, POST, PUT, PATCH, DELETE"),
                    ("access-control-max-age", "7200"),
                ]);
                headers.extend(
                    requested_headers.as_deref().map(|names| ("access-control-allow-headers", names)),
                );
            } else {
                headers.push(("access-control-expose-headers", "Content-Disposition, ETag, Retry-After"));
            }
        }
        headers.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
    }
}
