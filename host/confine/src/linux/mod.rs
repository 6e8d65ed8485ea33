//! Confinement on Linux.
//!
//! ```text
//! host ── clone ──▶ supervisor ── vfork ──▶ command ──▶ …
//! ```
//! The supervisor shares the host's memory, so starting it copies no page table. It builds the mounts, starts the
//! command, and ends every descendant once the command exits, the host asks, or the host dies. It stands outside the
//! command's Landlock domain, which keeps the command from tracing it or reading that memory.
//!
//! - `scanner` finds the hidden and protected entries, and `index` shares them among a workspace's commands.
//! - `view` says what one command may see. `ruleset`, `mounts` and `filter` turn that into the kernel's terms, and
//!   `prepare` gathers them.
//! - `run` follows the command, with `broker` for what seccomp cannot judge and `process_tree` for the limits.
//! - `guard` deals with hidden and protected entries that differ from the `baseline` while the command runs.

mod baseline;
mod bpf;
mod broker;
mod filter;
mod guard;
mod index;
mod interpreter;
mod machine;
mod mounts;
mod platform;
mod prepare;
mod process_tree;
mod ruleset;
mod run;
mod scanner;
mod scratch;
mod sys;
mod system;
mod view;
mod workspace;

pub use index::Index;
pub use machine::Machine;
pub use prepare::Prepared;
