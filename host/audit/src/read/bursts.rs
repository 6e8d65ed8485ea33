//! Picks out bursts of denials, which is how a fooled model or a hostile tool looks in the log.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::time::{Duration, SystemTime};

use serde::Serialize;

/// This many denials within [`BURST_WINDOW`] make a burst. It lasts while that stays so.
pub const BURST_DENIALS: usize = 10;
/// See [`BURST_DENIALS`].
pub const BURST_WINDOW: Duration = Duration::from_secs(60);
/// How many of the largest bursts are kept.
const MAX_BURSTS: usize = 100;
/// How many tools one burst names.
const MAX_TOOLS: usize = 8;

/// A run of denials close together.
#[derive(Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Burst {
    /// The time of its first denial.
    pub start: String,
    /// The time of its last.
    pub end: String,
    /// How many it holds.
    pub denials: u64,
    /// The first few tools that were denied. Untrusted text from the log.
    pub tools: Vec<String>,
}

#[derive(Default)]
pub(super) struct Bursts {
    /// The last denials: their time, and their tool until a burst has counted them.
    recent: VecDeque<(SystemTime, Option<String>)>,
    open: Option<Open>,
    largest: Vec<Burst>,
    count: u64,
}

struct Open {
    start: SystemTime,
    end: SystemTime,
    denials: u64,
    tools: Vec<String>,
}

impl Bursts {
    pub fn add(&mut self, time: SystemTime, tool: &str) {
        if self.recent.len() == BURST_DENIALS {
            self.recent.pop_front();
        }
        self.recent.push_back((time, Some(tool[..tool.floor_char_boundary(256)].to_owned())));
        let (oldest, is_uncounted) = (self.recent[0].0, self.recent[0].1.is_some());
        // Several writers, or a clock that was set back, can put times out of order.
        let span = time.duration_since(oldest).unwrap_or_else(|early| early.duration());
        if self.recent.len() < BURST_DENIALS || span > BURST_WINDOW {
            return;
        }
        if is_uncounted {
            self.close();
        }
        let open = self.open.get_or_insert(Open { start: oldest, end: time, denials: 0, tools: Vec::new() });
        open.end = open.end.max(time);
        for tool in self.recent.iter_mut().rev().map_while(|(_, tool)| tool.take()) {
            open.denials += 1;
            if open.tools.len() < MAX_TOOLS && !open.tools.contains(&tool) {
                open.tools.push(tool);
            }
        }
    }

    /// The `top` largest bursts, and how many there were.
    pub fn finish(mut self, top: usize) -> (Vec<Burst>, u64) {
        self.close();
        self.largest.truncate(top);
        (self.largest, self.count)
    }

    fn close(&mut self) {
        let Some(Open { start, end, denials, mut tools }) = self.open.take() else { return };
        tools.sort_unstable();
        self.largest.push(Burst { start: spell(start), end: spell(end), denials, tools });
        self.largest.sort_by_key(|burst| Reverse(burst.denials));
        self.largest.truncate(MAX_BURSTS);
        self.count += 1;
    }
}

/// A time that was parsed from RFC 3339, in that form again.
pub(super) fn spell(time: SystemTime) -> String {
    humantime::format_rfc3339_seconds(time).to_string()
}
