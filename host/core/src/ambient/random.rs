//! The system's source of random numbers.

use std::hash::{BuildHasher, RandomState};
use std::io;

use ring::rand::{SecureRandom, SystemRandom};

/// Bytes that nobody can guess.
pub fn random_bytes<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).map_err(|_| io::Error::other("the system gives no random numbers"))?;
    Ok(bytes)
}

/// A number for a name that must not clash with another, and need not be secret. This cannot fail.
pub(crate) fn unique_number() -> u64 {
    // Each `RandomState` has keys of its own, which start from the system's random numbers.
    RandomState::new().hash_one(std::process::id())
}
