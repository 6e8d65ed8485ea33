//! Without a PID namespace, lets a call that names a process go ahead if that is one of the command's own.

use rustix::io::{Errno, Result};

use super::caller::Caller;
use super::reply::Reply;
use crate::linux::process_tree;

/// All that is judged here is in registers, so the kernel can go on with the call.
pub fn handle(caller: &Caller, supervisor: i32) -> Result<Reply> {
    let [first, second, ..] = caller.arguments().map(|argument| argument as i32);
    let task = match caller.number() {
        libc::SYS_setpriority | libc::SYS_ioprio_set => second,
        libc::SYS_kill if first < -1 => {
            let ours = process_tree::holds_group(supervisor, first.saturating_neg());
            return if ours { Ok(Reply::Continue) } else { Err(Errno::SRCH) };
        }
        _ => first,
    };
    match process_tree::holds_task(supervisor, task) {
        Some(true) => Ok(Reply::Continue),
        None if task > 0 => Err(Errno::SRCH),
        _ => Err(Errno::PERM),
    }
}
