//! Takes each call on files to where it belongs: to the caller's [`Files`], to the kernel, or to a refusal.

use std::collections::HashMap;

use std::os::fd::OwnedFd;
use std::path::{Component, Path};
use std::sync::Arc;

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags};
use rustix::io::{Errno, Result};

use super::caller::{Caller, Place, Real};
use super::decode::FileCall;
use super::reply::Reply;
use super::setup::Setup;
use crate::files::{Attempt, Declined, Files, Operation};
use crate::linux::filter::Reads;
use crate::linux::view::Level;
use crate::linux::workspace::{Workspace, by_descriptor};
use crate::linux::{streams, system};

/// Calls that were carried out and whose answer is remembered, because a signal took their caller away.
const MAX_UNANSWERED: usize = 1024;

pub struct Paths {
    setup: Setup,
    pub files: Arc<dyn Files>,
    /// By thread. Before Linux 5.19 a signal interrupts a call even after it was received, and the call is made again.
    unanswered: HashMap<u32, u64>,
}

type Performed = std::result::Result<Option<OwnedFd>, Declined>;

/// What came of offering a call to the [`Files`].
enum Offered<const N: usize> {
    Done(Option<OwnedFd>),
    /// The call is outside the workspace. This is where its paths really lead.
    Elsewhere([Real; N]),
}

impl Paths {
    pub fn new(setup: Setup, files: Arc<dyn Files>) -> Self {
        Self { setup, files, unanswered: HashMap::new() }
    }

    pub fn note_unanswered(&mut self, caller: &Caller) {
        if self.unanswered.len() < MAX_UNANSWERED && !self.setup.features.abi.waits_through_signals() {
            self.unanswered.insert(caller.id(), caller.fingerprint());
        }
    }

    pub fn handle(&mut self, caller: &Caller, call: FileCall) -> Result<Reply> {
        let is_repeated = self.unanswered.get(&caller.id()) == Some(&caller.fingerprint());
        if is_repeated {
            self.unanswered.remove(&caller.id());
        }
        match call {
            FileCall::Open { place, flags, mode } => {
                self.open(caller, &place, if is_repeated { flags - OFlags::EXCL } else { flags }, mode)
            }
            FileCall::Execute { place } => Ok(self.execute(caller, &place)),
            _ if is_repeated => Ok(Reply::Done),
            FileCall::MakeDir { place, mode } => {
                let mode = caller.masked(mode)?;
                self.create(caller, &place, |path| self.files.perform(Operation::MakeDir { path, mode }))
            }
            FileCall::MakeNode { place, mode } => {
                let (kind, mode) = (mode as u32 & libc::S_IFMT, caller.masked(mode)?);
                let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
                self.create(caller, &place, |path| match kind {
                    libc::S_IFIFO => self.files.perform(Operation::MakePipe { path, mode }),
                    libc::S_IFREG | 0 => self.files.perform(Operation::Open { path, flags, mode, task: caller.id() }),
                    _ => Err(Declined::Elsewhere),
                })
            }
            FileCall::Symlink { target, place } => {
                self.create(caller, &place, |path| self.files.perform(Operation::Symlink { target: &target, path }))
            }
            FileCall::Remove { place, .. } if self.is_lone_mount(&place.path) => Err(Errno::BUSY),
            FileCall::Rename { from, to, .. } if self.is_lone_mount(&from.path) || self.is_lone_mount(&to.path) => {
                Err(Errno::BUSY)
            }
            FileCall::Remove { place, is_dir } => {
                match self.offer(caller, [&place], |[path]| self.files.perform(Operation::Remove { path, is_dir }))? {
                    Offered::Done(_) => Ok(Reply::Done),
                    Offered::Elsewhere([real]) if real.entry.is_none() => Ok(Reply::Continue),
                    Offered::Elsewhere([real]) => self.leave_to_kernel(&real),
                }
            }
            FileCall::Rename { from, to, flags } => {
                self.rename_or_link(caller, [&from, &to], true, |[from, to]| match flags {
                    0 | libc::RENAME_NOREPLACE => {
                        self.files.perform(Operation::Rename { from, to, replace: flags == 0 })
                    }
                    // As on a file system that cannot exchange two entries.
                    _ if to.starts_with(&self.workspace().path) => Err(Errno::INVAL.into()),
                    _ => Err(Declined::Elsewhere),
                })
            }
            FileCall::Link { from, to } => {
                let follow = from.follow;
                self.rename_or_link(caller, [&from, &to], false, |[from, to]| {
                    self.files.perform(Operation::Link { from, to, follow })
                })
            }
            FileCall::SetMode { mode, .. } if mode & self.setup.features.forbidden_mode() != 0 => Err(Errno::PERM),
            FileCall::SetMode { place, mode } => {
                let mode = Mode::from_raw_mode(mode);
                let offer = |path: &Path| self.files.perform(Operation::SetMode { path, mode });
                self.change_metadata(caller, &place, offer, |path| rustix::fs::chmod(path, mode))
            }
            FileCall::SetTimes { place, ref times } => {
                let offer = |path: &Path| self.files.perform(Operation::SetTimes { path, times, follow: place.follow });
                self.change_metadata(caller, &place, offer, |path| {
                    rustix::fs::utimensat(CWD, path, times, AtFlags::empty())
                })
            }
            FileCall::SetSize { place, size } => {
                let size = u64::try_from(size).map_err(|_| Errno::INVAL)?;
                if size > self.setup.file_size {
                    return Err(Errno::FBIG);
                }
                let offer = |path: &Path| self.files.perform(Operation::SetSize { path, size });
                self.change_metadata(caller, &place, offer, |path| {
                    let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
                    rustix::fs::ftruncate(rustix::fs::open(path, flags, Mode::empty())?, size)
                })
            }
        }
    }

