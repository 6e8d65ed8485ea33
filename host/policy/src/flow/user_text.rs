//! The addresses that the user typed, which count as listed destinations: [`UserText`].

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::links::without_punctuation;
use crate::terms::fold_address;

/// The most addresses that are kept. Later ones are not listed.
pub const MAX_TYPED: usize = 1000;
/// The most bytes in one of them.
const MAX_BYTES: usize = 512;

/// The addresses in what the user typed. The rest of the text is not kept.
///
/// An address is a word with an `@` or a dot in it, a `#channel`, a word with six or more digits, or a word in quotes.
/// A plain word is none, or "summarise all tickets" would list a group called `all`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct UserText(BTreeSet<String>);

impl UserText {
    /// Adds the addresses in `text`.
    pub fn add(&mut self, text: &str) {
        for word in text.split(|c: char| c.is_whitespace() || ",;()<>[]".contains(c)).map(without_punctuation) {
            let unquoted = word.trim_matches(['\'', '"', '`', '‘', '’', '“', '”']);
            let is_quoted = !word.starts_with(unquoted) && !word.ends_with(unquoted);
            let word = without_punctuation(unquoted);
            let unmarked = word.strip_prefix(['#', '@']);
            let is_address =
                word.contains('@') || is_dotted(word) || word.bytes().filter(u8::is_ascii_digit).count() >= 6;
            if is_quoted || is_address || unmarked.is_some() {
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

/// Whether `word` has a dot before a letter, as a host's name has and an amount has not.
fn is_dotted(word: &str) -> bool {
    word.split('.').skip(1).any(|part| part.starts_with(char::is_alphabetic)) || word.contains("://")
}

fn key(address: &str) -> String {
    let address = fold_address(address);
    let rest = address.strip_prefix("https://").or(address.strip_prefix("http://")).unwrap_or(&address);
    rest.trim_end_matches('/').to_owned()
}
