use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer, ser};
use sha2::{Digest, Sha256};

/// The SHA-256 of a file's bytes, in lowercase hex.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, JsonSchema)]
#[schemars(with = "String", inline, extend("pattern" = "^[0-9a-f]{64}$"))]
pub struct Checksum(#[serde(with = "hex")] pub [u8; 32]);

impl Checksum {
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    pub fn parse(digits: &str) -> Option<Self> {
        hex::FromHex::from_hex(digits).ok().map(Self)
    }

    /// Spells it without allocating, since a reply may hold ten thousand.
    fn spell(self, digits: &mut [u8; 64]) -> Option<&str> {
        hex::encode_to_slice(self.0, digits).ok()?;
        str::from_utf8(digits).ok()
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.spell(&mut [0; 64]).ok_or(fmt::Error)?)
    }
}

impl Serialize for Checksum {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.spell(&mut [0; 64]).ok_or_else(|| ser::Error::custom(fmt::Error))?)
    }
}
