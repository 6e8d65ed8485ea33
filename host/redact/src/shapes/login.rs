//! Generated passwords that stand beside a user's name, with no name of their own and outside a URL.

use std::ops::Range;

use super::chars::{Alphabet, BASE64, QUOTES, URL_SAFE};
use super::generated::is_generated;
use super::matched::Match;
use super::names::PASSWORD;

const PASSWORD_BYTES: Alphabet = BASE64.with(b"-._~!#$%^&*=");
const MAX_PASSWORD: usize = 128;

/// `user:password@tcp(host)`, as Go's driver for MySQL takes it.
pub(super) fn before_tcp(text: &[u8], at: usize) -> Option<Match> {
    let start = text[at..].starts_with(b"@tcp(").then(|| PASSWORD_BYTES.start_within(text, at, MAX_PASSWORD))?;
    judge(text, start..at).filter(|_| text[..start].ends_with(b":"))
}

/// `jdbc:oracle:thin:user/password@host`.
pub(super) fn oracle(text: &[u8], anchor: usize) -> Option<Match> {
    text[..anchor].ends_with(b"oracle:th").then(|| after_user(text, anchor + 3, b'/'))?
}

/// `curl -u user:password`.
pub(super) fn user_flag(text: &[u8], flag: usize) -> Option<Match> {
    after_user(text, QUOTES.end_within(text, flag + 3, 2), b':')
}

/// `IDENTIFIED BY 'password'` in SQL.
pub(super) fn identified(text: &[u8], anchor: usize) -> Option<Match> {
    let start = text[anchor..].starts_with(b"D BY ").then(|| QUOTES.end_within(text, anchor + 5, 2))?;
    judge(text, start..PASSWORD_BYTES.end_within(text, start, MAX_PASSWORD))
        .filter(|_| text[..anchor].ends_with(b"IDENTIFIE"))
}

fn after_user(text: &[u8], user: usize, separator: u8) -> Option<Match> {
    let end = const { URL_SAFE.with(b".@") }.end_within(text, user, 64);
    (text.get(end) == Some(&separator))
        .then(|| judge(text, end + 1..PASSWORD_BYTES.end_within(text, end + 1, MAX_PASSWORD)))?
}

fn judge(text: &[u8], value: Range<usize>) -> Option<Match> {
    let password = &text[value.clone()];
    (password.len() >= 10 && !password.starts_with(b"$") && is_generated(password)).then_some((value, PASSWORD))
}
