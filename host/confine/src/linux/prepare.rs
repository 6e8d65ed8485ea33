//! Gathers all that one command needs into a [`Launch`], before anything is started.

use std::ffi::{CString, OsStr, OsString};
use std::fs::File;
use std::io::{Seek, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{MemfdFlags, Mode, OFlags, ResolveFlags, SealFlags};
use rustix::io::Errno;

use super::baseline::Baseline;
use super::guard::Guard;
use super::index::Index;
use super::mounts::{self, MountBuilder};
use super::platform::Platform;
use super::ruleset::{self, Ruleset, SiblingRules};
use super::run::Running;
use super::scanner::Marked;
use super::scratch::Scratch;
use super::sys::{Launch, Namespaces, c_string};
use super::view::{Level, View};
use super::workspace::{Workspace, by_descriptor};
use super::{interpreter, process_tree, system};
use crate::child::Child;
use crate::error::{During, Error};
use crate::marks::Kind;
use crate::plan::{Limits, Plan, Programs};

/// With namespaces, hidden files get sibling rules if that takes at most this many, and masks otherwise.
const CHEAP_SIBLING_RULES: usize = 512;
/// The most rules in the base mode, where sibling rules are the only way to hide an entry.
const MAX_SIBLING_RULES: usize = 500_000;
/// The most files and directories in a command's private directories, where there are namespaces.
const MAX_TEMP_FILES: u64 = 1_000_000;
/// How many processes and threads the user's other programs may add while a command runs in the base mode.
const SPARE_TASKS: u64 = 4096;

/// A command whose rules are worked out, ready to start.
pub struct Prepared {
    forbidden_mode: u32,
    launch: Launch,
    /// Our ends of its standard output and standard error.
    pipes: [OwnedFd; 2],
    guard: Guard,
    /// Its private directory in the base mode.
    scratch: Option<Scratch>,
    limits: Limits,
}

impl Prepared {
    pub(super) fn new(
        platform: &Platform,
        index: &Index,
        plan: &Plan,
        marked: Marked,
        writers: &[Arc<Baseline>],
        network: bool,
    ) -> Result<Self, Error> {
        let workspace = index.workspace();
        let mut view = platform.system.clone();
        let executable = view.add_outside(workspace, plan, &programs(plan))?;
        view.add_workspace(workspace, &plan.grants, &marked);
        let (cwd, cwd_path) = working_directory(workspace, &view, &plan.cwd)?;
        let mut siblings = if platform.features.namespaces {
            sibling_rules_if_cheap(workspace, &view)
        } else {
            sibling_rules(workspace, &view)?
        };
        let mut ruleset = build_ruleset(platform, workspace, plan, &view, &siblings, &executable)?;
        siblings.release();

        let (mut namespaces, mut scratch) = (None, None);
        let (dir, home, temp) = if platform.features.namespaces {
            let mounts = MountBuilder::new(workspace, &view, &ruleset);
            let temp = mounts.temp();
            namespaces = Some(plan_namespaces(platform, mounts, &siblings, &cwd_path, plan.limits, network)?);
            (workspace.root().try_clone_to_owned().during("copy a descriptor")?, mounts::HOME.into(), temp.into())
        } else {
            let scratch = scratch.insert(Scratch::create().during("create a temporary directory")?);
            ruleset.allow(scratch.dir.as_fd(), Kind::Dir, ruleset::WRITE | ruleset.execute)?;
            (cwd, scratch.path.clone(), scratch.path.clone())
        };

        let ((out, stdout), (err, stderr)) = (pipe()?, pipe()?);
        let launch = Launch {
            dir,
            program: Some(c_string(&plan.program)?),
            argv: plan.argv.iter().map(c_string).collect::<Result<_, _>>()?,
            env: environment(plan, &home, &temp)?,
            stdin: input(&plan.stdin).during("store the standard input")?,
            stdout,
            stderr,
            ruleset: ruleset.into_fd()?,
            proc_files: if network { &[] } else { system::PROC_FILES },
            filter: platform.filter(network),
            brokered: platform.features.brokered,
            rlimits: rlimits(plan.limits, namespaces.is_some()),
            namespaces,
        };
        let guard = Guard::new(index, Baseline::new(workspace, view, marked, writers), siblings);
        Ok(Self {
            forbidden_mode: platform.features.forbidden_mode(),
            launch,
            pipes: [out, err],
            guard,
            scratch,
            limits: plan.limits,
        })
    }

    /// The layers that will confine it. If one of them cannot be applied, it does not start.
    pub fn layers(&self) -> Vec<&'static str> {
        let mut layers = vec!["landlock", "seccomp"];
        if let Some(namespaces) = &self.launch.namespaces {
            layers.extend(["user-namespace", "mount-namespace", "pid-namespace", "ipc-namespace"]);
            layers.extend(namespaces.network.then_some("network-namespace"));
        }
        layers
    }

    /// Starts the command. Follow it with [`Child::wait`].
    pub fn spawn(self) -> Result<Child, Error> {
        let Self { forbidden_mode, launch, pipes, guard, scratch, limits } = self;
        Running::start(launch, pipes, guard, scratch, limits, forbidden_mode).map(Child::new)
    }

    /// Has the process test its confinement in place of running a program.
    pub(super) fn into_self_test(mut self) -> Self {
        self.launch.program = None;
        self.guard.scans = false;
        self
    }
}

