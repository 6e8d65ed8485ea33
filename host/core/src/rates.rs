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

#[derive(Default)]
struct Uses {
    /// The longest period under which the rule has been used. Two policies may give one rule different rates.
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

    /// Counts one use of each of `rules`, which are told apart by their text. If one of them has no room, none is
    /// counted, and the error is its rate and how long it is until there is room.
    pub fn take(&self, rules: &[(String, Rate)], now: Instant) -> Result<(), (Rate, Duration)> {
        let mut counts = self.rates.0.lock();
        if counts.rules.len() >= counts.sweep_at {
            counts.rules.retain(|_, uses| {
                uses.forget_old(now);
                !uses.times.is_empty()
            });
            counts.sweep_at = 2 * counts.rules.len() + 64;
        }
        let keys: Vec<_> = rules.iter().map(|(rule, _)| (self.table.clone(), rule.clone())).collect();
        for (key, (_, rate)) in keys.iter().zip(rules) {
            let full = counts.rules.len() >= MAX_COUNTED;
            let Some(uses) = counts.rules.get_mut(key) else {
                if full {
                    // The next use sweeps, so that room is made as periods pass.
                    counts.sweep_at = MAX_COUNTED;
                    return Err((*rate, rate.per));
                }
                continue;
            };
            let deciding = uses.times.len().checked_sub(rate.count as usize).and_then(|index| uses.times.get(index));
            let wait = deciding.and_then(|time| rate.per.checked_sub(now.saturating_duration_since(*time)));
            wait.filter(|wait| !wait.is_zero()).map_or(Ok(()), |wait| Err((*rate, wait)))?;
        }
        for (index, (key, (_, rate))) in keys.iter().zip(rules).enumerate() {
            let uses = counts.rules.entry(key.clone()).or_default();
            uses.per = uses.per.max(rate.per);
            uses.forget_old(now);
            uses.times.extend((!keys[..index].contains(key)).then_some(now));
        }
        Ok(())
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
        let take = |tenant, rule: &str, at| {
            table(&rates, tenant).take(&[(rule.into(), Rate { count: 1, per: MINUTE })], at).map_err(|(_, wait)| wait)
        };
        assert_eq!(take("ada", "refunds", now), Ok(()));
        assert_eq!(take("ada", "refunds", now + MINUTE / 4), Err(MINUTE * 3 / 4));
        assert_eq!(take("bob", "refunds", now), Ok(()));
        assert_eq!(take("ada", "tickets", now), Ok(()));
        assert_eq!(take("ada", "refunds", now + MINUTE), Ok(()));
    }

    #[test]
    fn a_shorter_period_does_not_erase_the_history_of_a_longer_one() {
        let (rates, now) = (table(&Arc::default(), "ada"), Instant::now());
        let take = |per, at| rates.take(&[(String::new(), Rate { count: 2, per })], at).is_ok();
        let hour = 60 * MINUTE;
        assert_eq!(
            [take(hour, now), take(MINUTE, now + 2 * MINUTE), take(hour, now + 4 * MINUTE)],
            [true, true, false]
        );
    }

    #[test]
    fn a_count_whose_period_has_passed_is_dropped() {
        let (rates, now) = (Arc::<Rates>::default(), Instant::now());
        for round in 0..1000 {
            let rate = Rate { count: 1, per: MINUTE };
            table(&rates, &round.to_string()).take(&[(String::new(), rate)], now + MINUTE * round).unwrap();
        }
        assert!(rates.0.lock().rules.len() < 100);
    }
}
