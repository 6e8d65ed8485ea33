//! From the bytes of a file, as editors and shells save it, to text.

use toolmoat_text::NotUnicode;

use super::error::LoadError;
use super::file::MAX_BYTES;

/// Reads UTF-8 or UTF-16, with or without a byte-order mark. `name` stands for the file in errors.
///
/// A legacy encoding is refused, not guessed: a wrong guess would make a `hide` pattern miss its file.
/// A caller need read no more than [`MAX_BYTES`] and one more byte.
pub fn decode(bytes: &[u8], name: &str) -> Result<String, LoadError> {
    check_size(bytes.len(), name)?;
    let decoded = toolmoat_text::decode(bytes);
    if decoded.encoding.starts_with("UTF-32") {
        return Err(not_text(name, "the file is UTF-32"));
    }
    decoded.strict().map(Into::into).map_err(|error| match error {
        NotUnicode::Binary => LoadError::new(name, "this is a binary file, not a policy")
            .hint("a policy is TOML text; `toolmoat init` writes one"),
        NotUnicode::Invalid { expected: "UTF-8" } => {
            let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid()).trim_start_matches('\u{feff}');
            not_text(name, "this character is not valid UTF-8").at(valid, valid.len())
        }
        NotUnicode::Invalid { .. } => not_text(name, "the file starts as UTF-16 but is not valid UTF-16"),
    })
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