    fn workspace(&self) -> &Workspace {
        self.setup.index.workspace()
    }

    pub fn is_private(&self, path: &Path) -> bool {
        self.setup.private.dirs.iter().any(|dir| path.starts_with(dir))
    }

    /// Offers a call under its paths as they are written, and then under their real ones, which a link outside may lead
    /// back into the workspace. The [`Files`] resolve and judge whatever they are given, so a wrong path is no danger.
    fn offer<const N: usize>(
        &self,
        caller: &Caller,
        places: [&Place; N],
        perform: impl Fn([&Path; N]) -> Performed,
    ) -> Result<Offered<N>> {
        let attempt = |paths: [&Path; N]| {
            if paths.iter().any(|path| self.is_private(path)) || places.iter().any(|place| place.is_nameless(caller)) {
                return Ok(None);
            }
            caller.confirm()?;
            match perform(paths) {
                Ok(file) => Ok(Some(Offered::Done(file))),
                Err(Declined::Failed(errno)) => Err(errno),
                Err(Declined::Elsewhere) => Ok(None),
            }
        };
        let written = places.map(|place| &*place.path);
        if let Some(done) = attempt(written)? {
            return Ok(done);
        }
        let reals = places.map(|place| caller.resolve(place));
        let paths = reals.each_ref().map(|real| &*real.path);
        let done = if paths == written { None } else { attempt(paths)? };
        Ok(done.unwrap_or(Offered::Elsewhere(reals)))
    }

    /// Whether `path` is a granted entry whose directory is not in the view, and so is mounted by itself. The mount
    /// would go on showing the old entry after it was removed.
    fn is_lone_mount(&self, path: &Path) -> bool {
        let view = &self.setup.view;
        self.setup.features.namespaces
            && view.rules.get(path).is_some_and(|rule| rule.level == Level::Write)
            && *path != self.workspace().path
            && path.parent().is_some_and(|dir| view.level(dir) == Level::Hidden)
    }

