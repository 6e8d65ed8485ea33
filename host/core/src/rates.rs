//! Counts the uses of each rule that has a `rate`. The counts belong to the service, so that neither a reload nor a new
//! handle for a tenant starts them afresh.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use toolmoat_policy::http::Rate;

/// Rules, over all tenants and tables, that were used within their own period.
const MAX_COUNTED: usize = 1_000_000;

/// A `[tools.NAME]` table of one tenant, by name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TableId {
    /// `None` is the host itself.
    pub tenant: Option<Arc<str>>,
    /// The table's `NAME`.
    pub table: Arc<str>,
}

/// The recent uses of every rule.
#[derive(Default)]
pub struct Rates(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    rules: HashMap<(TableId, String), Uses>,
    /// How many rules there may be before those whose period has passed are dropped.
    sweep_at: usize,
}

struct Uses {
    per: Duration,
    times: VecDeque<Instant>,
}

impl Uses {
    fn forget_old(&mut self, now: Instant) {
        while self.times.pop_front_if(|time| now.saturating_duration_since(*time) >= self.per).is_some() {}
    }
}

/// The part of [`Rates`] that one table uses.
#[derive(Clone)]
pub struct TableRates {
    rates: Arc<Rates>,
    table: TableId,
}

impl TableRates {
    /// The counts of `table`.
    pub fn new(rates: &Arc<Rates>, table: TableId) -> Self {
        Self { rates: rates.clone(), table }
    }

    /// Counts one use of the rule that is spelled `rule`, or says how long it is until there is room for one.
    pub fn take(&self, rule: String, rate: Rate, now: Instant) -> Result<(), Duration> {
        let (mut counts, key) = (self.rates.0.lock(), (self.table.clone(), rule));
        if counts.rules.len() >= counts.sweep_at && !counts.rules.contains_key(&key) {
            counts.rules.retain(|_, uses| {
                uses.forget_old(now);
                !uses.times.is_empty()
            });
            counts.sweep_at = (2 * counts.rules.len() + 64).min(MAX_COUNTED);
            if counts.rules.len() >= MAX_COUNTED {
                return Err(rate.per);
            }
        }
        let uses = counts.rules.entry(key).or_insert_with(|| Uses { per: rate.per, times: VecDeque::new() });
        uses.per = rate.per;
        uses.forget_old(now);
        // After a reload that lowered the rate, more than one use has to age.
        match uses.times.len().checked_sub(rate.count as usize).and_then(|index| uses.times.get(index)) {
            Some(time) => Err(rate.per.saturating_sub(now.saturating_duration_since(*time))),
            None => {
                uses.times.push_back(now);
                Ok(())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    fn table(rates: &Arc<Rates>, tenant: &str) -> TableRates {
        TableRates::new(rates, TableId { tenant: Some(tenant.into()), table: "http".into() })
    }

    #[test]
    fn a_count_belongs_to_the_tenant_and_the_rule_and_not_to_the_handle() {
        let (rates, now) = (Arc::default(), Instant::now());
        let take = |tenant, rule: &str, at| table(&rates, tenant).take(rule.into(), Rate { count: 1, per: MINUTE }, at);
        assert_eq!(take("ada", "refunds", now), Ok(()));
        assert_eq!(take("ada", "refunds", now + MINUTE / 4), Err(MINUTE * 3 / 4));
        assert_eq!(take("bob", "refunds", now), Ok(()));
        assert_eq!(take("ada", "tickets", now), Ok(()));
        assert_eq!(take("ada", "refunds", now + MINUTE), Ok(()));
    }

    #[test]
    fn a_count_whose_period_has_passed_is_dropped() {
        let (rates, now) = (Arc::<Rates>::default(), Instant::now());
        for round in 0..1000 {
            let rate = Rate { count: 1, per: MINUTE };
            table(&rates, &round.to_string()).take(String::new(), rate, now + MINUTE * round).unwrap();
        }
        assert!(rates.0.lock().rules.len() < 100);
    }
}
