//! Follows a command from its start until the last of its processes is gone.

use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;

use super::broker::{self, Broker};
use super::guard::Guard;
use super::process_tree;
use super::scratch::Scratch;
use super::sys::{Launch, Supervisor};
use super::view::Level;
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

/// A confined command that has started. The fields are dropped in order, so its processes are gone before `guard`
/// scans the workspace and `scratch` is removed.
pub struct Running {
    supervisor: Supervisor,
    pipes: Pipes,
    /// The command has yet to send its seccomp listener over the control socket.
    awaits_listener: bool,
    /// With namespaces, the control socket carries nothing but the news of the command's end.
    has_namespaces: bool,
    broker: Option<Broker>,
    forbidden_mode: u32,
    guard: Guard,
    scratch: Option<Scratch>,
    limits: Limits,
}

impl Process for Running {
    fn wait(mut self: Box<Self>, observer: &mut dyn Observer) -> Result<Report, Error> {
        let cut_short = self.follow(observer);
        let status = self.supervisor.end();
        for stream in STREAMS {
            let _ = (0..LAST_READS).all(|_| self.pipes.drain(stream, observer));
        }

        let breach = self.guard.breach();
        let quarantined = self.guard.quarantine();
        let ending = match (breach, cut_short?, status?) {
            (Some(ending), ..) | (_, Some(ending), _) => ending,
            (.., Some(status)) if libc::WIFEXITED(status) => Ending::Exited(libc::WEXITSTATUS(status)),
            (.., Some(status)) if libc::WTERMSIG(status) == libc::SIGXFSZ => Ending::OverLimit(Limit::FileSize),
            (.., status) => Ending::Signalled(status.map_or(libc::SIGKILL, |status| libc::WTERMSIG(status))),
        };
        Ok(Report { ending, quarantined })
    }
}

impl Running {
    pub fn start(
        launch: Launch,
        pipes: [OwnedFd; 2],
        mut guard: Guard,
        scratch: Option<Scratch>,
        limits: Limits,
        forbidden_mode: u32,
    ) -> Result<Self, Error> {
        let (awaits_listener, has_namespaces) = (launch.brokered, launch.namespaces.is_some());
        let supervisor = Supervisor::start(launch)?;
        guard.needs_quarantine = true;
        let pipes = Pipes { fds: pipes, buffer: Vec::with_capacity(64 << 10) };
        Ok(Self {
            supervisor,
            pipes,
            awaits_listener,
            has_namespaces,
            broker: None,
            forbidden_mode,
            guard,
            scratch,
            limits,
        })
    }

    /// The real paths at and beneath which the command may write.
    fn writable(&self) -> Vec<PathBuf> {
        let granted = self.guard.baseline.view.rules.iter().filter(|(_, rule)| rule.level == Level::Write);
        granted.map(|(path, _)| path).chain(self.scratch.as_ref().map(|scratch| &scratch.path)).cloned().collect()
    }

    /// Returns `None` once the command's processes are gone, or the reason to end it.
    fn follow(&mut self, observer: &mut dyn Observer) -> Result<Option<Ending>, Error> {
        let mut next_check = Instant::now() + TICK;
        loop {
            let [ended, stdout, stderr, asked] = self.poll()?;
            if !ended.is_empty() || (self.has_namespaces && !asked.is_empty()) {
                return Ok(None);
            }
            for (stream, events) in STREAMS.into_iter().zip([stdout, stderr]) {
                if !events.is_empty() {
                    self.pipes.drain(stream, observer);
                }
            }
            self.serve(asked);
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

    /// The events of the supervisor, the two pipes and the broker, or with no broker the supervisor's exit.
    /// We hold both ends of the pipes, so they never hang up.
    fn poll(&self) -> Result<[PollFlags; 4], Error> {
        let asks = self.broker.as_ref().map(|broker| broker.listener.as_fd());
        let asks = asks.or(self.awaits_listener.then(|| self.supervisor.control_socket()));
        let ended = if self.has_namespaces { self.supervisor.control_socket() } else { self.supervisor.pidfd() };
        let [stdout, stderr] = &self.pipes.fds;
        let fds = [ended, stdout.as_fd(), stderr.as_fd(), asks.unwrap_or(self.supervisor.pidfd())];
        let mut fds = fds.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
        match rustix::event::poll(&mut fds, Some(&Timespec { tv_sec: 0, tv_nsec: TICK.subsec_nanos().into() })) {
            Ok(_) | Err(Errno::INTR) => Ok(fds.map(|fd| fd.revents())),
            Err(errno) => Err(errno).during("wait for the command"),
        }
    }

    fn serve(&mut self, events: PollFlags) {
        if events.is_empty() {
            return;
        }
        if std::mem::take(&mut self.awaits_listener) {
            self.broker = broker::receive_listener(self.supervisor.control_socket()).map(|listener| Broker {
                listener,
                supervisor: self.supervisor.pid(),
                writable: self.writable(),
                forbidden_mode: self.forbidden_mode,
            });
        } else if let Some(broker) = self.broker.as_ref().filter(|_| events.contains(PollFlags::IN)) {
            broker.serve();
        } else {
            // The last process under the filter is gone.
            self.broker = None;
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
            return self.guard.breach();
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
        let pipe = &self.fds[usize::from(stream == Stream::Stderr)];
        let any = matches!(rustix::io::read(pipe, rustix::buffer::spare_capacity(&mut self.buffer)), Ok(1..));
        if any {
            observer.output(stream, &self.buffer);
        }
        any
    }
}
