//! Follows a command from its start until the last of its processes is gone.

use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;

use super::broker::Broker;
use super::guard::Guard;
use super::process_tree;
use super::scratch::Scratch;
use super::sys::{Launch, Supervisor};
use crate::child::Process;
use crate::error::{During, Error};
use crate::plan::{Limit, Limits};
use crate::report::{Ending, Observer, Report, Stream};

/// How often the observer is asked, and at most how often the limits and the workspace are checked.
const TICK: Duration = Duration::from_millis(20);
/// Checking takes at most one part in this many of the time.
const CHECK_SHARE: u32 = 20;
/// More reads than a full pipe takes. A process that outlived a killed supervisor could go on writing for ever.
const LAST_READS: usize = 1024;
const STREAMS: [Stream; 2] = [Stream::Stdout, Stream::Stderr];

/// A confined command that has started. The fields are dropped in order, so its processes are gone before `broker`
/// stops and `scratch` is removed.
pub struct Running {
    supervisor: Supervisor,
    broker: Option<Broker>,
    pipes: Pipes,
    /// With namespaces, the control socket brings the news of the command's end before the supervisor has exited.
    has_namespaces: bool,
    guard: Option<Guard>,
    scratch: Option<Scratch>,
    limits: Limits,
}

impl Process for Running {
    fn wait(mut self: Box<Self>, observer: &mut dyn Observer) -> Result<Report, Error> {
        let cut_short = self.follow(observer);
        let status = self.supervisor.end();
        drop(self.broker);
        for stream in STREAMS {
            let _ = (0..LAST_READS).all(|_| self.pipes.drain(stream, observer));
        }

        let breach = self.guard.as_ref().and_then(Guard::breach);
        let ending = match (breach, cut_short?, status?) {
            (Some(ending), ..) | (_, Some(ending), _) => ending,
            (.., Some(status)) if libc::WIFEXITED(status) => Ending::Exited(libc::WEXITSTATUS(status)),
            (.., Some(status)) if libc::WTERMSIG(status) == libc::SIGXFSZ => Ending::OverLimit(Limit::FileSize),
            (.., status) => Ending::Signalled(status.map_or(libc::SIGKILL, |status| libc::WTERMSIG(status))),
        };
        Ok(Report { ending })
    }
}

impl Running {
    pub fn start(
        launch: Launch,
        pipes: [OwnedFd; 2],
        broker: Option<Broker>,
        guard: Option<Guard>,
        scratch: Option<Scratch>,
        limits: Limits,
    ) -> Result<Self, Error> {
        let has_namespaces = launch.namespaces.is_some();
        let supervisor = Supervisor::start(launch)?;
        if let Some(broker) = &broker {
            broker.serve(supervisor.pid());
        }
        let pipes = Pipes { fds: pipes, buffer: Vec::with_capacity(64 << 10) };
        Ok(Self { supervisor, broker, pipes, has_namespaces, guard, scratch, limits })
    }

    /// Returns `None` once the command's processes are gone, or the reason to end it.
    fn follow(&mut self, observer: &mut dyn Observer) -> Result<Option<Ending>, Error> {
        let mut next_check = Instant::now() + TICK;
        loop {
            let [ended, exited, stdout, stderr] = self.poll()?;
            if !ended.is_empty() || !exited.is_empty() {
                return Ok(None);
            }
            for (stream, events) in STREAMS.into_iter().zip([stdout, stderr]) {
                if !events.is_empty() {
                    self.pipes.drain(stream, observer);
                }
            }
            if !observer.keep_going() {
                return Ok(Some(Ending::Stopped));
            }
            let now = Instant::now();
            if now >= next_check {
                if let Some(ending) = self.check() {
                    return Ok(Some(ending));
                }
                next_check = now + TICK.max(now.elapsed() * CHECK_SHARE).min(Duration::from_secs(1) + now.elapsed());
            }
        }
    }

    /// The events of the command's end, the supervisor's exit and the two pipes, which never hang up as we hold both ends.
    fn poll(&self) -> Result<[PollFlags; 4], Error> {
        let ended = if self.has_namespaces { self.supervisor.control_socket() } else { self.supervisor.pidfd() };
        let [stdout, stderr] = &self.pipes.fds;
        let fds = [ended, self.supervisor.pidfd(), stdout.as_fd(), stderr.as_fd()];
        let mut fds = fds.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
        match rustix::event::poll(&mut fds, Some(&Timespec { tv_sec: 0, tv_nsec: TICK.subsec_nanos().into() })) {
            Ok(_) | Err(Errno::INTR) => Ok(fds.map(|fd| fd.revents())),
            Err(errno) => Err(errno).during("wait for the command"),
        }
    }

    /// The limit that the command went past, or the change to the workspace that ends it.
    fn check(&self) -> Option<Ending> {
        let usage = process_tree::usage(self.supervisor.pid(), self.limits.processes);
        let limit = if usage.tasks > self.limits.processes {
            Limit::Processes
        } else if usage.memory > self.limits.memory {
            Limit::Memory
        } else if self.scratch.as_ref().is_some_and(|scratch| scratch.exceeds(self.limits.temp)) {
            Limit::Temp
        } else {
            return self.guard.as_ref()?.breach();
        };
        Some(Ending::OverLimit(limit))
    }
}

/// Our ends of the command's two outputs.
struct Pipes {
    fds: [OwnedFd; 2],
    buffer: Vec<u8>,
}

impl Pipes {
    /// Passes on one read. Returns whether there was anything.
    fn drain(&mut self, stream: Stream, observer: &mut dyn Observer) -> bool {
        self.buffer.clear();
        let pipe = &self.fds[stream.index()];
        let any = matches!(rustix::io::read(pipe, rustix::buffer::spare_capacity(&mut self.buffer)), Ok(1..));
        if any {
            observer.output(stream, &self.buffer);
        }
        any
    }
}
