//! What is kept on disk about components: digests, manifests, pins and compiled code.
//!
//! The code is native, so the directory must be this user's alone, and no grant reaches it. Every entry carries a
//! checksum. One that is missing or damaged, or that cannot be written, only costs the time to make it again.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, UNIX_EPOCH};

use toolmoat_core::ambient::{self, PrivateDir};
use toolmoat_lock::{Digest, Lock};
use wasmtime::component::Component;

use crate::engine::Engine;
use crate::manifest::Manifest;
use crate::sys;

/// The largest entry that is read into memory.
const MAX_ENTRY: u64 = 512 << 20;
/// A file that changed more recently than this could change again and keep its timestamp.
const SETTLED: Duration = Duration::from_secs(2);

/// What to tell the operator, once code from the cache has failed to be mapped.
static NOTICE: OnceLock<String> = OnceLock::new();

/// The user's cache of components.
#[derive(Clone)]
pub struct Cache {
    root: Option<PathBuf>,
    compiled: Option<Arc<PrivateDir>>,
    pub(crate) is_quick: bool,
}

impl Cache {
    /// The cache in `root`, or else under `XDG_CACHE_HOME`.
    pub fn open(root: Option<PathBuf>) -> Self {
        let root = root.and_then(|root| ambient::absolute(&root).ok()).or_else(ambient::cache_dir);
        let open = |root: &PathBuf| {
            let opened = PrivateDir::open(root).and_then(|_| PrivateDir::open(&root.join("compiled")));
            opened.inspect_err(|error| tracing::warn!("compiled code is not kept in {root:?}: {error}")).ok()
        };
        Self { compiled: root.as_ref().and_then(open).map(Arc::new), root, is_quick: false }
    }

    /// Has the components that are loaded through it compiled with Winch where it can. Its code is never kept.
    #[must_use]
    pub fn with_quick_compiler(self) -> Self {
        Self { is_quick: true, ..self }
    }

    /// The directory, whether or not it can be used.
    pub fn root(&self) -> Option<&Path> {
        self.root.as_deref()
    }

    /// Says that the cache in `root` cannot be executed, and what to do about it.
    pub fn not_executable(root: &Path) -> String {
        format!(
            "the cache {root:?} cannot be executed, as on a `noexec` mount, so each process copies its code into \
             memory; set XDG_CACHE_HOME, or an embedder's `cache_dir`, to a directory on another mount"
        )
    }

    /// That message, once in a process in which it holds.
    pub(crate) fn take_notice() -> Option<&'static str> {
        static TAKEN: AtomicBool = AtomicBool::new(false);
        NOTICE.get().filter(|_| !TAKEN.swap(true, Relaxed)).map(String::as_str)
    }

    /// The digest of an open file. `ctime` is part of the key, as no write leaves it alone and no user can set it.
    pub(crate) fn digest_of(&self, file: &File, hash: impl FnOnce() -> io::Result<String>) -> io::Result<String> {
        let stamp = || file.metadata().map(|it| (it.dev(), it.ino(), it.len(), it.ctime(), it.ctime_nsec()));
        let before @ (device, inode, _, seconds, _) = stamp()?;
        let (name, key) = (format!("{device:x}-{inode:x}.digest"), format!("{before:?} "));
        let known = self.read(&name).and_then(|entry| String::from_utf8(entry).ok());
        if let Some(digest) = known.as_deref().and_then(|entry| entry.strip_prefix(&key)) {
            return Ok(digest.to_owned());
        }
        let now = ambient::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let settled = now.as_secs().saturating_sub(seconds.unsigned_abs()) > SETTLED.as_secs();
        let digest = hash()?;
        if settled && file.metadata()?.is_file() && stamp()? == before {
            self.write(&name, (key + &digest).into_bytes());
        }
        Ok(digest)
    }

    pub(crate) fn manifest(&self, engine: &Engine, digest: &str) -> Option<Manifest> {
        serde_json::from_slice(&self.read(&name(engine, digest, "tools"))?).ok()
    }

    pub(crate) fn keep_manifest(&self, engine: &Engine, digest: &str, manifest: &Manifest) {
        if let Ok(json) = serde_json::to_vec(manifest) {
            self.write(&name(engine, digest, "tools"), json);
        }
    }

    /// The short form of the lock file whose bytes have the digest `file`.
    pub(crate) fn pins(&self, file: &Digest) -> Option<Lock<Digest>> {
        Lock::parse(str::from_utf8(&self.read(&format!("{}.pins", file.hex()))?).ok()?).ok()
    }

    pub(crate) fn keep_pins(&self, file: &Digest, pins: &Lock<Digest>) {
        if let Ok(json) = serde_json::to_vec(pins) {
            self.write(&format!("{}.pins", file.hex()), json);
        }
    }

    pub(crate) fn compiled(&self, engine: &Engine, digest: &str) -> Option<Component> {
        let expected = self.read(&name(engine, digest, "sum"))?;
        let mut file = self.compiled.as_ref()?.file(&name(engine, digest, "cwasm")).ok()?;
        if let Ok(mapped) =
            (checksum(&file).ok()? == *expected).then(|| sys::load_compiled(engine.wasmtime(), &file))?
        {
            return Some(mapped);
        }
        let code = file.rewind().and_then(|()| ambient::read_all(&file, MAX_ENTRY)).ok()?;
        let is_whole = crc32fast::hash(&code).to_le_bytes() == *expected;
        let copied = is_whole.then(|| sys::copy_compiled(engine.wasmtime(), &code).ok())??;
        // The code is sound, so it was the file that could not be mapped.
        if NOTICE.set(Self::not_executable(self.root()?)).is_ok() {
            tracing::warn!("{}", NOTICE.wait());
        }
        Some(copied)
    }

    pub(crate) fn keep_compiled(&self, engine: &Engine, digest: &str, component: &Component) {
        if let (Some(dir), Ok(code)) = (&self.compiled, component.serialize())
            && dir.replace(&name(engine, digest, "cwasm"), &code).is_ok()
        {
            self.write(&name(engine, digest, "sum"), crc32fast::hash(&code).to_le_bytes().to_vec());
        }
    }

    fn read(&self, name: &str) -> Option<Vec<u8>> {
        let mut entry = ambient::read_all(&self.compiled.as_ref()?.file(name).ok()?, MAX_ENTRY).ok()?;
        let sum = entry.split_off(entry.len().checked_sub(4)?);
        (crc32fast::hash(&entry).to_le_bytes() == *sum).then_some(entry)
    }

    fn write(&self, name: &str, mut entry: Vec<u8>) {
        entry.extend(crc32fast::hash(&entry).to_le_bytes());
        if let Some(Err(error)) = self.compiled.as_ref().map(|dir| dir.replace(name, &entry)) {
            tracing::warn!("cannot write to the cache: {error}");
        }
    }
}

fn name(engine: &Engine, digest: &str, extension: &str) -> String {
    format!("{}-{:016x}.{extension}", digest.trim_start_matches("sha256:"), engine.fingerprint())
}

/// Reads through a small buffer, so that checking a file does not make it resident.
fn checksum(mut file: &File) -> io::Result<[u8; 4]> {
    let (mut hasher, mut buffer) = (crc32fast::Hasher::new(), vec![0; 64 << 10]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hasher.finalize().to_le_bytes()),
            count => hasher.update(&buffer[..count]),
        }
    }
}
