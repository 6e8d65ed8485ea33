//! [`is_generated`]: tells a value that a program drew at random from the names and words that people write.
//!
//! Entropy cannot: sixteen letters of an identifier have as much of it as sixteen random ones. Neighbouring characters
//! can. Words keep to a few pairs of letters and change between letters, capitals and digits seldom.

use super::chars::{HEX, mixes_kinds};

/// For each letter, those that commonly follow it: 97.5% of the pairs in the words of Python's standard library.
#[rustfmt::skip]
const FOLLOWERS: [&[u8]; 26] = [
    b"bcdfgiklmnprstuvwxy", b"acdeijloprsuy", b"acehiklmorstuy", b"abdeilnorstuy", b"abcdefgiklmnopqrstuvwxy",
    b"adefilorstuy", b"aeghilnorsu", b"aeiortu", b"abcdefglmnoprstvxz", b"eu", b"aeilnswy", b"abcdefilnopstuy",
    b"abdeilmopstuy", b"acdefgiklnopstuvy", b"abcdefgiklmnoprstuvw", b"acdehiloprstuy", b"u", b"abcdefgiklmnoprstuvwy",
    b"acdefghiklmnoprstuwy", b"abcdefhilmnoprstuwy", b"abcdefgilmnoprst", b"aeio", b"adehinors", b"aceipt", b"eimnpst",
    b"ei",
];

/// Whether `value` looks drawn at random. The longer it is, the surer the answer.
pub(crate) fn is_generated(value: &[u8]) -> bool {
    let pairs = || value.windows(2).map(|pair| (pair[0], pair[1]));
    // Samples count up or repeat, as `1234abcd` and `xxxxxxxx` do.
    if pairs().filter(|&(first, second)| second.wrapping_sub(first) <= 1).count() * 2 >= value.len() {
        return false;
    }
    let is_hex = value.len() >= 20
        && value.iter().all(|&byte| HEX.has(byte) || byte == b'-')
        && value.iter().any(u8::is_ascii_digit)
        && value.iter().any(u8::is_ascii_alphabetic);
    // Names have few capitals or few small letters, where a long random value has many of both.
    let is_common = |test: fn(&u8) -> bool| value.iter().filter(|byte| test(byte)).count() * 4 >= value.len();
    let mixes_cases = value.len() >= 20 && is_common(u8::is_ascii_uppercase) && is_common(u8::is_ascii_lowercase);
    is_hex || pairs().map(evidence).sum::<i64>() >= if mixes_cases { 20 } else { 35 + value.len() as i64 }
}

/// How much more often a pair stands in random text than in words, on a rough logarithmic scale.
fn evidence(pair: (u8, u8)) -> i64 {
    match pair {
        (b'a'..=b'z', b'A'..=b'Z') => 10,
        (first, second) if first.is_ascii_alphabetic() && second.is_ascii_alphabetic() => {
            let followers = FOLLOWERS[usize::from(first.to_ascii_lowercase() - b'a')];
            if followers.contains(&second.to_ascii_lowercase()) { -8 } else { 26 }
        }
        (b'0'..=b'9', b'0'..=b'9') => 1,
        (first, second) if first.is_ascii_alphanumeric() && second.is_ascii_alphanumeric() => 18,
        (_, b'.') => -12,
        (_, b'_' | b'-' | b'/') => -4,
        (_, b'!' | b'@' | b'#' | b'$' | b'%' | b'^' | b'&' | b'*' | b'+' | b'?' | b'~') => 14,
        _ => 0,
    }
}

/// The laxer test, for a place where other evidence is strong already. Either sign of randomness will do.
pub(super) fn seems_drawn(value: &[u8]) -> bool {
    mixes_kinds(value) || is_generated(value)
}
