//! Turns a view into the steps that build a command's `/`.
//!
//! The root is one `tmpfs`. It holds the parents of the visible paths, which are mounted on it, and the
//! command's private directories. A hidden entry is covered by an empty one that nobody may open: were it readable,
//! version control would record it in place of the real file.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::path::{Path, PathBuf};

use libc::{MOUNT_ATTR_NODEV, MOUNT_ATTR_NOEXEC, MOUNT_ATTR_NOSUID, MOUNT_ATTR_RDONLY};

use super::ruleset::{self, Rights, Ruleset, SiblingRules};
use super::scanner::beneath;
use super::sys::{Source, Step, c_string};
use super::system;
use super::view::{Level, View};
use super::workspace::Workspace;
use crate::error::Error;
use crate::marks::Kind;
use crate::plan::Plan;

/// The most mounts for one command: one for each grant, and a mask for each hidden entry.
const MAX_MOUNTS: usize = 20_000;

pub const HOME: &str = "/.toolmoat/home";
pub const SHARED_MEMORY: &str = "/dev/shm";
/// Holds the files that the plan's variables name.
pub const ENV_FILES: &str = "/.toolmoat/files";
const SPARE_TEMP: &str = "/.toolmoat/tmp";
const FILE_MASK: &str = "/.toolmoat/file";
const DIR_MASK: &str = "/.toolmoat/dir";

const WRITABLE: u64 = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;
const READ_ONLY: u64 = WRITABLE | MOUNT_ATTR_RDONLY;

pub struct MountBuilder<'a> {
    workspace: &'a Workspace,
    view: &'a View,
    ruleset: &'a Ruleset,
    made: BTreeSet<PathBuf>,
    steps: Vec<Step>,
}

impl<'a> MountBuilder<'a> {
    pub fn new(workspace: &'a Workspace, view: &'a View, ruleset: &'a Ruleset) -> Self {
        Self { workspace, view, ruleset, made: BTreeSet::from(["/".into()]), steps: Vec::new() }
    }

