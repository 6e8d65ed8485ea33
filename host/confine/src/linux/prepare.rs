//! Gathers all that one command needs into a [`Launch`], before anything is started.

use std::collections::BTreeSet;
use std::ffi::OsStr;

use std::os::fd::OwnedFd;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{Mode, OFlags, ResolveFlags};
use rustix::io::Errno;

use super::broker::{Broker, Setup};
use super::filter::{Network, Reads, Variant};
use super::guard::Guard;
use super::index::Index;
use super::mounts::MountBuilder;
use super::platform::Platform;
use super::private::Private;
use super::ruleset::{self, Ruleset, SiblingRules};
use super::run::Running;
use super::scanner::Marked;
use super::scratch::Scratch;
use super::spares::Spares;
use super::sys::{Launch, Namespaces, c_string};
use super::view::{self, Level, View};
use super::workspace::{Workspace, by_descriptor};
use super::{interpreter, process_tree, streams, system};
use crate::child::Child;
use crate::error::{During, Error};
use crate::files::Files;
use crate::marks::Kind;
use crate::plan::{Access, Limits, Plan, Programs};

/// With namespaces, hidden files get sibling rules if that takes at most this many, and masks otherwise.
const CHEAP_SIBLING_RULES: usize = 512;
/// The most sibling rules where they are the only way to hide an entry.
const MAX_SIBLING_RULES: usize = 500_000;
/// The most files and directories in a command's private directories, where there are namespaces.
const MAX_TEMP_FILES: u64 = 1_000_000;
/// How many processes and threads the user's other programs may add while a command runs in the base mode.
const SPARE_TASKS: u64 = 4096;
/// New programs that a command can execute where Landlock has no rule.
const SPARE_FILES: usize = 64;

/// A command whose rules are worked out, ready to start.
pub struct Prepared {
    launch: Launch,
    /// Our ends of its standard output and standard error.
    pipes: [OwnedFd; 2],
    /// `None` where the kernel lets the command read nothing that could come to be hidden.
    guard: Option<Guard>,
    /// `None` on a machine that has no broker.
    broker: Option<Setup>,
    view: Arc<View>,
    workspace: PathBuf,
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
        network_namespace: bool,
    ) -> Result<Self, Error> {
        let (workspace, features) = (index.workspace(), platform.features);
        let writes = plan.grants.iter().filter(|(_, access)| *access == Access::Write);
        let writes: Vec<PathBuf> = writes.filter_map(|(path, _)| view::plain(path)).collect();
        if let Some(needs) = need_of_broker(plan, &writes).filter(|_| !features.brokered) {
            return Err(Error::NeedsBroker { needs });
        }
        let mut view = platform.system.clone();
        let executable = view.add_outside(workspace, plan, &programs(plan))?;
        view.add_workspace(workspace, &plan.grants, &marked);
        let (cwd, cwd_path) = working_directory(workspace, &view, &plan.cwd)?;
        let mut siblings = sibling_rules(workspace, &view, plan, &marked, features.namespaces)?;
        let mut ruleset = build_ruleset(platform, workspace, plan, &view, &siblings, &executable)?;
        siblings.release();

        // A rule on a granted entry itself is lost if the command removes that entry and makes it again.
        let has_gap = writes.iter().any(|path| !ruleset.floor().covers(workspace, path.parent().unwrap_or(path)));
        let executions = has_gap && matches!(plan.programs, Programs::Any);
        let spares = match executions {
            true => Spares::create(workspace, &writes, SPARE_FILES, &mut ruleset)?,
            false => Spares::default(),
        };
        let network = if network_namespace {
            Network::Namespace
        } else if features.brokered && (plan.loopback || plan.shared_loopback.is_some()) {
            Network::Brokered
        } else {
            Network::None
        };
        let reads = if !features.brokered {
            Reads::None
        } else if has_gap || plan.long_lived || (plan.brokers_hidden && !marked.is_empty()) {
            Reads::All
        } else if network == Network::Brokered && !features.namespaces {
            Reads::Settings
        } else {
            Reads::None
        };

        let (mut namespaces, mut scratch) = (None, None);
        let (dir, private) = if features.namespaces {
            let mounts = MountBuilder::new(workspace, &view, &ruleset);
            let private = Private::mounted(&mounts);
            namespaces = Some(plan_namespaces(platform, mounts, plan, &siblings, &cwd_path, network_namespace)?);
            (workspace.root().try_clone_to_owned().during("copy a descriptor")?, private)
        } else {
            let scratch = scratch.insert(Scratch::create().during("create a temporary directory")?);
            (cwd, Private::in_scratch(scratch, plan, &mut ruleset)?)
        };

        let (view, floor) = (Arc::new(view), Arc::new(ruleset.floor().clone()));
        let ((out, stdout), (err, stderr)) = (streams::output_pipe()?, streams::output_pipe()?);
        let launch = Launch {
            dir,
            program: Some(c_string(&plan.program)?),
            argv: plan.argv.iter().map(c_string).collect::<Result<_, _>>()?,
            env: private.environment(plan)?,
            stdin: streams::input(&plan.stdin).during("store the standard input")?,
            stdout,
            stderr,
            ruleset: ruleset.into_fd()?,
            proc_files: if features.namespaces && plan.loopback { &[] } else { system::PROC_FILES },
            filter: platform.filter(Variant { network, reads, executions }),
            broker: None,
            trial: None,
            rlimits: rlimits(plan.limits, namespaces.is_some()),
            namespaces,
        };
        let broker = features.brokered.then(|| Setup {
            features,
            reads,
            index: index.clone(),
            view: view.clone(),
            floor: floor.clone(),
            private,
            spares,
            loopback: plan.shared_loopback.clone().unwrap_or_default(),
            file_size: plan.limits.file_size,
        });
        let guard =
            (!plan.long_lived).then(|| Guard { index: index.clone(), before: marked, view: view.clone(), floor });
        let workspace = workspace.path.clone();
        Ok(Self { launch, pipes: [out, err], guard, broker, view, workspace, scratch, limits: plan.limits })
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

    /// Says of a real, absolute path whether it is outside the workspace and the command can read it.
    pub fn reads_outside(&self) -> Box<dyn Fn(&Path) -> bool + Send + Sync> {
        let (view, workspace) = (self.view.clone(), self.workspace.clone());
        Box::new(move |path| !path.starts_with(&workspace) && view.level(path) != Level::Hidden)
    }

    /// Makes its standard input a pipe in place of the plan's `stdin`, and returns the end to write to.
    /// The other end stays open for as long as the [`Child`] lives.
    pub fn pipe_stdin(&mut self) -> Result<OwnedFd, Error> {
        let (reader, writer) = streams::pipe()?;
        self.launch.stdin = Some(reader);
        Ok(writer)
    }

    /// Starts the command, with `files` to decide and carry out its changes. Follow it with [`Child::wait`].
    pub fn spawn(self, files: Arc<dyn Files>) -> Result<Child, Error> {
        let Self { mut launch, pipes, guard, broker, scratch, limits, .. } = self;
        let broker = broker.map(|setup| Broker::start(setup, files, &mut launch)).transpose()?;
        Running::start(launch, pipes, broker, guard, scratch, limits).map(Child::new)
    }

    /// Has the process test its confinement, and open `granted`, in place of running a program.
    pub(super) fn into_trial(mut self, granted: Option<&Path>) -> Result<Self, Error> {
        self.launch.program = None;
        self.launch.trial = granted.map(c_string).transpose()?;
        self.guard = None;
        Ok(self)
    }
}

