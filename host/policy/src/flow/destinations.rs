//! Whether a held request goes only where its rule's `destinations` say.

use url::{Host, Url};

use super::json::Json;
use super::links::{self, Link};
use super::user_text::UserText;
use crate::http::Hosts;
use crate::terms::{Destinations, fold_key};

/// The most bytes in a body whose destinations are checked. A longer one stays held.
pub const MAX_BODY: usize = 4 << 20;
/// The most destinations and e-mail addresses that are checked in one request.
pub const MAX_DESTINATIONS: usize = 1000;
/// The most bytes in one destination.
pub const MAX_DESTINATION: usize = 2048;

/// The most links and e-mail addresses in the rest of one request.
const MAX_LINKS: usize = 5000;

/// Keys that name a recipient in common mail APIs. An address there is checked even if no pointer leads to it.
const RECIPIENT_KEYS: &[&str] = &["to", "cc", "bcc", "replyto", "recipient", "recipients", "attendees", "participants"];
/// Headers whose values have dots in them and are no links.
const MEDIA_HEADERS: &[&str] = &["accept", "content-type", "user-agent"];

/// The parts of a request that its sender chooses.
#[derive(Clone, Copy)]
pub(super) struct Message<'a> {
    pub(super) url: Option<&'a Url>,
    pub(super) headers: &'a [(&'a str, &'a str)],
    pub(super) body: &'a [u8],
}

/// The error is a clause that says why the request stays held.
type Checked = Result<(), String>;

/// A pointer, and those of its keys that are still to be found. With none left, a value is at or under the pointer.
type Cursor<'a> = (&'a Destinations, &'a [String]);

pub(super) fn check(listed: &[Destinations], links: &[Hosts], typed: &UserText, message: Message<'_>) -> Checked {
    let keys: Vec<_> = listed.iter().map(Destinations::keys).collect();
    let cursors: Vec<Cursor<'_>> = listed.iter().zip(&keys).map(|(listed, keys)| (listed, &keys[..])).collect();
    let mut checker = Checker { listed, links, typed, named: 0, compared: 0, links_seen: 0 };
    checker.value(&parse(message)?, &cursors, false)?;
    if checker.named == 0 {
        let pointers: Vec<_> = listed.iter().map(|listed| listed.pointer.as_str()).collect();
        return Err(format!("it names no destination at {}", shown(&pointers.join(" or "))));
    }
    // Many servers merge the query into the body, so a parameter is read like a key at the body's top level.
    for (key, value) in message.url.iter().flat_map(|url| url.query_pairs()) {
        let name = key.split(['[', '.']).next().unwrap_or_default();
        let inside: Vec<_> = step(&cursors, name).into_iter().map(|(listed, _)| (listed, &[][..])).collect();
        checker.text(&key, true)?;
        checker.value(&Json::String(value.into_owned()), &inside, true)?;
    }
    let mut headers = message.headers.iter().filter(|(name, _)| !MEDIA_HEADERS.contains(&&*name.to_ascii_lowercase()));
    headers.try_for_each(|(_, value)| checker.text(value, true))
}

fn parse(Message { headers, body, .. }: Message<'_>) -> Result<Json, String> {
    if body.len() > MAX_BODY {
        return Err(format!("its body is too long to check: the limit is {} MiB", MAX_BODY >> 20));
    }
    let is_unplain = |(name, value): &&(&str, &str)| match &*name.to_ascii_lowercase() {
        "content-encoding" => true,
        "content-type" => !is_json_type(value),
        _ => false,
    };
    if let Some((name, _)) = headers.iter().find(is_unplain) {
        return Err(format!("its {name} header says that its body is not plain JSON"));
    }
    serde_json::from_slice(body)
        .map_err(|error| if error.is_data() { "its body repeats a key" } else { "its body is not plain JSON" }.into())
}

/// Whether a server that trusts this `Content-Type` finds no other fields in the body than we do.
fn is_json_type(value: &str) -> bool {
    let value = value.to_ascii_lowercase().replace([' ', '"'], "");
    let mut parts = value.split(';');
    let is_json = |media: &str| {
        matches!(media, "application/json" | "text/plain") || (media.ends_with("+json") && !media.contains(','))
    };
    parts.next().is_some_and(is_json) && parts.all(|parameter| matches!(parameter, "" | "charset=utf-8"))
}

