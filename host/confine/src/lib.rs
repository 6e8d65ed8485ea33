//! Starts one process under the kernel's rules, and leaves nothing of it behind.
//!
//! [`Machine::probe`] finds out what this kernel enforces. [`Machine::prepare`] turns a [`Plan`] into rules, or
//! refuses it, and [`Prepared::spawn`] starts it as a [`Child`]. Landlock and seccomp are the base. User, mount, PID,
//! IPC and network namespaces go on top where they work. The probe fails except on Linux for x86-64 or AArch64.
//! The kernel lets a command read its view and change none of it. A broker takes its changes to the caller's [`Files`].
//!
//! This crate serves `toolmoat`, and its interface follows that crate's needs.

mod budget;
mod child;
mod error;
mod files;
#[cfg(all(target_os = "linux", target_pointer_width = "64", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod linux;
mod loopback;
mod marks;
mod plan;
mod report;
mod unconfined;
#[cfg(not(all(
    target_os = "linux",
    target_pointer_width = "64",
    any(target_arch = "x86_64", target_arch = "aarch64")
)))]
mod unsupported;

pub use child::Child;
pub use error::Error;
pub use files::{Attempt, Declined, Files, NoFiles, Operation};
#[cfg(all(
    target_os = "linux",
    target_pointer_width = "64",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
pub use linux::{Index, Machine, Prepared};
pub use loopback::Loopback;
pub use marks::{Kind, Marks};
pub use plan::{Access, Limit, Limits, Mode, Plan, Programs};
pub use report::{Ending, Observer, Report, Stream};
pub use unconfined::spawn_unconfined;
#[cfg(not(all(
    target_os = "linux",
    target_pointer_width = "64",
    any(target_arch = "x86_64", target_arch = "aarch64")
)))]
pub use unsupported::{Index, Machine, Prepared};
