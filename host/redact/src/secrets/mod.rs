//! Declared secrets: values that the host knows, found however they are spelled.

mod chunk;
mod form;
mod verdict;

use std::sync::OnceLock;

use crate::hit::{Hit, InputView, REACH, Rank};
use crate::marker::{SECRET_KIND, is_inside_marker};
use crate::prefilter::{Candidates, Prefilter, WIDTH};
use form::{Form, MAX_SPELLING};
use verdict::Verdict;

/// A shorter value would be found all over ordinary text.
const MIN_SECRET: usize = 4;
const MAX_SECRET: usize = 64 * 1024;
/// How many secrets can be declared together.
pub const MAX_SECRETS: usize = 256;
/// How far before the end of one secret the next is looked for.
const MAX_OVERLAP: usize = 64;

/// Why a secret cannot be declared. No variant holds its value.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum SecretError {
    #[error("the secret {name:?} is under {MIN_SECRET} bytes long, too short to tell from other text; check its value")]
    TooShort { name: String },
    #[error("the secret {name:?} is over {MAX_SECRET} bytes long; check that it holds one credential and no more")]
    TooLong { name: String },
    #[error("there are more than {MAX_SECRETS} secrets; give each tenant or policy only those that it uses")]
    TooMany,
}

/// Secrets that were declared together. Their tables are built on first use, so that an idle tenant costs little.
pub(crate) struct Secrets {
    values: Vec<String>,
    tables: OnceLock<Box<Tables>>,
}

struct Tables {
    forms: Vec<Form>,
    prefilter: Prefilter,
    /// Each way in which a form can start, with the index of that form, in order.
    openings: Vec<([u8; WIDTH], u16)>,
}

impl Secrets {
    /// Gives `None` for an empty list.
    pub fn new<N: AsRef<str>, V: AsRef<str>>(
        secrets: impl IntoIterator<Item = (N, V)>,
    ) -> Result<Option<Self>, SecretError> {
        let mut values = Vec::new();
        for (name, value) in secrets {
            let (name, value) = (name.as_ref().to_owned(), value.as_ref().trim_start_matches('\u{feff}').trim());
            match value.len() {
                ..MIN_SECRET => return Err(SecretError::TooShort { name }),
                length if length > MAX_SECRET => return Err(SecretError::TooLong { name }),
                _ if values.len() == MAX_SECRETS => return Err(SecretError::TooMany),
                _ => values.push(value.to_owned()),
            }
        }
        Ok((!values.is_empty()).then(|| Self { values, tables: OnceLock::new() }))
    }

    /// A round number of bytes that no form of these secrets is longer than.
    pub fn reach(&self) -> u64 {
        let longest = self.values.iter().map(String::len).max().unwrap_or(0);
        (longest * MAX_SPELLING).next_power_of_two().max(REACH) as u64
    }

    /// The places where a form of these secrets may start.
    pub fn prefilter(&self) -> &Prefilter {
        &self.tables().prefilter
    }

    fn tables(&self) -> &Tables {
        self.tables.get_or_init(|| Box::new(Tables::new(&self.values)))
    }

    /// Returns the next position to scan: the end of `candidates`, or the start of what more input may turn into a secret.
    pub fn scan(&self, view: InputView<'_>, candidates: &Candidates, mut from: usize, hits: &mut Vec<Hit>) -> usize {
        let (tables, bytes) = (self.tables(), view.bytes);
        while let Some(at) = candidates.next(from) {
            if tables.prefilter.tag(&bytes[at..]) == 0 {
                from = at + 1;
                continue;
            }
            let mut longest = 0;
            for form in tables.opened_by(&bytes[at..at + WIDTH]) {
                match form.read(&bytes[at..], view.complete) {
                    Verdict::Yes(length) => longest = longest.max(length),
                    Verdict::Undecided => return at,
                    Verdict::No => {}
                }
            }
            if longest > 0 && !is_inside_marker(bytes, &(at..at + longest)) {
                hits.push(view.hit(at..at + longest, SECRET_KIND, Rank::Declared));
            }
            // Another secret may start inside this one and end after it, so only a long match is stepped over.
            from = at + 1 + longest.saturating_sub(MAX_OVERLAP);
        }
        from.max(candidates.until())
    }
}

impl Tables {
    fn new(values: &[String]) -> Self {
        let forms: Vec<Form> = values.iter().flat_map(|value| Form::all(value)).collect();
        let (mut prefilter, mut openings) = (Prefilter::new(), Vec::new());
        for (index, form) in (0..).zip(&forms) {
            for opening in form.openings() {
                prefilter.set(opening, 1);
                openings.push((opening, index));
            }
        }
        openings.sort_unstable();
        Self { forms, prefilter, openings }
    }

    fn opened_by(&self, start: &[u8]) -> impl Iterator<Item = &Form> {
        let first = self.openings.partition_point(|(opening, _)| &opening[..] < start);
        let matching = self.openings[first..].iter().take_while(move |(opening, _)| opening.starts_with(start));
        matching.map(|&(_, index)| &self.forms[usize::from(index)])
    }
}
