//! Sums up a log: calls, denials and effects by tool, tenant, capability, target and hour.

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
            _ => return,
        };
        let (tool, tenant) = (entry.tool.text(), entry.tenant.text());
        self.total.add(counts);
        self.tools.add(&tool, counts);
        if !tenant.is_empty() {
            self.tenants.add(&tenant, counts);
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
