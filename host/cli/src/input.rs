//! Text from a file or a pipe, as shells and editors really write it.

use std::io::Read;

/// Reads Unicode text, and refuses a legacy encoding. The error completes "cannot read it: ".
pub fn read_text(source: impl Read, limit: u64) -> Result<String, String> {
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    if bytes.len() as u64 > limit {
        return Err(format!("it is over {limit} bytes"));
    }
    toolmoat_text::decode(&bytes).strict().map(Into::into).map_err(|error| error.to_string())
}
