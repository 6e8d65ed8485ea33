//! The other files that the kernel executes in order to run a program.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

/// As many interpreters as the kernel chains, and one more for `env`.
const MAX_CHAIN: usize = 6;

/// What `#!` lines and the dynamic loader add to `program`. `search` is the `PATH` that `env` will use.
pub fn chain(program: &Path, search: &OsStr) -> Vec<PathBuf> {
    let mut found = vec![program.to_owned()];
    for next in 0..MAX_CHAIN {
        let Some(file) = found.get(next).and_then(|path| open(path)) else { break };
        let mut head = [0; 256];
        let length = file.read_at(&mut head, 0).unwrap_or(0);
        match head[..length].strip_prefix(b"#!") {
            Some(line) => found.extend(script(line, search)),
            None => found.extend(loader(&file, &head)),
        }
    }
    found.split_off(1)
}

fn open(path: &Path) -> Option<File> {
    rustix::fs::open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()).ok().map(File::from)
}

fn script(line: &[u8], search: &OsStr) -> Vec<PathBuf> {
    let line = line.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let Some(interpreter) = words.next().map(|word| PathBuf::from(OsStr::from_bytes(word))) else { return Vec::new() };
    let named =
        words.find(|word| !word.starts_with(b"-") && !word.contains(&b'=')).filter(|_| interpreter.ends_with("env"));
    let found = named.and_then(|name| {
        std::env::split_paths(search).map(|dir| dir.join(OsStr::from_bytes(name))).find(|path| path.is_file())
    });
    [interpreter].into_iter().chain(found).filter(|path| path.is_absolute()).collect()
}

/// The `PT_INTERP` of a 64-bit little-endian ELF file. The kernel gives up on one whose table is longer than this reads.
fn loader(file: &File, head: &[u8; 256]) -> Option<PathBuf> {
    const INTERP: u64 = 3;
    const ENTRY: usize = 56;
    let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
    if !head.starts_with(b"\x7fELF\x02\x01") {
        return None;
    }
    let mut table = vec![0; (number(&head[56..58]) as usize * ENTRY).min(64 << 10)];
    file.read_exact_at(&mut table, number(&head[32..40])).ok()?;
    let entry = table.chunks_exact(ENTRY).find(|entry| number(&entry[..4]) == INTERP)?;
    let mut path = vec![0; number(&entry[32..40]).min(4096) as usize];
    file.read_exact_at(&mut path, number(&entry[8..16])).ok()?;
    let path = Path::new(OsStr::from_bytes(path.split(|&byte| byte == 0).next()?));
    path.is_absolute().then(|| path.to_owned())
}
