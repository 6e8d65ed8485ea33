//! What the index knows of one marked entry, and of one directory that it cannot watch.

use std::os::fd::AsFd;
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::fs::{AtFlags, Stat, StatxFlags};

use crate::Kind;
use crate::linux::Workspace;

/// The entries of a git directory that name programs for git to run, or send it to another directory for them.
const GIT_CONTROLS: [&str; 5] = ["config", "config.worktree", "hooks", "commondir", "gitdir"];

/// Why an entry is marked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Hidden,
    Protected,
    HiddenAndProtected,
    /// Stays protected even where a grant opens the `.git` around it.
    GitControl,
    /// A directory that the host cannot list.
    Unreadable,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Entry {
    pub role: Role,
    pub kind: Kind,
    /// Its inode number and time of birth, which tell it from a file that took its name.
    pub identity: Option<(u64, i64, u32)>,
}

impl Entry {
    pub fn judge(workspace: &Workspace, path: &Path, kind: Kind, in_protected: bool) -> Option<Self> {
        let marks = (workspace.judge)(path, kind);
        let role = match (marks.hidden, marks.protected && !in_protected) {
            (true, true) => Role::HiddenAndProtected,
            (true, false) => Role::Hidden,
            (false, true) => Role::Protected,
            (false, false) if in_protected && is_git_control(path, kind) => Role::GitControl,
            (false, false) => return None,
        };
        Some(Self { role, kind, identity: identity(workspace, path) })
    }

    pub fn unreadable(workspace: &Workspace, path: &Path) -> Self {
        Self { role: Role::Unreadable, kind: Kind::Dir, identity: identity(workspace, path) }
    }

    pub fn is_hidden(&self) -> bool {
        matches!(self.role, Role::Hidden | Role::HiddenAndProtected | Role::Unreadable)
    }

    pub fn is_protected(&self) -> bool {
        matches!(self.role, Role::Protected | Role::HiddenAndProtected | Role::GitControl)
    }
}

fn identity(workspace: &Workspace, path: &Path) -> Option<(u64, i64, u32)> {
    let wanted = StatxFlags::INO | StatxFlags::BTIME;
    let found = rustix::fs::statx(workspace.root(), path, AtFlags::SYMLINK_NOFOLLOW, wanted).ok()?;
    Some((found.stx_ino, found.stx_btime.tv_sec, found.stx_btime.tv_nsec))
}

/// Submodules and linked worktrees have git directories of their own inside `.git`.
fn is_git_control(path: &Path, kind: Kind) -> bool {
    let names = path.iter().map(|name| name.to_string_lossy().to_ascii_lowercase());
    let inside: Vec<String> = names.skip_while(|name| name != ".git").skip(1).collect();
    let Some((name, dirs)) = inside.split_last() else { return false };
    let nests = |name: &String| name == "modules" || name == "worktrees";
    // A branch may be called `config`.
    let in_refs = dirs.windows(2).any(|pair| pair[0] == "refs" && ["heads", "tags", "remotes"].contains(&&*pair[1]));
    match dirs.first() {
        None => GIT_CONTROLS.contains(&name.as_str()) || (nests(name) && kind == Kind::Link),
        Some(first) if nests(first) => {
            kind == Kind::Link || (dirs.len() > 1 && GIT_CONTROLS.contains(&name.as_str()) && !in_refs)
        }
        Some(_) => false,
    }
}

/// A directory's inode and time of last change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp(u64, u64, Duration);

impl Stamp {
    fn of(stat: &Stat) -> Self {
        Self(stat.st_dev, stat.st_ino, Duration::new(stat.st_ctime as u64, stat.st_ctime_nsec as u32))
    }

    pub fn at(workspace: &Workspace, path: &Path) -> Option<Self> {
        let flags = AtFlags::SYMLINK_NOFOLLOW | AtFlags::EMPTY_PATH;
        rustix::fs::statat(workspace.root(), path, flags).ok().map(|stat| Self::of(&stat))
    }

    /// `None` while the last change is so recent that another could get the same time.
    pub fn settled(dir: impl AsFd) -> rustix::io::Result<Option<Self>> {
        // Looking `.` up fails in a directory that can be listed but not searched.
        let stamp = Self::of(&rustix::fs::statat(dir, c".", AtFlags::empty())?);
        let step = if stamp.2.subsec_nanos() == 0 { Duration::from_secs(3) } else { Duration::from_millis(25) };
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Ok((now.saturating_sub(stamp.2) > step).then_some(stamp))
    }
}
