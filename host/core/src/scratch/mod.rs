//! The scratch capability: a component gains an empty directory that lasts for one call.
//!
//! - It is a tree in the host's memory, so no other call, tool or process has a way to it, and it goes with the call's
//!   last handle even if the host is killed.
//! - It holds files and directories only. A link of either kind is denied, and so is a path that climbs out of it.
//! - A file counts against the limits until its last handle is closed, whether or not it still has a name.

mod handle;
mod tree;

pub use handle::{Handle, Scratch};
pub use tree::Metadata;
