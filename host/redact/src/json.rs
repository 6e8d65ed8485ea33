//! Redaction of structured values, which stay valid JSON.

use std::collections::HashMap;
use std::mem;

use serde_json::{Map, Value};

use crate::mask::masked;
use crate::redacted::Redacted;
use crate::redactor::Redactor;
use crate::shapes;

/// A JSON value that only a [`Redactor`] can produce.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RedactedJson {
    value: Value,
    count: usize,
}

impl RedactedJson {
    /// The masked value.
    pub fn value(&self) -> &Value {
        &self.value
    }

    /// The masked value, without a copy.
    pub fn into_value(self) -> Value {
        self.value
    }

    /// How many credentials were masked.
    pub fn count(&self) -> usize {
        self.count
    }
}

impl Redactor {
    /// Masks every string and key. A number that spells a declared secret or matches a pattern becomes a string.
    pub fn redact_json(&self, mut value: Value) -> RedactedJson {
        let numbers_matter = !self.detectors.patterns.is_empty() || !self.detectors.secrets().is_empty();
        let mut count = 0;
        let mut todo = vec![("", &mut value)];
        while let Some((key, value)) = todo.pop() {
            match value {
                Value::String(text) => {
                    let redacted = self.redact_field(key, mem::take(text));
                    count += redacted.count();
                    *text = redacted.into_string();
                }
                Value::Number(number) if numbers_matter => {
                    let redacted = self.redact(number.to_string());
                    if redacted.count() > 0 {
                        count += redacted.count();
                        *value = Value::String(redacted.into_string());
                    }
                }
                Value::Array(items) => todo.extend(items.iter_mut().map(|item| (key, item))),
                Value::Object(fields) => {
                    count += self.redact_keys(fields) + self.redact_pair(fields);
                    todo.extend(fields.iter_mut().map(|(key, value)| (key.as_str(), value)));
                }
                _ => {}
            }
        }
        RedactedJson { value, count }
    }

    /// A key such as `Authorization` gives its value away, as it does in text.
    fn redact_field(&self, key: &str, text: String) -> Redacted {
        let mut hits = self.hits(text.as_bytes());
        if self.detectors.shapes
            && let Some(hit) = shapes::in_field(key.as_bytes(), text.as_bytes())
        {
            hits.insert(hits.partition_point(|other| other.start <= hit.start), hit);
        }
        masked(text, &hits)
    }

    /// In `{"name": "DB_PASSWORD", "value": "…"}` the name gives the value away.
    fn redact_pair(&self, fields: &mut Map<String, Value>) -> usize {
        let ends_in = |key: &str, end: &str| {
            key.get(key.len().saturating_sub(end.len())..).is_some_and(|it| it.eq_ignore_ascii_case(end))
        };
        let name =
            fields.iter().find_map(|(key, name)| name.as_str().filter(|_| ends_in(key, "name") || ends_in(key, "key")));
        let Some(name) = name.filter(|name| shapes::is_credential_name(name.as_bytes())).map(str::to_owned) else {
            return 0;
        };
        let Some((_, Value::String(text))) = fields.iter_mut().find(|(key, _)| ends_in(key, "value")) else { return 0 };
        let redacted = self.redact_field(&name, mem::take(text));
        let count = redacted.count();
        *text = redacted.into_string();
        count
    }

    /// Keys that become equal are numbered, so that no field is lost.
    fn redact_keys(&self, fields: &mut Map<String, Value>) -> usize {
        if fields.keys().all(|key| self.hits(key.as_bytes()).is_empty()) {
            return 0;
        }
        let (mut count, mut uses) = (0, HashMap::<String, usize>::new());
        for (key, value) in mem::take(fields) {
            let redacted = self.redact(key);
            count += redacted.count();
            let mut key = redacted.to_string();
            while fields.contains_key(&key) {
                let number = uses.entry(redacted.to_string()).or_insert(1);
                *number += 1;
                key = format!("{redacted} ({number})");
            }
            fields.insert(key, value);
        }
        count
    }
}
