//! Starts one process under the kernel's rules, and leaves nothing of it behind.
//!
//! [`Machine::probe`] finds out what this kernel enforces. [`Machine::prepare`] turns a [`Command`] into rules, or
//! refuses it, and [`Prepared::run`] runs it to its end. Landlock and seccomp are the base. User, mount, PID, IPC and
//! network namespaces go on top where they work. On anything but Linux for x86-64 or AArch64, the probe fails.
//!
//! This crate serves `toolmoat`, and its interface follows that crate's needs.

mod command;
mod error;
mod unconfined;

pub use command::{
    Access, Command, Ending, Kind, Limit, Limits, Marks, Mode, Observer, Programs, Report, SetAside, Stream,
};
use error::During;
pub use error::Error;
pub use unconfined::run_unconfined;

std::cfg_select! {
    all(target_os = "linux", target_pointer_width = "64", any(target_arch = "x86_64", target_arch = "aarch64")) => {
        mod linux;
        pub use linux::{Machine, Prepared, Workspace};
    }
    _ => {
        mod elsewhere;
        pub use elsewhere::{Machine, Prepared, Workspace};
    }
}