/// The files that the command must be able to execute, wherever they are.
fn programs(plan: &Plan) -> Vec<PathBuf> {
    if plan.program.as_os_str().is_empty() {
        return Vec::new();
    }
    let search = plan.env.iter().find(|(name, _)| name == "PATH").map_or(OsStr::new(""), |(_, value)| value);
    let mut programs = interpreter::chain(&plan.program, search);
    programs.push(plan.program.clone());
    if let Programs::Only(others) = &plan.programs {
        programs.extend(others.iter().filter(|other| **other != plan.program).cloned());
    }
    programs
}

fn working_directory(workspace: &Workspace, view: &View, cwd: &Path) -> Result<(OwnedFd, PathBuf), Error> {
    let visible =
        |path: &Path| path == workspace.path || view.level(path) != Level::Hidden || view.has_visible_beneath(path);
    let outside = || Error::CwdOutside { path: cwd.to_owned() };
    let (flags, resolve) = (OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC, ResolveFlags::BENEATH);
    // Each directory on the way is judged too, so that an error never tells what a hidden one holds.
    let (mut typed, mut found) = (PathBuf::from("."), None);
    for part in [Component::CurDir].into_iter().chain(workspace.relative(cwd).components()) {
        typed.push(part);
        let dir = match rustix::fs::openat2(workspace.root(), &typed, flags, Mode::empty(), resolve) {
            Err(Errno::XDEV) => return Err(outside()),
            Err(_) if found.is_some_and(|(_, above): (_, PathBuf)| !visible(&above.join(part))) => {
                return Err(outside());
            }
            opened => opened.during(&format!("enter the directory {cwd:?}"))?,
        };
        let real = match part {
            Component::CurDir => workspace.path.clone(),
            _ => by_descriptor(&dir).read_link().during("find the working directory")?,
        };
        if !visible(&real) || !real.starts_with(&workspace.path) {
            return Err(outside());
        }
        found = Some((dir, real));
    }
    found.ok_or_else(outside)
}

/// Unlike a mask, sibling rules leave a file its size and times, so version control does not take it for changed.
fn sibling_rules_if_cheap(workspace: &Workspace, view: &View) -> SiblingRules {
    let fit = view.rules.iter().filter(|(path, rule)| {
        rule.level == Level::Hidden && rule.kind == Kind::File && view.writable_above(path).is_none()
    });
    SiblingRules::around(fit.map(|(path, _)| path.clone()).collect(), workspace, view, CHEAP_SIBLING_RULES)
        .unwrap_or_default()
}

fn sibling_rules(workspace: &Workspace, view: &View) -> Result<SiblingRules, Error> {
    if let Some((dir, entry)) = view.rules.keys().find_map(|path| Some((view.writable_above(path)?, path))) {
        let (dir, entry) = (workspace.relative(dir).to_owned(), workspace.relative(entry).to_owned());
        return Err(Error::NeedsNamespaces { dir, entry });
    }
    let hidden = view.rules.iter().filter(|(_, rule)| rule.level == Level::Hidden).map(|(path, _)| path.clone());
    SiblingRules::around(hidden.collect(), workspace, view, MAX_SIBLING_RULES)
        .ok_or(Error::TooLarge { what: "entries in the directories above hidden ones", limit: MAX_SIBLING_RULES })
}

