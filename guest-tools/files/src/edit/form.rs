//! [`Form`]: the encoding and byte-order mark of a file, which `read_file` does not show and `write_file` keeps.

use std::borrow::Cow;

use encoding_rs::Encoding;
use toolmoat_sdk::workspace::View;

use super::codec::Codec;
use crate::disk::Disk;

/// The largest file that is read to its end to learn its encoding. Of a larger one only the start counts.
const MAX_SCANNED: u64 = 16 << 20;

pub struct Form {
    encoding: String,
    has_mark: bool,
}

impl Form {
    /// `None` for plain UTF-8, and for a file that is not text or cannot be read.
    pub fn of(view: &View, path: &str) -> Option<Self> {
        let file = view.open_text(path).ok()?;
        if file.encoding()? == "UTF-8" && file.size() <= MAX_SCANNED {
            // The encoding is settled only by the first byte that is not ASCII.
            file.skip_lines(u64::MAX).ok()?;
        }
        let start = Disk::open().ok()?.bytes(&view.locate(path).ok()?, 0, 3).ok()?;
        let form = Self { encoding: file.encoding()?, has_mark: Encoding::for_bom(&start).is_some() };
        (form.has_mark || form.encoding != "UTF-8").then_some(form)
    }

    /// `text` in this form, or else in UTF-8, and the end of a sentence that says which.
    pub fn encode<'a>(&self, text: &'a str) -> (Cow<'a, [u8]>, String) {
        let (name, with_mark) = (&self.encoding, if self.has_mark { " with a byte-order mark" } else { "" });
        let marked = [if self.has_mark { "\u{feff}" } else { "" }, text.trim_start_matches('\u{feff}')].concat();
        let codec = Encoding::for_label(name.as_bytes()).map(Codec::unmarked);
        match codec.and_then(|codec| codec.encode(&marked).ok()) {
            Some(bytes) if *bytes == *text.as_bytes() => (text.as_bytes().into(), String::new()),
            Some(bytes) => (bytes.into_owned().into(), format!(", in {name}{with_mark} as before")),
            None => (text.as_bytes().into(), format!(", in UTF-8: it was in {name}, in which this cannot be written")),
        }
    }
}
