//! From the bytes of a file, as editors and shells save it, to text.

use super::{LoadError, MAX_BYTES};

/// Reads UTF-8 or UTF-16, with or without a byte-order mark. `name` stands for the file in errors.
///
/// A caller need read no more than [`MAX_BYTES`] and one more byte.
pub fn decode(bytes: &[u8], name: &str) -> Result<String, LoadError> {
    check_size(bytes.len(), name)?;
    match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => Err(not_text(name, "the file is UTF-32")),
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes, name),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes, name),
        [1..=255, 0, ..] => utf16(bytes, u16::from_le_bytes, name),
        [0, 1..=255, 0, ..] => utf16(bytes, u16::from_be_bytes, name),
        [0xef, 0xbb, 0xbf, rest @ ..] => utf8(rest, name),
        _ if bytes.contains(&0) => Err(LoadError::new(name, "this is a binary file, not a policy")
            .hint("a policy is TOML text; `toolmoat init` writes one")),
        _ => utf8(bytes, name),
    }
}

pub(super) fn check_size(size: usize, name: &str) -> Result<(), LoadError> {
    if size <= MAX_BYTES {
        return Ok(());
    }
    let message = format!("a policy may hold at most {} MiB", MAX_BYTES >> 20);
    Err(LoadError::new(name, message).hint("check that this is the right file"))
}

fn not_text(name: &str, message: &str) -> LoadError {
    LoadError::new(name, message).hint("save the file with the encoding UTF-8")
}

/// A legacy encoding is refused, not guessed: a wrong guess would make a `hide` pattern miss its file.
fn utf8(bytes: &[u8], name: &str) -> Result<String, LoadError> {
    str::from_utf8(bytes).map(str::to_owned).map_err(|error| {
        let valid = String::from_utf8_lossy(&bytes[..error.valid_up_to()]);
        not_text(name, "this character is not valid UTF-8").at(&valid, valid.len())
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16, name: &str) -> Result<String, LoadError> {
    let (pairs, odd) = bytes.as_chunks::<2>();
    let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>().ok();
    text.filter(|_| odd.is_empty()).ok_or_else(|| not_text(name, "the file starts as UTF-16 but is not valid UTF-16"))
}
