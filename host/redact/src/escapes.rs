//! Finds credentials in the spellings of a URL or a form, and places them in the text as it was written.
//!
//! The audit log's redaction and the check on outgoing requests both come through here, so they find the same things.
//! `percent-encoding` does not say where each decoded byte came from, which masking needs.

use memchr::{memchr, memmem};

use crate::hit::Hit;

/// The longest DNS name.
const MAX_HOST: usize = 253;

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
    if let Some(raised) = with_hosts_in_upper_case(bytes) {
        hits.extend(scan(&raised));
    }
    hits.sort_by_key(|hit| hit.start);
}

/// A client lowers the case of a host name, and with it that of a key pasted there. Labels with no digit stay as they
/// are, because they are words, as in "asiapacific...". `None` if nothing changes.
fn with_hosts_in_upper_case(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut raised = None;
    for mut at in memmem::find_iter(bytes, b"://").map(|at| at + 3) {
        let is_host = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-._".contains(byte);
        let length = bytes[at..].iter().take(MAX_HOST).take_while(is_host).count();
        for label in bytes[at..at + length].split(|&byte| byte == b'.') {
            if label.iter().any(u8::is_ascii_digit) && label.iter().any(u8::is_ascii_lowercase) {
                raised.get_or_insert_with(|| bytes.to_vec())[at..at + label.len()].make_ascii_uppercase();
            }
            at += label.len() + 1;
        }
    }
    raised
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
