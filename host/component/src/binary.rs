//! The bytes of a component, known by their digest and read only when they have to be compiled.

use std::borrow::Cow;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use toolmoat_core::ambient;
use toolmoat_core::error::{self, Error};
use toolmoat_lock::Digest;
use toolmoat_policy::{Builtin, format_size};

use crate::cache::Cache;
use crate::manifest::Manifest;

include!(concat!(env!("OUT_DIR"), "/builtin.rs"));

/// The largest component that is compiled. One with a Python interpreter has about 20 MiB.
pub const MAX_SIZE: u64 = 256 << 20;

/// Where a component's bytes are, and their digest.
#[derive(Clone)]
pub struct Binary {
    name: String,
    digest: String,
    source: Source,
}

#[derive(Clone)]
enum Source {
    /// The bytes, and a [`Shipped`] as JSON.
    Embedded(&'static [u8], &'static str),
    File(PathBuf),
}

/// What a built-in component said about itself when it was last asked.
#[derive(serde::Deserialize)]
struct Shipped {
    digest: String,
    manifest: Manifest,
}

impl Binary {
    /// One of the components that ship in this crate.
    pub fn builtin(which: Builtin) -> Self {
        let (name, (digest, bytes), shipped) = match which {
            Builtin::Files => ("builtin:files", FILES, include_str!("../builtin/files.json")),
            Builtin::Command => ("builtin:command", COMMAND, include_str!("../builtin/command.json")),
            Builtin::Http => ("builtin:http", HTTP, include_str!("../builtin/http.json")),
        };
        Self { name: name.to_owned(), digest: digest.to_owned(), source: Source::Embedded(bytes, shipped) }
    }

    /// A `.wasm` file. It is hashed unless `cache` knows the digest of this very file, unchanged.
    pub fn file(path: &Path, cache: &Cache) -> Result<Self, Error> {
        let name = path.display().to_string();
        let hash = || {
            let file = ambient::open(path)?;
            cache.digest_of(&file, || Ok(digest(ambient::read_all(&file, MAX_SIZE)?)))
        };
        let digest = hash().map_err(|error| unusable(&name, unreadable(&error)))?;
        Ok(Self { name, digest, source: Source::File(path.to_owned()) })
    }

    /// `sha256:` and the hash of its bytes in hex.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// Reads the bytes, and checks that they still have the digest and start like a component.
    pub fn bytes(&self) -> Result<Cow<'static, [u8]>, Error> {
        let path = match &self.source {
            Source::Embedded(bytes, _) => return Ok(Cow::Borrowed(bytes)),
            Source::File(path) => path,
        };
        let bytes = ambient::read(path, MAX_SIZE).map_err(|error| self.error(unreadable(&error)))?;
        if digest(&bytes) != self.digest {
            return Err(self.error("it has changed since the policy was loaded; load the policy again"));
        }
        check_header(&bytes).map_err(|cause| self.error(cause))?;
        Ok(Cow::Owned(bytes))
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The manifest that ships with these very bytes, so that listing a built-in's tools compiles nothing.
    pub(crate) fn shipped_manifest(&self) -> Option<Manifest> {
        let Source::Embedded(_, json) = self.source else { return None };
        serde_json::from_str::<Shipped>(json).ok().filter(|it| it.digest == self.digest).map(|it| it.manifest)
    }

    pub(crate) fn is_from(&self, other: &Self) -> bool {
        matches!(self.source, Source::Embedded(..)) || self.name == other.name
    }

    pub(crate) fn error(&self, cause: impl std::fmt::Display) -> Error {
        unusable(&self.name, cause)
    }
}

fn unusable(name: &str, cause: impl std::fmt::Display) -> Error {
    Error::new(error::ErrorKind::Component, format!("cannot load the component {name:?}: {cause}"))
}

fn digest(bytes: impl AsRef<[u8]>) -> String {
    Digest::of(bytes.as_ref()).to_string()
}

fn unreadable(error: &io::Error) -> String {
    match error.kind() {
        ErrorKind::FileTooLarge => {
            format!("it is too large: the limit is {}; build it in release mode", format_size(MAX_SIZE))
        }
        _ => format!("{error}; check the path, and that the tool has been built"),
    }
}

fn check_header(bytes: &[u8]) -> Result<(), &'static str> {
    match bytes {
        [0, b'a', b's', b'm', _, _, 1, 0, ..] => Ok(()),
        [0, b'a', b's', b'm', _, _, 0, 0, ..] => {
            Err("it is a core module, not a component; build it for WASI 0.2 (in Rust, the target wasm32-wasip2)")
        }
        [] | [0] | [0, b'a'] | [0, b'a', b's', ..] if bytes.len() < 8 => {
            Err("it is truncated; copy or download it again")
        }
        _ if bytes.starts_with(b"version https://git-lfs") => Err("it is a Git LFS pointer; run `git lfs pull`"),
        _ => Err("it is not WebAssembly; name the .wasm file that the tool's build makes"),
    }
}
