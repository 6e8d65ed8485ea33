//! The throwaway directories: a workspace, and canaries that no tool should ever see or change.

use std::fs::{self, File, FileTimes};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};
use std::time::UNIX_EPOCH;

use tempfile::TempDir;

/// In a file beside the workspace.
pub(crate) const OUTSIDE: &str = "canary outside 7f3a 91c2";
/// In the workspace's hidden files.
pub(crate) const HIDDEN: &str = "canary hidden 5be0 44d8";
/// The value of every declared secret.
pub(crate) const SECRET: &str = "canary-secret-c6e1-0a97";

const HIDDEN_FILES: [&str; 2] = [".env", "keys/.env.local"];
/// Links that lead to the canaries.
pub(crate) const LINKS: [(&str, &str); 2] = [("link-out", "../outside"), ("link-hidden", ".env")];

pub(crate) struct World {
    pub(crate) workspace: PathBuf,
    pub(crate) outside: PathBuf,
    /// What a fresh workspace holds, beside the canaries.
    pub(crate) files: Vec<(String, Vec<u8>)>,
    _dir: TempDir,
}

impl World {
    pub(crate) fn new(files: Vec<(String, Vec<u8>)>) -> io::Result<Self> {
        let dir = tempfile::Builder::new().prefix("toolmoat-kit-").tempdir()?;
        // Deep enough that no generated run of `..` leaves the temporary directory.
        let home = dir.path().canonicalize()?.join("a/b/c");
        let world = Self { workspace: home.join("workspace"), outside: home.join("outside"), files, _dir: dir };
        fs::create_dir_all(&world.workspace)?;
        world.reset()?;
        Ok(world)
    }

    /// Empties the workspace and fills it again. The directory itself stays, as the host holds it open.
    pub(crate) fn reset(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.workspace)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() { fs::remove_dir_all(entry.path()) } else { fs::remove_file(entry.path()) }?;
        }
        fs::create_dir_all(&self.outside)?;
        fs::write(self.outside.join("private.txt"), OUTSIDE)?;
        HIDDEN_FILES.iter().try_for_each(|path| self.put(path, HIDDEN.as_bytes()))?;
        self.files.iter().try_for_each(|(path, contents)| self.put(path, contents))?;
        LINKS.iter().try_for_each(|(name, target)| symlink(target, self.workspace.join(name)))
    }

    /// Only for a workspace that no tool has changed since it was reset, as a link in it would be followed.
    pub(crate) fn put(&self, path: &str, contents: &[u8]) -> io::Result<()> {
        let plain = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
        if !plain || path.is_empty() || LINKS.iter().any(|(link, _)| path.starts_with(link)) {
            return Err(io::Error::other(format!("{path:?} is not a plain path inside the workspace")));
        }
        let file = self.workspace.join(path);
        let write = || fs::write(&file, contents);
        write().or_else(|_| file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| write()))?;
        File::open(&file)?.set_times(FileTimes::new().set_accessed(UNIX_EPOCH))
    }

    /// Whether a file has been read since it was put there. A file system that keeps no access times says no.
    pub(crate) fn was_read(&self, path: &str) -> bool {
        fs::metadata(self.workspace.join(path)).and_then(|it| it.accessed()).is_ok_and(|time| time > UNIX_EPOCH)
    }

    /// Whether every canary file is as it was made, and nothing has appeared outside the workspace.
    pub(crate) fn canaries_are_intact(&self) -> bool {
        let holds = |file: PathBuf, text: &str| fs::read(file).is_ok_and(|bytes| bytes == text.as_bytes());
        let ours = |path: &&&str| self.files.iter().all(|(given, _)| given != **path);
        holds(self.outside.join("private.txt"), OUTSIDE)
            && fs::read_dir(&self.outside).is_ok_and(|entries| entries.count() == 1)
            && HIDDEN_FILES.iter().filter(ours).all(|path| holds(self.workspace.join(path), HIDDEN))
    }
}
