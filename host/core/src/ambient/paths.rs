//! Files that the operator named, the environment and the wall clock.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::OFlags;

/// Links that the kernel follows for one path.
const MAX_LINKS: usize = 40;

/// An environment variable, unless it is empty.
pub fn variable(name: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// The wall clock.
pub fn now() -> SystemTime {
    SystemTime::now()
}

/// This user's home directory.
pub fn home() -> Option<PathBuf> {
    std::env::home_dir().filter(|home| home.is_absolute())
}

/// Whether the real path `dir` is `/` or holds the home directory, and so is too wide to be a workspace by default.
pub fn holds_home(dir: &Path) -> bool {
    dir.parent().is_none() || home().is_some_and(|home| real_path(&home).starts_with(dir))
}

/// Where compiled and pulled components are kept.
pub fn cache_dir() -> Option<PathBuf> {
    user_dir("XDG_CACHE_HOME", ".cache")
}

/// Where the audit log is kept unless the policy says otherwise.
pub fn state_dir() -> Option<PathBuf> {
    user_dir("XDG_STATE_HOME", ".local/state")
}

fn user_dir(name: &str, under_home: &str) -> Option<PathBuf> {
    let chosen = variable(name).map(PathBuf::from).filter(|dir| dir.is_absolute());
    Some(chosen.or_else(|| Some(home()?.join(under_home)))?.join("toolmoat"))
}

/// `path` from the current directory, with no link followed.
pub fn absolute(path: &Path) -> io::Result<PathBuf> {
    std::path::absolute(path)
}

/// `path` with every link followed, as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => real_path(parent).join(name),
        _ => path.to_owned(),
    })
}

/// The absolute `path` as it is spelled at each link on its way, and last of all its real path.
///
/// Whoever can replace any one of them decides what `path` leads to.
pub fn symlink_aliases(path: &Path) -> Vec<PathBuf> {
    let (mut found, mut reached, mut ahead) = (Vec::new(), PathBuf::new(), path.to_owned());
    loop {
        let mut parts = ahead.components();
        let Some(part) = parts.next() else { break };
        let mut rest: PathBuf = parts.collect();
        if part == Component::ParentDir {
            reached.pop();
        } else {
            reached.push(part);
        }
        if matches!(part, Component::Normal(_))
            && found.len() < MAX_LINKS
            && let Ok(target) = fs::read_link(&reached)
        {
            found.push(reached.components().chain(rest.components()).collect());
            rest = target.join(rest);
            reached.pop();
        }
        ahead = rest;
    }
    found.push(reached.components().collect());
    found
}

/// Opens a directory, as the handle beneath which other paths are resolved.
pub fn open_dir(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(OFlags::DIRECTORY.bits().cast_signed()).open(path)
}

/// Whether anything has this name, if only a link that leads nowhere.
pub fn is_entry(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok()
}

/// Whether a name in the directory `dir` starts with `prefix`.
pub fn has_name_starting(dir: &Path, prefix: &str) -> bool {
    let mut entries = fs::read_dir(dir).into_iter().flatten().flatten();
    entries.any(|entry| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()))
}

/// The size of the regular file that `path` leads to, or `None` if it leads to anything else.
pub fn file_size(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().filter(fs::Metadata::is_file).map(|found| found.len())
}

/// Opens a file without waiting for a writer, should it be a pipe.
pub fn open(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).custom_flags(OFlags::NONBLOCK.bits().cast_signed()).open(path)?;
    rustix::fs::fcntl_setfl(&file, OFlags::empty())?;
    Ok(file)
}

/// Reads a whole file of at most `most` bytes. A longer one gives `FileTooLarge`.
pub fn read(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    read_all(&open(path)?, most)
}

/// As [`read`], for a file that is already open.
pub fn read_all(file: &File, most: u64) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than {most} bytes"));
    let size = file.metadata()?.len();
    if size > most {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    if file.take(most + 1).read_to_end(&mut bytes)? as u64 > most { Err(too_large()) } else { Ok(bytes) }
}

/// The wall clock, in whole seconds since 1970.
pub fn unix_time() -> u64 {
    now().duration_since(std::time::UNIX_EPOCH).unwrap_or_default().as_secs()
}

/// The device and inode of what `path` names.
pub fn file_id(path: &Path) -> io::Result<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().map(|found| (found.dev(), found.ino()))
}