    /// `/tmp`, unless the view has something there. A rule that lets the command write there would cover that too.
    pub fn temp(&self) -> &'static str {
        if self.is_free(Path::new("/tmp")) { "/tmp" } else { SPARE_TEMP }
    }

    /// The directories that the command may change by itself.
    pub fn private_dirs(&self) -> Vec<PathBuf> {
        [HOME, self.temp(), SHARED_MEMORY].map(PathBuf::from).into_iter().filter(|dir| self.is_free(dir)).collect()
    }

    /// `private_proc` lists what to cover in a readable `/proc`. Without it, `/proc` is there only for its links.
    pub fn build(
        mut self,
        plan: &Plan,
        siblings: &SiblingRules,
        user: (u32, u32),
        private_proc: Option<&[PathBuf]>,
    ) -> Result<Vec<Step>, Error> {
        self.create(Path::new(FILE_MASK), Kind::File, 0)?;
        self.create(Path::new(DIR_MASK), Kind::Dir, 0)?;
        self.allow(Path::new("/"), Kind::Dir, ruleset::READ_DIR)?;
        for dir in self.private_dirs() {
            self.create(&dir, Kind::Dir, 0o700)?;
            if let Some(kept) = plan.home.as_ref().filter(|_| dir == Path::new(HOME)) {
                self.bind(Source::Host, kept, &dir, WRITABLE)?;
            }
            self.allow(&dir, Kind::Dir, ruleset::WRITE | self.ruleset.execute)?;
        }
        for (number, (_, content)) in plan.env_files.iter().enumerate() {
            self.file(&Path::new(ENV_FILES).join(number.to_string()), content.clone())?;
        }
        self.devices()?;
        self.proc(private_proc)?;
        self.rules(siblings)?;
        for (path, content) in system::synthetic_etc_files(user.0, user.1, Path::new(HOME)) {
            let path = Path::new(path);
            if self.is_free(path) && !self.view.links.contains_key(path) {
                self.file(path, content.into())?;
            }
        }
        // With no other name left, the masks cannot be given another mode.
        self.steps.push(Step::Remove { path: inside(Path::new(FILE_MASK))?, is_dir: false });
        self.steps.push(Step::Remove { path: inside(Path::new(DIR_MASK))?, is_dir: true });
        Ok(self.steps)
    }

    fn file(&mut self, path: &Path, content: Vec<u8>) -> Result<(), Error> {
        self.create_parents(path)?;
        self.steps.push(Step::File { path: inside(path)?, mode: 0o444, content });
        self.allow(path, Kind::File, ruleset::READ_FILE)
    }

    fn is_free(&self, path: &Path) -> bool {
        self.view.nearest(path).is_none()
            && beneath(&self.view.rules, path).chain(beneath(&self.view.links, path)).next().is_none()
            && !self.workspace.path.starts_with(path)
    }

    fn devices(&mut self) -> Result<(), Error> {
        for device in system::DEVICES.iter().map(Path::new) {
            self.create(device, Kind::File, 0)?;
            self.bind(Source::Host, device, device, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC)?;
        }
        for (name, target) in [("fd", "/proc/self/fd"), ("stdin", "fd/0"), ("stdout", "fd/1"), ("stderr", "fd/2")] {
            self.link(&Path::new("/dev").join(name), Path::new(target))?;
        }
        Ok(())
    }

    fn proc(&mut self, private: Option<&[PathBuf]>) -> Result<(), Error> {
        let path = Path::new("/proc");
        self.create(path, Kind::Dir, 0o555)?;
        let flags = libc::MS_RDONLY | libc::MS_NOSUID | libc::MS_NODEV | libc::MS_NOEXEC;
        // `hidepid` leaves out the supervisor, whose command line is the host's.
        self.steps.push(Step::Mount { kind: c"proc", path: inside(path)?, flags, options: c"hidepid=ptraceable" });
        if let Some(private) = private {
            private.iter().try_for_each(|file| self.mask(file, Kind::File))?;
            self.allow(path, Kind::Dir, ruleset::READ)?;
        }
        Ok(())
    }

    fn rules(&mut self, siblings: &SiblingRules) -> Result<(), Error> {
        let rules = &self.view.rules;
        if rules.len() > MAX_MOUNTS {
            return Err(Error::TooLarge { what: "hidden entries", limit: MAX_MOUNTS });
        }
        for (path, rule) in rules.iter().filter(|(path, _)| !siblings.hidden.contains(*path)) {
            if self.is_on_tmpfs(path) {
                self.create(path, rule.kind, 0o755)?;
            }
            // Landlock refuses every change all the same. A read-only mount would tell `access` that none can be made.
            let attributes = if rule.level == Level::Write { WRITABLE } else { READ_ONLY };
            if rule.level != Level::Hidden {
                let source = self.workspace.relative(path);
                self.bind(
                    if source.is_absolute() { Source::Host } else { Source::Workspace },
                    source,
                    path,
                    attributes,
                )?;
            } else if self.view.has_visible_beneath(path) || self.workspace.path.starts_with(path) {
                let flags = libc::MS_NOSUID | libc::MS_NODEV;
                self.steps.push(Step::Mount { kind: c"tmpfs", path: inside(path)?, flags, options: c"mode=755" });
                self.made.insert(path.to_owned());
            } else {
                self.mask(path, rule.kind)?;
            }
        }
        for (path, target) in &self.view.links {
            if self.is_on_tmpfs(path) && !self.made.contains(path) {
                self.link(path, target)?;
            }
        }
        if self.is_on_tmpfs(&self.workspace.path) {
            self.create(&self.workspace.path, Kind::Dir, 0o755)?;
        }
        Ok(())
    }

    /// Whether `path` lies on a `tmpfs` of ours, where it has to be created.
    fn is_on_tmpfs(&self, path: &Path) -> bool {
        let above = path.parent().and_then(|dir| self.view.nearest(dir));
        above.is_none_or(|(dir, rule)| rule.level == Level::Hidden && self.made.contains(dir))
    }

    fn create_parents(&mut self, path: &Path) -> Result<(), Error> {
        let missing: Vec<&Path> = path.ancestors().skip(1).take_while(|dir| !self.made.contains(*dir)).collect();
        for dir in missing.into_iter().rev() {
            self.made.insert(dir.to_owned());
            self.steps.push(Step::Dir { path: inside(dir)?, mode: 0o755 });
        }
        Ok(())
    }

    fn create(&mut self, path: &Path, kind: Kind, mode: u32) -> Result<(), Error> {
        if self.made.insert(path.to_owned()) {
            self.create_parents(path)?;
            let path = inside(path)?;
            let content = Vec::new();
            self.steps.push(if kind == Kind::Dir {
                Step::Dir { path, mode }
            } else {
                Step::File { path, mode, content }
            });
        }
        Ok(())
    }

    fn link(&mut self, path: &Path, target: &Path) -> Result<(), Error> {
        self.create_parents(path)?;
        self.made.insert(path.to_owned());
        self.steps.push(Step::Link { path: inside(path)?, target: c_string(target)? });
        Ok(())
    }

    fn bind(&mut self, from: Source, source: &Path, path: &Path, attributes: u64) -> Result<(), Error> {
        self.steps.push(Step::Bind { from, source: c_string(source)?, path: inside(path)?, attributes });
        Ok(())
    }

    fn mask(&mut self, path: &Path, kind: Kind) -> Result<(), Error> {
        let mask = if kind == Kind::Dir { DIR_MASK } else { FILE_MASK };
        self.bind(Source::NewRoot, Path::new(&mask[1..]), path, READ_ONLY)
    }

    fn allow(&mut self, path: &Path, kind: Kind, rights: Rights) -> Result<(), Error> {
        self.steps.push(Step::Allow { path: inside(path)?, rights: self.ruleset.supported(rights, kind).bits() });
        Ok(())
    }
}

/// An absolute path as it is seen from the new root.
fn inside(path: &Path) -> Result<CString, Error> {
    c_string(Path::new(".").join(path.strip_prefix("/").unwrap_or(path)))
}
