//! The workspace capability: one directory, narrowed by `read`, `write`, `hide` and `protect` to a [`View`].
//!
//! - Every entry is reached beneath the root's handle by a path with no link in it (`beneath`), so a verdict on that
//!   path is a verdict on that entry. Links are followed by `resolve`, which judges each step.
//! - Every read passes the gate before its data reaches the tool (`open`, `list`).
//! - Every change takes the write lock, gets a permit and passes the gate before it happens (`view`).

mod aliases;
mod approved_move;
mod asking;
mod beneath;
mod budget;
mod change;
mod command_scope;
mod draft;
mod env_files;
mod error;
mod file;
mod for_command;
mod list;
mod markers;
mod open;
pub mod path;
mod rename;
mod replace;
mod resolve;
mod resolver;
mod root;
mod symlink;
#[cfg(test)]
mod tests;
mod text;
mod view;
mod write_lock;

pub use beneath::{size_of_file, type_of, widen};
pub use budget::HandleSlot;
pub use command_scope::Denials;
pub(crate) use command_scope::{CommandScope, ReadsOutside};
pub use error::{FsError, Result};
pub use file::{MAX_READ, OpenFile};
pub(crate) use for_command::Read;
pub use list::{Listed, Listing};
pub use open::{Intent, Opened};
pub use path::Name;
pub use replace::{Expected, version};
pub use resolve::{Found, Last};
pub use root::Workspace;
pub use text::TextFile;
pub use view::View;
