//! What every command may read beside its view: the system's programs and libraries, and the little else they need.

use std::ffi::CStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::view::View;
use crate::marks::Kind;

const PROGRAMS: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/gnu/store"];

/// Settings that programs fail without. None of them names a user or a host, or holds a credential.
const SETTINGS: &[&str] = &[
    "/etc/alternatives",
    "/etc/crypto-policies",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/mime.types",
    "/etc/os-release",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/pki/tls/openssl.cnf",
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/ssl/openssl.cnf",
];

/// As harmless, and needed only without namespaces: programs do without one that is absent, but pip for one stops at
/// one that is there and cannot be read.
const OPTIONAL_SETTINGS: &[&str] = &["/etc/debian_version", "/etc/lsb-release", "/etc/timezone"];

/// Entries of `/etc` that start with one of these are part of a language's installation.
const INSTALLED: &[&str] = &["java", "ld-musl-", "python3."];

/// What the system's directories hold beside programs: other `/etc`s, in which npm for one keeps its tokens, people's
/// homes, and the places where container images put an application with its `.env` and its data.
const NOT_PROGRAMS: &[&str] =
    &["/usr/app", "/usr/etc", "/usr/home", "/usr/src", "/usr/local/etc", "/usr/local/src", "/usr/local/var"];

pub const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"];

/// What a command without a `/proc` of its own may read there. `self` is its first process.
pub const PROC_FILES: &[&CStr] =
    &[c"/proc/cpuinfo", c"/proc/meminfo", c"/proc/stat", c"/proc/self/maps", c"/proc/self/stat", c"/proc/self/status"];

/// The view that every command starts from.
pub fn view(namespaces: bool) -> View {
    let optional = if namespaces { &[] } else { OPTIONAL_SETTINGS };
    let mut view = View::default();
    let installed = entries("/etc").filter(|path| INSTALLED.iter().any(|start| name(path).starts_with(start)));
    for path in PROGRAMS.iter().chain(SETTINGS).chain(optional).map(PathBuf::from).chain(installed) {
        if let Some((real, kind)) = view.follow(&path) {
            view.show(real, kind);
        }
    }
    for path in NOT_PROGRAMS.iter().map(PathBuf::from) {
        if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            view.hide(path, Kind::Dir);
        }
    }
    view
}

/// The files of `/proc` that tell of the host: those kept from ordinary users, its boot line and the user's keys.
pub fn private_proc_files() -> Vec<PathBuf> {
    let private = |path: &PathBuf| {
        path.symlink_metadata().is_ok_and(|found| found.is_file() && found.mode() & 0o004 == 0)
            || ["cmdline", "keys"].contains(&name(path))
    };
    entries("/proc")
        .filter(|path| !name(path).starts_with(|first: char| first.is_ascii_digit()))
        .filter(private)
        .collect()
}

/// The ids of the user and the group that the host runs as, and so each command too.
pub fn user() -> (u32, u32) {
    (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw())
}

/// Stand-ins for the files of `/etc` that name users and hosts.
pub fn synthetic_etc_files(uid: u32, gid: u32, home: &Path) -> [(&'static str, String); 3] {
    [
        ("/etc/passwd", format!("toolmoat:x:{uid}:{gid}::{}:/bin/sh\n", home.display())),
        ("/etc/group", format!("toolmoat:x:{gid}:\n")),
        ("/etc/hosts", "127.0.0.1 localhost\n::1 localhost\n".to_owned()),
    ]
}

fn entries(dir: &str) -> impl Iterator<Item = PathBuf> {
    std::fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
