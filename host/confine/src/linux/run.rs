//! Follows a command from its start until the last of its processes is gone.

use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;

use super::broker::{self, Broker};
use super::guard::Guard;
use super::scratch::Scratch;
use super::sys::Keeper;
use super::view::Level;
use super::{During, Prepared, family};
use crate::{Ending, Error, Limit, Limits, Observer, Report, Stream};

/// How often the observer is asked, and at most how often the limits and the workspace are looked at.
const TICK: Duration = Duration::from_millis(20);
/// Looking takes at most one part in this many of the time.
const LOOK_SHARE: u32 = 20;
/// More reads than a full pipe takes. A process that outlived a killed keeper could go on writing for ever.
const LAST_READS: usize = 1024;
const STREAMS: [Stream; 2] = [Stream::Stdout, Stream::Stderr];

impl Prepared<'_> {
    /// Runs the command to its end, on this thread. When this returns or unwinds, none of its processes is left.
    pub fn run(self, observer: &mut dyn Observer) -> Result<Report, Error> {
        let Self { machine, launch, pipes, guard, scratch, limits } = self;
        let writable = guard.start.view.places.iter().filter(|(_, place)| place.level == Level::Write).map(|(path, _)| path);
        let mut run = Run {
            writable: writable.chain(scratch.as_ref().map(|scratch| &scratch.path)).cloned().collect(),
            forbidden_mode: machine.setting.forbidden_mode(),
            awaits_listener: launch.brokered,
            enclosed: launch.namespaces.is_some(),
            keeper: Keeper::start(launch)?,
            broker: None,
            pipes: Pipes { fds: pipes, buffer: Vec::with_capacity(64 << 10) },
            guard: &guard,
            scratch: scratch.as_ref(),
            limits,
        };
        let cut_short = run.follow(observer);
        let status = run.keeper.end();
        for stream in STREAMS {
            let _ = (0..LAST_READS).all(|_| run.pipes.drain(stream, observer));
        }

        let breach = guard.breach();
        let set_aside = guard.set_aside();
        let ending = match (breach, cut_short?, status?) {
            (Some(ending), ..) | (_, Some(ending), _) => ending,
            (.., Some(status)) if libc::WIFEXITED(status) => Ending::Exited(libc::WEXITSTATUS(status)),
            (.., Some(status)) if libc::WTERMSIG(status) == libc::SIGXFSZ => Ending::OverLimit(Limit::FileSize),
            (.., status) => Ending::Signalled(status.map_or(libc::SIGKILL, |status| libc::WTERMSIG(status))),
        };
        Ok(Report { ending, set_aside })
    }
}

struct Run<'a> {
    keeper: Keeper,
    pipes: Pipes,
    awaits_listener: bool,
    /// It has namespaces, so the lifeline carries nothing but the news of its end.
    enclosed: bool,
    broker: Option<Broker>,
    writable: Vec<std::path::PathBuf>,
    forbidden_mode: u32,
    guard: &'a Guard<'a>,
    scratch: Option<&'a Scratch>,
    limits: Limits,
}

impl Run<'_> {
    /// Returns `None` once the command's processes are gone, or the reason to end it.
    fn follow(&mut self, observer: &mut dyn Observer) -> Result<Option<Ending>, Error> {
        let mut next_look = Instant::now() + TICK;
        loop {
            let [ended, stdout, stderr, asked] = self.wait()?;
            if !ended.is_empty() || (self.enclosed && !asked.is_empty()) {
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
            if now >= next_look {
                if let Some(ending) = self.look() {
                    return Ok(Some(ending));
                }
                next_look = now + TICK.max(now.elapsed() * LOOK_SHARE).min(Duration::from_secs(1) + now.elapsed());
            }
        }
    }

    /// The events of the keeper, the two pipes and the broker, or with no broker the keeper's exit.
    /// We hold both ends of the pipes, so they never hang up.
    fn wait(&self) -> Result<[PollFlags; 4], Error> {
        let asks = self.broker.as_ref().map(|broker| broker.listener.as_fd());
        let asks = asks.or(self.awaits_listener.then(|| self.keeper.lifeline()));
        let ended = if self.enclosed { self.keeper.lifeline() } else { self.keeper.pidfd() };
        let [stdout, stderr] = &self.pipes.fds;
        let fds = [ended, stdout.as_fd(), stderr.as_fd(), asks.unwrap_or(self.keeper.pidfd())];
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
            self.broker = broker::receive_listener(self.keeper.lifeline()).map(|listener| Broker {
                listener,
                keeper: self.keeper.pid(),
                writable: std::mem::take(&mut self.writable),
                forbidden_mode: self.forbidden_mode,
            });
        } else if let Some(broker) = self.broker.as_ref().filter(|_| events.contains(PollFlags::IN)) {
            broker.serve();
        } else {
            // The last process under the filter is gone.
            self.broker = None;
        }
    }

    fn look(&self) -> Option<Ending> {
        let census = family::census(self.keeper.pid(), self.limits.processes);
        let limit = if census.tasks > self.limits.processes {
            Limit::Processes
        } else if census.memory > self.limits.memory {
            Limit::Memory
        } else if self.scratch.is_some_and(|scratch| scratch.exceeds(self.limits.temp)) {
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
