//! Which entries of the workspace a tool may read and write: [`decide`].

mod decide;
mod grant;
pub(crate) mod list;
pub(crate) mod path;
pub(crate) mod pattern;
pub(crate) mod rules;
#[cfg(test)]
mod tests;

pub use decide::{Permit, Refusal, Request, decide, is_visible};
pub use grant::{Access, Grant, PathGrant};
pub(crate) use path::{before_variables, is_inside, show};
pub use pattern::Pattern;
pub use rules::{BUILTIN_HIDE, BUILTIN_PROTECT, HostPaths, Rules, Settings};
