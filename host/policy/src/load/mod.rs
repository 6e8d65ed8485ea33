//! From the text of a policy to a `Policy`, with an error that points at the line of the first fault.

mod command;
mod decode;
mod document;
mod error;
mod file;
mod flow;
mod http;
mod keys;
mod node;
mod secrets;
mod sign;
mod syntax;
mod terms;
mod test;
mod tool;
mod variables;
mod workspace;

pub use decode::decode;
pub use error::LoadError;
pub use file::{MAX_BYTES, MAX_ITEMS, MAX_STRING, MAX_TOOLS, Origin, VERSION};
