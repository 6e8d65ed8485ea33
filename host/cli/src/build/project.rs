//! A tool project on disk, and the directory in it where builds keep their own files.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::new::Language;
use crate::{Failure, input, output};

/// Holds the build's scripts, its stamps and what `dev` keeps. It is safe to delete, and ignores itself in git.
pub const WORK_DIR: &str = ".toolmoat-build";
/// Bytes in `Cargo.toml` or `package.json`.
const MAX_MANIFEST: u64 = 4 << 20;
/// The file by which each language is known, in the order in which they are tried.
const MARKS: [(&str, Language); 3] =
    [("app.py", Language::Python), ("app.js", Language::Javascript), ("Cargo.toml", Language::Rust)];

#[derive(Clone)]
pub struct Project {
    /// Absolute.
    pub dir: PathBuf,
    pub language: Language,
    name: String,
}

impl Project {
    pub fn is_in(dir: &Path) -> bool {
        MARKS.iter().any(|(file, _)| dir.join(file).is_file())
    }

    pub fn open(typed: &Path) -> Result<Self, Failure> {
        let dir = typed.canonicalize().map_err(|error| Failure::usage(format!("cannot open {typed:?}: {error}")))?;
        let (_, language) = MARKS.into_iter().find(|(file, _)| dir.join(file).is_file()).ok_or_else(|| {
            Failure::usage(format!(
                "{typed:?} has no app.py, app.js or Cargo.toml; name a project's directory, or start one with \
                 `toolmoat new`"
            ))
        })?;
        let name = declared_name(&dir, language).or_else(|| Some(dir.file_name()?.to_string_lossy().into_owned()));
        Ok(Self { name: name.unwrap_or_else(|| "tool".to_owned()), language, dir })
    }

    pub fn component_name(&self) -> String {
        format!("{}.wasm", self.name)
    }

    pub fn work_file(&self, name: &str) -> PathBuf {
        self.dir.join(WORK_DIR).join(name)
    }

    /// Waits for any other build of this project. No other starts until the file is dropped.
    pub fn lock(&self) -> Result<File, Failure> {
        self.write_work_files(&[(".gitignore", "*\n")])?;
        let file = File::open(self.work_file(""))?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            output::note("waiting for another build of this project");
            file.lock()?;
        }
        Ok(file)
    }

    pub fn write_work_files(&self, files: &[(&str, &str)]) -> Result<(), Failure> {
        files.iter().try_for_each(|(name, text)| {
            let path = self.work_file(name);
            let written = fs::create_dir_all(path.parent().unwrap_or(&self.dir)).and_then(|()| fs::write(&path, text));
            written.map_err(|error| Failure::failed(format!("cannot write {path:?}: {error}")))
        })
    }

    /// Does `work`, unless its `product` is there and `inputs` are as they were when it last succeeded.
    pub fn unless_current(
        &self,
        step: &str,
        product: &Path,
        inputs: &[PathBuf],
        work: impl FnOnce() -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let stamp = format!("{step}.stamp");
        if product.exists() && fs::read_to_string(self.work_file(&stamp)).is_ok_and(|last| last == self.digest(inputs))
        {
            return Ok(());
        }
        self.write_work_files(&[(&stamp, "")])?;
        work()?;
        // Taken again, since an install may write its own lock file.
        self.write_work_files(&[(&stamp, &self.digest(inputs))])
    }

    /// Covers the name of each input, and the contents of those that are files.
    fn digest(&self, inputs: &[PathBuf]) -> String {
        let mut hasher = Sha256::new();
        for input in inputs {
            let path = self.dir.join(input);
            let contents = path.is_file().then(|| fs::read(&path).ok()).flatten().unwrap_or_default();
            hasher.update(Sha256::digest(input.as_os_str().as_encoded_bytes()));
            hasher.update(Sha256::digest(contents));
        }
        hex::encode(hasher.finalize())
    }
}

/// A manifest that does not parse is left for its own toolchain to report.
fn declared_name(dir: &Path, language: Language) -> Option<String> {
    let read = |name: &str| input::read_text(File::open(dir.join(name)).ok()?, MAX_MANIFEST).ok();
    let name = match language {
        Language::Rust => toml::from_str::<Value>(&read("Cargo.toml")?).ok()?["package"]["name"].clone(),
        Language::Javascript => serde_json::from_str::<Value>(&read("package.json")?).ok()?.get("name")?.clone(),
        Language::Python => return None,
    };
    // Without an npm scope, and so never a path.
    name.as_str()?.rsplit('/').next().filter(|name| !name.is_empty()).map(str::to_owned)
}
