//! The command's first process, from `vfork` to `execve`: it gives up everything, in an order that cannot be undone.

use std::convert::Infallible;
use std::os::fd::{AsRawFd, RawFd};

use super::launch::Launch;
use super::raw::{self, Errno, Fd, plain, syscall};
use super::shared::{At, Failure, Shared, Stage};

/// # Safety
/// `shared` must stay valid until this process executes a program or exits.
pub unsafe extern "C" fn main(shared: *const Shared) -> ! {
    // SAFETY: the caller's promise.
    let shared = unsafe { &*shared };
    let Err(failure) = confine_and_execute(shared);
    shared.fail(failure);
    raw::exit(127)
}

fn confine_and_execute(shared: &Shared) -> Result<Infallible, Failure> {
    let launch = &shared.launch;
    plain(libc::SYS_setsid, []).at(Stage::Fork)?;
    drop_privileges(&launch.rlimits).at(Stage::Privileges)?;
    // The parent is the supervisor, which has one thread, so no thread of the host can set this off by exiting.
    plain(libc::SYS_prctl, [libc::PR_SET_PDEATHSIG.into(), libc::SIGKILL.into()]).at(Stage::Fork)?;
    match &launch.namespaces {
        // SAFETY: the path ends in a NUL.
        Some(namespaces) => unsafe { syscall!(libc::SYS_chdir, namespaces.cwd.as_ptr()) },
        None => plain(libc::SYS_fchdir, [launch.dir.as_raw_fd().into()]),
    }
    .at(Stage::Cwd)?;
    restrict_files(launch).at(Stage::Landlock)?;
    // Opened here, so that with namespaces it is on a read-only mount and its mode cannot be changed.
    let null = raw::open(libc::AT_FDCWD, c"/dev/null", libc::O_RDONLY, 0).at(Stage::Fork)?;
    restrict_calls(launch).at(Stage::Seccomp)?;
    connect_streams(launch, null).at(Stage::Fork)?;
    let Some(program) = &launch.program else {
        check_confinement(launch.namespaces.is_some())?;
        if let Some(path) = &launch.trial {
            raw::open(libc::AT_FDCWD, path, libc::O_RDONLY | libc::O_NONBLOCK, 0).at(Stage::Trial)?;
        }
        raw::exit(0)
    };
    raw::mask_signals(0);
    // SAFETY: both arrays hold texts that end in a NUL, and then a null pointer.
    let executed = unsafe { syscall!(libc::SYS_execve, program.as_ptr(), shared.argv.as_ptr(), shared.env.as_ptr()) };
    executed.and(Err(Errno(libc::ENOEXEC))).at(Stage::Exec)
}

/// With no capability left and `no_new_privs` set, not even root gains one by executing a program.
fn drop_privileges(rlimits: &[(u32, u64)]) -> Result<(), Errno> {
    for &(resource, most) in rlimits {
        let mut limit = [0_u64; 2];
        // SAFETY: `limit` has the layout of `rlimit64`. The first call writes it and the second reads it.
        unsafe {
            syscall!(libc::SYS_prlimit64, 0, resource, 0, limit.as_mut_ptr())?;
            limit = limit.map(|current| current.min(most));
            syscall!(libc::SYS_prlimit64, 0, resource, limit.as_ptr(), 0)?;
        }
    }
    plain(libc::SYS_prctl, [libc::PR_SET_NO_NEW_PRIVS.into(), 1])?;
    let (mut version_3, none) = ([0x2008_0522_u32, 0], [0_u32; 6]);
    // SAFETY: these have the layouts of the header and of the two sets of data that version 3 takes.
    unsafe { syscall!(libc::SYS_capset, version_3.as_mut_ptr(), none.as_ptr()) }.map(drop)
}

fn restrict_files(launch: &Launch) -> Result<(), Errno> {
    let ruleset = launch.ruleset.as_raw_fd();
    for path in launch.proc_files {
        if let Ok(file) = raw::open(libc::AT_FDCWD, path, libc::O_PATH, 0) {
            raw::landlock_allow(ruleset, file.0, landlock::AccessFs::ReadFile as u64)?;
        }
    }
    plain(libc::SYS_landlock_restrict_self, [ruleset.into(), 0]).map(drop)
}

fn restrict_calls(launch: &Launch) -> Result<(), Errno> {
    let program = libc::sock_fprog { len: launch.filter.len() as u16, filter: launch.filter.as_ptr().cast_mut() };
    let flags = launch.broker.as_ref().map_or(0, |(_, flags)| *flags);
    // SAFETY: `program` describes the filter, which the kernel only reads.
    let listener = unsafe { syscall!(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program) }?;
    launch.broker.as_ref().map_or(Ok(()), |(socket, _)| send(socket.as_raw_fd(), &Fd(listener as RawFd)))
}

fn send(socket: RawFd, fd: &Fd) -> Result<(), Errno> {
    #[repr(C)]
    struct Control(usize, libc::c_int, libc::c_int, RawFd);
    let control = Control(20, libc::SOL_SOCKET, libc::SCM_RIGHTS, fd.0);
    let data = [c"".as_ptr() as usize, 1];
    let message = [0, 0, data.as_ptr() as usize, 1, &raw const control as usize, size_of::<Control>(), 0];
    // SAFETY: the three have the 64-bit layouts of a `cmsghdr` with one descriptor, an `iovec` and a `msghdr`.
    unsafe { syscall!(libc::SYS_sendmsg, socket, message.as_ptr(), libc::MSG_NOSIGNAL) }.map(drop)
}

/// Leaves the three standard streams open, and nothing else.
fn connect_streams(launch: &Launch, null: Fd) -> Result<(), Errno> {
    let stdin = launch.stdin.as_ref().map_or(null.0, AsRawFd::as_raw_fd);
    // Any of them may have one of the numbers that they are about to get.
    let lift = |fd: RawFd| plain(libc::SYS_fcntl, [fd.into(), libc::F_DUPFD.into(), 3]);
    let streams = [lift(stdin)?, lift(launch.stdout.as_raw_fd())?, lift(launch.stderr.as_raw_fd())?];
    drop(null);
    for (number, fd) in streams.into_iter().enumerate() {
        plain(libc::SYS_dup3, [fd as i64, number as i64, 0])?;
    }
    plain(libc::SYS_close_range, [3, u32::MAX.into(), 0]).map(drop)
}

/// Tries one harmless thing that each layer must refuse.
fn check_confinement(namespaces: bool) -> Result<(), Failure> {
    let refused =
        |error: Option<Errno>| if error == Some(Errno(libc::EACCES)) { Ok(()) } else { Err(Errno(libc::ENOSYS)) };
    // With namespaces this is a directory of our own, and without them it is only opened.
    let (path, flags) = if namespaces { (c"/dev/trial", libc::O_CREAT) } else { (c"/", libc::O_RDONLY) };
    refused(raw::open(libc::AT_FDCWD, path, flags, 0).err()).at(Stage::Landlock)?;
    refused(plain(libc::SYS_socket, [libc::AF_UNSPEC.into(), 0, 0]).err()).at(Stage::Seccomp)
}
