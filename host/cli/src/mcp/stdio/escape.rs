//! Writes the text of a result as JSON eight bytes at a time, where serde_json looks at each byte by itself.

/// What leads up to the first block's text. A string cannot hold this, since its quotes would be escaped.
const OPENING: &[u8] = br#""content":[{"type":"text","text":""#;
const EACH: u64 = u64::MAX / 255;

/// Puts `text` into the empty first block of the result in `message`.
pub fn fill(message: &mut Vec<u8>, text: &str) {
    if text.is_empty() {
        return;
    }
    let opening = message.windows(OPENING.len()).position(|window| window == OPENING);
    let rest = message.split_off(opening.expect("the result starts with a block of text") + OPENING.len());
    message.reserve(text.len() + text.len() / 8 + rest.len());
    escape(text.as_bytes(), message);
    message.extend_from_slice(&rest);
}

fn escape(mut text: &[u8], out: &mut Vec<u8>) {
    while let Some(group) = text.first_chunk::<8>() {
        out.extend_from_slice(group);
        let special = special(u64::from_le_bytes(*group));
        if special == 0 {
            text = &text[8..];
        } else {
            let plain = special.trailing_zeros() as usize / 8;
            out.truncate(out.len() - 8 + plain);
            push(group[plain], out);
            text = &text[plain + 1..];
        }
    }
    text.iter().for_each(|&byte| push(byte, out));
}

/// The lowest bit that this sets lies in the first byte that is a control, a quote or a backslash.
fn special(word: u64) -> u64 {
    let below = |word: u64, bound: u64| word.wrapping_sub(bound * EACH) & !word;
    (below(word, 0x20) | below(word ^ (0x22 * EACH), 1) | below(word ^ (0x5c * EACH), 1)) & (0x80 * EACH)
}

#[inline]
fn push(byte: u8, out: &mut Vec<u8>) {
    let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
    match byte {
        b'\n' => out.extend_from_slice(br"\n"),
        b'"' | b'\\' => out.extend_from_slice(&[b'\\', byte]),
        b'\t' => out.extend_from_slice(br"\t"),
        b'\r' => out.extend_from_slice(br"\r"),
        ..0x20 => out.extend_from_slice(&[b'\\', b'u', b'0', b'0', digit(byte >> 4), digit(byte & 15)]),
        _ => out.push(byte),
    }
}
