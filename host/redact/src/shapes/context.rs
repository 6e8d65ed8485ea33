//! Credentials with no mark of their own, given away by what stands before them: a URL, a header or a name.

use std::ops::Range;

use super::chars::{Alphabet, BASE64, DIGITS, URL_SAFE, has_at, looks_generated, starts_word, without_full_stops};
use super::matched::Match;

const URL_PASSWORD: &str = "url-password";
const BEARER: &str = "bearer-token";
const AUTHORIZATION: &str = "authorization";
const AWS_SECRET: &str = "aws-secret-key";

/// The longest user name and password of a URL, together.
const MAX_USERINFO: usize = 4096;
/// How far after an AWS key id its secret is looked for.
const MAX_AWS_GAP: usize = 96;
/// What RFC 6750 allows in a token, short of its padding.
const TOKEN: Alphabet = BASE64.with(b"-._~");
const PADDING: Alphabet = Alphabet::of(b"=");
const SPACES: Alphabet = Alphabet::of(b" \t");
const QUOTES: Alphabet = Alphabet::of(b"\"'`\\");

/// How the name of a credential ends, in lower case and without separators.
const NAMES: &[(&str, &str)] = &[
    ("secretaccesskey", AWS_SECRET),
    ("awssecretkey", AWS_SECRET),
    ("sessiontoken", "access-token"),
    ("accountkey", "azure-key"),
    ("sharedaccesskey", "azure-key"),
    ("apikey", "api-key"),
    ("apisecret", "api-key"),
    ("secretkey", "api-key"),
    ("clientsecret", "client-secret"),
    ("apitoken", "access-token"),
    ("authtoken", "access-token"),
    ("accesstoken", "access-token"),
    ("refreshtoken", "access-token"),
    ("privatetoken", "access-token"),
];

/// What documentation writes where a password goes.
const PLACEHOLDERS: &[&str] = &["pass", "passwd", "password", "pwd", "pw", "token", "bar", "foobar", "redacted"];

pub(super) fn kinds() -> impl Iterator<Item = &'static str> {
    [URL_PASSWORD, BEARER, AUTHORIZATION].into_iter().chain(NAMES.iter().map(|&(_, kind)| kind))
}

/// The password in `scheme://user:password@host`, also where JSON has escaped the slashes.
pub(super) fn url_password(text: &[u8], colon: usize) -> Option<Match> {
    let slashes = [&b"://"[..], b":\\/\\/"].into_iter().find(|slashes| text[colon..].starts_with(slashes))?;
    let start = colon + slashes.len();
    let in_authority = |byte: &&u8| **byte > b' ' && !b"/\"<>`\\".contains(byte);
    let authority = &text[start..start + text[start..].iter().take(MAX_USERINFO).take_while(in_authority).count()];
    let userinfo = &authority[..memchr::memrchr(b'@', authority)?];
    let (user, password) = userinfo.split_at(memchr::memchr(b':', userinfo)? + 1);
    let port = DIGITS.end(password, 0);
    let is_port = port > 0 && password.get(port).is_some_and(|byte| b"?#,;')".contains(byte));
    let is_url = !is_port && !user.iter().any(|byte| b"?#[',".contains(byte));
    let is_sample = is_placeholder(password) || is_example(user, password, &authority[userinfo.len() + 1..]);
    (is_url && !is_sample).then(|| (start + user.len()..start + userinfo.len(), URL_PASSWORD))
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
            name.iter().all(|&byte| byte.is_ascii_uppercase() || byte == b'_')
                || name.iter().all(|&byte| byte.is_ascii_lowercase() || byte == b'_')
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
    let value = value_at(text, SPACES.end_within(text, word + 6, 8));
    (value.len() >= 20 && looks_generated(&text[value.clone()])).then_some((value, BEARER))
}

/// The credential in an `Authorization` header, as HTTP, JSON or a program writes it.
pub(super) fn authorization(text: &[u8], anchor: usize) -> Option<Match> {
    let word = anchor.checked_sub(5).filter(|&word| has_at(text, word, b"authorization"))?;
    header_value(text, after_assignment(text, word + 13, b":=>,")?)
}

