//! The built-in credential shapes. The prefilter finds three bytes that give a shape away, and a matcher judges the place.
//!
//! A matcher that fails reads a bounded number of bytes, or bytes that few others read, so time stays linear.

mod assignment;
mod chars;
mod context;
mod generated;
mod login;
mod matched;
mod names;
mod pem;
mod prefixes;
mod tokens;

use crate::hit::{BEHIND, Hit, InputView, REACH, Rank};
use crate::prefilter::{Candidates, Prefilter, WIDTH};
pub(crate) use assignment::is_public;
pub(crate) use generated::is_generated;
use matched::Match;
use prefixes::TOKENS;

type Matcher = fn(&[u8], usize) -> Option<Match>;

/// The shapes that take more than a prefix and an alphabet.
const MATCHERS: &[([u8; WIDTH], Matcher, Rank)] = &[
    (*b"BEG", pem::block, Rank::Shape),
    (*b"END", pem::headless_block, Rank::Shape),
    (*b"e-L", pem::putty_block, Rank::Shape),
    (*b"eyJ", tokens::jwt, Rank::Shape),
    (*b":AA", tokens::telegram, Rank::Shape),
    (*b"7Q~", tokens::entra, Rank::Shape),
    (*b"8Q~", tokens::entra, Rank::Shape),
    (*b"JQQ", tokens::azure, Rank::Shape),
    (*b"sv1", tokens::terraform, Rank::Shape),
    (*b"://", context::url_token, Rank::Context),
    (*b":\\/", context::url_token, Rank::Context),
    (*b"://", context::url_password, Rank::Context),
    (*b":\\/", context::url_password, Rank::Context),
    (*b"rer", context::bearer, Rank::Context),
    (*b"RER", context::bearer, Rank::Context),
    (*b"riz", context::authorization, Rank::Context),
    (*b"RIZ", context::authorization, Rank::Context),
    (*b"key", assignment::assigned, Rank::Named),
    (*b"Key", assignment::assigned, Rank::Named),
    (*b"KEY", assignment::assigned, Rank::Named),
    (*b"oke", assignment::assigned, Rank::Named),
    (*b"OKE", assignment::assigned, Rank::Named),
    (*b"ecr", assignment::assigned, Rank::Named),
    (*b"ECR", assignment::assigned, Rank::Named),
    (*b"pas", assignment::assigned, Rank::Named),
    (*b"Pas", assignment::assigned, Rank::Named),
    (*b"PAS", assignment::assigned, Rank::Named),
    (*b"pwd", assignment::assigned, Rank::Named),
    (*b"Pwd", assignment::assigned, Rank::Named),
    (*b"PWD", assignment::assigned, Rank::Named),
    (*b"tia", assignment::assigned, Rank::Named),
    (*b"TIA", assignment::assigned, Rank::Named),
    (*b"uth", assignment::assigned, Rank::Named),
    (*b"UTH", assignment::assigned, Rank::Named),
    (*b"tpw", assignment::assigned, Rank::Named),
    (*b"dpw", assignment::assigned, Rank::Named),
    (*b"psk", assignment::assigned, Rank::Named),
    (*b"PSK", assignment::assigned, Rank::Named),
    (*b"@tc", login::before_tcp, Rank::Named),
    (*b"in:", login::oracle, Rank::Named),
    (*b"-u ", login::user_flag, Rank::Named),
    (*b"D B", login::identified, Rank::Named),
    (*b"SAL", assignment::assigned, Rank::Named),
];

const COUNT: usize = TOKENS.len() + MATCHERS.len();

/// The prefilter's tag is one more than the index of the first shape to try, and `next` leads on in the same way.
struct Index {
    prefilter: Prefilter,
    anchors: [[u8; WIDTH]; COUNT],
    next: [u8; COUNT],
}

static INDEX: Index = {
    assert!(COUNT < u8::MAX as usize);
    let mut index = Index { prefilter: Prefilter::new(), anchors: [[0; WIDTH]; COUNT], next: [0; COUNT] };
    let mut shape = COUNT;
    while shape > 0 {
        shape -= 1;
        let anchor = if shape < TOKENS.len() { TOKENS[shape].anchor() } else { MATCHERS[shape - TOKENS.len()].0 };
        index.anchors[shape] = anchor;
        index.next[shape] = index.prefilter.set(anchor, shape as u8 + 1);
    }
    index
};

/// The places that may give a shape away.
pub(crate) fn prefilter() -> &'static Prefilter {
    &INDEX.prefilter
}

/// Judges the candidates from `from` on, and returns the next position to judge.
pub(crate) fn scan(view: InputView<'_>, candidates: &Candidates, mut from: usize, hits: &mut Vec<Hit>) -> usize {
    let bytes = view.bytes;
    while let Some(at) = candidates.next(from) {
        from = at + 1;
        let mut tag = INDEX.prefilter.tag(&bytes[at..]);
        while let Some(shape) = usize::from(tag).checked_sub(1) {
            if bytes[at..at + WIDTH] == INDEX.anchors[shape]
                && let Some(next) = match_shape(view, at, shape, hits).filter(|&next| next > at)
            {
                from = next;
                break;
            }
            tag = INDEX.next[shape];
        }
    }
    from.max(candidates.until())
}

/// Tries one shape at one anchor. After a match, returns where to go on.
fn match_shape(view: InputView<'_>, at: usize, shape: usize, hits: &mut Vec<Hit>) -> Option<usize> {
    let start = at.saturating_sub(BEHIND);
    let window = &view.bytes[start..view.bytes.len().min(at + REACH)];
    let ((range, kind), rank) = match TOKENS.get(shape) {
        Some(token) => (token.read(window, at - start)?, Rank::Shape),
        None => {
            let (_, matcher, rank) = MATCHERS[shape - TOKENS.len()];
            (matcher(window, at - start)?, rank)
        }
    };
    let partner = if kind == tokens::AWS_ACCESS_KEY { context::aws_secret_after(window, range.end) } else { None };
    // What lies between a label and its value may be a credential too, such as a token used as a URL's user name.
    let next = if rank == Rank::Shape { start + range.end } else { at };
    for (range, kind) in [(range, kind)].into_iter().chain(partner) {
        hits.push(view.hit(start + range.start..start + range.end, kind, rank));
    }
    Some(next)
}

/// The credential in the value of a JSON field, if its key says that it is one.
pub(crate) fn in_field(key: &[u8], value: &[u8]) -> Option<Hit> {
    let (range, kind) = context::field(key, value)?;
    Some(InputView { bytes: value, base: 0, complete: true }.hit(range, kind, Rank::Context))
}

/// Whether the name of a variable says that its value is a credential.
pub(crate) fn is_credential_name(name: &[u8]) -> bool {
    names::Name::of(name).is_some()
}

/// Every kind that a built-in shape can report.
pub(crate) fn kinds() -> impl Iterator<Item = &'static str> {
    TOKENS
        .iter()
        .map(|token| token.kind)
        .chain([tokens::JWT, tokens::TELEGRAM, tokens::ENTRA, tokens::TERRAFORM])
        .chain(context::kinds())
}
