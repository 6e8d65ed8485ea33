//! The links of the chain: the hash of a line, and a record that waits for the hash of the line before it.

use std::fmt;
use std::str::FromStr;

use sha2::{Digest, Sha256};

/// The SHA-256 of one line of the log, without its newline. It prints and parses as hex.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hash([u8; 32]);

impl Hash {
    /// What the first record of a log holds as `prev`.
    pub const ZERO: Self = Self([0; 32]);

    /// The hash of `line`. What an editor adds on saving is no part of it: see [`content`].
    pub(crate) fn of(line: &[u8]) -> Self {
        Self(Sha256::digest(content(line)).into())
    }

    fn to_hex(self) -> [u8; 64] {
        let mut digits = [0; 64];
        hex::encode_to_slice(self.0, &mut digits).expect("two digits a byte");
        digits
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl serde::Serialize for Hash {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl FromStr for Hash {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut bytes = [0; 32];
        hex::decode_to_slice(text.trim(), &mut bytes)
            .map(|()| Self(bytes))
            .map_err(|_| "a hash is 64 hex digits, as `toolmoat audit verify` prints it")
    }
}

/// A line without a byte-order mark before it or a carriage return after it.
pub(crate) fn content(line: &[u8]) -> &[u8] {
    let line = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

/// A record up to the value of `prev`. That field comes last, so that nearly all hashing happens outside any lock.
pub(crate) struct Unlinked {
    text: Vec<u8>,
    hasher: Sha256,
}

impl Unlinked {
    /// `object` is a JSON object with at least one field.
    pub fn new(mut object: Vec<u8>) -> Self {
        object.pop();
        object.extend_from_slice(b",\"prev\":\"");
        Self { hasher: Sha256::new_with_prefix(&object), text: object }
    }

    /// Appends the finished line to `out`, and returns its hash.
    pub fn link(&self, prev: Hash, out: &mut Vec<u8>) -> Hash {
        let prev = prev.to_hex();
        out.extend_from_slice(&self.text);
        out.extend_from_slice(&prev);
        out.extend_from_slice(b"\"}\n");
        Hash(self.hasher.clone().chain_update(prev).chain_update(b"\"}").finalize().into())
    }
}
