//! What the Python and Node packages share. Values cross into those languages as JSON.

mod call;
pub mod describe;
mod error;
mod function;
mod kit;
mod question;

pub use call::{CallOptions, Caller, call};
pub use error::Error;
pub use function::function;
pub use kit::Kit;
pub use question::Question;