    /// Lets the kernel judge a change in a private directory or to a device, and refuses any other.
    fn leave_to_kernel(&self, real: &Real) -> Result<Reply> {
        let path = &real.path;
        let is_device = path.starts_with("/dev") && !path.starts_with("/dev/shm");
        if self.is_private(path) || !path.is_absolute() || is_device || path.starts_with("/proc") {
            return Ok(Reply::Continue);
        }
        self.refuse(path)
    }

    fn refuse(&self, path: &Path) -> Result<Reply> {
        self.files.refused(Attempt::Change(path));
        Err(Errno::ACCESS)
    }

    fn create(&self, caller: &Caller, place: &Place, perform: impl Fn(&Path) -> Performed) -> Result<Reply> {
        match self.offer(caller, [place], |[path]| perform(path))? {
            Offered::Done(_) => Ok(Reply::Done),
            // `mkdir -p` asks for every directory on its way.
            Offered::Elsewhere([real]) if real.entry.is_some() => Err(Errno::EXIST),
            Offered::Elsewhere([real]) => self.leave_to_kernel(&real),
        }
    }

    /// The workspace counts as a file system of its own, so programs copy across its edge.
    fn rename_or_link(
        &self,
        caller: &Caller,
        places: [&Place; 2],
        removes_first: bool,
        perform: impl Fn([&Path; 2]) -> Performed,
    ) -> Result<Reply> {
        let Offered::Elsewhere([from, to]) = self.offer(caller, places, perform)? else { return Ok(Reply::Done) };
        let is_outside = |path: &&Path| !self.is_private(path) && !path.starts_with(&self.workspace().path);
        match removes_first.then_some(&*from.path).into_iter().chain([&*to.path]).find(is_outside) {
            Some(path) => self.refuse(path),
            None if self.is_private(&from.path) && self.is_private(&to.path) => Ok(Reply::Continue),
            None => Err(Errno::XDEV),
        }
    }

    /// Landlock does not judge these calls, so the kernel never goes on with one. In a private directory the broker
    /// makes the change, on the very entry whose place it has checked.
    fn change_metadata(
        &self,
        caller: &Caller,
        place: &Place,
        perform: impl Fn(&Path) -> Performed,
        change: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<Reply> {
        let Offered::Elsewhere([real]) = self.offer(caller, [place], |[path]| perform(path))? else {
            return Ok(Reply::Done);
        };
        let entry = real.entry.as_ref().ok_or(Errno::NOENT)?;
        // An open file that has lost its name may be another program's, so its contents are never changed.
        let was_ours = !real.path.is_absolute()
            || real.path.starts_with(&self.workspace().path)
            || real.path.as_os_str().as_encoded_bytes().starts_with(b"/memfd:");
        let is_harmless = was_ours && place.is_nameless(caller) && caller.number() != libc::SYS_truncate;
        let is_still_nameless =
            || !real.path.is_absolute() || rustix::fs::fstat(entry).is_ok_and(|it| it.st_nlink == 0);
        let may_change = self.is_private(&real.path) || (is_harmless && is_still_nameless());
        if !may_change {
            return if real.path.starts_with("/dev") { Err(Errno::PERM) } else { self.refuse(&real.path) };
        }
        caller.confirm()?;
        change(&by_descriptor(entry)).map(|()| Reply::Done)
    }

    fn open(&self, caller: &Caller, place: &Place, flags: OFlags, mode: u64) -> Result<Reply> {
        let only_reads = !flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::CREATE | OFlags::TRUNC);
        let close_on_exec = flags.contains(OFlags::CLOEXEC);
        if only_reads && let Some(text) = self.stand_in(&place.path) {
            let file = streams::sealed_file(c"stand-in", text.as_bytes()).map_err(|_| Errno::NOMEM)?;
            return Ok(Reply::File { file, close_on_exec });
        }
        if (only_reads && self.kernel_can_read(&place.path))
            || system::DEVICES.iter().any(|it| place.path == Path::new(it))
        {
            return Ok(Reply::Continue);
        }
        let offered = self.offer(caller, [place], |[path]| {
            if flags.contains(OFlags::TMPFILE) {
                // As on a file system that has no unnamed files.
                let is_inside = path.starts_with(&self.workspace().path);
                return Err(if is_inside { Errno::OPNOTSUPP.into() } else { Declined::Elsewhere });
            }
            let mode = if flags.contains(OFlags::CREATE) { caller.masked(mode)? } else { Mode::empty() };
            self.files.perform(Operation::Open { path, flags, mode, task: caller.id() })
        });
        let waits = !flags.contains(OFlags::NONBLOCK);
        match offered {
            // Nobody reads the named pipe yet.
            Err(Errno::NXIO) if waits => Ok(Reply::Retry),
            Err(errno) => Err(errno),
            Ok(Offered::Done(file)) => {
                let file = file.ok_or(Errno::IO)?;
                rustix::fs::fcntl_setfl(&file, flags & (OFlags::APPEND | OFlags::NONBLOCK))?;
                let is_pipe = || rustix::fs::fstat(&file).is_ok_and(|it| FileType::from_raw_mode(it.st_mode).is_fifo());
                Ok(match only_reads && waits && is_pipe() {
                    true => Reply::Pipe { file, close_on_exec },
                    false => Reply::File { file, close_on_exec },
                })
            }
            Ok(Offered::Elsewhere(_)) if only_reads || place.is_nameless(caller) => Ok(Reply::Continue),
            Ok(Offered::Elsewhere([real])) => self.leave_to_kernel(&real),
        }
    }

