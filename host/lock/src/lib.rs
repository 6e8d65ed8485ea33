//! What makes a component the one that the operator accepted: its pin in the [`Lock`], and a [`Proof`] that a named
//! [`PublicKey`] signed it. Values in, values out: nothing here reads a file or reaches a registry.

mod change;
mod digest;
mod file;
pub mod invisible;
mod key;
mod proof;
mod text;
mod unread;

pub use change::{Change, changes};
pub use digest::Digest;
pub use file::{FILE_NAME, Lock, LockError, Pin, Pulled, Tools};
pub use key::{KeyError, PublicKey};
pub use proof::{Proof, Signature, SignatureError};
pub use text::text;
pub use unread::Unread;
