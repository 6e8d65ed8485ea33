//! What `std::fs` lacks: a read that is already redacted, and a write that is atomic.
//!
//! A path is relative to the workspace root, or absolute and beneath it. Pass it on as the caller typed it, so that the
//! host can judge and log it. `?` turns this module's [`Error`] into the tool's.

pub use crate::bindings::toolmoat::tool::workspace::{Error, Expected, Snapshot, TextFile, View, open};

/// How much text to ask the host for at a time.
const PIECE: u32 = 256 * 1024;

/// A whole text file, decoded and redacted. For a file that may be large, read pieces from [`View::open_text`].
pub fn read_text(path: &str) -> Result<String, Error> {
    let file = open().open_text(path)?;
    if file.encoding().is_none() {
        return Err(Error::Failed(format!("{path:?} is not a text file")));
    }
    let mut text = file.read(PIECE)?;
    loop {
        let piece = file.read(PIECE)?;
        if piece.is_empty() {
            return Ok(text);
        }
        text.push_str(&piece);
    }
}

/// Creates a file or replaces its contents, all at once or not at all. The directory must exist.
pub fn write(path: &str, contents: impl AsRef<[u8]>) -> Result<(), Error> {
    open().replace(path, contents.as_ref(), &Expected::Anything)
}

/// How often [`update`] starts again before it gives up.
const ATTEMPTS: u32 = 200;

/// Replaces a file with the bytes that `change` makes from it, and returns the other half of what `change` gave.
///
/// The bytes are not redacted. If another writer gets in between, `change` runs again on the new contents.
pub fn update<T>(path: &str, mut change: impl FnMut(Vec<u8>) -> crate::Result<(Vec<u8>, T)>) -> crate::Result<T> {
    let view = open();
    for _ in 0..ATTEMPTS {
        let Snapshot { contents, version } = view.read(path)?;
        let (changed, value) = change(contents)?;
        match view.replace(path, &changed, &Expected::Version(version)) {
            Err(Error::Changed(_)) => {}
            written => return Ok(written.map(|()| value)?),
        }
    }
    Err(crate::Error::conflict(format!("{path:?} keeps changing, so it was left alone; try again when it is at rest")))
}

pub(crate) fn explain(error: &Error) -> crate::Error {
    match error {
        Error::NotFound(text) => crate::Error::not_found(text),
        Error::NotAFile(text) => crate::Error::invalid(text),
        Error::Changed(text) => crate::Error::conflict(text),
        Error::Denied(text) | Error::Limit(text) | Error::Failed(text) => crate::Error::failed(text),
    }
}
