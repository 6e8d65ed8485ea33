//! What this kernel enforces, found by trying it.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::filter::Features;
use super::index::Index;
use super::platform::Platform;
use super::prepare::Prepared;
use super::ruleset::Abi;
use super::workspace::list;
use super::{scratch, sys};
use crate::error::{During, Error};
use crate::files::NoFiles;
use crate::marks::{Kind, Marks};
use crate::plan::{Access, Mode, Plan};
use crate::report::{Ending, Observer, Stream};

/// What this kernel enforces in one mode. Probe once, and keep it.
pub struct Machine {
    platform: Platform,
    /// Whether network namespaces work, which is tried when a command first needs one.
    network_namespaces: OnceLock<bool>,
}

impl Machine {
    /// Confines a process in `mode`, and has it try what Landlock and seccomp must refuse.
    pub fn probe(mode: Mode) -> Result<Self, Error> {
        Self::probe_up_to(mode, u32::MAX)
    }

    /// As [`probe`](Self::probe), but uses nothing that is newer than this version of Landlock. For tests.
    #[doc(hidden)]
    pub fn probe_up_to(mode: Mode, landlock: u32) -> Result<Self, Error> {
        let abi = Abi(sys::landlock_version().map_err(no_landlock)?.min(landlock));
        let namespaces = mode == Mode::Namespaces;
        let attempt = |brokered| {
            let root = rustix::process::geteuid().is_root();
            let platform = Platform::new(Features { abi, namespaces, brokered, root });
            let machine = Self { platform, network_namespaces: OnceLock::new() };
            machine.self_test(false).map(|()| machine)
        };
        if !namespaces {
            scratch::sweep();
        }
        // A process can have one seccomp listener only, and some container managers have taken it.
        let probed = if may_read_descendants() { attempt(true).or_else(|_| attempt(false)) } else { attempt(false) };
        probed.map_err(|error| Error::Unsupported { reason: error.to_string() })
    }

    /// The mode that was probed.
    pub fn mode(&self) -> Mode {
        if self.platform.features.namespaces { Mode::Namespaces } else { Mode::Base }
    }

    /// The version of Landlock in use.
    pub fn landlock(&self) -> u32 {
        self.platform.features.abi.0
    }

    /// Whether there is a broker. Without one, no command can change the workspace.
    pub fn has_broker(&self) -> bool {
        self.platform.features.brokered
    }

    /// Whether a command can have a loopback of its own.
    pub fn has_loopback(&self) -> bool {
        self.has_broker() || self.has_network_namespaces()
    }

    /// Whether a command with such a loopback can use Unix sockets, among its own processes only.
    pub fn has_unix_sockets(&self) -> bool {
        if self.has_network_namespaces() { self.platform.features.abi.judges_unix_sockets() } else { self.has_broker() }
    }

    fn has_network_namespaces(&self) -> bool {
        *self.network_namespaces.get_or_init(|| self.platform.features.namespaces && self.self_test(true).is_ok())
    }

    /// Works out the rules for `plan`, or says why they cannot be enforced. Nothing is started yet.
    ///
    /// The first command in a workspace has to walk it, which goes on for as long as `keep_going` says so.
    pub fn prepare(&self, index: &Index, plan: &Plan, keep_going: &dyn Fn() -> bool) -> Result<Prepared, Error> {
        let network_namespace = plan.loopback && plan.shared_loopback.is_none() && self.has_network_namespaces();
        Prepared::new(&self.platform, index, plan, index.snapshot(keep_going)?, network_namespace)
    }

    /// Has a confined process open a file of the workspace. Landlock's rules do not hold on a file system that gives a
    /// directory a new inode at each look, as some that are shared with a virtual machine do.
    pub fn try_workspace(&self, index: &Index) -> Result<(), Error> {
        let workspace = index.workspace();
        let mut path = workspace.path.clone();
        let root = workspace.open_dir(Path::new("")).during("open the workspace")?;
        let _ = list(&root, |name, kind| {
            let is_readable = || {
                rustix::fs::statat(&root, name, rustix::fs::AtFlags::empty())
                    .is_ok_and(|found| found.st_mode & (libc::S_IFMT | 0o444) == libc::S_IFREG | 0o444)
            };
            let fits = kind == Kind::File && is_readable();
            path.extend(fits.then(|| OsStr::from_bytes(name.to_bytes())));
            !fits
        });
        let plan = Plan { grants: vec![(PathBuf::new(), Access::Read)], ..Plan::default() };
        run_trial(Prepared::new(&self.platform, index, &plan, Arc::default(), false)?.into_trial(Some(&path))?)
    }

    fn self_test(&self, network: bool) -> Result<(), Error> {
        // With no grant nothing of it is read or shown, so any directory serves.
        let root = File::open("/etc").during("open /etc")?;
        let index = Index::new(root, "/workspace".into(), |_, _| Marks::default());
        let plan = Plan { loopback: network, ..Plan::default() };
        run_trial(Prepared::new(&self.platform, &index, &plan, Arc::default(), network)?.into_trial(None)?)
    }
}

fn run_trial(trial: Prepared) -> Result<(), Error> {
    struct Silent;
    impl Observer for Silent {
        fn output(&mut self, _: Stream, _: &[u8]) {}

        fn keep_going(&mut self) -> bool {
            true
        }
    }
    match trial.spawn(Arc::new(NoFiles))?.wait(&mut Silent)?.ending {
        Ending::Exited(0) => Ok(()),
        ending => Err(Error::Unsupported { reason: format!("a trial process ended as {ending:?}") }),
    }
}

/// Whether Yama lets the broker read the paths that a command passes.
fn may_read_descendants() -> bool {
    !std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").is_ok_and(|scope| matches!(scope.trim(), "2" | "3"))
}

impl std::fmt::Debug for Machine {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_tuple("Machine").field(&self.platform.features).finish()
    }
}

fn no_landlock(error: std::io::Error) -> Error {
    let reason = match error.raw_os_error() {
        Some(libc::EOPNOTSUPP) => "Landlock is turned off; add it to the kernel's `lsm=` boot parameter".to_owned(),
        Some(libc::ENOSYS) => {
            "the kernel has no Landlock, which takes Linux 5.13 and CONFIG_SECURITY_LANDLOCK".to_owned()
        }
        _ => format!("Landlock is blocked, probably by the container's seccomp profile: {error}"),
    };
    Error::Unsupported { reason }
}
