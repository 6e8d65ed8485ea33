//! The command capability: a tool may run the programs that its rules name, confined by the kernel to its own view.
//!
//! - A command starts only with a permit, and only after it has passed the gate (`runner`).
//! - Its program was found when the policy loaded, and never in the workspace (`programs`).
//! - A rule that this machine cannot enforce is denied. Only `unconfined = true` accepts less (`kernel`).
//! - The kernel lets it change nothing in the workspace. The host makes its changes, through the view (`files`).
//! - What it prints becomes text, and is redacted, before any of it is left out (`capture`).

mod capture;
mod check;
mod ending;
mod error;
mod files;
mod git;
mod home;
mod indexes;
mod invocation;
mod job;
mod kernel;
mod line_buffer;
mod lines;
mod network;
mod plan;
mod programs;
mod refusals;
mod request;
mod runner;
mod server;
mod sessions;
mod spawner;
mod table;

pub use check::RuleCheck;
pub use error::CommandError;
pub use line_buffer::LineBuffer;
pub use lines::{Page, Query};
pub use request::{Output, Request};
pub use runner::{Commands, Runner};
pub use spawner::{KernelSpawner, Launch, Process, Runnable, Spawner};
pub use toolmoat_confine::{Observer, Stream};
