//! Answers the calls that seccomp hands to the host, on a thread of the command's own.
//!
//! A call's paths and addresses are copied once, and the broker acts on the copy. It never checks a call and then lets
//! it go on, unless all that it judged is in registers or the kernel's own rules refuse whatever else it could become.
//! The thread has no capability, so it can do no more than the command could unconfined.

mod caller;
mod decode;
mod parse;
mod paths;
mod processes;
mod reply;
mod setup;
mod sockets;

use std::collections::VecDeque;
use std::io::IoSliceMut;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use caller::Caller;
use paths::Paths;
use reply::Reply;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, Shutdown, SocketFlags, SocketType,
};
use rustix::thread::{CapabilitySet, CapabilitySets};
pub use setup::Setup;
use sockets::Sockets;

use super::sys::{self, Launch};
use crate::budget::Slot;
use crate::error::{During, Error};
use crate::files::Files;

/// How often a call that has to wait, as for the other end of a named pipe, is tried again.
const RETRY: Duration = Duration::from_millis(2);
/// Calls that wait at one time.
const MAX_WAITING: usize = 128;
/// How long the host waits for the thread to end. A command can make its last `connect` block until a job has ended.
const MAX_STOP: Duration = Duration::from_secs(2);

/// The host's handle on the broker's thread. Dropping it stops the thread.
pub struct Broker {
    /// The listener arrives here, and shutting it stops the thread.
    socket: Arc<OwnedFd>,
    supervisor: Option<SyncSender<i32>>,
    /// Disconnects when the thread has stopped serving.
    ended: Receiver<()>,
}

impl Broker {
    /// Starts the thread, and has `launch` send it the listener.
    pub fn start(setup: Setup, files: Arc<dyn Files>, launch: &mut Launch) -> Result<Self, Error> {
        let pair = rustix::net::socketpair(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None);
        let (ours, theirs) = pair.during("create a socket pair")?;
        let waits = setup.features.abi.waits_through_signals();
        let flags = if waits { libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV } else { 0 };
        launch.broker = Some((theirs, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | flags));

        let (socket, (sender, supervisor)) = (Arc::new(ours), sync_channel(1));
        let (stop, (running, ended)) = (socket.clone(), sync_channel(0));
        let serve = move || {
            sys::block_signals();
            let is_unprivileged = drop_capabilities().is_ok();
            let (Some(listener), Ok(supervisor)) = (receive_listener(stop.as_fd()), supervisor.recv()) else { return };
            // Once the listener is closed, every brokered call fails.
            if is_unprivileged {
                let sockets = Sockets::new(setup.loopback.clone(), supervisor);
                let (paths, waiting) = (Paths::new(setup, files), Vec::new());
                let mut server = Server { listener: listener.as_fd(), supervisor, paths, sockets, waiting };
                server.run(stop.as_fd());
                // The host need not wait while the spare files are closed.
                drop(running);
            }
        };
        std::thread::Builder::new().name("cmd-broker".into()).spawn(serve).during("start a thread")?;
        Ok(Self { socket, supervisor: Some(sender), ended })
    }

    /// Says whose descendants the command's processes are.
    pub fn serve(&self, supervisor: i32) {
        let _ = self.supervisor.as_ref().map(|sender| sender.try_send(supervisor));
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        self.supervisor = None;
        let _ = rustix::net::shutdown(&*self.socket, Shutdown::Both);
        let _ = self.ended.recv_timeout(MAX_STOP);
    }
}

/// Capabilities belong to a thread, so the rest of the host keeps its own.
fn drop_capabilities() -> rustix::io::Result<()> {
    let held = rustix::thread::capabilities(None)?;
    if held.effective.is_empty() {
        return Ok(());
    }
    rustix::thread::set_capabilities(None, CapabilitySets { effective: CapabilitySet::empty(), ..held })
}

/// The listener that the command's first process sends before it executes its program.
fn receive_listener(socket: BorrowedFd) -> Option<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let mut receive =
        || rustix::net::recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC);
    rustix::io::retry_on_intr(&mut receive).ok()?;
    control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut fds) => fds.next(),
        _ => None,
    })
}

