//! Sums up a log: calls, denials and effects by tool, tenant, conversation, capability, target and hour.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::SystemTime;

use serde::Serialize;

use super::bursts::{Burst, Bursts, spell};
use super::counts::Counts;
use super::entry::Entry;
use super::filter::Filter;
use super::reader::Reader;
use super::tally::{Table, Tally};
use crate::error::Error;

/// How many labels or decisions are told apart, and the bytes in each. The host writes only a few short ones.
const MAX_WORDS: usize = 32;

/// What a log holds.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// How many records the filter kept, of known events or not.
    pub records: u64,
    /// How many lines held no record.
    pub unreadable: u64,
    /// The earliest time among the records.
    pub first: Option<String>,
    /// The latest.
    pub last: Option<String>,
    /// All of them together.
    #[serde(flatten)]
    pub total: Counts,
    /// Calls by their outcome.
    pub statuses: Table,
    /// By tool.
    pub tools: Table,
    /// By tenant, for records that name one.
    pub tenants: Table,
    /// By conversation, for records that name one.
    pub conversations: Table,
    /// How many `label` records there were of each label.
    pub labels: BTreeMap<String, u64>,
    /// How many `approval` records there were of each decision.
    pub approvals: BTreeMap<String, u64>,
    /// Denials and effects by capability.
    pub capabilities: Table,
    /// Denials by what was asked for.
    pub targets: Table,
    /// By hour in UTC: every hour, in order of time.
    pub hours: Table,
    /// The largest bursts of denials.
    pub bursts: Vec<Burst>,
    /// How many bursts there were.
    pub burst_count: u64,
}

#[derive(Default)]
struct Sums {
    total: Counts,
    span: Option<(SystemTime, SystemTime)>,
    statuses: Tally,
    tools: Tally,
    tenants: Tally,
    conversations: Tally,
    labels: BTreeMap<String, u64>,
    approvals: BTreeMap<String, u64>,
    capabilities: Tally,
    targets: Tally,
    hours: Tally,
    bursts: Bursts,
}

/// Sums up the records of the log at `path` that `filter` keeps, with up to `top` rows in each table.
pub fn summarize(path: &Path, filter: &Filter, top: usize) -> Result<Summary, Error> {
    let (mut reader, mut sums) = (Reader::open(path)?, Sums::default());
    let (mut records, mut unreadable) = (0, 0);
    while let Some(line) = reader.next_line()? {
        match line.entry()? {
            Some(entry) if filter.keeps(&entry) => {
                records += 1;
                sums.add(&entry);
            }
            Some(_) => {}
            None => unreadable += 1,
        }
    }
    let mut hours = sums.hours.finish(usize::MAX);
    hours.rows.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    hours.rows.iter_mut().for_each(|row| row.name.push_str(":00Z"));
    let (bursts, burst_count) = sums.bursts.finish(top);
    Ok(Summary {
        records,
        unreadable,
        first: sums.span.map(|(first, _)| spell(first)),
        last: sums.span.map(|(_, last)| spell(last)),
        total: sums.total,
        statuses: sums.statuses.finish(top),
        tools: sums.tools.finish(top),
        tenants: sums.tenants.finish(top),
        conversations: sums.conversations.finish(top),
        labels: sums.labels,
        approvals: sums.approvals,
        capabilities: sums.capabilities.finish(top),
        targets: sums.targets.finish(top),
        hours,
        bursts,
        burst_count,
    })
}

impl Sums {
    fn add(&mut self, entry: &Entry<'_>) {
        let counts = match &*entry.event.text() {
            "call" => Counts::CALL,
            "denied" => Counts::DENIAL,
            "effect" => Counts::EFFECT,
            "label" => return count_word(&mut self.labels, &entry.label.text()),
            "approval" => return count_word(&mut self.approvals, &entry.decision.text()),
            _ => return,
        };
        let (tool, tenant) = (entry.tool.text(), entry.tenant.text());
        self.total.add(counts);
        self.tools.add(&tool, counts);
        if !tenant.is_empty() {
            self.tenants.add(&tenant, counts);
        }
        let conversation = entry.conversation.text();
        if !conversation.is_empty() {
            self.conversations.add(&conversation, counts);
        }
        if counts == Counts::CALL {
            self.statuses.add(&entry.status.text(), counts);
        } else {
            self.capabilities.add(&entry.capability.text(), counts);
        }
        if counts == Counts::DENIAL {
            self.targets.add(&entry.target.text(), counts);
        }
        let Some(time) = entry.when() else { return };
        self.span = Some(self.span.map_or((time, time), |(first, last)| (first.min(time), last.max(time))));
        self.hours.add(entry.time.text().get(.."2000-01-01T00".len()).unwrap_or_default(), counts);
        if counts == Counts::DENIAL {
            self.bursts.add(time, &tool);
        }
    }
}

fn count_word(counts: &mut BTreeMap<String, u64>, word: &str) {
    let fits = word.len() <= MAX_WORDS && (counts.len() < MAX_WORDS || counts.contains_key(word));
    *counts.entry(if fits { word } else { "other" }.to_owned()).or_default() += 1;
}
