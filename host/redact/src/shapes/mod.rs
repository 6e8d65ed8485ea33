//! The built-in credential shapes. The prefilter finds three bytes that give a shape away, and a matcher judges the place.
//!
//! A matcher that fails reads a bounded number of bytes, or bytes that few others read, so time stays linear.

mod chars;
mod context;
mod matched;
mod pem;
mod tokens;

use crate::hit::{BEHIND, Hit, InputView, REACH, Rank};
use crate::prefilter::{Prefilter, WIDTH};
use matched::Match;
use tokens::TOKENS;

type Matcher = fn(&[u8], usize) -> Option<Match>;

/// The shapes that take more than a prefix and an alphabet.
const MATCHERS: &[([u8; WIDTH], Matcher, Rank)] = &[
    (*b"BEG", pem::block, Rank::Shape),
    (*b"END", pem::headless_block, Rank::Shape),
    (*b"e-L", pem::putty_block, Rank::Shape),
    (*b"eyJ", tokens::jwt, Rank::Shape),
    (*b":AA", tokens::telegram, Rank::Shape),
    (*b"://", context::url_password, Rank::Context),
    (*b":\\/", context::url_password, Rank::Context),
    (*b"rer", context::bearer, Rank::Context),
    (*b"RER", context::bearer, Rank::Context),
    (*b"riz", context::authorization, Rank::Context),
    (*b"RIZ", context::authorization, Rank::Context),
    (*b"key", context::assigned::<3>, Rank::Context),
    (*b"Key", context::assigned::<3>, Rank::Context),
    (*b"KEY", context::assigned::<3>, Rank::Context),
    (*b"ken", context::assigned::<3>, Rank::Context),
    (*b"KEN", context::assigned::<3>, Rank::Context),
    (*b"ecr", context::assigned::<5>, Rank::Context),
    (*b"ECR", context::assigned::<5>, Rank::Context),
];

const COUNT: usize = TOKENS.len() + MATCHERS.len();

/// The prefilter's tag is one more than the index of the first shape to try, and `next` leads on in the same way.
struct Index {
    prefilter: Prefilter<16384>,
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

/// Judges every position from `from` that has its whole window in view, and returns the next one to judge.
pub(crate) fn scan(view: InputView<'_>, mut from: usize, hits: &mut Vec<Hit>) -> usize {
    let bytes = view.bytes;
    let until = if view.complete { bytes.len() } else { bytes.len().saturating_sub(REACH) };
    while let Some((at, mut tag)) = INDEX.prefilter.next(bytes, from, until) {
        from = at + 1;
        while let Some(shape) = usize::from(tag).checked_sub(1) {
            if bytes[at..at + WIDTH] == INDEX.anchors[shape]
                && let Some(next) = match_shape(view, at, shape, hits)
            {
                from = from.max(next);
                break;
            }
            tag = INDEX.next[shape];
        }
    }
    from.max(until)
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
    let next = if rank == Rank::Context { at } else { start + range.end };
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

/// Every kind that a built-in shape can report.
pub(crate) fn kinds() -> impl Iterator<Item = &'static str> {
    TOKENS.iter().map(|token| token.kind).chain([tokens::JWT, tokens::TELEGRAM]).chain(context::kinds())
}
