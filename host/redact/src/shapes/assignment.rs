//! A generated value that is given to the name of a credential, in the syntax of any language or settings file.
//!
//! Names such as `key` are everywhere in code and nearly none has a literal after it, so the value is looked at first.

use std::ops::Range;

use super::chars::{ALNUM, Alphabet, BASE64, QUOTES, SPACES, URL_SAFE, WORD, has_at, token_at};
use super::generated::is_generated;
use super::matched::Match;
use super::names::{AWS_SECRET, MAX_NAME, Name, PASSWORD};

/// The shortest password, and the shortest value of any other credential and of a vague name.
const MIN_PASSWORD: usize = 10;
const MIN_VALUE: usize = 16;
const MIN_VAGUE: usize = 24;
/// The longest value that holds more than letters, digits and the signs of base64.
const MAX_WITH_SYMBOLS: usize = 256;
/// How far from a name the value in the same element or object may stand.
const MAX_ELEMENT: usize = 160;
/// How much of a value is read to judge it.
const SAMPLE: usize = 128;

const BLANK: Alphabet = SPACES.with(b"\r\n");
/// What a type is written with, as in `&'static str`, `Optional[str]` or `As String`.
const TYPE: Alphabet = WORD.with(b" &'<>[]|?.*");
/// What a password may hold without quotes around it, and with them.
const UNQUOTED: Alphabet = BASE64.with(b"-._~!@#$%^&*=?");
const QUOTED: Alphabet = UNQUOTED.with(b"()[]{}<>|:;,");
/// How values that are meant to be seen start: public keys, certificates, digests and references to variables.
const PUBLIC: &[&str] = &[
    "pk_",
    "phc_",
    "age1",
    "AAAAB3Nza",
    "AAAAC3Nza",
    "MFkwEwYH",
    "MIIBIjAN",
    "sha1-",
    "sha256",
    "sha384",
    "sha512",
    "${",
    "$(",
    "{",
    "%(",
    "#{",
    "<",
];

/// The credential that belongs to the name which holds `anchor`.
pub(super) fn assigned(text: &[u8], anchor: usize) -> Option<Match> {
    let end = URL_SAFE.end_within(text, anchor, MAX_NAME);
    let name = || const { URL_SAFE.with(b".") }.start_within(text, end, MAX_NAME)..end;
    let judge = |value| judge(text, value, &text[name()]);
    value_after(text, end).and_then(judge).or_else(|| in_same_element(text, name()).and_then(judge))
}

/// The same for the key and the value of a JSON field.
pub(super) fn in_field(key: &[u8], value: &[u8]) -> Option<Match> {
    let is_whole = value.len() <= MAX_WITH_SYMBOLS && QUOTED.end(value, 0) == value.len();
    judge(value, if is_whole { 0..value.len() } else { token_at(value, 0) }, key)
}

fn judge(text: &[u8], value: Range<usize>, name: &[u8]) -> Option<Match> {
    let sample = &text[value.start..value.end.min(value.start + SAMPLE)];
    let is_aws_secret = sample.len() == 40 && BASE64.end(sample, 0) == 40;
    if sample.len() < MIN_PASSWORD || !(is_aws_secret || is_generated(sample)) {
        return None;
    }
    let Name { kind, is_vague } = Name::of(name)?;
    let has = |test: fn(&u8) -> bool| sample.iter().any(test);
    let accepted = match kind {
        AWS_SECRET if is_aws_secret => true,
        _ if !is_generated(sample) || is_public(sample) => false,
        PASSWORD => true,
        // A hash or an id is in one letter case.
        _ if is_vague => {
            sample.len() >= MIN_VAGUE
                && has(u8::is_ascii_uppercase)
                && has(|byte| matches!(byte, b'g'..=b'z'))
                && has(u8::is_ascii_digit)
                && const { BASE64.with(b"-_=") }.end(sample, 0) == sample.len()
        }
        _ => sample.len() >= MIN_VALUE,
    };
    accepted.then_some((value, kind))
}

/// Whether this is a path, a URL, a pattern, the address of a contract or something else that is no secret.
pub(crate) fn is_public(value: &[u8]) -> bool {
    let count = |wanted: u8| value.iter().filter(|&&byte| byte == wanted).count();
    let is_variable = matches!(value, [b'$', name @ ..] if !name.iter().any(u8::is_ascii_lowercase));
    is_variable
        || PUBLIC.iter().any(|start| value.starts_with(start.as_bytes()))
        || matches!(value, [b'.' | b'~', b'/' | b'.', ..])
        || (count(b'/') >= 3 && count(b'/') * 9 > value.len())
        || count(b'%') * 5 > value.len()
        || (value.starts_with(b"0x") && value.len() == 42)
        || [&b"://"[..], b"[a-z", b"[A-Z", b"[0-9", b"(?:"]
            .iter()
            .any(|part| memchr::memmem::find(value, part).is_some())
}

