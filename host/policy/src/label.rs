//! What a conversation has read: [`Label`] and [`Labels`].

use std::fmt;

use serde::{Deserialize, Serialize};

/// One kind of thing that a conversation can have read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Label {
    /// Text that an attacker may have written.
    Untrusted,
    /// Data that must not reach an attacker.
    Sensitive,
}

impl Label {
    /// Every label.
    pub const ALL: [Self; 2] = [Self::Untrusted, Self::Sensitive];

    /// Its name in a policy and in the audit log.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Untrusted => "untrusted",
            Self::Sensitive => "sensitive",
        }
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// A set of labels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Labels(u8);

impl Labels {
    /// No label.
    pub const NONE: Self = Self(0);
    /// `untrusted` alone.
    pub const UNTRUSTED: Self = Self(1 << Label::Untrusted as u8);
    /// `sensitive` alone.
    pub const SENSITIVE: Self = Self(1 << Label::Sensitive as u8);
    /// Both labels.
    pub const BOTH: Self = Self::UNTRUSTED.union(Self::SENSITIVE);

    /// The labels in either set.
    #[must_use]
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The labels in this set that are not in `other`.
    #[must_use]
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Whether this set holds a label, or all of another set.
    pub fn contains(self, other: impl Into<Self>) -> bool {
        other.into().without(self).is_empty()
    }

    /// Whether it holds no label.
    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    /// Its labels, `untrusted` first.
    pub fn iter(self) -> impl Iterator<Item = Label> {
        Label::ALL.into_iter().filter(move |label| self.contains(*label))
    }
}

impl From<Label> for Labels {
    fn from(label: Label) -> Self {
        Self(1 << label as u8)
    }
}

impl FromIterator<Label> for Labels {
    fn from_iter<I: IntoIterator<Item = Label>>(labels: I) -> Self {
        labels.into_iter().map(Self::from).fold(Self::NONE, Self::union)
    }
}

impl fmt::Display for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.iter().map(Label::as_str).collect();
        if names.is_empty() { f.write_str("no label") } else { f.write_str(&names.join(" and ")) }
    }
}
