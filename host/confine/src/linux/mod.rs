//! Confinement on Linux.
//!
//! ```text
//! host ── clone ──▶ supervisor ── vfork ──▶ command ──▶ …
//! ```
//! The supervisor shares the host's memory, so starting it copies no page table. It builds the mounts, starts the
//! command, and ends every descendant once the command exits, the host asks, or the host dies. It stands outside the
//! command's Landlock domain, which keeps the command from tracing it or reading that memory.
//!
//! - `scanner` finds the hidden entries, and `index` shares them among a workspace's commands.
//! - `view` says what one command may see. `ruleset`, `mounts` and `filter` turn that into the kernel's terms, and
//!   `prepare` gathers them. These rules are the floor: they allow no change in the workspace.
//! - `broker` answers the calls that need more than the floor. It only adds, so it can always leave a call to the kernel.
//! - `run` follows the command, with `process_tree` for the limits and `guard` for hidden entries that appear meanwhile.

mod bpf;
mod broker;
mod filter;
mod floor;
mod guard;
mod index;
mod interpreter;
mod machine;
mod mounts;
mod platform;
mod prepare;
mod private;
mod process_tree;
mod ruleset;
mod run;
mod scanner;
mod scratch;
mod spares;
mod streams;
mod sys;
mod system;
mod view;
mod workspace;

pub use index::Index;
pub use machine::Machine;
pub use prepare::Prepared;
