//! [`Spares`]: empty files that a command may execute, for programs that it builds where Landlock has no rule.
//!
//! A rule cannot be added once the command runs, and a directory that holds a hidden entry has none. But a rule belongs
//! to an inode. So a new program is copied into a spare file, which then takes its name.

use std::fs::File;
use std::os::fd::AsFd;
use std::path::PathBuf;

use rustix::fs::{AtFlags, Mode, OFlags};

use super::ruleset::{EXECUTE, READ_FILE, Ruleset};
use super::scratch::Scratch;
use super::sys;
use super::workspace::Workspace;
use crate::budget::Slot;
use crate::error::Error;
use crate::marks::Kind;

#[derive(Default)]
pub struct Spares {
    files: Vec<(File, Slot)>,
    /// Holds them by their numbers, on a file system that has no unnamed files, such as overlayfs before Linux 6.10.
    dir: Option<Scratch>,
}

impl Spares {
    /// Makes up to `count` on the file system of the first of `dirs` that exists, and gives each a rule.
    pub fn create(workspace: &Workspace, dirs: &[PathBuf], count: usize, ruleset: &mut Ruleset) -> Result<Self, Error> {
        let mut spares = Self::default();
        let Some(dir) = dirs.iter().flat_map(|dir| dir.ancestors()).find_map(|dir| workspace.open_dir(dir).ok()) else {
            return Ok(spares);
        };
        let (flags, mode) = (OFlags::WRONLY | OFlags::CLOEXEC, Mode::RUSR | Mode::WUSR);
        let device = |dir: &dyn AsFd| rustix::fs::fstat(dir).ok().map(|found| found.st_dev);
        // The fewer are left, the fewer each command takes, so that none goes without.
        let count = count.min(Slot::left() / 4).max(2);
        while spares.files.len() < count
            && let Some(slot) = Slot::take()
        {
            let file = match &spares.dir {
                None => rustix::fs::openat(&dir, c".", flags | OFlags::TMPFILE, mode),
                Some(own) => rustix::fs::openat(&own.dir, spares.files.len().to_string(), flags | OFlags::CREATE, mode),
            };
            match file {
                Ok(file) => {
                    ruleset.allow_found(&file, Kind::File, READ_FILE | EXECUTE)?;
                    spares.files.push((file.into(), slot));
                }
                Err(_) if spares.files.is_empty() && spares.dir.is_none() => {
                    let Some(own) = Scratch::create().ok().filter(|own| device(&own.dir) == device(&dir)) else {
                        break;
                    };
                    spares.dir = Some(own);
                }
                Err(_) => break,
            }
        }
        Ok(spares)
    }

    /// Spends one on `install`, unless none is left.
    pub fn spend<T>(&mut self, install: impl FnOnce(&File) -> T) -> Option<T> {
        let (file, _slot) = self.files.pop()?;
        let result = install(&file);
        if let Some(own) = &self.dir {
            let _ = rustix::fs::unlinkat(&own.dir, self.files.len().to_string(), AtFlags::empty());
        }
        // The program cannot be executed while any process has it open for writing.
        drop(file);
        sys::wait_for_starts();
        Some(result)
    }
}
