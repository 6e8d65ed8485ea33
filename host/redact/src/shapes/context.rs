//! Credentials with no mark of their own, given away by what stands before them: a URL or a header.

use super::assignment;
use super::chars::{BASE64, DIGITS, QUOTES, SPACES, URL_SAFE, WORD, has_at, mixes_kinds, starts_word, token_at};
use super::generated::{is_generated, seems_drawn};
use super::matched::Match;
use super::names::{self, AWS_SECRET};

const URL_PASSWORD: &str = "url-password";
const URL_TOKEN: &str = "url-token";
const BEARER: &str = "bearer-token";
const AUTHORIZATION: &str = "authorization";

/// The longest user name and password of a URL, together.
const MAX_USERINFO: usize = 4096;
/// The longest password that is recognised though it holds a slash, which a URL should have escaped.
const MAX_WITH_SLASH: usize = 128;
/// How far after an AWS key id its secret is looked for.
const MAX_AWS_GAP: usize = 96;

/// What documentation writes where a password goes.
const PLACEHOLDERS: &[&str] =
    &["pass", "passwd", "password", "pwd", "pw", "token", "bar", "foobar", "redacted", "x-oauth-basic"];

pub(super) fn kinds() -> impl Iterator<Item = &'static str> {
    [URL_PASSWORD, URL_TOKEN, BEARER, AUTHORIZATION].into_iter().chain(names::kinds())
}

/// Where the authority after `scheme://` starts, also where JSON has escaped the slashes, and its bytes.
fn authority(text: &[u8], colon: usize) -> Option<(usize, &[u8])> {
    let slashes = [&b"://"[..], b":\\/\\/"].into_iter().find(|slashes| text[colon..].starts_with(slashes))?;
    let start = colon + slashes.len();
    let length = text[start..].iter().take(MAX_USERINFO).take_while(|byte| is_in_authority(**byte)).count();
    Some((start, &text[start..start + length]))
}

fn is_in_authority(byte: u8) -> bool {
    byte > b' ' && !matches!(byte, b'/' | b'"' | b'<' | b'>' | b'`' | b'\\')
}

/// The password in `scheme://user:password@host`.
pub(super) fn url_password(text: &[u8], colon: usize) -> Option<Match> {
    let (start, authority) = authority(text, colon)?;
    let Some(at) = memchr::memrchr(b'@', authority) else { return password_with_slash(text, start, authority) };
    let (userinfo, host) = (&authority[..at], &authority[at + 1..]);
    let (user, password) = userinfo.split_at(memchr::memchr(b':', userinfo)? + 1);
    let port = DIGITS.end(password, 0);
    let is_port = port > 0 && password.get(port).is_some_and(|byte| b"?#,;')".contains(byte));
    // In `docker://image:tag@sha256:…` the tag stands where a password would.
    let is_image = host.starts_with(b"sha256:") || host.starts_with(b"sha512:");
    let is_url = !is_port && !is_image && !user.iter().any(|byte| b"?#[',".contains(byte));
    let is_sample = is_placeholder(password) || is_example(user, password, host);
    (is_url && !is_sample).then(|| (start + user.len()..start + userinfo.len(), URL_PASSWORD))
}

/// A generated password, often base64, whose slash seems to end the authority.
fn password_with_slash(text: &[u8], start: usize, authority: &[u8]) -> Option<Match> {
    let colon =
        memchr::memchr(b':', authority).filter(|&colon| const { URL_SAFE.with(b".%") }.end(authority, 0) == colon)?;
    let from = start + colon + 1;
    let end = const { BASE64.with(b"=-_!$%^&*") }.end_within(text, from, MAX_WITH_SLASH);
    let is_port = colon + 1 < authority.len() && DIGITS.end(authority, colon + 1) == authority.len();
    let is_password = !is_port && text.get(end) == Some(&b'@') && is_generated(&text[from..end]);
    (is_password && !is_placeholder(&text[from..end])).then_some((from..end, URL_PASSWORD))
}

/// A token that stands as the user of a URL, as in a git remote.
pub(super) fn url_token(text: &[u8], colon: usize) -> Option<Match> {
    let (start, authority) = authority(text, colon)?;
    let user = &authority[..const { URL_SAFE.with(b".~+=%") }.end(authority, 0)];
    let is_user = matches!(authority.get(user.len()), Some(b'@' | b':')) && authority.contains(&b'@');
    (is_user && user.len() >= 20 && is_generated(user)).then_some((start..start + user.len(), URL_TOKEN))
}

/// A password that repeats its user name hides nothing, and neither does `secret` at a domain kept for examples.
fn is_example(user_and_colon: &[u8], password: &[u8], host: &[u8]) -> bool {
    let is_reserved = matches!(host, b"example.com" | b"example.net" | b"example.org");
    user_and_colon.strip_suffix(b":") == Some(password)
        || (is_reserved && password.starts_with(b"secret") && DIGITS.end(password, 6) == password.len())
}

