//! [`Token`]: a bearer token that stands for one conversation, and what is derived from it.
//!
//! A token is `tmc_` and 64 hexadecimal digits: ten for its expiry, and the rest random. Its conversation's id is those
//! ten digits and the first 22 of its SHA-256. So a token leads to its record, an id does not lead to its token, and
//! the expired records can be told from a list of keys.

use std::io;

use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hkdf::{HKDF_SHA256, Salt};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::ambient;

/// The redactor knows tokens by this start.
const PREFIX: &str = "tmc_";
const TOKEN_DIGITS: usize = 64;
const ID_DIGITS: usize = 32;
const EXPIRY_DIGITS: usize = 10;

pub(super) struct Token {
    pub(super) text: String,
    /// The SHA-256 of the text, in hexadecimal.
    pub(super) digest: String,
}

impl Token {
    /// `expires` is in seconds since 1970.
    pub(super) fn new(expires: u64) -> io::Result<Self> {
        let random = ambient::random_bytes::<{ (TOKEN_DIGITS - EXPIRY_DIGITS) / 2 }>()?;
        Self::parse(&format!("{PREFIX}{expires:0EXPIRY_DIGITS$x}{}", hex::encode(random)))
            .ok_or_else(|| io::Error::other("the system's clock is wrong"))
    }

    /// `None` unless `text` has the shape of a token.
    pub(super) fn parse(text: &str) -> Option<Self> {
        text.strip_prefix(PREFIX).filter(|digits| is_hex(digits, TOKEN_DIGITS))?;
        Some(Self { text: text.to_owned(), digest: hex::encode(Sha256::digest(text)) })
    }

    /// The name of its conversation.
    pub(super) fn id(&self) -> String {
        [&self.text[PREFIX.len()..][..EXPIRY_DIGITS], &self.digest[..ID_DIGITS - EXPIRY_DIGITS]].concat()
    }

    pub(super) fn has_digest(&self, digest: &str) -> bool {
        self.digest.as_bytes().ct_eq(digest.as_bytes()).into()
    }

    /// Encrypts `data` so that only this token opens it, and only for `tenant`. Gives the nonce and the ciphertext, in
    /// hexadecimal.
    pub(super) fn seal(&self, tenant: &str, mut data: Vec<u8>) -> io::Result<String> {
        let nonce = ambient::random_bytes::<NONCE_LEN>()?;
        let seal = |key: LessSafeKey| {
            key.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(tenant), &mut data).ok()
        };
        self.key().and_then(seal).ok_or_else(|| io::Error::other("the conversation's secrets could not be sealed"))?;
        Ok(hex::encode(nonce) + &hex::encode(data))
    }

    /// Undoes [`seal`](Self::seal). `None` if anything was changed.
    pub(super) fn open(&self, tenant: &str, sealed: &str) -> Option<Vec<u8>> {
        let mut bytes = hex::decode(sealed).ok()?;
        let (nonce, data) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
        let opened = self.key()?.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(tenant), data);
        opened.ok().map(|data| data.to_vec())
    }

    fn key(&self) -> Option<LessSafeKey> {
        let extracted = Salt::new(HKDF_SHA256, b"toolmoat conversation token").extract(self.text.as_bytes());
        let key = extracted.expand(&[b"seal"], &CHACHA20_POLY1305).ok()?;
        Some(LessSafeKey::new(UnboundKey::from(key)))
    }
}

/// When the token of the conversation `id` expires. `None` if no token has such an id.
pub(super) fn expiry(id: &str) -> Option<u64> {
    is_hex(id, ID_DIGITS).then(|| u64::from_str_radix(&id[..EXPIRY_DIGITS], 16).ok()).flatten()
}

fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}
