use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Bounded, Optional, Text};
use crate::error::{Error, Result};

/// How many items a page holds: 20 by default.
pub type PageSize = Optional<Bounded<1, 100>>;
/// The `nextCursor` of the page before.
pub type PageCursor = Optional<Text<2_048>>;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PageQuery {
    /// 20 by default.
    pub limit: PageSize,
    /// The `nextCursor` of the page before.
    pub after: PageCursor,
}

/// A request for one page of a list whose items have positions of type `P`.
#[derive(Debug)]
pub struct Page<P> {
    list: &'static str,
    pub size: usize,
    pub after: Option<P>,
}

impl<P: Serialize + DeserializeOwned> Page<P> {
    /// A cursor is valid for the list that gave it out, and for no other.
    pub fn of(list: &'static str, size: PageSize, cursor: PageCursor) -> Result<Self> {
        let decode = |cursor: String| {
            let (owner, position): (String, P) =
                serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(cursor).ok()?).ok()?;
            (owner == list).then_some(position)
        };
        let invalid = || {
            Error::invalid(format_args!("Invalid cursor: `after` takes a nextCursor from a page of {list}."))
        };
        let after = cursor.text().map(|cursor| decode(cursor).ok_or_else(invalid)).transpose()?;
        Ok(Self { list, size: size.0.map_or(20, |size| size.0 as usize), after })
    }

    /// Takes up to one item more than the page holds, and gives the page and the cursor of the next.
    pub fn finish<T>(&self, mut items: Vec<T>, position: impl Fn(&T) -> P) -> (Vec<T>, Option<String>) {
        let has_more = items.len() > self.size;
        items.truncate(self.size);
        let last = items.last().filter(|_| has_more);
        let cursor = last.and_then(|last| serde_json::to_vec(&(self.list, position(last))).ok());
        (items, cursor.map(|cursor| BASE64_URL_SAFE_NO_PAD.encode(cursor)))
    }
}
