//! Builds a command's namespaces and its `/`, inside the supervisor.

use std::ffi::{CStr, CString};
use std::os::fd::{AsRawFd, RawFd};

use super::launch::{Launch, Namespaces, Source, Step};
use super::raw::{self, Errno, Fd, plain, syscall};
use super::shared::{At, Failure, Stage};

pub fn enter(launch: &Launch, namespaces: &Namespaces) -> Result<(), Failure> {
    map_user(namespaces).at(Stage::Identity)?;
    let workspace = unshare(launch.dir.as_raw_fd(), namespaces.network).at(Stage::Namespaces)?;
    if namespaces.network {
        raise_loopback().at(Stage::Loopback)?;
    }
    let root = new_root(&namespaces.root_options).at(Stage::Root)?;
    let umask = plain(libc::SYS_umask, [0]).at(Stage::Root)?;
    for (index, step) in namespaces.steps.iter().enumerate() {
        run_step(step, &root, &workspace, launch.ruleset.as_raw_fd()).at_step(index)?;
    }
    plain(libc::SYS_umask, [umask as i64]).at(Stage::Root)?;
    // The ways out of a `chroot` are a capability, a new user namespace and a directory held from before. The command
    // has none of them. `pivot_root` would cost an unmount, which waits on every processor, and fails on an initramfs.
    // SAFETY: the path ends in a NUL.
    unsafe { syscall!(libc::SYS_chroot, c".".as_ptr()) }.map(drop).at(Stage::Root)
}

fn map_user(namespaces: &Namespaces) -> Result<(), Errno> {
    let put = |path, text: &str| raw::write(&raw::open(libc::AT_FDCWD, path, libc::O_WRONLY, 0)?, text.as_bytes());
    put(c"/proc/self/setgroups", "deny")?;
    put(c"/proc/self/uid_map", &namespaces.uid_map)?;
    put(c"/proc/self/gid_map", &namespaces.gid_map)
}

/// Returns the workspace as the new mount namespace has it. A descriptor from the old one cannot be mounted, but the
/// working directory is carried over, so the root is never looked up by name.
fn unshare(workspace: RawFd, network: bool) -> Result<Fd, Errno> {
    plain(libc::SYS_fchdir, [workspace.into()])?;
    let network = if network { libc::CLONE_NEWNET } else { 0 };
    plain(libc::SYS_unshare, [(libc::CLONE_NEWNS | libc::CLONE_NEWIPC | network).into()])?;
    // SAFETY: the path ends in a NUL, and a change of propagation reads no other pointer.
    unsafe { syscall!(libc::SYS_mount, 0, c"/".as_ptr(), 0, libc::MS_REC | libc::MS_PRIVATE, 0) }?;
    raw::open(libc::AT_FDCWD, c".", libc::O_PATH, 0)
}

fn raise_loopback() -> Result<(), Errno> {
    #[repr(C, align(8))]
    struct Request([u8; 16], libc::c_short, [u8; 22]);
    let request = Request(*b"lo\0\0\0\0\0\0\0\0\0\0\0\0\0\0", libc::IFF_UP as libc::c_short, [0; 22]);
    let socket = Fd(plain(libc::SYS_socket, [libc::AF_INET.into(), libc::SOCK_DGRAM.into(), 0])? as RawFd);
    // SAFETY: `request` has the layout of an `ifreq` that holds flags.
    unsafe { syscall!(libc::SYS_ioctl, socket.0, libc::SIOCSIFFLAGS, &raw const request) }.map(drop)
}

/// Mounts an empty `tmpfs` over `/` and enters it. Absolute paths go on naming the host's files until the `chroot`.
fn new_root(options: &[(&CStr, CString)]) -> Result<Fd, Errno> {
    const SET_STRING: usize = 1;
    const CREATE: usize = 6;
    // SAFETY: every pointer is to a text that ends in a NUL, or is null where the call wants none.
    let root = unsafe {
        let context = Fd(syscall!(libc::SYS_fsopen, c"tmpfs".as_ptr(), 0)? as RawFd);
        for (key, value) in options {
            syscall!(libc::SYS_fsconfig, context.0, SET_STRING, key.as_ptr(), value.as_ptr(), 0)?;
        }
        syscall!(libc::SYS_fsconfig, context.0, CREATE, 0, 0, 0)?;
        Fd(syscall!(libc::SYS_fsmount, context.0, 0, libc::MOUNT_ATTR_NOSUID | libc::MOUNT_ATTR_NODEV)? as RawFd)
    };
    attach(&root, &locate(libc::AT_FDCWD, c"/")?)?;
    plain(libc::SYS_fchdir, [root.0.into()])?;
    Ok(root)
}

