//! A command's private directories and files, which it changes without the broker.

use std::ffi::{CString, OsStr, OsString};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use super::mounts::{self, MountBuilder};
use super::ruleset::{self, Ruleset};
use super::scratch::Scratch;
use super::sys::c_string;
use crate::error::{During, Error};
use crate::marks::Kind;
use crate::plan::Plan;

/// Where they are, as the command names them.
pub struct Private {
    pub home: PathBuf,
    temp: PathBuf,
    /// Holds the plan's `env_files`, by their numbers.
    files: PathBuf,
    pub dirs: Vec<PathBuf>,
}

impl Private {
    /// With namespaces, the steps of `mounts` make them.
    pub fn mounted(mounts: &MountBuilder) -> Self {
        let (home, temp, files) = (mounts::HOME.into(), mounts.temp().into(), mounts::ENV_FILES.into());
        Self { home, temp, files, dirs: mounts.private_dirs() }
    }

    /// Without namespaces they are in `scratch`, but for a home that is kept.
    pub fn in_scratch(scratch: &Scratch, plan: &Plan, ruleset: &mut Ruleset) -> Result<Self, Error> {
        ruleset.allow(scratch.dir.as_fd(), Kind::Dir, ruleset::WRITE | ruleset.execute)?;
        if let Some(kept) = &plan.home {
            let dir = std::fs::File::open(kept).during("open the kept home directory")?;
            ruleset.allow(dir.as_fd(), Kind::Dir, ruleset::WRITE | ruleset.execute)?;
        }
        let (temp, files) = (scratch.path.clone(), scratch.path.join(".toolmoat"));
        for (number, (_, content)) in plan.env_files.iter().enumerate() {
            let store = || std::fs::write(files.join(number.to_string()), content);
            std::fs::create_dir_all(&files).and_then(|()| store()).during("store a file for the command")?;
        }
        let dirs = plan.home.iter().chain([&temp]).cloned().collect();
        Ok(Self { home: plan.home.as_ref().unwrap_or(&temp).clone(), temp, files, dirs })
    }

    /// The plan's variables, and those of ours that it does not set.
    pub fn environment(&self, plan: &Plan) -> Result<Vec<CString>, Error> {
        let variable = |name: &OsStr, value: &Path| c_string(OsString::from_iter([name, "=".as_ref(), value.as_ref()]));
        let files = plan.env_files.iter().enumerate().map(|(at, (name, _))| (&**name, self.files.join(at.to_string())));
        let ours = [("HOME", &self.home), ("TMPDIR", &self.temp)].map(|(name, dir)| (OsStr::new(name), dir.clone()));
        let unset = ours.into_iter().chain(files).filter(|(name, _)| plan.env.iter().all(|(other, _)| other != name));
        let given = plan.env.iter().map(|(name, value)| variable(name, value.as_ref()));
        given.chain(unset.map(|(name, path)| variable(name, &path))).collect()
    }
}
