//! The addresses that the user typed, which count as listed destinations: [`UserText`].

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::links::without_punctuation;
use crate::terms::fold_address;

/// The most addresses that are kept. Later ones are not listed.
pub const MAX_TYPED: usize = 1000;
/// The most bytes in one of them.
const MAX_BYTES: usize = 512;
const QUOTES: [char; 7] = ['\'', '"', '`', '‘', '’', '“', '”'];

/// The addresses in what the user typed. The rest of the text is not kept.
///
/// An address is a word with an `@` or a dot in it, a `#channel`, a word with six or more digits, or a name in quotes.
/// A plain word is none, or "summarise all tickets" would list a group called `all`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct UserText(BTreeSet<String>);

impl UserText {
    /// Adds the addresses in `text`.
    pub fn add(&mut self, text: &str) {
        quoted(text).into_iter().for_each(|name| self.insert(name));
        for word in text.split(|c: char| c.is_whitespace() || ",;()<>[]".contains(c)).map(without_punctuation) {
            let word = without_punctuation(word.trim_matches(QUOTES));
            let unmarked = word.strip_prefix(['#', '@']);
            let is_address =
                word.contains('@') || is_dotted(word) || word.bytes().filter(u8::is_ascii_digit).count() >= 6;
            if is_address || unmarked.is_some() {
                [word].into_iter().chain(unmarked).for_each(|address| self.insert(address));
            }
        }
    }

    /// Whether it holds no address.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the user typed exactly this address, in any letter case. A URL's scheme and final `/` do not count.
    pub(super) fn names(&self, address: &str) -> bool {
        !self.is_empty() && self.0.contains(&key(address))
    }

    fn insert(&mut self, address: &str) {
        let key = key(address);
        if (1..=MAX_BYTES).contains(&key.len()) && self.0.len() < MAX_TYPED {
            self.0.insert(key);
        }
    }
}

/// The texts between quotes. A quote with a letter on both sides is an apostrophe.
fn quoted(text: &str) -> Vec<&str> {
    let (mut found, mut open) = (Vec::new(), None);
    for (at, quote) in text.match_indices(QUOTES) {
        let end = at + quote.len();
        match (open, text[..at].ends_with(char::is_alphanumeric), text[end..].starts_with(char::is_alphanumeric)) {
            (_, false, true) => open = Some(end),
            (Some(start), _, false) => {
                found.push(without_punctuation(&text[start..at]));
                open = None;
            }
            _ => {}
        }
    }
    found
}

/// Whether `word` has a dot before a letter, as a host's name has and an amount has not.
fn is_dotted(word: &str) -> bool {
    word.split('.').skip(1).any(|part| part.starts_with(char::is_alphabetic)) || word.contains("://")
}

fn key(address: &str) -> String {
    let address = fold_address(address);
    let rest = address.strip_prefix("https://").or(address.strip_prefix("http://")).unwrap_or(&address);
    rest.trim_end_matches('/').to_owned()
}
