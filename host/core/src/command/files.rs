//! [`CommandFiles`]: carries out a running command's calls through the same view that components use.

use std::io::{Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use toolmoat_confine::{Attempt, Declined, Files, Operation};
use toolmoat_policy::command::Rule;
use toolmoat_policy::workspace::Grant;
use toolmoat_policy::{Capability, Denial, DenialKind};

use super::git;
use super::table::Table;
use crate::ambient;
use crate::gate::Gate;
use crate::workspace::{CommandScope, Denials, FsError, Last, Name, Read, ReadsOutside, View, Workspace};

/// Bytes in a `.npmrc` that is searched for a credential.
const MAX_NPMRC: u64 = 64 << 10;
/// Cargo tries to write these in its home at every start, and does without them. They are refused, but not logged.
const CARGO_LOCKS: [&str; 3] = [".package-cache", ".package-cache-mutate", ".global-cache"];

pub(super) struct CommandFiles {
    /// The workspace, and then the repository of a linked worktree.
    roots: Vec<Root>,
    workspace: Arc<Workspace>,
    hidden_is_empty: bool,
    cargo_locks: Vec<PathBuf>,
    denials: Arc<Denials>,
}

struct Root {
    /// The calls whose paths start so go to this view.
    entrance: PathBuf,
    /// The real path of the view's root.
    path: PathBuf,
    view: View,
}

impl CommandFiles {
    pub(super) fn new(
        gate: &Arc<Gate>,
        table: &Table,
        rule: &Rule,
        denials: Arc<Denials>,
        outside: ReadsOutside,
    ) -> Self {
        let cargo_home = rule.env.iter().filter(|(name, _)| name == "CARGO_HOME");
        let cargo_locks = cargo_home.flat_map(|(_, home)| CARGO_LOCKS.map(|name| Path::new(home).join(name))).collect();
        let root = |workspace: &Arc<Workspace>, entrance: &Path, tool: &Grant, rule: Rule| {
            let scope = CommandScope::new(tool, rule, denials.clone(), outside.clone());
            let view = View::of_command(gate.clone(), workspace.clone(), scope);
            Root { entrance: entrance.to_owned(), path: workspace.real_path().to_owned(), view }
        };
        let (workspace, paths) = (table.workspace.clone(), &gate.config().paths);
        let mut roots = vec![root(&workspace, workspace.real_path(), paths, rule.clone())];
        if let Some(linked) = table.git().linked_worktree(paths, rule) {
            roots.push(root(linked.main, linked.common_dir, &linked.paths, linked.rule));
        }
        Self { roots, workspace, cargo_locks, hidden_is_empty: rule.hidden_is_empty, denials }
    }

    /// The view that `path` enters, and its name there.
    fn enter<'a>(&self, path: &'a Path) -> Result<(&View, Name<'a>), Declined> {
        let bytes = path.as_os_str().as_bytes();
        let is_beneath = |dir: &Path| {
            bytes.strip_prefix(dir.as_os_str().as_bytes()).is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
        };
        let root = self.roots.iter().find(|root| is_beneath(&root.entrance)).ok_or(Declined::Elsewhere)?;
        let mut name = str::from_utf8(&bytes[root.path.as_os_str().len()..]).map_err(|_| Errno::ILSEQ)?;
        while let Some(rest) = name.strip_prefix('/').or_else(|| name.strip_prefix("./")) {
            name = rest;
        }
        Ok((&root.view, Name::at("", if name.is_empty() { "." } else { name })))
    }

    /// Both paths, which must enter the same view.
    fn enter_both<'a>(&self, from: &'a Path, to: &'a Path) -> Result<(&View, Name<'a>, Name<'a>), Declined> {
        let ((view, from), (other, to)) = (self.enter(from)?, self.enter(to)?);
        if std::ptr::eq(view, other) { Ok((view, from, to)) } else { Err(Errno::XDEV.into()) }
    }

    fn open(&self, path: &Path, flags: OFlags, mode: Mode, task: u32) -> Result<OwnedFd, Declined> {
        let (view, name) = self.enter(path)?;
        let last = last(!flags.contains(OFlags::NOFOLLOW) && !flags.contains(OFlags::CREATE | OFlags::EXCL));
        if flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::CREATE | OFlags::TRUNC) {
            return view.write_for_command(name, last, flags, mode).map_err(declined);
        }
        let is_file = match view.read_for_command(name, last).map_err(declined)? {
            Read::Opened(file) => return Ok(file),
            Read::Other => return Err(Declined::Elsewhere),
            Read::Hidden { is_file } => is_file,
        };
        if is_file && let Some(copy) = self.harmless_npmrc(view, name.path) {
            return Ok(copy);
        }
        // Git would record the empty file in place of the real one.
        let is_git = || git::is_git(&ambient::real_path(Path::new(&format!("/proc/{task}/exe"))));
        let is_tracked = || is_file && git::may_be_tracked(self.workspace.real_path(), Path::new(name.path));
        if !self.hidden_is_empty || is_git() || is_tracked() {
            Err(declined(view.refuse_hidden(name)))
        } else if is_file {
            Ok(ambient::open(Path::new("/dev/null")).map_err(|_| Errno::NOENT)?.into())
        } else {
            Err(Errno::NOENT.into())
        }
    }

    /// A copy of a tracked `.npmrc` that holds no credential. Many projects have one, and git has to read it.
    fn harmless_npmrc(&self, view: &View, path: &str) -> Option<OwnedFd> {
        if !git::is_tracked_npmrc(&self.workspace, Path::new(path)) {
            return None;
        }
        let contents = ambient::read_all(&view.open_hidden(path).ok()?, MAX_NPMRC).ok()?;
        if !git::npmrc_is_harmless(str::from_utf8(&contents).ok()?)
            || !view.context().redactor().find(&contents).is_empty()
        {
            return None;
        }
        // The file itself may gain a credential while the command has it open.
        let mut copy = tempfile::tempfile().ok()?;
        copy.write_all(&contents).and_then(|()| copy.rewind()).ok()?;
        Some(copy.into())
    }

    fn change(&self, operation: Operation<'_>) -> Result<Result<(), FsError>, Declined> {
        Ok(match operation {
            Operation::Open { .. } => Err(Errno::INVAL.into()),
            Operation::MakeDir { path, mode } | Operation::MakePipe { path, mode } => {
                let (view, name) = self.enter(path)?;
                view.create_for_command(name, matches!(operation, Operation::MakeDir { .. }), mode)
            }
            Operation::Remove { path, is_dir } => {
                let (view, name) = self.enter(path)?;
                // Programs remove what may not be there, and git does so in its own directory all the time.
                if view.is_absent(name) { Err(Errno::NOENT.into()) } else { view.remove(name, is_dir) }
            }
            Operation::Rename { from, to, replace } => {
                let (view, from, to) = self.enter_both(from, to)?;
                view.move_entry(from, to, replace)
            }
            Operation::Link { from, to, follow } => {
                let (view, from, to) = self.enter_both(from, to)?;
                view.hard_link(from, last(follow), to)
            }
            Operation::Symlink { target, path } => {
                let (view, name) = self.enter(path)?;
                view.create_link(target.to_str().ok_or(Errno::ILSEQ)?, name)
            }
            Operation::SetMode { path, mode } => self.enter(path).map(|(view, name)| view.set_mode(name, mode))?,
            Operation::SetTimes { path, times, follow } => {
                self.enter(path).map(|(view, name)| view.set_times_for_command(name, last(follow), times))?
            }
            Operation::SetSize { path, size } => {
                let (view, name) = self.enter(path)?;
                let file = view.write_for_command(name, Last::Follow, OFlags::WRONLY, Mode::empty());
                file.and_then(|file| Ok(rustix::fs::ftruncate(file, size)?))
            }
            Operation::Reinstall { path, spare } => self.enter(path).map(|(view, name)| view.reinstall(name, spare))?,
        })
    }
}

