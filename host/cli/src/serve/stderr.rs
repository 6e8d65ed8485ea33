//! The server's remarks to its operator. Many clients open a pipe for stderr and never read it, so a thread of its
//! own does the writing, and remarks that it cannot keep up with are counted and dropped.

use std::fmt::Display;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

use anstyle::Style;

use crate::output;

/// Remarks that wait to be written.
const MAX_WAITING: usize = 1024;
/// How long the last remarks may hold up the exit.
const FLUSH: Duration = Duration::from_millis(250);

type Remark = (Style, &'static str, String);

static QUEUE: OnceLock<SyncSender<Remark>> = OnceLock::new();
static UNWRITTEN: AtomicUsize = AtomicUsize::new(0);
static DROPPED: AtomicUsize = AtomicUsize::new(0);

pub fn note(message: impl Display) {
    remark(output::BOLD, "note", message.to_string());
}

/// As [`output::remark`], without ever waiting.
pub fn remark(style: Style, label: &'static str, message: String) {
    let queue = QUEUE.get_or_init(|| {
        let (queue, remarks) = mpsc::sync_channel(MAX_WAITING);
        // Without the thread, the queue is closed and every remark is dropped. The audit log has them all.
        _ = std::thread::Builder::new().name("stderr".to_owned()).spawn(|| write(remarks));
        queue
    });
    UNWRITTEN.fetch_add(1, Ordering::Relaxed);
    if queue.try_send((style, label, message)).is_err() {
        UNWRITTEN.fetch_sub(1, Ordering::Relaxed);
        DROPPED.fetch_add(1, Ordering::Relaxed);
    }
}

fn write(remarks: Receiver<Remark>) {
    for (style, label, message) in remarks {
        output::remark(style, label, message);
        let dropped = DROPPED.swap(0, Ordering::Relaxed);
        if dropped > 0 {
            output::warning(format!("stderr was too slow for {dropped} lines; the audit log has every denial"));
        }
        UNWRITTEN.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Waits a moment for what is still queued.
pub fn flush() {
    let began = Instant::now();
    while UNWRITTEN.load(Ordering::Relaxed) > 0 && began.elapsed() < FLUSH {
        std::thread::sleep(Duration::from_millis(1));
    }
}
