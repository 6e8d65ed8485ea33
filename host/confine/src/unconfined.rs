//! Runs a command with no confinement at all, for a caller that asks for that. This works on any Unix.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::Stdio;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions};

use crate::child::{Child, Process};
use crate::error::{During, Error};
use crate::plan::Plan;
use crate::report::{Ending, Observer, Report, Stream};

const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 5_000_000 };
/// Reads after the command's end. A process that left its group may go on writing for ever.
const LAST_READS: usize = 64;

/// Starts `plan` in `root` with all the access of this process's user.
///
/// It still gets only its own environment and a private `HOME`, and its process group is killed at the end.
/// Its grants, programs and limits are ignored.
pub fn spawn_unconfined(root: &Path, plan: &Plan) -> Result<Child, Error> {
    let home = tempfile::tempdir().during("create a temporary directory")?;
    let mut stdin = tempfile::tempfile().during("store the standard input")?;
    stdin.write_all(&plan.stdin).and_then(|()| stdin.rewind()).during("store the standard input")?;
    let mut process = std::process::Command::new(&plan.program);
    if let Some((name, arguments)) = plan.argv.split_first() {
        process.arg0(name).args(arguments);
    }
    process.env_clear().env("HOME", home.path()).env("TMPDIR", home.path()).envs(plan.env.iter().cloned());
    if let Some(kept) = &plan.home {
        process.env("HOME", kept);
    }
    for (number, (name, contents)) in plan.env_files.iter().enumerate() {
        let path = home.path().join(format!(".toolmoat-{number}"));
        std::fs::write(&path, contents).during("store a file for the command")?;
        process.env(name, path);
    }
    process.current_dir(root.join(&plan.cwd)).process_group(0);
    let child = process.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut group = Group(child.during("execute the program")?);
    let pipes = [group.0.stdout.take().map(OwnedFd::from), group.0.stderr.take().map(OwnedFd::from)];
    let pipes = [Stream::Stdout, Stream::Stderr].into_iter().zip(pipes.into_iter().flatten().map(File::from)).collect();

    Ok(Child::new(Unconfined { group, pipes, _home: home }))
}

/// The fields are dropped in order, so the processes are killed before their `HOME` is removed.
struct Unconfined {
    group: Group,
    pipes: Vec<(Stream, File)>,
    _home: tempfile::TempDir,
}

impl Process for Unconfined {
    fn wait(mut self: Box<Self>, observer: &mut dyn Observer) -> Result<Report, Error> {
        let Self { group, pipes, .. } = &mut *self;
        let mut stopped = false;
        while !stopped && !group.has_exited() {
            pump(pipes, observer);
            stopped = !observer.keep_going();
        }
        let status = group.end().during("wait for the command")?;
        for _ in 0..LAST_READS {
            if pipes.is_empty() || !pump(pipes, observer) {
                break;
            }
        }
        let ending = match (status.code(), status.signal()) {
            _ if stopped => Ending::Stopped,
            (Some(code), _) => Ending::Exited(code),
            (None, signal) => Ending::Signalled(signal.unwrap_or_default()),
        };
        Ok(Report { ending })
    }
}

/// Reads once from each pipe that is ready, and drops those that have closed. Returns whether any was ready.
fn pump(pipes: &mut Vec<(Stream, File)>, observer: &mut dyn Observer) -> bool {
    let mut fds: Vec<_> = pipes.iter().map(|(_, pipe)| PollFd::new(pipe, PollFlags::IN)).collect();
    let any = rustix::event::poll(&mut fds, Some(&TICK)) != Ok(0);
    let mut ready = fds.iter().map(|fd| !fd.revents().is_empty()).collect::<Vec<_>>().into_iter();
    let mut buffer = vec![0; 64 << 10];
    pipes.retain_mut(|(stream, pipe)| {
        ready.next() != Some(true)
            || pipe
                .read(&mut buffer)
                .inspect(|&length| observer.output(*stream, &buffer[..length]))
                .is_ok_and(|n| n > 0)
    });
    any
}

/// A process group, whose leader stays unreaped until the group is killed, so that its id cannot pass to another.
struct Group(std::process::Child);

impl Group {
    /// `None` once the leader has been reaped.
    fn peek(&self) -> Option<bool> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        rustix::process::waitid(WaitId::Pid(Pid::from_child(&self.0)), options).ok().map(|status| status.is_some())
    }

    fn has_exited(&self) -> bool {
        self.peek().unwrap_or(true)
    }

    fn end(&mut self) -> std::io::Result<std::process::ExitStatus> {
        self.kill();
        self.0.wait()
    }

    fn kill(&mut self) {
        if self.peek().is_some() {
            let _ = rustix::process::kill_process_group(Pid::from_child(&self.0), Signal::KILL);
            let _ = self.0.kill();
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        let _ = self.0.wait();
    }
}
