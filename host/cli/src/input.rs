//! Text from a file or a pipe, as shells and editors really write it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

/// Reads Unicode text, and refuses a legacy encoding. The error completes "cannot read it: ".
pub fn read_text(source: impl Read, limit: u64) -> Result<String, String> {
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    if bytes.len() as u64 > limit {
        return Err(format!("it is over {limit} bytes"));
    }
    toolmoat_text::decode(&bytes).strict().map(Into::into).map_err(|error| error.to_string())
}

/// The first `most` bytes of a regular file. Anything else, or a file that cannot be read, gives none.
pub fn start_of(file: &Path, most: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    if file.is_file() {
        _ = File::open(file).and_then(|file| file.take(most).read_to_end(&mut bytes));
    }
    bytes
}

/// What follows the `#!` on a script's first line.
pub fn shebang(script: &Path) -> Option<String> {
    let start = start_of(script, 512);
    String::from_utf8(start.strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()?.to_vec()).ok()
}
