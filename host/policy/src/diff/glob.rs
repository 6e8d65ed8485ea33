//! Whether one pattern covers another, and a path that two patterns share.

use std::collections::{HashMap, VecDeque};

use crate::workspace::pattern::{Segment, Token, wildcard};

/// Whether `outer` matches every path that `inner` does. A "yes" is a proof; a "no" is not.
pub(super) fn covers(outer: &[Segment], inner: &[Segment]) -> bool {
    wildcard(outer, inner.iter(), is_dirs, |outer, inner| match (outer, inner) {
        (Segment::Name(outer), Segment::Name(inner)) => wildcard(outer, inner.iter(), is_star, token_covers),
        _ => false,
    })
}

fn token_covers(outer: &Token, inner: &Token) -> bool {
    match (outer, inner) {
        (_, Token::Star) => false,
        (_, Token::Char(c)) => outer.accepts(*c),
        (_, Token::Class { .. }) => telling_chars(outer, inner).all(|c| outer.accepts(c) || !inner.accepts(c)),
    }
}

/// A path that both patterns match. None proves that there is no such path.
pub(super) fn shared_path(a: &[Segment], b: &[Segment]) -> Option<String> {
    let names = shared(a, b, is_dirs, None, |a, b| {
        let (a, b) = (tokens(a), tokens(b));
        let both = |a: &Token, b: &Token| telling_chars(a, b).find(|c| a.accepts(*c) && b.accepts(*c));
        Some(shared(a, b, is_star, Some('x'), both)?.into_iter().collect::<String>())
    })?;
    Some(names.join("/"))
}

/// A measure of the work that a pattern costs.
pub(super) fn size(segments: &[Segment]) -> usize {
    let token_size = |token: &Token| if let Token::Class { ranges, .. } = token { 4 * ranges.len() + 1 } else { 1 };
    segments.iter().flat_map(tokens).map(token_size).sum()
}

/// What one name must match.
pub(super) fn tokens(segment: &Segment) -> &[Token] {
    match segment {
        Segment::Dirs => &[Token::Star],
        Segment::Name(tokens) => tokens,
    }
}

pub(super) fn literal(name: &str) -> Segment {
    Segment::Name(name.chars().map(Token::Char).collect())
}

fn is_dirs(segment: &Segment) -> bool {
    *segment == Segment::Dirs
}

fn is_star(token: &Token) -> bool {
    *token == Token::Star
}

/// A character from each stretch over which neither token changes its answer.
fn telling_chars<'a>(a: &'a Token, b: &'a Token) -> impl Iterator<Item = char> + 'a {
    let bounds = [a, b].into_iter().flat_map(|token| match token {
        Token::Char(c) => vec![(*c, *c)],
        Token::Star => Vec::new(),
        Token::Class { ranges, .. } => ranges.clone(),
    });
    ['x']
        .into_iter()
        .chain(bounds.flat_map(|(low, high)| [low].into_iter().chain((high..=char::MAX).nth(1))))
        .chain(['\0'])
}

/// A sequence that both `a` and `b` match, where a star takes any run and `both` gives an item that two parts accept.
/// It searches the pairs of positions. `filler` goes where two stars meet, to make the result look like a real name.
fn shared<P, T: Clone>(
    a: &[P],
    b: &[P],
    is_star: fn(&P) -> bool,
    filler: Option<T>,
    both: impl Fn(&P, &P) -> Option<T>,
) -> Option<Vec<T>> {
    let mut came_from = HashMap::new();
    let mut queue = VecDeque::from([(0, 0)]);
    while let Some(at @ (i, j)) = queue.pop_front() {
        let stars = (a.get(i).is_some_and(is_star), b.get(j).is_some_and(is_star));
        let filled = filler.clone().filter(|_| stars == (true, true));
        let skips = [(stars.0, (i + 1, j)), (stars.1, (i, j + 1))].into_iter().filter(|(star, _)| *star);
        let item = a.get(i).zip(b.get(j)).filter(|_| stars != (true, true)).and_then(|(a, b)| both(a, b));
        let take = item.map(|item| ((i + usize::from(!stars.0), j + usize::from(!stars.1)), Some(item)));
        for (next, item) in skips.map(|(_, next)| (next, filled.clone())).chain(take) {
            came_from.entry(next).or_insert_with(|| {
                queue.push_back(next);
                (at, item)
            });
        }
    }
    let (mut at, mut items) = ((a.len(), b.len()), Vec::new());
    while at != (0, 0) {
        let (before, item) = came_from.remove(&at)?;
        items.extend(item);
        at = before;
    }
    items.reverse();
    Some(items)
}