fn header_value(text: &[u8], start: usize) -> Option<Match> {
    let schemes = [&b"bearer "[..], b"basic ", b"token ", b"bot ", b"apikey "];
    let scheme = schemes.into_iter().find(|scheme| has_at(text, start, scheme)).unwrap_or_default();
    let value = value_at(text, SPACES.end_within(text, start + scheme.len(), 8));
    let token = &text[value.clone()];
    let is_credential = match scheme {
        b"" => token.len() >= 24 && is_literal(text, &value),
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
        && !(token.len() >= 20 && looks_generated(token))
}

/// A generated value that is assigned to the name of a credential. The name ends `TAIL` bytes after the anchor.
pub(super) fn assigned<const TAIL: usize>(text: &[u8], anchor: usize) -> Option<Match> {
    let start = after_assignment(text, anchor + TAIL, b":=>")?;
    named_value(text, start, kind_of_name(&text[..anchor + TAIL])?)
}

/// The same for the key and the value of a JSON field.
pub(super) fn field(key: &[u8], value: &[u8]) -> Option<Match> {
    if has_at(key, key.len().saturating_sub(13), b"authorization") {
        return header_value(value, 0);
    }
    named_value(value, 0, kind_of_name(key)?)
}

fn named_value(text: &[u8], start: usize, kind: &'static str) -> Option<Match> {
    let value = value_at(text, start);
    let is_aws_secret = kind == AWS_SECRET && value.len() == 40 && BASE64.end(text, start) == value.end;
    (is_aws_secret || (value.len() >= 20 && is_literal(text, &value))).then_some((value, kind))
}

/// Whether this is a generated value, and no call, member, path or name in a program.
fn is_literal(text: &[u8], value: &Range<usize>) -> bool {
    let token = &text[value.clone()];
    let longest_word = token.split(|&byte| !BASE64.has(byte)).map(<[u8]>::len).max().unwrap_or(0);
    let is_path =
        matches!(token, [b'.' | b'~', ..]) || token.iter().filter(|&&byte| byte == b'/').count() * 9 > token.len();
    looks_generated(token)
        && longest_word >= 12
        && !is_path
        && (value.start == 0 || QUOTES.has(text[value.start - 1]) || !reads_as_name(token))
        && !matches!(text[value.end..], [b'(' | b'[', ..] | [b':', b':', ..] | [b'<', b'A'..=b'Z', ..])
}

/// Whether this is made of words, as `Curve25519PrivateKeyParameters` is.
fn reads_as_name(token: &[u8]) -> bool {
    let runs = |test: fn(&u8) -> bool| token.split(move |byte| !test(byte)).map(<[u8]>::len).filter(|&run| run > 0);
    let in_words: usize = runs(u8::is_ascii_lowercase).filter(|&run| run >= 3).sum();
    let vowels = token.iter().filter(|byte| b"aeiouyAEIOU".contains(byte)).count();
    runs(u8::is_ascii_digit).count() <= 2 && in_words * 2 >= token.len() && vowels * 4 >= token.len()
}

fn kind_of_name(before: &[u8]) -> Option<&'static str> {
    let letters = || before.iter().rev().take(24).filter(|byte| !b"_-.".contains(byte)).map(u8::to_ascii_lowercase);
    NAMES.iter().find(|(name, _)| letters().take(name.len()).eq(name.bytes().rev())).map(|&(_, kind)| kind)
}

/// Steps from the end of a name over its quote, one of `signs` and the quote of its value.
fn after_assignment(text: &[u8], name_end: usize, signs: &[u8]) -> Option<usize> {
    let sign = SPACES.end_within(text, QUOTES.with(b"]").end_within(text, name_end, 4), 32);
    let after = sign + text.get(sign..)?.iter().take(2).take_while(|byte| signs.contains(byte)).count();
    (after > sign && &text[sign..after] != b"::")
        .then(|| QUOTES.end_within(text, SPACES.end_within(text, after, 32), 4))
}

fn value_at(text: &[u8], start: usize) -> Range<usize> {
    start..without_full_stops(text, PADDING.end_within(text, TOKEN.end(text, start), 2)).max(start)
}

/// The secret that follows an AWS key id in a CSV export or a list of arguments: a word of 40 base64 characters.
pub(super) fn aws_secret_after(text: &[u8], id_end: usize) -> Option<Match> {
    (id_end + 1..text.len().min(id_end + MAX_AWS_GAP)).find_map(|start| {
        let word = text.get(start..start + 40).filter(|_| starts_word(&text[..start]))?;
        let stands_alone = !b"+/_-\\".contains(&text[start - 1])
            && BASE64.end_within(text, start, 41) == start + 40
            && text.get(start + 40).is_none_or(|&byte| !URL_SAFE.with(b"=").has(byte));
        let has_both_cases = || word.iter().any(u8::is_ascii_uppercase) && word.iter().any(u8::is_ascii_lowercase);
        (stands_alone && has_both_cases() && looks_generated(word)).then_some((start..start + 40, AWS_SECRET))
    })
}
