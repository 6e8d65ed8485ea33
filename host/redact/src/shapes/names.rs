//! [`Name`]: whether the name of a variable, a field or a flag says that its value is a credential.

pub(super) const AWS_SECRET: &str = "aws-secret-key";
pub(super) const PASSWORD: &str = "password";
const KEY: &str = "api-key";
const TOKEN: &str = "access-token";
const SECRET: &str = "named-secret";
/// How much of the end of a name is read.
pub(super) const MAX_NAME: usize = 64;

/// How the name of a credential ends, in lower case and without separators. The first that fits gives the kind.
const ENDINGS: &[(&str, &str)] = &[
    ("secretaccesskey", AWS_SECRET),
    ("awssecretkey", AWS_SECRET),
    ("accountkey", "azure-key"),
    ("sharedaccesskey", "azure-key"),
    ("apisecret", KEY),
    ("clientsecret", "client-secret"),
    ("key", KEY),
    ("token", TOKEN),
    ("secret", SECRET),
    ("credential", SECRET),
    ("credentials", SECRET),
    ("password", PASSWORD),
    ("passwd", PASSWORD),
    ("passphrase", PASSWORD),
    ("requirepass", PASSWORD),
    ("storepass", PASSWORD),
    ("keypass", PASSWORD),
    ("masterauth", PASSWORD),
    ("rootpw", PASSWORD),
    ("bindpw", PASSWORD),
    ("apikeys", KEY),
];
/// Endings that count only as a whole word, since `bypass` and `oauth` are no credentials.
const WORDS: &[(&str, &str)] = &[("pass", PASSWORD), ("pwd", PASSWORD), ("psk", PASSWORD), ("auth", SECRET)];
/// Before `key`, these say that it is a credential. Any other key may as well be that of a map or a cache.
const SECRET_KEYS: &str = "api secret private priv access account app application auth client consumer master admin \
    encryption encrypt signing sign hmac jwt session cookie license licence service server subscription shared write \
    deploy developer webhook root security crypto aes";
/// Before `key` or `token`, these say that it is public, or a cursor that an agent must be able to send back.
const NOT_SECRET: &str = "public pub publishable site verify verifying verification cache idempotency partition row \
    sort foreign object storage routing websocket page next continuation pagination cursor resume sync delta skip \
    change csrf xsrf csrfmiddleware authenticity cancel cancellation request lock marker hash";
/// After the name of a credential, these still name the credential, as in `SECRET_KEY_BASE`.
const SAME_VALUE: &str = "base value string str hex b base64 data prod production live dev development staging test \
    confirmation old new primary secondary v";
/// In an environment variable any other word may follow, as in `API_KEY_OPENAI`, except these.
const OTHER_VALUE: &str = "id ids name path file dir url uri endpoint host type hash digest sha checksum fingerprint \
    version length size ttl header prefix arn ref address algorithm regex pattern chars alphabet public pub \
    domain model user username audience issuer";

/// What a name says about its value.
#[derive(Clone, Copy)]
pub(super) struct Name {
    pub kind: &'static str,
    /// The name is only `key`, or a key of no known sort, so its value has to be all the more convincing.
    pub is_vague: bool,
}

impl Name {
    /// `None` unless `name` is that of a credential. Any letter case and any separator will do.
    pub fn of(name: &[u8]) -> Option<Self> {
        let name = &name[name.len().saturating_sub(MAX_NAME)..];
        let is_variable = !name.iter().any(u8::is_ascii_lowercase);
        let mut words = words(name);
        loop {
            let last = words.last()?;
            if let Some(found) = Self::ending(&words, is_variable) {
                return found;
            }
            let is_number = last.bytes().all(|byte| byte.is_ascii_digit());
            if !(is_number || among(last, SAME_VALUE) || is_variable && !among(last, OTHER_VALUE)) {
                return None;
            }
            words.pop();
        }
    }

    /// The verdict, if `words` end as the name of a credential does.
    fn ending(words: &[String], is_variable: bool) -> Option<Option<Self>> {
        let (joined, last) = (words.concat(), words.last()?);
        let whole_word = WORDS.iter().find(|(word, _)| word == last);
        let salt = (is_variable && last == "salt").then_some(&("salt", SECRET));
        let &(ending, kind) = ENDINGS.iter().find(|(ending, _)| joined.ends_with(ending)).or(whole_word).or(salt)?;
        let before = &joined[..joined.len() - ending.len()];
        let follows = |list: &str| list.split_ascii_whitespace().any(|word| before.ends_with(word));
        let is_key = ending == "key";
        if (is_key || kind == TOKEN) && follows(NOT_SECRET) {
            return Some(None);
        }
        let is_vague = is_key && !follows(SECRET_KEYS) && (!is_variable || before.is_empty());
        Some(Some(Self { kind, is_vague }))
    }
}

pub(super) fn kinds() -> impl Iterator<Item = &'static str> {
    ENDINGS.iter().map(|&(_, kind)| kind)
}

fn among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known == word)
}

/// The words of `apiKey`, `API_KEY` or `api-key2`, in lower case.
fn words(name: &[u8]) -> Vec<String> {
    let is_one_word = |first: &u8, second: &u8| {
        first.is_ascii_digit() && second.is_ascii_digit()
            || first.is_ascii_alphabetic() && second.is_ascii_lowercase()
            || first.is_ascii_uppercase() && second.is_ascii_uppercase()
    };
    let words = name.chunk_by(is_one_word).filter(|word| word[0].is_ascii_alphanumeric());
    words.map(|word| word.iter().map(|byte| char::from(byte.to_ascii_lowercase())).collect()).collect()
}
