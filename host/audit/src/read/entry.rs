//! A record as a reader sees it. Unknown fields and events are ignored, and so is a known field of another type.

use std::borrow::Cow;
use std::time::SystemTime;

use serde::Deserialize;
use serde_json::value::RawValue;

/// One record, whose fields are decoded only when they are asked for.
#[derive(Debug, Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
#[non_exhaustive]
#[expect(missing_docs, reason = "these are the fields of `Record` and `Event`")]
pub struct Entry<'a> {
    pub v: Field<'a>,
    pub time: Field<'a>,
    pub event: Field<'a>,
    pub call_id: Field<'a>,
    pub tool: Field<'a>,
    pub tenant: Field<'a>,
    pub conversation: Field<'a>,
    pub capability: Field<'a>,
    pub kind: Field<'a>,
    pub target: Field<'a>,
    pub reason: Field<'a>,
    pub grant: Field<'a>,
    pub fix: Field<'a>,
    pub policy_file: Field<'a>,
    pub rule: Field<'a>,
    pub label: Field<'a>,
    pub id: Field<'a>,
    pub decision: Field<'a>,
    pub channel: Field<'a>,
    pub status: Field<'a>,
    pub arguments: Field<'a>,
    pub duration_us: Field<'a>,
    pub prev: Field<'a>,
}

impl<'a> Entry<'a> {
    /// `None` unless the line is a JSON object with a version.
    pub(crate) fn parse(line: &'a [u8]) -> Option<Self> {
        let text = str::from_utf8(line).ok().filter(|text| text.starts_with('{'))?;
        serde_json::from_str::<Self>(text).ok().filter(|entry| entry.v.number().is_some())
    }

    /// When it happened, if `time` can be read.
    pub fn when(&self) -> Option<SystemTime> {
        humantime::parse_rfc3339_weak(&self.time.text()).ok()
    }
}

/// One field of a record, which may be absent.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct Field<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Field<'a> {
    /// The field as JSON, or empty if it is absent.
    pub fn json(self) -> &'a str {
        self.0.map_or("", RawValue::get)
    }

    /// The field as a string, or empty if it is none. The text is untrusted.
    pub fn text(self) -> Cow<'a, str> {
        let json = self.json();
        match json.as_bytes() {
            [b'"', inner @ .., b'"'] if memchr::memchr(b'\\', inner).is_none() => json[1..=inner.len()].into(),
            [b'"', ..] => serde_json::from_str::<String>(json).unwrap_or_else(|_| json.to_owned()).into(),
            _ => "".into(),
        }
    }

    /// The field as a whole number, if it is one.
    pub fn number(self) -> Option<u64> {
        self.json().parse().ok()
    }
}
