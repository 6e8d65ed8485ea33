//! [`credentials_in_dotenv`]: the values of a dotenv file that are worth masking wherever they turn up.
//!
//! `dotenvy` stops at the first line that it dislikes and expands variables from this process's environment. Files
//! written for Docker, Node and the shell each break its rules, and here no line may hide the ones after it.

use crate::redactor::Redactor;
use crate::shapes::{is_credential_name, is_generated, is_public};

/// A shorter value would be found in ordinary text, and could be confirmed by guessing.
const MIN_VALUE: usize = 8;
/// A value of only letters may be an ordinary word, such as `postgres`, unless it is this long.
const MIN_LETTERS: usize = 16;
/// The shortest value that counts for being generated, whatever its name.
const MIN_UNNAMED: usize = 20;
const MAX_VALUE: usize = 16 * 1024;
/// What a sample file or its author writes in place of a credential. The same text is in the project's other files.
const PLACEHOLDERS: &[&str] = &["your", "example", "changeme", "change-me", "change_me", "placeholder", "xxxx", "todo"];
/// A variable with one of these words is meant to be seen.
const PUBLIC_WORDS: &[&str] = &[
    "PUBLIC",
    "PUBLISHABLE",
    "ID",
    "SID",
    "SHA",
    "HASH",
    "COMMIT",
    "DIGEST",
    "VERSION",
    "HOST",
    "BUCKET",
    "PATH",
    "DIR",
    "FILE",
    "ARN",
    "IMAGE",
    "NAME",
    "USER",
    "USERNAME",
    "REGION",
    "DOMAIN",
    "MODEL",
    "ADDRESS",
];

/// The credentials among the values of a dotenv file, each one whole and each once. Values such as `development`,
/// ports, paths and placeholders are left out.
pub fn credentials_in_dotenv(text: &str) -> Vec<String> {
    let (secret, ordinary): (Vec<_>, Vec<_>) = assignments(text).partition(|(name, value)| is_credential(name, value));
    // A password that is also the name of the user or the database stands all over the project.
    let is_ordinary =
        |value: &str| !is_generated(value.as_bytes()) && ordinary.iter().any(|(_, other)| *other == value);
    let whole = secret.iter().map(|(_, value)| (*value).to_owned()).filter(|value| !is_ordinary(value));
    // Of a URL or a connection string only the password is secret.
    let inside = ordinary.iter().chain(&secret).flat_map(|(_, value)| {
        let found = Redactor::builtin().find(value.as_bytes()).into_iter().filter_map(|found| value.get(found.range));
        found.filter(|part| is_distinctive(part) && !is_ordinary(part)).map(str::to_owned).collect::<Vec<_>>()
    });
    let mut values: Vec<String> = whole.chain(inside).collect();
    values.sort_unstable();
    values.dedup();
    values
}

fn is_credential(name: &str, value: &str) -> bool {
    let has_word = |words: &[&str]| name.split('_').any(|word| words.iter().any(|it| it.eq_ignore_ascii_case(word)));
    let is_drawn = value.len() >= MIN_UNNAMED && !value.contains([' ', ':', ',']) && is_generated(value.as_bytes());
    // In capitals any word may follow `AUTH` or `KEY`, which is too lax for a value that a person may have written.
    let is_named = !has_word(&PUBLIC_WORDS[..2])
        && (is_credential_name(name.to_ascii_lowercase().as_bytes())
            || is_credential_name(name.as_bytes()) && !has_word(PUBLIC_WORDS) && is_generated(value.as_bytes()));
    let is_path = value.starts_with('/') && !is_generated(value.as_bytes());
    is_distinctive(value)
        && !is_public(value.as_bytes())
        && !is_path
        && (is_named || is_drawn && !has_word(PUBLIC_WORDS))
}

fn is_distinctive(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_plain = value.bytes().all(|byte| byte.is_ascii_alphabetic() || matches!(byte, b'_' | b'-'))
        && !is_generated(value.as_bytes())
        || value.bytes().all(|byte| byte.is_ascii_digit());
    let is_sample = PLACEHOLDERS.iter().any(|word| lower.contains(word)) && !is_generated(value.as_bytes());
    (if is_plain { MIN_LETTERS } else { MIN_VALUE }..=MAX_VALUE).contains(&value.len()) && !is_sample
}

/// Each `NAME=value`, with or without `export` and quotes. A line that was commented out counts too.
fn assignments(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().filter_map(|line| {
        // A colon in a comment is prose.
        let signs: &[char] = if line.trim_start().starts_with('#') { &['='] } else { &['=', ':'] };
        let line = line.trim_start_matches(['#', ' ', '\t']);
        let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once(signs)?;
        let (name, value) = (name.trim(), value.trim());
        let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
        let quoted = ['"', '\'', '`'].into_iter().find_map(|quote| inside_quotes(value, quote));
        let unquoted = || value.split(" #").next().unwrap_or(value);
        is_name.then(|| (name, quoted.unwrap_or_else(unquoted).trim()))
    })
}

/// What stands between `quote` and the first one that ends the line or comes before a comment.
fn inside_quotes(value: &str, quote: char) -> Option<&str> {
    let rest = value.strip_prefix(quote)?;
    let closes = |end: &usize| rest[end + 1..].trim_start().chars().next().is_none_or(|next| matches!(next, '#' | ';'));
    rest.match_indices(quote).map(|(end, _)| end).find(closes).map(|end| &rest[..end])
}