struct Server<'a> {
    listener: BorrowedFd<'a>,
    supervisor: i32,
    paths: Paths,
    sockets: Sockets,
    /// The calls that cannot be answered yet, and what each waits for.
    waiting: Vec<(libc::seccomp_notif, Reply, Slot)>,
}

impl Server<'_> {
    /// A signal can interrupt a call only until it is received, so every call is received before the next is handled.
    /// Seccomp's synchronous wake-up stays off, since it draws the callers of a parallel build to one processor.
    fn run(&mut self, stop: BorrowedFd) {
        let (mut received, mut retried) = (VecDeque::new(), Instant::now());
        loop {
            let pause =
                if received.is_empty() { (!self.waiting.is_empty()).then_some(RETRY) } else { Some(Duration::ZERO) };
            let pause = pause.map(|pause| Timespec { tv_sec: 0, tv_nsec: pause.subsec_nanos().into() });
            let mut fds = [self.listener, stop].map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
            let polled = rustix::event::poll(&mut fds, pause.as_ref());
            let [asked, stopped] = fds.map(|fd| fd.revents());
            if !stopped.is_empty() || asked.contains(PollFlags::HUP) || polled.is_err_and(|errno| errno != Errno::INTR)
            {
                return;
            } else if asked.contains(PollFlags::IN) {
                received.extend(sys::receive_notification(self.listener));
            } else if let Some(call) = received.pop_front() {
                self.handle(&call);
            }
            if !self.waiting.is_empty() && retried.elapsed() >= RETRY {
                self.retry();
                retried = Instant::now();
            }
        }
    }

    fn retry(&mut self) {
        // The others stay in the list meanwhile, since the answer to one end of a pipe releases the other.
        for _ in 0..self.waiting.len() {
            let (call, reply, _slot) = self.waiting.remove(0);
            match reply {
                _ if !sys::notification_is_valid(self.listener, call.id) => {}
                Reply::Retry => self.handle(&call),
                reply => drop(self.answer(&call, Ok(reply))),
            }
        }
    }

    fn handle(&mut self, call: &libc::seccomp_notif) {
        let caller = Caller::new(self.listener, call);
        let reply = match i64::from(call.data.nr) {
            libc::SYS_socket | libc::SYS_bind | libc::SYS_connect | libc::SYS_listen => {
                self.sockets.handle(&caller, &self.paths)
            }
            _ => match decode::file_call(&caller) {
                Ok(Some(decoded)) => self.paths.handle(&caller, decoded),
                Ok(None) => processes::handle(&caller, self.supervisor),
                Err(errno) => decode::undecodable(&caller, errno),
            },
        };
        let carried_out = matches!(reply, Ok(Reply::Done | Reply::File { .. }));
        if !self.answer(call, reply) && carried_out {
            self.paths.note_unanswered(&caller);
        }
    }

    /// Returns whether the caller was still waiting.
    fn answer(&mut self, call: &libc::seccomp_notif, reply: Result<Reply, Errno>) -> bool {
        let (error, flags) = match reply.map(Reply::advance) {
            Ok(Reply::Done) => (0, 0),
            Ok(Reply::Continue) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Ok(Reply::File { file, close_on_exec }) => {
                let waiting = std::mem::take(&mut self.waiting).into_iter();
                self.waiting = waiting.map(|(call, reply, slot)| (call, reply.meet(&file), slot)).collect();
                match sys::answer_with_file(self.listener, call.id, file, close_on_exec) {
                    Ok(()) => return true,
                    Err(error) => (error.raw_os_error().unwrap_or(libc::EIO), 0),
                }
            }
            Ok(later) => match Slot::take().filter(|_| self.waiting.len() < MAX_WAITING) {
                Some(slot) => {
                    self.waiting.push((*call, later, slot));
                    return true;
                }
                None => (libc::ENFILE, 0),
            },
            Err(errno) => (errno.raw_os_error(), 0),
        };
        let answer = libc::seccomp_notif_resp { id: call.id, val: 0, error: -error, flags };
        sys::answer_notification(self.listener, answer).is_ok()
    }
}
