//! The plainest [`Files`]: it allows whatever lies beneath a `Write` grant, and is not safe against races.

use std::fs::File;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, FileType, OFlags};
use rustix::io::Errno;
use toolmoat_confine::{Attempt, Declined, Files, Operation};

pub struct Granted {
    pub root: PathBuf,
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
}

impl Granted {
    fn judge(&self, path: &Path, follow: bool, writes: bool) -> Result<PathBuf, Declined> {
        let beside = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
        let real = path.canonicalize().ok().filter(|_| follow).or_else(beside).ok_or(Declined::Elsewhere)?;
        let inner = real.strip_prefix(&self.root).map_err(|_| Declined::Elsewhere)?;
        let mut places = self.read.iter().filter(|_| !writes).chain(&self.write);
        let is_allowed = !crate::site::is_hidden(inner) && places.any(|place| inner.starts_with(place));
        if is_allowed { Ok(real) } else { Err(Errno::ACCESS.into()) }
    }
}

impl Files for Granted {
    fn perform(&self, operation: Operation<'_>) -> Result<Option<OwnedFd>, Declined> {
        let (name, target) = (|path| self.judge(path, false, true), |path| self.judge(path, true, true));
        match operation {
            Operation::Open { path, .. } if path.is_dir() => return Err(Declined::Elsewhere),
            Operation::Open { path, flags, mode, .. } => {
                let writes = flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::CREATE | OFlags::TRUNC);
                let flags = flags | OFlags::NONBLOCK | OFlags::CLOEXEC;
                return Ok(Some(rustix::fs::open(self.judge(path, true, writes)?, flags, mode)?));
            }
            Operation::MakeDir { path, mode } => rustix::fs::mkdir(name(path)?, mode)?,
            Operation::MakePipe { path, mode } => rustix::fs::mknodat(CWD, name(path)?, FileType::Fifo, mode, 0)?,
            Operation::Remove { path, is_dir: true } => rustix::fs::rmdir(name(path)?)?,
            Operation::Remove { path, .. } => rustix::fs::unlink(name(path)?)?,
            Operation::Rename { from, to, .. } => rustix::fs::rename(name(from)?, name(to)?)?,
            Operation::Link { from, to, .. } => rustix::fs::link(name(from)?, name(to)?)?,
            Operation::Symlink { target, path } => rustix::fs::symlink(target, name(path)?)?,
            Operation::SetMode { path, mode } => rustix::fs::chmod(target(path)?, mode)?,
            Operation::SetTimes { path, times, .. } => {
                rustix::fs::utimensat(CWD, target(path)?, times, AtFlags::empty())?
            }
            Operation::SetSize { path, size } => {
                File::options().write(true).open(target(path)?).unwrap().set_len(size).unwrap()
            }
            Operation::Reinstall { path, mut spare } => {
                std::io::copy(&mut File::open(name(path)?).unwrap(), &mut spare).unwrap();
                spare.set_permissions(PermissionsExt::from_mode(0o755)).unwrap();
                rustix::fs::unlink(path)?;
                rustix::fs::linkat(
                    CWD,
                    format!("/proc/self/fd/{}", spare.as_raw_fd()),
                    CWD,
                    path,
                    AtFlags::SYMLINK_FOLLOW,
                )?;
            }
        }
        Ok(None)
    }

    fn refused(&self, _: Attempt<'_>) {}
}