fn need_of_broker(plan: &Plan, writes: &[PathBuf]) -> Option<&'static str> {
    let needs = [
        (!writes.is_empty(), "may write in the workspace"),
        (plan.long_lived, "runs in the background"),
        (plan.shared_loopback.is_some(), "uses the network"),
    ];
    needs.into_iter().find_map(|(holds, what)| holds.then_some(what))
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

/// Chooses the hidden entries that go without a Landlock rule. With namespaces the others are masked.
///
/// Unlike a mask, sibling rules leave a file its size and times, so version control does not take it for changed. But in
/// a directory that the command may write, they send every read to the broker.
fn sibling_rules(
    workspace: &Workspace,
    view: &View,
    plan: &Plan,
    marked: &Marked,
    namespaces: bool,
) -> Result<SiblingRules, Error> {
    let hidden = |wanted: &dyn Fn(&Path, Kind) -> bool| -> BTreeSet<PathBuf> {
        let rules = view.rules.iter().filter(|(path, rule)| rule.level == Level::Hidden && wanted(path, rule.kind));
        rules.map(|(path, _)| path.clone()).collect()
    };
    let around = |hidden, most| SiblingRules::around(hidden, workspace, view, most);
    let rules = if plan.long_lived {
        // No rule of a directory above may reach into the workspace, and there no file has one.
        let is_inside = |path: &Path| path.starts_with(&workspace.path);
        let mut outside = hidden(&|path, _| !namespaces && !is_inside(path));
        outside.insert(workspace.path.clone());
        around(outside, MAX_SIBLING_RULES).map(|mut rules| {
            rules.hidden = hidden(&|path, kind| kind == Kind::File && is_inside(path));
            rules
        })
    } else if namespaces {
        let keeps_metadata = |path: &Path| marked.get(workspace.relative(path)).is_some_and(|it| it.keeps_metadata);
        let is_read_only = |path: &Path| view.writable_above(path).is_none();
        let fit = hidden(&|path, kind| kind == Kind::File && (keeps_metadata(path) || is_read_only(path)));
        let needed = || hidden(&|path, kind| kind == Kind::File && keeps_metadata(path));
        around(fit, CHEAP_SIBLING_RULES).or_else(|| around(needed(), MAX_SIBLING_RULES))
    } else {
        around(hidden(&|_, _| true), MAX_SIBLING_RULES)
    };
    rules.ok_or(Error::TooLarge { what: "entries in the directories above hidden ones", limit: MAX_SIBLING_RULES })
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
    ruleset.allow_view(workspace, view, siblings, plan.long_lived)?;
    if plan.long_lived && matches!(plan.programs, Programs::Any) {
        ruleset.allow_programs(workspace, view)?;
    }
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
    plan: &Plan,
    siblings: &SiblingRules,
    cwd: &Path,
    network: bool,
) -> Result<Namespaces, Error> {
    // The synthetic files in `/etc` take a page each, and a size of 0 would mean no limit.
    const OUR_OWN: u64 = 256 << 10;
    let (uid, gid) = system::user();
    let given: u64 = plan.env_files.iter().map(|(_, content)| content.len() as u64 + 4096).sum();
    let size = plan.limits.temp.min(1 << 50) + OUR_OWN + given;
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
        steps: mounts.build(plan, siblings, (uid, gid), plan.loopback.then(|| platform.private_proc()))?,
        cwd: c_string(cwd)?,
    })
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
