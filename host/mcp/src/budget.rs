//! The memory that clients can make the server hold: requests until their calls end, and replies until they are read.
//!
//! A request that does not fit is refused. A reply cannot be, as its call has had its effect. So replies may overdraw
//! the budget, and no call starts while they take more than half of it.

use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::ErrorData;

/// How many messages of the largest size fit.
const LARGEST_AT_ONCE: usize = 8;
/// However low the size limit is set, the budget is this many bytes.
const MIN_BYTES: usize = 64 << 20;
/// What one JSON value can take once it is parsed, with its share of the list or map that holds it.
const BYTES_PER_VALUE: usize = 256;

pub struct Budget {
    limit: usize,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    requests: usize,
    replies: usize,
}

/// A part of the budget, which is given back on drop.
pub struct Charge {
    budget: Arc<Budget>,
    held: Held,
}

impl Budget {
    pub fn new(max_request: usize) -> Arc<Self> {
        Arc::new(Self { limit: max_request.saturating_mul(LARGEST_AT_ONCE).max(MIN_BYTES), held: Mutex::default() })
    }

    /// A charge of nothing yet.
    pub fn charge(self: &Arc<Self>) -> Charge {
        Charge { budget: self.clone(), held: Held::default() }
    }

    /// Whether unread replies take so much that no call should start.
    pub fn is_backed_up(&self) -> bool {
        self.held.lock().replies > self.limit / 2
    }
}

impl Charge {
    /// Adds `bytes` of a request, and what `values` JSON values take. One request may always have the whole budget.
    pub fn add_request(&mut self, bytes: usize, values: usize) -> Result<(), ErrorData> {
        let (limit, mut all) = (self.budget.limit, self.budget.held.lock());
        let more = bytes.saturating_add(values.saturating_mul(BYTES_PER_VALUE)).min(limit - self.held.requests);
        if all.requests + all.replies + more > limit {
            let message = "limit: the server holds too many large requests and unread replies; try again shortly";
            return Err(ErrorData::invalid_request(message, None));
        }
        all.requests += more;
        self.held.requests += more;
        Ok(())
    }

    pub fn add_reply(&mut self, bytes: usize) {
        self.budget.held.lock().replies += bytes;
        self.held.replies += bytes;
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        let mut all = self.budget.held.lock();
        all.requests -= self.held.requests;
        all.replies -= self.held.replies;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_and_replies_share_the_budget_and_give_it_back() {
        let budget = Budget::new(0);
        let fits = |bytes, values| budget.charge().add_request(bytes, values).is_ok();
        assert!(fits(usize::MAX, usize::MAX), "a request alone always fits");
        let mut reply = budget.charge();
        reply.add_reply(MIN_BYTES / 2);
        assert_eq!([fits(MIN_BYTES / 2, 0), fits(MIN_BYTES / 2, 1), budget.is_backed_up()], [true, false, false]);
        reply.add_reply(MIN_BYTES);
        assert_eq!([fits(1, 0), budget.is_backed_up()], [false, true]);
        drop(reply);
        assert_eq!([fits(MIN_BYTES, 0), budget.is_backed_up()], [true, false]);
    }
}
