//! The bulky parts of a manifest, left as text until they are needed. A start reads the manifest of every installed
//! component, and a call looks at one tool.

use std::ops::Deref;
use std::sync::OnceLock;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

/// A `T` that is parsed on first use, and serialised without being parsed.
///
/// Only this program writes the text. Should it be no `T`, the default stands in, with which no call can be made.
#[derive(Default)]
pub struct Lazy<T> {
    text: Option<Box<RawValue>>,
    value: OnceLock<T>,
}

impl<T> From<T> for Lazy<T> {
    fn from(value: T) -> Self {
        Self { text: None, value: value.into() }
    }
}

impl<T: DeserializeOwned + Default> Deref for Lazy<T> {
    type Target = T;

    fn deref(&self) -> &T {
        let parse = || serde_json::from_str(self.text.as_ref()?.get()).ok();
        self.value.get_or_init(|| parse().unwrap_or_default())
    }
}

impl<T: Serialize + DeserializeOwned + Default> Serialize for Lazy<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.text {
            // A built-in component's manifest is indented, and a message on stdio must stay on one line.
            Some(text) if !text.get().contains('\n') => text.serialize(serializer),
            _ => (**self).serialize(serializer),
        }
    }
}

impl<'de, T> Deserialize<'de> for Lazy<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self { text: Some(Deserialize::deserialize(deserializer)?), value: OnceLock::new() })
    }
}