struct Checker<'a> {
    listed: &'a [Destinations],
    links: &'a [Hosts],
    typed: &'a UserText,
    /// The destinations found at the pointers.
    named: usize,
    /// The values compared with patterns.
    compared: usize,
    /// The links and addresses found in other text.
    links_seen: usize,
}

impl Checker<'_> {
    /// `is_recipient` says that a key above `value` is one of [`RECIPIENT_KEYS`].
    fn value(&mut self, value: &Json, cursors: &[Cursor<'_>], is_recipient: bool) -> Checked {
        let is_inside = cursors.iter().any(|(_, keys)| keys.is_empty());
        match value {
            Json::String(text) | Json::Scalar(text) if is_inside => self.destination(text, cursors),
            // A plain value where a pointer expects an object, such as "/to/email", may be a short form of it.
            Json::String(text) => self.text(text, is_recipient || !cursors.is_empty()),
            Json::Null | Json::Scalar(_) => Ok(()),
            Json::Array(items) => items.iter().enumerate().try_for_each(|(index, item)| {
                // A pointer with no index at this point applies to every item.
                let is_index = |key: &String| key.parse::<usize>().is_ok();
                let mut next = step(cursors, &index.to_string());
                next.extend(cursors.iter().filter(|(_, keys)| keys.first().is_some_and(|key| !is_index(key))));
                self.value(item, &next, is_recipient)
            }),
            Json::Object(entries) => entries.iter().try_for_each(|(key, value)| {
                if is_inside && key.contains('@') { self.destination(key, cursors) } else { self.text(key, true) }?;
                let names_recipient = RECIPIENT_KEYS.contains(&&*fold_key(key).replace(['_', '-'], ""));
                self.value(value, &step(cursors, key), is_recipient || names_recipient)
            }),
        }
    }

    fn destination(&mut self, value: &str, cursors: &[Cursor<'_>]) -> Checked {
        self.count(value)?;
        self.named += 1;
        let unlisted = cursors.iter().find(|(listed, keys)| keys.is_empty() && !listed.lists(value));
        match unlisted.filter(|_| !self.typed.names(value)) {
            Some((listed, _)) => Err(format!("{} is not a listed destination for {:?}", shown(value), listed.pointer)),
            None => Ok(()),
        }
    }

    /// An e-mail address in prose is no link. One that stands alone, or where a recipient would, must be known.
    fn text(&mut self, text: &str, is_recipient: bool) -> Checked {
        let is_recipient = is_recipient || text.split_whitespace().all(|word| word.contains('@'));
        links::scan(text, &mut |Link { text, host, is_address }| {
            let is_allowed = |host: Host| self.links.iter().any(|hosts| hosts.covers_owned(&host));
            self.links_seen += 1;
            if self.links_seen > MAX_LINKS {
                return Err(format!("it holds more than {MAX_LINKS} links and addresses"));
            }
            let passes = if is_address { !is_recipient } else { Host::parse(host).is_ok_and(is_allowed) };
            if passes || self.typed.names(text) {
                return Ok(());
            }
            if !is_address {
                return Err(format!("it holds the link {}, whose host is not in `links`", shown(text)));
            }
            self.count(text)?;
            let is_listed = self.listed.iter().any(|listed| listed.lists(text));
            if is_listed { Ok(()) } else { Err(format!("{} is not a listed destination", shown(text))) }
        })
    }

    fn count(&mut self, value: &str) -> Checked {
        self.compared += 1;
        if self.compared > MAX_DESTINATIONS {
            return Err(format!("it names more than {MAX_DESTINATIONS} destinations"));
        }
        if value.len() > MAX_DESTINATION {
            return Err(format!("a destination is longer than {MAX_DESTINATION} bytes"));
        }
        Ok(())
    }
}

/// The cursors for the value under `key`.
fn step<'a>(cursors: &[Cursor<'a>], key: &str) -> Vec<Cursor<'a>> {
    let key = if cursors.is_empty() { String::new() } else { fold_key(key) };
    let advance = |&(listed, keys): &Cursor<'a>| match keys.split_first() {
        None => Some((listed, keys)),
        Some((first, rest)) => (*first == key).then_some((listed, rest)),
    };
    cursors.iter().filter_map(advance).collect()
}

/// `text` in quotes. A long one is left out, since a cut could split a secret so that redaction misses it.
fn shown(text: &str) -> String {
    if text.len() > 300 { format!("(a text of {} bytes)", text.len()) } else { format!("{text:?}") }
}
