//! [`Shown`]: a file's bytes beside the text that edits are matched against, with the way back from one to the other.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memchr_iter;
use toolmoat_sdk::context;

use super::codec::Codec;

/// A credential: where it is in the decoded text, and where its marker is in the shown text.
pub struct Secret {
    pub decoded: Range<usize>,
    pub shown: Range<usize>,
}

/// Three forms of one file. A form that is the same as the one before it is not kept twice.
pub struct Shown {
    pub codec: Codec,
    bytes: Bytes,
    /// With markers for credentials, and a line feed for each line end.
    shown: Option<String>,
    /// Pairs of places, in the shown and the decoded text, after which the two run alike until the next pair.
    anchors: Vec<(usize, usize)>,
    pub secrets: Vec<Secret>,
    /// The file's lines end in a carriage return alone.
    is_classic_mac: bool,
}

enum Bytes {
    Utf8(String),
    Other { raw: Vec<u8>, decoded: String },
}

impl Shown {
    pub fn new(codec: Codec, raw: Vec<u8>) -> Self {
        let bytes = match codec.decode(&raw) {
            Cow::Owned(decoded) => Bytes::Other { raw, decoded },
            Cow::Borrowed(_) => String::from_utf8(raw).map(Bytes::Utf8).unwrap_or_else(|error| {
                let decoded = codec.decode(error.as_bytes()).into_owned();
                Bytes::Other { raw: error.into_bytes(), decoded }
            }),
        };
        let mut file =
            Self { codec, bytes, shown: None, anchors: Vec::new(), secrets: Vec::new(), is_classic_mac: false };
        let decoded = file.decoded();
        let (found, has_returns) = (context::find_secrets(decoded), decoded.contains('\r'));
        let is_classic_mac = has_returns && !decoded.contains('\n');
        if has_returns || !found.is_empty() {
            let mut builder = Builder { is_classic_mac, ..Builder::default() };
            builder.run(decoded, &found);
            (file.shown, file.anchors, file.secrets) = (Some(builder.text), builder.anchors, builder.secrets);
        }
        Self { is_classic_mac, ..file }
    }

    pub fn bytes(&self) -> &[u8] {
        match &self.bytes {
            Bytes::Utf8(text) => text.as_bytes(),
            Bytes::Other { raw, .. } => raw,
        }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        match self.bytes {
            Bytes::Utf8(text) => text.into_bytes(),
            Bytes::Other { raw, .. } => raw,
        }
    }

    pub fn decoded(&self) -> &str {
        match &self.bytes {
            Bytes::Utf8(text) => &text[self.codec.mark..],
            Bytes::Other { decoded, .. } => decoded,
        }
    }

    pub fn text(&self) -> &str {
        self.shown.as_deref().unwrap_or_else(|| self.decoded())
    }

    /// The caller's text with its line ends as they are in [`Self::text`].
    pub fn as_shown(&self, typed: &str) -> String {
        let text = typed.replace("\r\n", "\n");
        // Text that was copied from a file with CRLF may stop between the two.
        let stray = text.strip_suffix('\r').filter(|_| self.decoded().contains("\r\n"));
        if self.is_classic_mac { text.replace('\r', "\n") } else { stray.unwrap_or(&text).to_owned() }
    }

    /// The place in the decoded text for one in the shown text that is not inside a marker.
    pub fn to_decoded(&self, at: usize) -> usize {
        let before = self.anchors.partition_point(|(shown, _)| *shown <= at);
        self.anchors[..before].last().map_or(at, |(shown, decoded)| decoded + at - shown)
    }

    /// How the line ends that holds this place of the decoded text, or else the line before it.
    pub fn line_end(&self, at: usize) -> &'static str {
        if self.shown.is_none() {
            return "\n";
        }
        let text = self.decoded();
        match text[at..].find('\n').map(|ahead| at + ahead).or_else(|| text.rfind('\n')) {
            Some(end) if text[..end].ends_with('\r') => "\r\n",
            None if self.is_classic_mac => "\r",
            _ => "\n",
        }
    }
}

#[derive(Default)]
struct Builder {
    text: String,
    anchors: Vec<(usize, usize)>,
    secrets: Vec<Secret>,
    is_classic_mac: bool,
}

impl Builder {
    fn run(&mut self, decoded: &str, found: &[context::Secret]) {
        self.text.reserve(decoded.len());
        let mut done = 0;
        for secret in found {
            let range = secret.start as usize..secret.end as usize;
            self.copy(decoded, done..range.start);
            let start = self.text.len();
            self.text.push_str(&secret.marker.replace("\r\n", "\n"));
            self.anchors.push((self.text.len(), range.end));
            done = range.end;
            self.secrets.push(Secret { decoded: range, shown: start..self.text.len() });
        }
        self.copy(decoded, done..decoded.len());
    }

    fn copy(&mut self, decoded: &str, Range { mut start, end }: Range<usize>) {
        if self.is_classic_mac {
            return self.text.push_str(&decoded[start..end].replace('\r', "\n"));
        }
        let base = start;
        for line_feed in memchr_iter(b'\n', &decoded.as_bytes()[base..end]).map(|at| base + at) {
            if let Some(line) = decoded[start..line_feed].strip_suffix('\r') {
                self.text.extend([line, "\n"]);
                start = line_feed + 1;
                self.anchors.push((self.text.len(), start));
            }
        }
        self.text.push_str(&decoded[start..end]);
    }
}
