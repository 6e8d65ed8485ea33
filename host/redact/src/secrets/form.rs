//! One encoding of one secret, and the reading of text against it.
//!
//! Encoders differ in what they escape, in letter case and in where they wrap lines. So a form accepts each character
//! in any spelling of its encoding, where a list of fixed strings would miss most mixtures.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::chunk::ConstantTimeChunk;
use super::verdict::Verdict;
use crate::prefilter::WIDTH;

/// More bytes than any form takes to spell one byte of a secret, gaps included.
pub(super) const MAX_SPELLING: usize = 80;
/// How many line ends and spaces may stand between two characters of base64 or hex.
const MAX_GAP: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Encoding {
    Plain,
    Url,
    Json,
    Base64,
    Hex,
}

pub(super) struct Form {
    encoding: Encoding,
    text: String,
    /// How much of `text` makes a match. The rest is the end of base64, which depends on what follows the secret.
    required: usize,
    chunks: Vec<ConstantTimeChunk>,
    /// No spelling is longer, and a chunk that reads one escape further still stays within the secret's reach.
    longest: usize,
}

impl Form {
    pub fn all(value: &str) -> Vec<Self> {
        let longest = (MAX_SPELLING - 2) * value.len();
        let part = |encoding, text: &str, required| Self {
            encoding,
            text: text.to_owned(),
            required,
            chunks: ConstantTimeChunk::all(&text[..required]),
            longest,
        };
        let whole = |encoding, text: String| part(encoding, &text, text.len());
        let mut forms = vec![whole(Encoding::Url, value.into()), whole(Encoding::Json, value.into())];
        // Those two also read the plain value, unless part of it looks like an escape.
        if value.contains(['%', '\\', '\n']) {
            forms.push(whole(Encoding::Plain, value.replace("\r\n", "\n")));
        }
        forms.push(whole(Encoding::Hex, hex::encode(value)));
        for lead in 0..3 {
            let encoded = STANDARD.encode([&[0; 2][..lead], value.as_bytes()].concat());
            let (start, end) = ((lead * 8).div_ceil(6), (lead + value.len()) * 8 / 6);
            forms.push(part(Encoding::Base64, &encoded[start..], end - start));
        }
        forms
    }

    /// Whether `bytes` start with this form. `complete` says that no more bytes follow.
    pub fn read(&self, bytes: &[u8], complete: bool) -> Verdict {
        let (mut end, mut chunks) = (0, self.chunks.iter().peekable());
        for (index, character) in self.text.char_indices() {
            if let Some(chunk) = chunks.next_if(|chunk| chunk.from == index)
                && let Some(verdict) = chunk.mismatch(&bytes[end..], self.longest.saturating_sub(end), complete)
            {
                return verdict;
            }
            let mut reader = Reader { bytes, at: end, complete, ran_out: false };
            if index > 0 {
                reader.skip_gap(self.encoding, index, character);
            }
            let matched = reader.character(self.encoding, character);
            match (reader.ran_out, matched) {
                (true, _) => return Verdict::Undecided,
                (_, true) => end = reader.at,
                _ if index < self.required => return Verdict::No,
                _ => break,
            }
        }
        Verdict::Yes(end)
    }

    /// Every way in which this form can start. They come from asking `read`, so the two cannot disagree.
    pub fn openings(&self) -> Vec<[u8; WIDTH]> {
        let mut alphabet = b"0123456789abcdefABCDEF%\\unrt+-_/: \t\r\n".to_vec();
        alphabet.extend(self.text.bytes().take(WIDTH));
        alphabet.sort_unstable();
        alphabet.dedup();
        let mut openings = vec![[0; WIDTH]];
        for length in 1..=WIDTH {
            let extend = |mut opening: [u8; WIDTH]| {
                alphabet.iter().filter_map(move |&byte| {
                    opening[length - 1] = byte;
                    (self.read(&opening[..length], false) != Verdict::No).then_some(opening)
                })
            };
            openings = openings.into_iter().flat_map(extend).collect();
        }
        openings
    }
}

struct Reader<'a> {
    bytes: &'a [u8],
    at: usize,
    complete: bool,
    ran_out: bool,
}

impl Reader<'_> {
    fn character(&mut self, encoding: Encoding, character: char) -> bool {
        match encoding {
            Encoding::Plain => self.literal(character),
            Encoding::Url => self.percent(character) || self.literal(character) || (character == ' ' && self.eat(b"+")),
            Encoding::Json => self.backslash(character) || self.literal(character),
            Encoding::Hex => self.literal(character) || self.literal(character.to_ascii_uppercase()),
            Encoding::Base64 => match character {
                '+' if self.eat(b"-") => true,
                '/' if self.eat(b"_") => true,
                '+' | '/' | '=' => self.literal(character) || self.percent(character) || self.backslash(character),
                _ => self.literal(character),
            },
        }
    }

    /// Steps over what an encoder or an editor may have put before the character at `index`.
    fn skip_gap(&mut self, encoding: Encoding, index: usize, character: char) {
        let gaps: &[&[u8]] = match encoding {
            Encoding::Plain if character == '\n' => &[b"\r"],
            // A letter and a space are everywhere in text, so the first gap must start with a line end.
            Encoding::Base64 if index < WIDTH && matches!(self.bytes.get(self.at), Some(b' ' | b'\t')) => return,
            Encoding::Base64 => &[b"\n", b"\r", b"\\n", b"\\r", b" ", b"\t"],
            Encoding::Hex if index.is_multiple_of(2) => &[b"\n", b"\r", b"\\n", b" ", b":"],
            _ => return,
        };
        for _ in 0..MAX_GAP {
            if !gaps.iter().any(|gap| self.eat(gap)) {
                break;
            }
        }
    }

    fn literal(&mut self, character: char) -> bool {
        self.eat(character.encode_utf8(&mut [0; 4]).as_bytes())
    }

    fn percent(&mut self, character: char) -> bool {
        let mut buffer = [0; 4];
        let units = character.encode_utf8(&mut buffer).bytes().map(u16::from);
        self.escapes(b"%", 2, units)
    }

    fn backslash(&mut self, character: char) -> bool {
        let short = match character {
            '"' | '\\' | '/' | '\'' => Some(character as u8),
            '\n' => Some(b'n'),
            '\r' => Some(b'r'),
            '\t' => Some(b't'),
            '\u{8}' => Some(b'b'),
            '\u{c}' => Some(b'f'),
            _ => None,
        };
        short.is_some_and(|short| self.eat(&[b'\\', short]))
            || self.escapes(b"\\u", 4, character.encode_utf16(&mut [0; 2]).iter().copied())
    }

    /// Takes all of `units`, each as `lead` and then `digits` hex digits in either case, or takes nothing.
    fn escapes(&mut self, lead: &[u8], digits: u16, mut units: impl Iterator<Item = u16>) -> bool {
        let start = self.at;
        let matched = units.all(|unit| {
            self.eat(lead)
                && (0..digits).rev().all(|place| {
                    let digit = b"0123456789abcdef"[usize::from(unit >> (4 * place) & 15)];
                    self.eat(&[digit]) || self.eat(&[digit.to_ascii_uppercase()])
                })
        });
        if !matched {
            self.at = start;
        }
        matched
    }

    #[inline]
    fn eat(&mut self, expected: &[u8]) -> bool {
        let rest = &self.bytes[self.at..];
        if rest.iter().zip(expected).any(|(found, expected)| found != expected) {
            return false;
        }
        if rest.len() < expected.len() {
            self.ran_out |= !self.complete;
            return false;
        }
        self.at += expected.len();
        true
    }
}

#[cfg(test)]
mod tests {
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