    /// Without namespaces, the made-up text for a file of `/etc` that names users and hosts.
    fn stand_in(&self, path: &Path) -> Option<String> {
        if self.setup.features.namespaces || !path.starts_with("/etc") || self.setup.view.level(path) != Level::Hidden {
            return None;
        }
        let (uid, gid) = system::user();
        let files = system::synthetic_etc_files(uid, gid, &self.setup.private.home);
        files.into_iter().find_map(|(name, text)| (path == Path::new(name)).then_some(text))
    }

    /// Whether a read of `path` gains nothing from the broker. A wrong guess only makes it fail.
    fn kernel_can_read(&self, path: &Path) -> bool {
        let workspace = self.workspace();
        if self.setup.reads != Reads::All {
            return true;
        }
        let Ok(inner) = path.strip_prefix(&workspace.path) else {
            // A test may link from its temporary directory to what it has just built.
            return !self.is_private(path);
        };
        !inner.components().any(|part| part == Component::ParentDir)
            && self.setup.floor.covers(workspace, inner)
            && self.setup.view.level(path) != Level::Hidden
            && !workspace.passes_link(inner)
    }

    /// Puts a new program into a file that has a rule. The kernel then judges the call as it would have anyway.
    fn execute(&mut self, caller: &Caller, place: &Place) -> Reply {
        let Real { path, entry: Some(entry) } = caller.resolve(place) else { return Reply::Continue };
        let Setup { index, floor, spares, view, .. } = &mut self.setup;
        let Ok(inner) = path.strip_prefix(&index.workspace().path) else { return Reply::Continue };
        let is_program = |mode| FileType::from_raw_mode(mode).is_file() && mode & 0o111 != 0;
        if rustix::fs::fstat(entry).is_ok_and(|found| is_program(found.st_mode))
            && !floor.covers(index.workspace(), inner)
            && view.nearest(&path).is_none_or(|(_, rule)| rule.level != Level::Hidden)
            && caller.confirm().is_ok()
            && spares.spend(|spare| self.files.perform(Operation::Reinstall { path: &path, spare })).is_none()
        {
            self.files.refused(Attempt::Execute(&path));
        }
        Reply::Continue
    }
}
