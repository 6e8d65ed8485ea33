//! The processes of one command, as the host's `/proc` shows them.

use std::fs;

use rustix::process::Pid;

/// The most generations between a process and the supervisor that are followed.
const MAX_GENERATIONS: usize = 4096;

/// What a command's processes hold at one moment.
#[derive(Default)]
pub struct Usage {
    pub processes: Vec<i32>,
    /// Processes and threads.
    pub tasks: u64,
    /// Resident bytes that no file on disk backs.
    pub memory: u64,
}

/// Counts the descendants of `supervisor`, and stops once there are more than `most` tasks.
pub fn usage(supervisor: i32, most: u64) -> Usage {
    let mut usage = Usage::default();
    let mut pending = children(supervisor).1;
    while let Some(pid) = pending.pop().filter(|_| usage.tasks <= most) {
        let (tasks, found) = children(pid);
        pending.extend(found);
        usage.tasks += tasks;
        usage.processes.push(pid);
        let status = status(pid);
        // Until it executes its program, the first process shows the host's memory and the supervisor's name.
        if !status.starts_with("Name:\tcmd-supervisor\n") || !shares_our_program(pid) {
            usage.memory += ["RssAnon:", "RssShmem:"].iter().filter_map(|key| field(&status, key)).sum::<u64>() << 10;
        }
    }
    usage
}

/// How many processes and threads the whole machine has.
pub fn all_tasks() -> Option<u64> {
    fs::read_to_string("/proc/loadavg").ok()?.split_once('/')?.1.split_whitespace().next()?.parse().ok()
}

fn shares_our_program(pid: i32) -> bool {
    fs::read_link(format!("/proc/{pid}/exe")).ok() == fs::read_link("/proc/self/exe").ok()
}

/// How many threads a process has, and the children of them all.
fn children(pid: i32) -> (u64, Vec<i32>) {
    let (mut tasks, mut children) = (0, Vec::new());
    for task in fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
        tasks += 1;
        let list = fs::read_to_string(task.path().join("children")).unwrap_or_default();
        children.extend(list.split_whitespace().filter_map(|child| child.parse::<i32>().ok()));
    }
    (tasks, children)
}

/// Whether a process or thread belongs to the command. `None` if there is none by that id.
pub fn holds_task(supervisor: i32, task: i32) -> Option<bool> {
    let parent = |pid: i32| field(&status(pid), "PPid:").map(|parent| parent as i32);
    let line = std::iter::successors(Some(parent(task)?), |&pid| parent(pid));
    Some(line.take(MAX_GENERATIONS).any(|pid| pid == supervisor))
}

/// Whether a process group belongs to the command. A group lies within one session, so one member tells for all.
pub fn holds_group(supervisor: i32, group: i32) -> bool {
    let group_of = |pid| rustix::process::getpgid(Pid::from_raw(pid)).map(Pid::as_raw_nonzero);
    usage(supervisor, u64::MAX).processes.into_iter().any(|pid| group_of(pid).is_ok_and(|found| found.get() == group))
}

/// A process chooses its own name, which need not be UTF-8.
fn status(pid: i32) -> String {
    String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/status")).unwrap_or_default()).into_owned()
}

fn field(status: &str, key: &str) -> Option<u64> {
    status.split('\n').find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.parse().ok()
}
