//! What the end-to-end tests and the benchmarks share: a throwaway world, a loopback site and the built artefacts.

mod built;
#[cfg(target_os = "linux")]
pub mod campaign;
mod check;
mod project;
mod registry;
pub mod servers;
mod site;
pub mod supply;
mod system;
mod world;

pub use built::{binary, cache_dir, guest, repository, tool_path};
pub use check::{Checks, allow_missing_layer, aws_key, eventually, skip};
pub use project::Project;
pub use registry::Registry;
pub use site::{Page, Request, Site};
pub use system::resolve_with;
pub use world::World;