fn build_ruleset(
    platform: &Platform,
    workspace: &Workspace,
    plan: &Plan,
    view: &View,
    siblings: &SiblingRules,
    executable: &[PathBuf],
) -> Result<Ruleset, Error> {
    let mut ruleset = Ruleset::new(platform.features.abi, matches!(plan.programs, Programs::Any))?;
    ruleset.allow_view(workspace, view, siblings)?;
    for program in executable {
        ruleset.allow_path(workspace, program, Kind::File, ruleset::EXECUTE)?;
    }
    for device in system::DEVICES {
        ruleset.allow_path(workspace, Path::new(device), Kind::File, ruleset::DEVICE)?;
    }
    Ok(ruleset)
}

fn plan_namespaces(
    platform: &Platform,
    mounts: MountBuilder,
    siblings: &SiblingRules,
    cwd: &Path,
    limits: Limits,
    network: bool,
) -> Result<Namespaces, Error> {
    // The synthetic files in `/etc` take a page each, and a size of 0 would mean no limit.
    const OUR_OWN: u64 = 256 << 10;
    let (uid, gid) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    let size = limits.temp.min(1 << 50) + OUR_OWN;
    let options =
        [(c"mode", "755".to_owned()), (c"size", size.to_string()), (c"nr_inodes", MAX_TEMP_FILES.to_string())];
    Ok(Namespaces {
        uid_map: format!("{uid} {uid} 1"),
        gid_map: format!("{gid} {gid} 1"),
        network,
        root_options: options
            .into_iter()
            .map(|(key, value)| Ok((key, c_string(value)?)))
            .collect::<Result<_, Error>>()?,
        steps: mounts.build(siblings, (uid, gid), network.then(|| platform.private_proc()))?,
        cwd: c_string(cwd)?,
    })
}

fn environment(plan: &Plan, home: &Path, temp: &Path) -> Result<Vec<CString>, Error> {
    let given = plan.env.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()));
    let private = [(OsStr::new("HOME"), home.as_os_str()), (OsStr::new("TMPDIR"), temp.as_os_str())];
    let unset = private.into_iter().filter(|(name, _)| plan.env.iter().all(|(other, _)| other != name));
    given.chain(unset).map(|(name, value)| c_string(OsString::from_iter([name, OsStr::new("="), value]))).collect()
}

/// A sealed file in memory, which unlike a pipe needs no feeding and cannot deadlock.
fn input(bytes: &[u8]) -> std::io::Result<Option<OwnedFd>> {
    if bytes.is_empty() {
        return Ok(None);
    }
    let mut file = File::from(rustix::fs::memfd_create(c"stdin", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
    file.write_all(bytes)?;
    file.rewind()?;
    rustix::fs::fcntl_add_seals(&file, SealFlags::WRITE | SealFlags::GROW | SealFlags::SHRINK | SealFlags::SEAL)?;
    Ok(Some(file.into()))
}

/// Only the end that we read does not block.
fn pipe() -> Result<(OwnedFd, OwnedFd), Error> {
    let (reader, writer) = rustix::pipe::pipe_with(rustix::pipe::PipeFlags::CLOEXEC).during("create a pipe")?;
    rustix::fs::fcntl_setfl(&reader, OFlags::NONBLOCK).during("create a pipe")?;
    Ok((reader, writer))
}

fn rlimits(limits: Limits, namespaces: bool) -> Vec<(u32, u64)> {
    use rustix::process::Resource;
    let mut rlimits = vec![(Resource::Core, 0), (Resource::Fsize, limits.file_size), (Resource::Data, limits.memory)];
    // In a user namespace this leaves room for the supervisor and for one too many, so that the host notices and can
    // say which limit it was. Outside one it counts all of the user's processes, and can only stop a runaway.
    let others = if namespaces { Some(2) } else { process_tree::all_tasks().map(|tasks| tasks + SPARE_TASKS) };
    rlimits.extend(others.map(|others| (Resource::Nproc, limits.processes.saturating_add(others))));
    rlimits.into_iter().map(|(resource, most)| (resource as u32, most)).collect()
}
