//! Text from a file or a pipe, as shells and editors really write it.

use std::io::Read;

use encoding_rs::{Encoding, UTF_8};

/// Reads UTF-8, or UTF-16 that has a byte order mark. The error completes "cannot read it: ".
pub fn read_text(source: impl Read, limit: u64) -> Result<String, String> {
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    if bytes.len() as u64 > limit {
        return Err(format!("it is over {limit} bytes"));
    }
    let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
    let text = text.filter(|text| !text.contains('\0')).ok_or("it is not UTF-8 text; save it as UTF-8")?;
    Ok(text.into_owned())
}
