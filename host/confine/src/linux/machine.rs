//! What this kernel enforces, found by trying it.

use std::fs::File;
use std::sync::{Arc, OnceLock};

use super::filter::Features;
use super::index::Index;
use super::platform::Platform;
use super::prepare::Prepared;
use super::ruleset::Abi;
use super::{scratch, sys};
use crate::error::{During, Error};
use crate::marks::Marks;
use crate::plan::{Mode, Plan};
use crate::report::{Ending, Observer, Stream};

/// What this kernel enforces in one mode. Probe once, and keep it.
pub struct Machine {
    platform: Platform,
    loopback: OnceLock<bool>,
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
            let platform = Platform::new(Features { abi, namespaces, network: false, brokered, root });
            let machine = Self { platform, loopback: OnceLock::new() };
            machine.self_test(false).map(|()| machine)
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
        if self.platform.features.namespaces { Mode::Namespaces } else { Mode::Base }
    }

    /// The version of Landlock in use.
    pub fn landlock(&self) -> u32 {
        self.platform.features.abi.0
    }

    /// Whether `chmod` and `utime` take effect. Where they do not, they succeed and do nothing.
    pub fn changes_metadata(&self) -> bool {
        self.platform.features.namespaces || self.platform.features.brokered
    }

    /// Whether a command can have a loopback network of its own.
    pub fn has_loopback(&self) -> bool {
        *self.loopback.get_or_init(|| self.platform.features.namespaces && self.self_test(true).is_ok())
    }

    /// Whether a command with such a network can use Unix sockets, among its own processes only.
    pub fn has_unix_sockets(&self) -> bool {
        self.platform.features.abi.judges_unix_sockets() && self.has_loopback()
    }

    /// Works out the rules for `plan`, or says why they cannot be enforced. Nothing is started yet.
    ///
    /// The first command in a workspace has to walk it, which goes on for as long as `keep_going` says so.
    pub fn prepare(&self, index: &Index, plan: &Plan, keep_going: &dyn Fn() -> bool) -> Result<Prepared, Error> {
        let (marked, writers) = index.snapshot(keep_going)?;
        Prepared::new(&self.platform, index, plan, marked, &writers, plan.loopback && self.has_loopback())
    }

    fn self_test(&self, network: bool) -> Result<(), Error> {
        struct Silent;
        impl Observer for Silent {
            fn output(&mut self, _: Stream, _: &[u8]) {}

            fn keep_going(&mut self) -> bool {
                true
            }
        }
        // With no grant nothing of it is read or shown, so any directory serves.
        let root = File::open("/etc").during("open /etc")?;
        let index = Index::new(root, "/workspace".into(), |_, _| Marks::default());
        let trial = Prepared::new(&self.platform, &index, &Plan::default(), Arc::default(), &[], network)?;
        match trial.into_self_test().spawn()?.wait(&mut Silent)?.ending {
            Ending::Exited(0) => Ok(()),
            ending => Err(Error::Unsupported { reason: format!("a trial process ended as {ending:?}") }),
        }
    }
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
