//! `sign` on an HTTP rule: the HMAC that the host adds to each request.

/// Stands for the request's body in [`Sign::text`].
pub const BODY: &str = "{body}";
/// Stands for the host's time, in seconds since 1970, in [`Sign::text`] and [`Sign::headers`].
pub const TIMESTAMP: &str = "{timestamp}";
/// Stands for the encoded HMAC in [`Sign::headers`].
pub const SIGNATURE: &str = "{signature}";

/// How the host signs a rule's requests. The tool chooses the body, and nothing else that is signed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sign {
    /// The name of the declared secret that is the key.
    pub secret: String,
    /// The hash function.
    pub algorithm: Algorithm,
    /// How the HMAC is written.
    pub encoding: Encoding,
    /// What is signed. It holds [`BODY`] exactly once.
    pub text: String,
    /// The names, in lower case and sorted, and the values of the headers that carry the result.
    pub headers: Vec<(String, String)>,
}

/// The hash function of an HMAC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Algorithm {
    /// SHA-1, which older receivers still ask for.
    Sha1,
    /// SHA-256.
    #[default]
    Sha256,
    /// SHA-512.
    Sha512,
}

/// How an HMAC is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Encoding {
    /// In lower case.
    #[default]
    Hex,
    /// With the standard alphabet, and padded.
    Base64,
}

impl Sign {
    /// The signed text before the body and after it, at `timestamp`.
    pub fn around_body(&self, timestamp: u64) -> [String; 2] {
        let (before, after) = self.text.split_once(BODY).unwrap_or((&self.text, ""));
        [before, after].map(|text| text.replace(TIMESTAMP, &timestamp.to_string()))
    }

    /// The name and the value of each header that carries `signature`.
    pub fn headers_with(&self, signature: &str, timestamp: u64) -> impl Iterator<Item = (&str, String)> {
        let fill = move |value: &str| value.replace(TIMESTAMP, &timestamp.to_string()).replace(SIGNATURE, signature);
        self.headers.iter().map(move |(name, value)| (name.as_str(), fill(value)))
    }
}
