//! [`Policy`]: a policy that has been read and held to its ceilings.

use std::path::Path;

use toolmoat_core::error::Error;
use toolmoat_core::policy::LoadedPolicy;

/// What tools there are and what each may touch: the contents of a `toolmoat.toml`.
///
/// Making one checks it against the `ceiling` that it names and the one in `TOOLMOAT_CEILING`.
#[derive(Clone)]
pub struct Policy(pub(crate) LoadedPolicy);

impl Policy {
    /// Reads a policy file.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        LoadedPolicy::from_file(path).map(Self)
    }

    /// Reads the text of a policy as if it were a file in `dir`.
    pub fn from_toml(text: &str, dir: impl AsRef<Path>) -> Result<Self, Error> {
        LoadedPolicy::from_toml(text, dir).map(Self)
    }

    /// The default policy: the file tools, read-only, on `dir`. The home directory and those above it are refused.
    pub fn read_only(dir: impl AsRef<Path>) -> Result<Self, Error> {
        LoadedPolicy::read_only(dir).map(Self)
    }
}

/// For programs that use `toolmoat-core`, which makes no compatibility promise.
impl From<LoadedPolicy> for Policy {
    fn from(loaded: LoadedPolicy) -> Self {
        Self(loaded)
    }
}

impl std::fmt::Debug for Policy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}