fn is_placeholder(password: &[u8]) -> bool {
    let is_variable = match password {
        [b'$' | b'#' | b'%', b'{' | b'(', ..] | [b'{', .., b'}'] | [b'[', .., b']'] | [b'%', .., b'%'] => true,
        [b'$', name @ ..] => {
            WORD.end(name, 0) == name.len() && (!name.iter().any(u8::is_ascii_lowercase) || !is_generated(name))
        }
        _ => false,
    };
    is_variable
        || password.len() < 3
        || password.iter().all(|byte| b"*xX.".contains(byte))
        || PLACEHOLDERS.iter().any(|word| password.eq_ignore_ascii_case(word.as_bytes()))
}

/// A generated token after the word `Bearer`.
pub(super) fn bearer(text: &[u8], anchor: usize) -> Option<Match> {
    let word = anchor.checked_sub(3).filter(|&word| has_at(text, word, b"bearer "))?;
    let value = token_at(text, SPACES.end_within(text, word + 6, 8));
    (value.len() >= 20 && seems_drawn(&text[value.clone()])).then_some((value, BEARER))
}

/// The credential in an `Authorization` header, as HTTP, JSON or a program writes it.
pub(super) fn authorization(text: &[u8], anchor: usize) -> Option<Match> {
    let word = anchor.checked_sub(5).filter(|&word| has_at(text, word, b"authorization"))?;
    header_value(text, after_header_name(text, word + 13)?)
}

fn header_value(text: &[u8], start: usize) -> Option<Match> {
    let schemes = [&b"bearer "[..], b"basic ", b"token ", b"bot ", b"apikey "];
    let scheme = schemes.into_iter().find(|scheme| has_at(text, start, scheme)).unwrap_or_default();
    let value = token_at(text, SPACES.end_within(text, start + scheme.len(), 8));
    let token = &text[value.clone()];
    let is_credential = match scheme {
        b"" => token.len() >= 24 && is_generated(token),
        b"basic " => token.len() >= 8 && token.len().is_multiple_of(4) && token[1..].iter().any(u8::is_ascii_uppercase),
        _ => token.len() >= 8 && !is_words(token),
    };
    is_credential.then_some((value, if scheme == b"bearer " { BEARER } else { AUTHORIZATION }))
}

/// Whether this reads like `YOUR_ACCESS_TOKEN` or `my-token`.
fn is_words(token: &[u8]) -> bool {
    let mentions = |word: &[u8]| (0..token.len()).any(|at| has_at(token, at, word));
    !token.iter().any(u8::is_ascii_digit)
        && (token.len() < 16 || [&b"token"[..], b"key", b"your", b"xxxx"].into_iter().any(mentions))
        && !(token.len() >= 20 && mixes_kinds(token))
}

/// The credential in the value of a JSON field, if its key says that it is one.
pub(super) fn field(key: &[u8], value: &[u8]) -> Option<Match> {
    if has_at(key, key.len().saturating_sub(13), b"authorization") {
        return header_value(value, 0);
    }
    assignment::in_field(key, value)
}

/// Steps from the end of a header's name over its quote, its sign and the quote of its value.
fn after_header_name(text: &[u8], name_end: usize) -> Option<usize> {
    let sign = SPACES.end_within(text, const { QUOTES.with(b"]") }.end_within(text, name_end, 4), 32);
    let after = sign + text.get(sign..)?.iter().take(2).take_while(|byte| b":=>,".contains(byte)).count();
    (after > sign && &text[sign..after] != b"::")
        .then(|| QUOTES.end_within(text, SPACES.end_within(text, after, 32), 4))
}

/// The secret that follows an AWS key id in a CSV export or a list of arguments: a word of 40 base64 characters.
pub(super) fn aws_secret_after(text: &[u8], id_end: usize) -> Option<Match> {
    (id_end + 1..text.len().min(id_end + MAX_AWS_GAP)).find_map(|start| {
        let word = text.get(start..start + 40).filter(|_| starts_word(&text[..start]))?;
        let stands_alone = !b"+/_-\\".contains(&text[start - 1])
            && BASE64.end_within(text, start, 41) == start + 40
            && text.get(start + 40).is_none_or(|&byte| !const { URL_SAFE.with(b"=") }.has(byte));
        let has_both_cases = || word.iter().any(u8::is_ascii_uppercase) && word.iter().any(u8::is_ascii_lowercase);
        (stands_alone && has_both_cases() && seems_drawn(word)).then_some((start..start + 40, AWS_SECRET))
    })
}
