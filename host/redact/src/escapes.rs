//! Finds credentials behind the escapes of a URL or a form, and places them in the text as it was written.

use memchr::memchr;

use crate::scan::Hit;

/// Adds what `scan` finds in `bytes` once they are decoded, and keeps `hits` in order.
pub(crate) fn add_hits(bytes: &[u8], hits: &mut Vec<Hit>, scan: impl Fn(&[u8]) -> Vec<Hit>) {
    // A plus sign is itself in a path, and a space in a form.
    for (sign, plus) in [(b'%', b'+'), (b'+', b' ')] {
        if memchr(sign, bytes).is_none() {
            continue;
        }
        let (decoded, escapes) = decode(bytes, plus);
        if decoded != bytes {
            let written = |at: u64| at + 2 * escapes.partition_point(|&escape| escape < at) as u64;
            hits.extend(scan(&decoded).into_iter().map(|hit| Hit {
                start: written(hit.start),
                end: written(hit.end),
                ..hit
            }));
        }
    }
    hits.sort_by_key(|hit| hit.start);
}

/// The decoded bytes, and the place among them of each one that was an escape.
fn decode(mut bytes: &[u8], plus: u8) -> (Vec<u8>, Vec<u64>) {
    let (mut decoded, mut escapes) = (Vec::with_capacity(bytes.len()), Vec::new());
    while let Some(at) = memchr::memchr2(b'%', b'+', bytes) {
        decoded.extend_from_slice(&bytes[..at]);
        let mut byte = [0];
        let length = match &bytes[at..] {
            [b'%', high, low, ..] if hex::decode_to_slice([*high, *low], &mut byte).is_ok() => 3,
            _ => 1,
        };
        escapes.extend((length == 3).then_some(decoded.len() as u64));
        decoded.push(match (length, bytes[at]) {
            (3, _) => byte[0],
            (_, b'+') => plus,
            (_, other) => other,
        });
        bytes = &bytes[at + length..];
    }
    decoded.extend_from_slice(bytes);
    (decoded, escapes)
}