fn run_step(step: &Step, root: &Fd, workspace: &Fd, ruleset: RawFd) -> Result<(), Errno> {
    match step {
        // SAFETY: the path ends in a NUL.
        Step::Dir { path, mode } => unsafe { syscall!(libc::SYS_mkdirat, root.0, path.as_ptr(), *mode) }.map(drop),
        Step::File { path, mode, content } => {
            let file = raw::open(root.0, path, libc::O_WRONLY | libc::O_CREAT | libc::O_EXCL, *mode)?;
            if content.is_empty() { Ok(()) } else { raw::write(&file, content) }
        }
        Step::Link { path, target } => {
            // SAFETY: both paths end in a NUL.
            unsafe { syscall!(libc::SYS_symlinkat, target.as_ptr(), root.0, path.as_ptr()) }.map(drop)
        }
        Step::Remove { path, is_dir } => {
            let flags = if *is_dir { libc::AT_REMOVEDIR } else { 0 };
            // SAFETY: the path ends in a NUL.
            unsafe { syscall!(libc::SYS_unlinkat, root.0, path.as_ptr(), flags) }.map(drop)
        }
        Step::Bind { from, source, path, attributes } => {
            let dir = match from {
                Source::Host => libc::AT_FDCWD,
                Source::Workspace => workspace.0,
                Source::NewRoot => root.0,
            };
            match locate(dir, source).and_then(|source| bind(&source, &locate(root.0, path)?, *attributes)) {
                // An entry of the workspace that has gone needs no mask and no mount. The guard sees a hidden one come back.
                Err(Errno(libc::ENOENT)) if !matches!(from, Source::Host) => Ok(()),
                bound => bound,
            }
        }
        Step::Mount { kind, path, flags, options } => {
            // SAFETY: all four texts end in a NUL.
            unsafe { syscall!(libc::SYS_mount, kind.as_ptr(), path.as_ptr(), kind.as_ptr(), *flags, options.as_ptr()) }
                .map(drop)
        }
        Step::Allow { path, rights } => raw::landlock_allow(ruleset, locate(root.0, path)?.0, *rights),
    }
}

/// The entry at `path` itself, reached through no symbolic link.
fn locate(dir: RawFd, path: &CStr) -> Result<Fd, Errno> {
    let how = [(libc::O_PATH | libc::O_NOFOLLOW | libc::O_CLOEXEC) as u64, 0, libc::RESOLVE_NO_SYMLINKS];
    // SAFETY: the path ends in a NUL, and `how` has the layout of `open_how`.
    unsafe { syscall!(libc::SYS_openat2, dir, path.as_ptr(), how.as_ptr(), size_of_val(&how)) }
        .map(|fd| Fd(fd as RawFd))
}

fn bind(source: &Fd, target: &Fd, attributes: u64) -> Result<(), Errno> {
    const OPEN_TREE_CLONE: libc::c_int = 1;
    let (empty, whole) = (c"".as_ptr(), libc::AT_EMPTY_PATH | libc::AT_RECURSIVE);
    let change = [attributes, 0, 0, 0];
    // SAFETY: the path is empty, and `change` has the layout of `mount_attr`.
    let tree = unsafe {
        let tree = Fd(syscall!(libc::SYS_open_tree, source.0, empty, whole | OPEN_TREE_CLONE)? as RawFd);
        syscall!(libc::SYS_mount_setattr, tree.0, empty, whole, change.as_ptr(), size_of_val(&change))?;
        tree
    };
    attach(&tree, target)
}

fn attach(tree: &Fd, target: &Fd) -> Result<(), Errno> {
    const BOTH_PATHS_EMPTY: usize = 0x04 | 0x40;
    // SAFETY: both paths are empty.
    unsafe { syscall!(libc::SYS_move_mount, tree.0, c"".as_ptr(), target.0, c"".as_ptr(), BOTH_PATHS_EMPTY) }.map(drop)
}