/// The literal that follows a name which ends at `end`.
fn value_after(text: &[u8], end: usize) -> Option<Range<usize>> {
    let closed = const { QUOTES.with(b"]") }.end_within(text, end, 4);
    let at = SPACES.end_within(text, closed, 32);
    let is_quoted = closed > end && QUOTES.has(text[end]);
    let direct = match text.get(at..)? {
        [b':', b':', ..] | [b'.' | b';', ..] => return None,
        [b':', b'=', ..] | [b'=', b'>' | b'=', ..] | [b'?' | b'+', b'=', ..] | [b':', b'-', ..] => {
            literal(text, at + 2)
        }
        [b'<', b'-', ..] => quoted(text, SPACES.end_within(text, at + 2, 4)),
        [b'=', ..] => literal(text, at + 1),
        [b':', ..] => after_type(text, at + 1).or_else(|| literal(text, at + 1)),
        // An element of XML.
        [b'>', ..] => literal(text, at + if has_at(text, at, b"><![cdata[") { 10 } else { 1 }),
        // `define("NAME", "value")`, `setPassword("value")` and `env.NAME || "value"`.
        [b',', ..] if is_quoted => quoted(text, BLANK.end_within(text, at + 1, 64)).filter(|it| !is_key(text, it)),
        [b'(' | b'{', ..] => quoted(text, at + 1),
        [b'|', b'|', ..] | [b'?', b'?', ..] => quoted(text, const { SPACES.with(b"=") }.end_within(text, at + 2, 4)),
        // `char name[] = "value"`.
        [b'[', ..] => after_type(text, at),
        // `var name string = "value"`, `--password value` and `ENV NAME value`.
        [first, ..] if at > closed && (ALNUM.has(*first) || QUOTES.has(*first)) => {
            after_type(text, at).or_else(|| literal(text, at))
        }
        _ => None,
    };
    direct.or_else(|| paired(text, closed))
}

/// The value in an element or an object that has other fields too: `<Password Type="text">…`, `value="…" name="NAME"`
/// or `variable "NAME" { type = string default = "…" }`.
fn in_same_element(text: &[u8], name: Range<usize>) -> Option<Range<usize>> {
    let (before, after) = (&text[..name.start], &text[name.end..text.len().min(name.end + MAX_ELEMENT)]);
    match (before, after) {
        ([.., b'<' | b':'], [b' ', ..])
            if before[..WORD.start_within(before, name.start - 1, 16)].ends_with(b"<") || before.ends_with(b"<") =>
        {
            literal(text, name.end + memchr::memchr(b'>', after)? + 1)
        }
        ([.., b'"'], [b'"', b' ' | b',' | b'}' | b'/' | b'>' | b'\n' | b'\r', ..]) => {
            let earliest = name.start.saturating_sub(MAX_ELEMENT);
            let start =
                memchr::memrchr3(b'{', b'<', b'}', &text[earliest..name.start]).map_or(earliest, |at| earliest + at);
            let end = name.end
                + after
                    .windows(2)
                    .position(|pair| pair[0] == b'}' || pair == b"/>" || pair == b"</")
                    .unwrap_or(after.len());
            // Without an opening of its own, what comes before belongs to something else.
            let from = if matches!(text[start], b'{' | b'<') && !after.starts_with(b"\" {") { start } else { name.end };
            let is_word = |at: &usize| text[*at..].starts_with(b"value") || text[*at..].starts_with(b"default");
            let mut words = memchr::memchr2_iter(b'v', b'd', &text[from..end]).map(|at| from + at).filter(is_word);
            paired(text, words.next()?)
        }
        _ => None,
    }
}

/// Whether a string is the key of the next field.
fn is_key(text: &[u8], string: &Range<usize>) -> bool {
    text.get(QUOTES.end_within(text, string.end, 4)) == Some(&b':')
}

fn after_type(text: &[u8], start: usize) -> Option<Range<usize>> {
    let sign = TYPE.end_within(text, start, 40);
    (text.get(sign) == Some(&b'=')).then(|| quoted(text, BLANK.end_within(text, sign + 1, 64))).flatten()
}

/// The value of a pair whose other half is the name: `name: NAME` and then `value: …`, in YAML, JSON or XML.
fn paired(text: &[u8], name_end: usize) -> Option<Range<usize>> {
    let between = const { BLANK.with(b",\"'\\<>") };
    let mut at = between.end_within(text, name_end, 64);
    if text.get(at) == Some(&b'/') {
        at = between.end_within(text, URL_SAFE.end_within(text, at + 1, 24), 64);
    }
    let end = URL_SAFE.end_within(text, at, 24);
    let is_value = |word: &[u8]| end - at >= word.len() && has_at(text, end - word.len(), word);
    if !(is_value(b"value") || is_value(b"default") || &text[at..end] == b"string") {
        return None;
    }
    let sign = SPACES.end_within(text, QUOTES.end_within(text, end, 2), 32);
    matches!(text.get(sign), Some(b':' | b'=' | b'>')).then(|| literal(text, sign + 1)).flatten()
}

