//! A response body as text: which bodies are text, in which character set, and how to cut one safely.
//!
//! A body is decoded by `encoding_rs` in the character set that it declares. With none it is UTF-8 or windows-1252, the
//! web's default. The host's decoder would add `chardetng` and its tables to this component.

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use toolmoat_sdk::context;

/// A credential that a cut has halved is not recognised, so this much more is read, redacted, and then thrown away.
pub const MARGIN: usize = 64 << 10;
/// How far into a document its own declaration of a character set is looked for.
const PROLOGUE: usize = 4096;

/// The type in a `Content-Type`, in lower case and without its parameters.
pub fn media_type(content_type: &str) -> String {
    content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

/// The body as text, or `None` if it is binary. One that is not `complete` may end inside a character.
pub fn decode(content_type: &str, bytes: &[u8], complete: bool) -> Option<String> {
    let media = media_type(content_type);
    let markup = media.ends_with("html") || media.ends_with("xml");
    let textual = markup || media.starts_with("text/") || media.ends_with("json") || media.ends_with("javascript");
    let utf8 = std::str::from_utf8(bytes).err().is_none_or(|error| !complete && error.error_len().is_none());

    let marked = Encoding::for_bom(bytes).map(|(encoding, _)| encoding).filter(|_| textual || media.is_empty());
    let in_document = || {
        let prologue = bytes.get(..PROLOGUE).unwrap_or(bytes);
        let found = label(prologue, "charset=").or_else(|| label(prologue, "encoding="));
        // A declaration that can be read as ASCII is not in UTF-16, whatever it says.
        found.filter(|_| markup).map(Encoding::output_encoding)
    };
    let declared = marked.or_else(|| label(content_type.as_bytes(), "charset=")).or_else(in_document);
    let encoding = match declared {
        // Frameworks add `charset=utf-8` to every response, pictures included.
        Some(encoding) if textual || encoding != UTF_8 => encoding,
        _ if bytes.contains(&0) => return None,
        _ if utf8 => UTF_8,
        _ if textual => WINDOWS_1252,
        _ => return None,
    };
    Some(encoding.decode(bytes).0.into_owned())
}

/// The character set that is named after the first `key`.
fn label(text: &[u8], key: &str) -> Option<&'static Encoding> {
    let at = text.windows(key.len()).position(|window| window.eq_ignore_ascii_case(key.as_bytes()))?;
    let mut words = text[at + key.len()..].split(|byte| b"\"';>/? \t\r\n".contains(byte));
    Encoding::for_label_no_replacement(words.find(|word| !word.is_empty())?)
}

/// `text` without its credentials. If it is not `complete`, its end goes too, since half of one may stand there.
pub fn redact(text: &str, complete: bool) -> String {
    let mut text = context::redact(text);
    if !complete {
        text.truncate(text.floor_char_boundary(text.len().saturating_sub(MARGIN / 4)));
    }
    text
}

/// The same for a binary body, whose credentials the host could not see once they are base64.
pub fn redact_bytes(bytes: &[u8], complete: bool) -> Vec<u8> {
    let ascii: String = bytes.iter().map(|&byte| if byte.is_ascii() { char::from(byte) } else { ' ' }).collect();
    let (mut clean, mut from) = (Vec::with_capacity(bytes.len()), 0);
    for secret in context::find_secrets(&ascii) {
        clean.extend_from_slice(&bytes[from..secret.start as usize]);
        clean.extend_from_slice(secret.marker.as_bytes());
        from = secret.end as usize;
    }
    clean.extend_from_slice(&bytes[from..]);
    if !complete {
        clean.truncate(clean.len().saturating_sub(MARGIN / 4));
    }
    clean
}

#[cfg(test)]
mod tests {
    use super::decode;

    #[test]
    fn a_body_is_read_in_the_character_set_that_it_declares() {
        let cases: &[(&str, &[u8], Option<&str>)] = &[
            ("text/plain", "café".as_bytes(), Some("café")),
            ("", "café".as_bytes(), Some("café")),
            ("text/plain", b"caf\xe9", Some("café")),
            ("text/plain; Charset=\"ISO-8859-2\"", b"\xb3", Some("ł")),
            ("text/plain;charset=shift_jis", b"\x93\xfa\x96\x7b", Some("日本")),
            ("text/plain; charset=no-such", b"plain", Some("plain")),
            ("text/plain; charset=iso-8859-1", b"\xef\xbb\xbfcaf\xc3\xa9", Some("café")),
            ("application/json", b"\xff\xfe{\0}\0", Some("{}")),
            ("text/html", b"<meta charset='koi8-r'>\xc4\xc1", Some("<meta charset='koi8-r'>да")),
            ("text/html", b"<meta charset=utf-16>a", Some("<meta charset=utf-16>a")),
            ("text/plain", "charset=koi8-r é".as_bytes(), Some("charset=koi8-r é")),
            ("text/xml", b"<?xml encoding=\"koi8-r\"?>\xc4", Some("<?xml encoding=\"koi8-r\"?>д")),
            ("application/octet-stream", b"plain", Some("plain")),
            ("application/octet-stream", b"a\0b", None),
            ("application/octet-stream", b"\xff\xfe\x01\x02", None),
            ("image/png; charset=utf-8", b"\x89PNG", None),
        ];
        for (content_type, bytes, expected) in cases {
            assert_eq!(decode(content_type, bytes, true).as_deref(), *expected, "{content_type} {bytes:?}");
        }
    }

    #[test]
    fn a_cut_inside_a_character_does_not_change_the_character_set() {
        assert_eq!(decode("text/plain", b"\xc3\xa9\xc3", false).as_deref(), Some("é\u{fffd}"));
    }
}
