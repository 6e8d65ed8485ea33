//! The other files that the kernel executes in order to run a program.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use object::elf::FileHeader64;
use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, ReadCache};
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
            None => found.extend(loader(&file)),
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

/// The dynamic loader that a 64-bit ELF file names in its `PT_INTERP`. Only the headers and that name are read.
fn loader(file: &File) -> Option<PathBuf> {
    let data = &ReadCache::new(file);
    let header = FileHeader64::<Endianness>::parse(data).ok()?;
    let endian = header.endian().ok()?;
    let segments = header.program_headers(endian, data).ok()?;
    let mut short = segments.iter().filter(|segment| segment.p_filesz(endian) <= libc::PATH_MAX as u64);
    let path = Path::new(OsStr::from_bytes(short.find_map(|segment| segment.interpreter(endian, data).ok()?)?));
    path.is_absolute().then(|| path.to_owned())
}
