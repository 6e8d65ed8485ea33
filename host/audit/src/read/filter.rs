//! Chooses records by their fields.

use std::time::SystemTime;

use super::entry::{Entry, Field};

/// Keeps the records that meet every condition. An empty list is no condition; otherwise one of its values must fit.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "each is named for the field that it tests")]
pub struct Filter {
    /// The earliest time that is kept.
    pub since: Option<SystemTime>,
    /// The earliest time that is no longer kept.
    pub until: Option<SystemTime>,
    pub event: Vec<String>,
    pub tool: Vec<String>,
    pub tenant: Vec<String>,
    pub conversation: Vec<String>,
    pub capability: Vec<String>,
    pub status: Vec<String>,
    pub call_id: Vec<String>,
}

impl Filter {
    /// Whether `entry` meets every condition.
    pub fn keeps(&self, entry: &Entry<'_>) -> bool {
        let fits =
            |wanted: &[String], field: Field<'_>| wanted.is_empty() || wanted.iter().any(|one| *one == field.text());
        let in_time =
            |time| self.since.is_none_or(|since| since <= time) && self.until.is_none_or(|until| time < until);
        fits(&self.event, entry.event)
            && fits(&self.tool, entry.tool)
            && fits(&self.tenant, entry.tenant)
            && fits(&self.conversation, entry.conversation)
            && fits(&self.capability, entry.capability)
            && fits(&self.status, entry.status)
            && fits(&self.call_id, entry.call_id)
            && (self.since.or(self.until).is_none() || entry.when().is_some_and(in_time))
    }
}
