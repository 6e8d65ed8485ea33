//! Holds each component to its pin in the lock file, and to the key that the policy names for it.
//!
//! Bytes are checked before they are compiled or asked for their tools, and nothing here reaches the network.
//! Built-in components are not pinned: they are a part of this program.

mod loader;
mod pinned;
mod pins;
mod refusal;
mod signed;
mod store;

pub use loader::VerifiedLoader;
pub use pinned::{digest_of_tools, tools};
pub use pins::{MAX_LOCK, read};
pub use signed::Signer;
pub use store::Store;