impl Files for CommandFiles {
    fn perform(&self, operation: Operation<'_>) -> Result<Option<OwnedFd>, Declined> {
        match operation {
            Operation::Open { path, flags, mode, task } => self.open(path, flags, mode, task).map(Some),
            change => self.change(change)?.map(|()| None).map_err(declined),
        }
    }

    fn refused(&self, attempt: Attempt<'_>) {
        if matches!(attempt, Attempt::Change(path) if self.cargo_locks.iter().any(|lock| lock == path)) {
            return;
        }
        let shown =
            |path: &Path| path.strip_prefix(self.workspace.real_path()).unwrap_or(path).to_string_lossy().into_owned();
        let (capability, kind, target, why) = match attempt {
            Attempt::Change(path) => (
                Capability::Workspace,
                DenialKind::OutsideWorkspace,
                shown(path),
                "is outside the workspace; a command may change only its grant, `$HOME` and `$TMPDIR`",
            ),
            Attempt::Connect(address) => (
                Capability::Socket,
                DenialKind::NotGranted,
                address.to_string(),
                "is not on the loopback; a command reaches the network only by way of its rule's `http`",
            ),
            Attempt::Socket(path) => (
                Capability::Socket,
                DenialKind::NotGranted,
                shown(path),
                "is a Unix socket, which a command may have only in `$TMPDIR` and `$HOME`",
            ),
            Attempt::Execute(path) => (
                Capability::Command,
                DenialKind::Unenforceable,
                shown(path),
                "is one new program too many for a single command in this directory; run the command again",
            ),
        };
        let reason = format!("{target:?} {why}");
        self.denials.add(Denial::new(capability, kind, target, reason));
    }
}

fn last(follow: bool) -> Last {
    if follow { Last::Follow } else { Last::Keep }
}

fn declined(error: FsError) -> Declined {
    Declined::Failed(match error {
        FsError::Os(Errno::XDEV) => return Declined::Elsewhere,
        FsError::Os(errno) => errno,
        FsError::Denied(_) => Errno::ACCESS,
        FsError::Special => Errno::PERM,
        FsError::Limit(_) => Errno::DQUOT,
        _ => Errno::IO,
    })
}
