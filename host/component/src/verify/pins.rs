//! The lock file in force, and the short form of it that a start checks.
//!
//! Nearly all of a lock file is tool definitions. The cache keeps a copy with a digest in their place, under the digest
//! of the file's bytes, so they are parsed only when the file is new or a component does not agree with them.

use std::cell::OnceCell;
use std::io;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use toolmoat_core::ambient;
use toolmoat_core::error::Error;
use toolmoat_core::policy::LoadedPolicy;
use toolmoat_lock::{Digest, FILE_NAME, Lock, Pin, Tools, Unread};

use super::refusal::refusal;
use crate::cache::Cache;

/// Bytes in a lock file.
pub const MAX_LOCK: u64 = 128 << 20;

/// The whole of the lock file in force.
pub fn read(policy: &LoadedPolicy) -> Result<Option<Lock>, Error> {
    File::find(policy)?.map(|file| file.parse()).transpose()
}

pub(super) struct Pins {
    file: File,
    short: Lock<Digest>,
    whole: OnceCell<Lock<Unread>>,
}

impl Pins {
    pub(super) fn read(policy: &LoadedPolicy, cache: &Cache) -> Result<Option<Self>, Error> {
        let Some(file) = File::find(policy)? else { return Ok(None) };
        let key = Digest::of(&file.bytes);
        if let Some(short) = cache.pins(&key) {
            return Ok(Some(Self { file, short, whole: OnceCell::new() }));
        }
        let whole = file.parse()?;
        let short = whole.map(Unread::digest);
        cache.keep_pins(&key, &short);
        Ok(Some(Self { file, short, whole: whole.into() }))
    }

    pub(super) fn path(&self) -> &Path {
        &self.file.path
    }

    /// The pin of `[tools.NAME]`, with the digest of its tools as compact JSON.
    pub(super) fn get(&self, name: &str) -> Option<&Pin<Digest>> {
        self.short.components.get(name)
    }

    /// The tools of that pin.
    pub(super) fn tools(&self, name: &str) -> Result<Tools, Error> {
        let whole = match self.whole.get() {
            Some(whole) => whole,
            None => self.file.parse().map(|whole| self.whole.get_or_init(|| whole))?,
        };
        Ok(whole.components.get(name).map(|pin| pin.tools.read()).unwrap_or_default())
    }
}

struct File {
    path: PathBuf,
    bytes: Vec<u8>,
}

impl File {
    /// A policy with none of its own is held to the `toolmoat.lock` beside it, so that a renamed copy is not silently
    /// unlocked.
    fn find(policy: &LoadedPolicy) -> Result<Option<Self>, Error> {
        for path in [policy.lock_path(), policy.rules.dir.join(FILE_NAME)] {
            match ambient::read(&path, MAX_LOCK) {
                Ok(bytes) => return Ok(Some(Self { path, bytes })),
                Err(error) if error.kind() == io::ErrorKind::NotFound && !ambient::is_entry(&path) => {}
                Err(error) => {
                    return Err(refusal(format!(
                        "the lock file {path:?} cannot be read: {error}; restore it, or delete it and run `toolmoat lock`"
                    )));
                }
            }
        }
        Ok(None)
    }

    fn parse<T: DeserializeOwned>(&self) -> Result<Lock<T>, Error> {
        Lock::parse(&toolmoat_lock::text(&self.bytes))
            .map_err(|cause| refusal(format!("the lock file {:?} {cause}", self.path)))
    }
}
