//! Confinement on Linux.
//!
//! ```text
//! host ── clone ──▶ keeper ── vfork ──▶ command ──▶ …
//! ```
//! The keeper shares the host's memory, so starting it copies no page table. It builds the mounts, starts the command,
//! and ends every descendant once the command exits, the host asks, or the host dies. It stands outside the command's
//! Landlock domain, which keeps the command from tracing it or reading that memory.
//!
//! - `index` knows where the hidden and protected entries are, and `view` what one command may see.
//! - `landlock`, `mounts` and `filter` turn the view into the kernel's terms, and `prepare` gathers them.
//! - `run` follows the command, with `broker` for what seccomp cannot judge and `family` for the limits.
//! - `guard` deals with hidden and protected entries that change while it runs.

mod bpf;
mod broker;
mod family;
mod filter;
mod guard;
mod index;
mod interpreter;
mod landlock;
mod machine;
mod mounts;
mod prepare;
mod run;
mod scratch;
mod sys;
mod system;
mod view;
mod workspace;

use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;

pub use machine::Machine;
pub use prepare::Prepared;
pub use workspace::Workspace;

use crate::{During, Error};

fn c_string(text: impl AsRef<OsStr>) -> Result<CString, Error> {
    CString::new(text.as_ref().as_bytes()).during("pass on a text that holds a NUL byte")
}