/// A value with or without quotes, at `start` or after white space.
fn literal(text: &[u8], start: usize) -> Option<Range<usize>> {
    let mut at = SPACES.end_within(text, start, 32);
    // A block scalar of YAML, and a long string that a formatter has moved, start on the next line.
    let header = const { Alphabet::of(b"|>-") }.end_within(text, at, 2);
    if matches!(text.get(header), Some(b'\r' | b'\n')) {
        let is_block = header > at || start > 0 && text[start - 1] == b'>';
        at = BLANK.end_within(text, header, 64);
        if !is_block {
            let alone = Some(token_at(text, at))
                .filter(|token| at > header + 2 && matches!(text[token.end..], [] | [b'\r' | b'\n', ..]));
            return quoted(text, at).filter(|it| !is_key(text, it)).or(alone);
        }
    }
    // The first of a list, a value of ODBC, and what PowerShell and Laravel put in front.
    for opening in ["[", "{", "ConvertTo-SecureString ", "base64:"] {
        if text[at..].starts_with(opening.as_bytes()) {
            let (start, token) = (at + opening.len(), token_at(text, at + opening.len()));
            let is_bare = opening == "base64:" || text[token.end..].starts_with(b"};");
            return quoted(text, start).filter(|_| opening != "{").or(Some(token).filter(|_| is_bare));
        }
    }
    if let Some(value) = quoted(text, at) {
        return Some(value);
    }
    let token = token_at(text, at);
    // A constructor around the literal, as in `SecretStr("value")` or `String::from("value")`.
    let callee = const { WORD.with(b".: ") }.end_within(text, at, 32);
    if text.get(callee) == Some(&b'(') && !text[at..callee].ends_with(b" ") {
        return quoted(text, callee + 1);
    }
    let mut end = UNQUOTED.end_within(text, at, MAX_WITH_SYMBOLS);
    // In a query, the next parameter follows.
    let is_parameter = |at: &usize| {
        text[*at] == b'&' && (token.len() >= 20 || text.get(WORD.end_within(text, at + 1, 32)) == Some(&b'='))
    };
    end = (token.end.min(end)..end).find(is_parameter).unwrap_or(end);
    let is_code = text[at..end].windows(2).any(|pair| matches!(pair, b"&&" | b"!=" | b"==" | b"?."));
    let ends_line = matches!(
        text[end..],
        [] | [b' ' | b'\t' | b'\r' | b'\n' | b';' | b'"' | b'\'' | b'\\' | b'&', ..] | [b'<', b'/', ..]
    );
    let has_symbols = text[token.end.min(end)..end].iter().any(|byte| *byte != b'.');
    let value = if has_symbols && ends_line && !is_code && !text[at..end].contains(&b'.') { at..end } else { token };
    let is_call = matches!(text[value.end..], [b'(' | b'[', ..] | [b':', b':', ..] | [b'<', b'A'..=b'Z', ..]);
    (value.len() >= MIN_PASSWORD && !is_call).then_some(value)
}

/// The contents of a string literal that starts at `at`, perhaps after a prefix such as `b` or `@`.
fn quoted(text: &[u8], at: usize) -> Option<Range<usize>> {
    let open = const { Alphabet::of(b"bruNL@") }.end_within(text, at, 1);
    let start = QUOTES.end_within(text, open, 4);
    if start == open {
        return None;
    }
    // The keys and salts of WordPress are 64 characters of any kind.
    if let Some([salt @ .., b'\'', b')' | b' ']) = text.get(start..start + 66).filter(|_| text[open] == b'\'')
        && salt.iter().all(|&byte| QUOTED.has(byte) || matches!(byte, b' ' | b'`'))
        && salt.iter().filter(|byte| **byte == b' ').count() < 5
    {
        return Some(start..start + 64);
    }
    let end = QUOTED.end_within(text, start, MAX_WITH_SYMBOLS);
    let token = token_at(text, start);
    // A string that goes on as a query or a connection string holds more than this value.
    let holds_more = matches!(text.get(token.end), Some(b';' | b'&' | b','))
        && token.len() >= 20
        && text[token.end..end.max(token.end)].contains(&b'=');
    let value = if text.get(end).is_some_and(|&byte| QUOTES.has(byte)) && !holds_more { start..end } else { token };
    (value.len() >= MIN_PASSWORD).then_some(value)
}
