//! Finds what a mail or chat client could turn into a link: [`scan`].
//!
//! Link-finding crates look for what is surely a link. This has to find whatever may be one, also in HTML and Markdown.

use unicode_normalization::UnicodeNormalization;

/// Endings of file names that are no top-level domain.
#[rustfmt::skip]
const FILE_ENDINGS: &[&str] = &[
    "txt", "pdf", "doc", "docx", "xls", "xlsx", "ppt", "pptx", "odt", "rtf", "csv", "tsv", "json", "jsonl", "toml",
    "yaml", "yml", "xml", "html", "htm", "css", "js", "jsx", "ts", "tsx", "go", "rb", "cpp", "php", "sql", "log", "lock",
    "ini", "cfg", "conf", "png", "jpg", "jpeg", "gif", "svg", "webp", "wav", "ics", "eml", "tar", "gz", "tgz", "exe",
];
/// Endings of file names that are also top-level domains. With no subdomain and no path, such a name carries no data.
const SHARED_ENDINGS: &[&str] = &["md", "py", "rs", "sh", "zip"];
/// Starts of links that name no host.
const HOSTLESS: &[&str] = &["mailto:", "javascript:", "data:text/", "data:application/"];

/// The most bytes that are looked at from the start of one link.
const MAX_LINK: usize = 2048;

/// A link or an e-mail address.
pub(super) struct Link<'a> {
    /// All of it, in lower case.
    pub(super) text: &'a str,
    /// Its host, or nothing where programs may disagree on that.
    pub(super) host: &'a str,
    pub(super) is_address: bool,
}

