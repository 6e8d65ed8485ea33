//! What this kernel enforces, found by trying it.

use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::filter::{self, Setting};
use super::landlock::Abi;
use super::view::View;
use super::{During, Prepared, Workspace, scratch, sys, system};
use crate::{Command, Ending, Error, Marks, Mode, Observer, Stream};

/// What this kernel enforces in one mode. Probe once, and keep it.
pub struct Machine {
    pub(super) setting: Setting,
    pub(super) system: View,
    /// Without and with a network namespace.
    filters: [OnceLock<Arc<[libc::sock_filter]>>; 2],
    loopback: OnceLock<bool>,
    private_proc: OnceLock<Vec<PathBuf>>,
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
            let machine = Self {
                setting: Setting { abi, namespaces, network: false, brokered, root },
                system: system::view(namespaces),
                filters: Default::default(),
                loopback: OnceLock::new(),
                private_proc: OnceLock::new(),
            };
            machine.try_out(false).map(|()| machine)
        };
        let probed = if namespaces {
            attempt(false)
        } else {
            scratch::sweep();
            // A process can have one seccomp listener only, and some container managers have taken it.
            attempt(true).or_else(|_| attempt(false))
        };
        probed.map_err(|error| Error::Unsupported { reason: error.to_string() })
    }

    /// The mode that was probed.
    pub fn mode(&self) -> Mode {
        if self.setting.namespaces { Mode::Namespaces } else { Mode::Base }
    }

    /// The version of Landlock in use.
    pub fn landlock(&self) -> u32 {
        self.setting.abi.0
    }

    /// Whether `chmod` and `utime` take effect. Where they do not, they succeed and do nothing.
    pub fn changes_metadata(&self) -> bool {
        self.setting.namespaces || self.setting.brokered
    }

    /// Whether a command can have a loopback network of its own.
    pub fn has_loopback(&self) -> bool {
        *self.loopback.get_or_init(|| self.setting.namespaces && self.try_out(true).is_ok())
    }

    /// Whether a command with such a network can use Unix sockets, among its own processes only.
    pub fn has_unix_sockets(&self) -> bool {
        self.setting.abi.judges_unix_sockets() && self.has_loopback()
    }

    /// Works out the rules for `command`, or says why they cannot be enforced. Nothing is started yet.
    ///
    /// The first command in a workspace has to walk it, which goes on for as long as `keep_going` says so.
    pub fn prepare<'a>(
        &'a self,
        workspace: &'a Workspace,
        command: &Command,
        keep_going: &dyn Fn() -> bool,
    ) -> Result<Prepared<'a>, Error> {
        let (writers, marked) = {
            let mut index = workspace.index();
            index.watch_if_large(workspace);
            (workspace.writers(), index.refresh(workspace, keep_going)?)
        };
        Prepared::new(self, workspace, command, marked, &writers, command.loopback && self.has_loopback())
    }

    pub(super) fn filter(&self, network: bool) -> Arc<[libc::sock_filter]> {
        let build = || filter::build(Setting { network, ..self.setting }).into();
        Arc::clone(self.filters[usize::from(network)].get_or_init(build))
    }

    pub(super) fn private_proc(&self) -> &[PathBuf] {
        self.private_proc.get_or_init(system::private_proc_files)
    }

    fn try_out(&self, network: bool) -> Result<(), Error> {
        struct Silent;
        impl Observer for Silent {
            fn output(&mut self, _: Stream, _: &[u8]) {}

            fn keep_going(&mut self) -> bool {
                true
            }
        }
        // With no grant nothing of it is read or shown, so any directory serves.
        let root = File::open("/etc").during("open /etc")?;
        let workspace = Workspace::new(root, "/workspace".into(), |_, _| Marks::default());
        let trial = Prepared::new(self, &workspace, &Command::default(), Arc::default(), &[], network)?;
        match trial.into_trial().run(&mut Silent)?.ending {
            Ending::Exited(0) => Ok(()),
            ending => Err(Error::Unsupported { reason: format!("a trial process ended as {ending:?}") }),
        }
    }
}

impl std::fmt::Debug for Machine {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_tuple("Machine").field(&self.setting).finish()
    }
}

fn no_landlock(error: std::io::Error) -> Error {
    let reason = match error.raw_os_error() {
        Some(libc::EOPNOTSUPP) => "Landlock is turned off; add it to the kernel's `lsm=` boot parameter".to_owned(),
        Some(libc::ENOSYS) => "the kernel has no Landlock, which takes Linux 5.13 and CONFIG_SECURITY_LANDLOCK".to_owned(),
        _ => format!("Landlock is blocked, probably by the container's seccomp profile: {error}"),
    };
    Error::Unsupported { reason }
}
