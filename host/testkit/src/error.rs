//! [`Error`]: why a sandbox could not be set up.

/// Why a sandbox could not be set up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The component or its grant does not load.
    #[error(transparent)]
    Load(#[from] toolmoat::Error),
    /// The throwaway world could not be made.
    #[error("cannot set up the throwaway world: {0}")]
    World(#[from] std::io::Error),
    /// The kit was asked for something that it cannot do.
    #[error("{0}")]
    Usage(String),
}
