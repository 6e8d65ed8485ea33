//! Parses, matches, compares and explains toolmoat policies.
//!
//! Values go in and values come out: nothing here opens a file, reads the clock or the environment, or resolves a
//! name. This crate is a part of `toolmoat` and makes no compatibility promise of its own.

mod bind;
pub mod check;
pub mod command;
pub mod data;
mod denial;
mod diff;
mod exits;
pub mod explain;
pub mod flow;
pub mod http;
mod known;
mod label;
mod limits;
mod load;
mod model;
mod probe;
mod terms;
pub mod testing;
mod variable;
pub mod workspace;

pub use denial::{Capability, Denial, DenialKind, quote};
pub use diff::{Change, Diff, MAX_STEPS, diff, exceeds};
pub use limits::{Limits, format_size};
pub use load::{LoadError, MAX_BYTES, MAX_ITEMS, MAX_STRING, MAX_TOOLS, Origin, VERSION, decode};
pub use model::{Audit, Builtin, CallRule, Policy, Redact, Secret, Source, ToolConfig};
pub use variable::{MAX_VAR_VALUE, MAX_VARS, Vars, check_var};
pub use workspace::HostPaths;

/// The JSON Schema of the policy file, for editors.
pub const SCHEMA: &str = include_str!("../schema.json");

/// The policy that applies when there is no file: the file tools, read-only, on [`Origin::dir`].
pub const DEFAULT: &str = r#"version = 1

[workspace]
root = "."

[tools.files]
component = "builtin:files"
read = ["."]
"#;
