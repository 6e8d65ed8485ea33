//! Compares a stretch of a secret with text all at once, so that the time taken does not say where they part.
//!
//! A guest can hand the redactor any text and time it. A comparison that stopped at the first wrong character would
//! give a secret away one character after another. A gate keeps only letters and digits, in lower case and with escapes
//! undone, which every spelling of a form has in common.

use super::form::Verdict;
use crate::sieve::WIDTH;

/// The letters and digits in one gate. No byte of text is read by more gates of one form than this.
const UNITS: usize = 64;
/// The bytes of `\uXXXX`.
const LONGEST_ESCAPE: usize = 6;

/// What the text must go on with, once the characters of the form before `from` have matched.
pub(super) struct Gate {
    pub from: usize,
    units: Vec<u8>,
}

impl Gate {
    /// The gates of `text`, in order. They leave out what the sieve has compared, and signs that start an escape.
    pub fn all(text: &str) -> Vec<Self> {
        let first = text.find(|character: char| character.is_ascii_alphanumeric()).map_or(text.len(), |at| at + 1);
        let (mut gates, mut is_open) = (Vec::<Self>::new(), false);
        for (from, character) in text.char_indices().skip_while(|(at, _)| *at < first.max(WIDTH)) {
            if !is_open {
                gates.push(Self { from, units: Vec::new() });
            }
            let Some(Self { units, .. }) = gates.last_mut() else { break };
            units.extend(u8::try_from(character).ok().and_then(unit));
            is_open = units.len() < UNITS && !matches!(character, '%' | '\\');
        }
        gates
    }

    /// The verdict on the whole form, unless `bytes` pass. It reads no further than `most` bytes and one escape.
    pub fn stops(&self, bytes: &[u8], most: usize, complete: bool) -> Option<Verdict> {
        let (mut at, mut seen, mut difference) = (0, 0, 0);
        while let Some(expected) = self.units.get(seen) {
            let rest = bytes.get(at..).unwrap_or_default();
            let may_be_cut = rest.len() < LONGEST_ESCAPE && matches!(rest, [] | [b'%' | b'\\', ..]);
            if at > most || (rest.is_empty() && complete) {
                return Some(Verdict::No);
            } else if may_be_cut && !complete {
                return Some(Verdict::Undecided);
            }
            let (byte, length) = next(rest);
            if let Some(found) = byte.and_then(unit) {
                difference = std::hint::black_box(difference | (found ^ expected));
                seen += 1;
            }
            at += length;
        }
        (difference != 0).then_some(Verdict::No)
    }
}

fn unit(byte: u8) -> Option<u8> {
    byte.is_ascii_alphanumeric().then(|| byte.to_ascii_lowercase())
}

/// The byte that `text` starts with, unless an escape stands for something else, and the length of its spelling.
fn next(text: &[u8]) -> (Option<u8>, usize) {
    let byte = |digits: [u8; 2]| {
        let mut byte = [0];
        hex::decode_to_slice(digits, &mut byte).ok().map(|()| byte[0])
    };
    match *text {
        [b'%', high, low, ..] => (byte([high, low]), 3),
        [b'\\', b'u', b'0', b'0', high, low, ..] => (byte([high, low]), LONGEST_ESCAPE),
        [b'\\', b'u', ..] => (None, LONGEST_ESCAPE),
        [b'\\', ..] => (None, 2),
        _ => (text.first().copied(), 1),
    }
}

#[cfg(test)]
mod tests {
    use super::super::form::Form;
    use super::*;

    /// With the input cut short, a reader that stops at a wrong character says no, and one that reads on cannot tell.
    #[test]
    fn a_wrong_character_ends_no_comparison_early() {
        let secret = "correct horse 4471 staple";
        let forms = Form::all(secret);
        for text in [secret.to_owned(), hex::encode(secret)] {
            let says = |guess: &str, verdict| forms.iter().any(|form| form.read(guess.as_bytes(), false) == verdict);
            for right in WIDTH..text.len() - 1 {
                assert!(says(&format!("{}z", &text[..right]), Verdict::Undecided), "after {right} of {text:?}");
            }
            assert!(says(&text, Verdict::Yes(text.len())));
            assert!(!says(&format!("{}z", &text[..text.len() - 1]), Verdict::Undecided));
        }
    }
}