type Found<'f, E> = &'f mut dyn FnMut(Link<'_>) -> Result<(), E>;

/// Hands each link in `text` to `found`, until that fails.
pub(super) fn scan<E>(text: &str, found: Found<'_, E>) -> Result<(), E> {
    let text = normalize(text);
    for quoted in [['"', '"'], ['\'', '\''], ['<', '>']].into_iter().flat_map(|[open, close]| {
        text.split(open).skip(1).map(move |rest| rest.split(close).next().unwrap_or_default().trim())
    }) {
        if is_url_with_gaps(quoted) {
            found(Link { text: quoted, host: "", is_address: false })?;
        }
    }
    for word in text.split(|c: char| c.is_whitespace() || "<>\"".contains(c)) {
        if HOSTLESS.iter().any(|start| word.contains(start)) {
            found(Link { text: word, host: "", is_address: false })?;
        }
        let mut rest = word;
        while let Some((before, url)) = split_at_url(rest) {
            bare(before, found)?;
            rest = self::url(url, found)?;
        }
        bare(rest, found)?;
    }
    Ok(())
}

/// Whether an attribute's value is one URL to a browser, though its host is spread over several words. A browser drops
/// tabs and line breaks, and takes a space before an `@` as part of a user name.
fn is_url_with_gaps(value: &str) -> bool {
    let joined = value.replace(['\t', '\n', '\r'], "");
    split_at_url(&joined).is_some_and(|(scheme, url)| {
        let authority = url.split(['/', '?', '#']).next().unwrap_or_default();
        scheme.chars().all(|c| c.is_ascii_alphabetic()) && (authority.contains('@') || !value.contains(authority))
    })
}

/// `text` as a browser would read a link in it.
fn normalize(text: &str) -> String {
    let mut decoded = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('&') {
        let (c, length) = character_reference(after).unwrap_or(('&', 0));
        decoded.push_str(before);
        decoded.push(c);
        rest = &after[length..];
    }
    decoded.push_str(rest);
    // Markdown drops a backslash before a dot, and a browser reads any other as a slash.
    let decoded = decoded.replace("\\.", ".");
    let visible = decoded.nfkc().filter(|c| c.is_whitespace() || !toolmoat_text::is_invisible(*c));
    visible.flat_map(char::to_lowercase).map(|c| if c == '。' { '.' } else { c }).collect()
}

/// The character that HTML reads for `&` and then `text`, and the bytes of `text` that it takes.
fn character_reference(text: &str) -> Option<(char, usize)> {
    let named = [("colon;", ':'), ("sol;", '/'), ("bsol;", '\\'), ("period;", '.'), ("commat;", '@')];
    if let Some((name, c)) = named.into_iter().find(|(name, _)| text.starts_with(name)) {
        return Some((c, name.len()));
    }
    let number = text.strip_prefix('#')?;
    let (digits, radix) = number.strip_prefix(['x', 'X']).map_or((number, 10), |hex| (hex, 16));
    let after = digits.trim_start_matches(|c: char| c.is_digit(radix));
    let c = char::from_u32(u32::from_str_radix(&digits[..digits.len() - after.len()], radix).ok()?)?;
    Some((c, text.len() - after.strip_prefix(';').unwrap_or(after).len()))
}

/// What comes before the first URL in `word`, and that URL from its host on. A browser needs no slashes after `http:`.
fn split_at_url(word: &str) -> Option<(&str, &str)> {
    let slashes = ['/', '\\'];
    word.match_indices([':', '/']).find_map(|(at, mark)| {
        let (before, after) = (&word[..at], &word[at + 1..]);
        let has_two_slashes =
            |text: &str| text.as_bytes().get(..2).is_some_and(|it| it.iter().all(|c| b"/\\".contains(c)));
        let starts_url = match mark {
            ":" => has_two_slashes(after) || before.ends_with("http") || before.ends_with("https"),
            _ => after.starts_with('/') && (before.is_empty() || before.ends_with(['(', '=', '\''])),
        };
        starts_url.then(|| (before, after.trim_start_matches(slashes))).filter(|(_, url)| !url.is_empty())
    })
}

/// Reports the URL that starts `text` at its host, and returns what is still to be searched.
fn url<'a, E>(text: &'a str, found: Found<'_, E>) -> Result<&'a str, E> {
    let (url, rest) = text.split_at(text.find([')', ']', '\'', '|', ',']).unwrap_or(text.len()));
    let host = url.split(|c| !is_name_char(c)).next().unwrap_or_default();
    // Programs disagree on a user name, an escape or a backslash here, and on whether a `)` ends it.
    let authority = first_bytes(text, MAX_LINK).split(['/', '?', '#']).next().unwrap_or_default();
    let is_unsure = authority.contains(['@', '%', '\\']) || authority.len() + 4 > MAX_LINK;
    // A URL inside a URL is how a redirect is asked for.
    let tail = percent_encoding::percent_decode_str(&url[host.len()..]).decode_utf8_lossy();
    let sure_host = if is_unsure || split_at_url(&tail).is_some() { "" } else { host.trim_end_matches('.') };
    found(Link { text: without_punctuation(url), host: sure_host, is_address: false })?;
    bare(url.get(host.len()..authority.len().min(url.len())).unwrap_or_default(), found)?;
    Ok(rest)
}

/// Reports the host names and e-mail addresses in `word`, which have no scheme.
fn bare<E>(word: &str, found: Found<'_, E>) -> Result<(), E> {
    let mut at = 0;
    while let Some(start) = word[at..].find(is_name_char).map(|offset| at + offset) {
        let end = word[start..].find(|c| !is_name_char(c)).map_or(word.len(), |offset| start + offset);
        let (before, name, after) = (&word[..start], &word[start..end], &word[end..]);
        at = end;
        let host = name.trim_matches(['.', '_', '-']);
        let has_more =
            after.starts_with(['/', '?', '#', ':']) && !without_punctuation(first_bytes(after, 8)).is_empty();
        if let Some(local) = before.strip_suffix('@').filter(|_| host.contains('.') && !has_more) {
            let local = local.trim_end_matches(|c| is_name_char(c) || "+%!=".contains(c));
            if is_host(host, true) {
                found(Link { text: without_punctuation(&word[local.len()..end]), host, is_address: true })?;
            }
        } else if !after.starts_with(['@', '+']) && is_host(host, has_more) {
            let link = first_bytes(&word[start..], MAX_LINK);
            let link = if has_more { link.split([')', ']', '\'', ',']).next().unwrap_or_default() } else { host };
            found(Link { text: without_punctuation(link), host, is_address: false })?;
        }
    }
    Ok(())
}

/// Whether `name` looks like a host and not like a file's name, a number or an abbreviation.
fn is_host(name: &str, has_more: bool) -> bool {
    // An ellipsis joins words, and is in no host's name.
    name.split("..").map(|part| part.trim_matches('.')).any(|name| {
        let Some((start, ending)) = name.rsplit_once('.') else { return false };
        let is_file =
            FILE_ENDINGS.contains(&ending) || (SHARED_ENDINGS.contains(&ending) && !start.contains('.') && !has_more);
        let is_domain =
            ending.starts_with("xn--") || (ending.chars().count() > 1 && ending.chars().all(char::is_alphabetic));
        (is_domain && !is_file) || name.parse::<std::net::Ipv4Addr>().is_ok()
    })
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '.' | '-' | '_')
}

fn first_bytes(text: &str, most: usize) -> &str {
    &text[..text.floor_char_boundary(most)]
}

/// `text` without the punctuation of the sentence around it.
pub(super) fn without_punctuation(text: &str) -> &str {
    text.trim_end_matches(['.', ',', ';', ':', '!', '?', '*', '`'])
}
