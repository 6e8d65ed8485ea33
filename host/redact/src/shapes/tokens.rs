//! Tokens that their issuers mark with a prefix.

use super::chars::{ALNUM, Alphabet, DIGITS, URL_SAFE};
use super::chars::{mixes_kinds, starts_word, without_full_stops};
use super::generated::seems_drawn;
use super::matched::Match;
use crate::prefilter::WIDTH;
use Evidence::{Both, Either, Exact, Start};

pub(super) const AWS_ACCESS_KEY: &str = "aws-access-key";
pub(super) const JWT: &str = "jwt";
pub(super) const TELEGRAM: &str = "telegram-token";
pub(super) const ENTRA: &str = "entra-secret";
pub(super) const AZURE: &str = "azure-key";
pub(super) const TERRAFORM: &str = "terraform-token";
/// How much of a token's body is read to judge it.
const SAMPLE: usize = 96;

/// What must hold beside the prefix and the length. The commoner the prefix, the more it takes.
#[derive(Clone, Copy)]
pub(super) enum Evidence {
    /// It starts a word, or its body looks generated.
    Either,
    /// It starts a word.
    Start,
    /// It starts a word, and its body looks generated.
    Both,
    /// It is a whole word of just this length.
    Exact,
}

pub(super) struct Token {
    pub kind: &'static str,
    prefix: &'static [u8],
    offset: usize,
    body: Alphabet,
    shortest: usize,
    evidence: Evidence,
}

pub(super) const fn token(
    kind: &'static str,
    prefix: &'static str,
    body: Alphabet,
    shortest: usize,
    evidence: Evidence,
) -> Token {
    assert!(prefix.len() >= WIDTH && shortest < SAMPLE);
    Token { kind, prefix: prefix.as_bytes(), offset: Token::anchor_offset(prefix.as_bytes()), body, shortest, evidence }
}

impl Token {
    /// Where the three bytes that are least likely in other text start: those with the fewest common letters.
    const fn anchor_offset(prefix: &[u8]) -> usize {
        // Rows with one anchor are tried in order, which puts each vendor before the general `sk-`.
        if let [b's', b'k', b'-', ..] = prefix {
            return 0;
        }
        let (mut best, mut best_score, mut at) = (0, 0, 0);
        while at + WIDTH <= prefix.len() {
            let score = rarity(prefix[at]) + rarity(prefix[at + 1]) + rarity(prefix[at + 2]);
            if score > best_score {
                (best, best_score) = (at, score);
            }
            at += 1;
        }
        best
    }

    pub const fn anchor(&self) -> [u8; WIDTH] {
        [self.prefix[self.offset], self.prefix[self.offset + 1], self.prefix[self.offset + 2]]
    }

    pub fn read(&self, text: &[u8], anchor: usize) -> Option<Match> {
        let start = anchor.checked_sub(self.offset).filter(|&start| text[start..].starts_with(self.prefix))?;
        let body = start + self.prefix.len();
        let sample = &text[body..self.body.end_within(text, body, SAMPLE)];
        let is_word = || starts_word(&text[..start]);
        let accepted = sample.len() >= self.shortest
            && match self.evidence {
                Either => is_word() || mixes_kinds(sample),
                Start => is_word(),
                Both => is_word() && seems_drawn(sample),
                Exact => is_word() && ALNUM.end_within(text, body, SAMPLE) == body + self.shortest,
            };
        accepted.then(|| (start..without_full_stops(text, self.body.end(text, body)), self.kind))
    }
}

const fn rarity(byte: u8) -> usize {
    match byte {
        b'e' | b't' | b'a' | b'o' | b'i' | b'n' | b's' | b'r' | b'l' | b'c' | b'_' | b'/' => 1,
        b'd' | b'u' | b'm' | b'p' | b'f' | b'.' | b'0' | b'1' => 2,
        b'a'..=b'z' | b'2'..=b'9' => 3,
        _ => 4,
    }
}

/// A JSON Web Token: three parts when signed, five when encrypted. The first is a JSON object in base64.
pub(super) fn jwt(text: &[u8], start: usize) -> Option<Match> {
    if !starts_word(&text[..start]) {
        return None;
    }
    let mut end = start;
    while text.get(end).is_some_and(|&byte| URL_SAFE.has(byte)) {
        // Leaving the run to a later start means that no run is read twice.
        if matches!(text[end..], [b'-' | b'_', b'e', b'y', b'J', ..]) {
            return None;
        }
        end += 1;
    }
    let (header, mut parts) = (end - start, 1);
    while parts < 5 && header >= 12 && text.get(end) == Some(&b'.') {
        let next = URL_SAFE.end(text, end + 1);
        if parts >= 3 && next - end < 12 {
            break;
        }
        (end, parts) = (next, parts + 1);
    }
    (parts >= 3 && end - start >= header + 12).then_some((start..end, JWT))
}

/// A Telegram bot's number, a colon and its key.
pub(super) fn telegram(text: &[u8], colon: usize) -> Option<Match> {
    let (start, end) = (DIGITS.start_within(text, colon, 13), URL_SAFE.end_within(text, colon + 1, SAMPLE));
    ((8..=12).contains(&(colon - start)) && (34..=36).contains(&(end - colon - 1))).then_some((start..end, TELEGRAM))
}

/// A client secret of Microsoft Entra: three characters, a digit, `Q~` and the rest.
pub(super) fn entra(text: &[u8], digit: usize) -> Option<Match> {
    const BODY: Alphabet = URL_SAFE.with(b".~");
    let (start, end) = (digit.checked_sub(3)?, BODY.end_within(text, digit, 40));
    let is_whole = BODY.start_within(text, digit, 3) == start && starts_word(&text[..start]);
    let length = if text[digit] == b'7' { 37 } else { 40 };
    (is_whole && (length..=length + 1).contains(&(end - start))).then_some((start..start + length, ENTRA))
}

/// A key of Azure DevOps or of another Azure service: 84 letters and digits, with `JQQJ99` after the first 52.
pub(super) fn azure(text: &[u8], mark: usize) -> Option<Match> {
    let (start, end) = (mark.checked_sub(52)?, ALNUM.end_within(text, mark, 33));
    let is_whole = ALNUM.start_within(text, mark, 52) == start && end - start == 84;
    (is_whole && text[mark..].starts_with(b"JQQJ99")).then_some((start..end, AZURE))
}

/// A token of HCP Terraform: an id, `.atlasv1.` and the key.
pub(super) fn terraform(text: &[u8], anchor: usize) -> Option<Match> {
    let dot = anchor.checked_sub(5).filter(|&dot| text[dot..].starts_with(b".atlasv1."))?;
    let (start, end) = (ALNUM.start_within(text, dot, 14), URL_SAFE.end_within(text, dot + 9, SAMPLE));
    (dot - start == 14 && end - dot >= 60).then_some((start..end, TERRAFORM))
}
