//! The system calls that lead out of Landlock and the namespaces, and what seccomp does about each.

use std::collections::BTreeMap;

use libc::*;

use super::bpf::{self, Action, Action::Allow, Action::Ask, Action::Fail, Rule, is, masked};
use super::ruleset::Abi;

/// The first call that is newer than this table. Later ones fail as they would on an older kernel.
const UNKNOWN: i64 = 451;
const FCHMODAT2: i64 = 452;
/// `map_shadow_stack`, the three newer futex calls and `mseal`, which concern the caller alone.
const NEWER: [i64; 5] = [453, 454, 455, 456, 462];

#[rustfmt::skip]
const FORBIDDEN: &[i64] = &[
    // Other processes.
    SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev, SYS_process_madvise, SYS_pidfd_getfd, SYS_kcmp,
    SYS_migrate_pages, SYS_move_pages,
    // Namespaces and mounts.
    SYS_unshare, SYS_setns, SYS_mount, SYS_umount2, SYS_pivot_root, SYS_chroot, SYS_open_tree, SYS_move_mount,
    SYS_fsopen, SYS_fsconfig, SYS_fsmount, SYS_fspick, SYS_mount_setattr,
    // Files by other means than a path, and the user's keys.
    SYS_name_to_handle_at, SYS_open_by_handle_at, SYS_fanotify_init, SYS_fanotify_mark, SYS_quotactl, SYS_quotactl_fd,
    SYS_add_key, SYS_request_key, SYS_keyctl,
    // The kernel itself. Whatever else concerns it takes a capability.
    SYS_bpf, SYS_perf_event_open, SYS_userfaultfd, SYS_syslog,
];

/// Calls whose arguments lie where seccomp cannot see them. Programs fall back to older calls.
const OPAQUE: &[i64] = &[SYS_clone3, SYS_openat2, SYS_io_uring_setup, SYS_io_uring_enter, SYS_io_uring_register];

#[rustfmt::skip]
const SHARED_IPC: &[i64] = &[
    SYS_shmget, SYS_shmat, SYS_shmctl, SYS_semget, SYS_semop, SYS_semtimedop, SYS_semctl,
    SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl, SYS_mq_open, SYS_mq_unlink,
];

#[rustfmt::skip]
const ATTRIBUTES: &[i64] = &[
    SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr,
];

const ATTRIBUTE_READS: &[i64] =
    &[SYS_getxattr, SYS_lgetxattr, SYS_fgetxattr, SYS_listxattr, SYS_llistxattr, SYS_flistxattr];

/// Calls whose first argument is a process to signal.
const SIGNALS: &[i64] = &[SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo];

/// Calls whose first argument is a process to adjust, or 0 for the caller.
const ADJUSTMENTS: &[i64] =
    &[SYS_prlimit64, SYS_sched_setaffinity, SYS_sched_setparam, SYS_sched_setscheduler, SYS_sched_setattr];

/// What the filter has to make up for.
#[derive(Debug, Clone, Copy)]
pub struct Features {
    pub abi: Abi,
    pub namespaces: bool,
    pub brokered: bool,
    pub root: bool,
}

/// What one command needs of the filter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variant {
    pub network: Network,
    pub reads: Reads,
    /// The broker hears of each program that is about to be executed.
    pub executions: bool,
}

/// Where a command's sockets come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Network {
    None,
    Namespace,
    Brokered,
}

/// Which opens for reading go to the broker.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reads {
    None,
    /// Those with `O_CLOEXEC`, which is how a C library opens `/etc/hosts`. Most tools that walk a tree leave it off.
    Settings,
    All,
}

impl Features {
    /// The bits that would let another user run a file with this user's rights. Shared directories need set-group-id.
    pub fn forbidden_mode(self) -> u32 {
        if self.root { S_ISUID | S_ISGID } else { S_ISUID }
    }
}

#[derive(Default)]
struct Table(BTreeMap<i64, Rule>);

impl Table {
    fn set(&mut self, calls: &[i64], rule: Rule) {
        self.0.extend(calls.iter().map(|&call| (call, rule.clone())));
    }
}

pub fn build(features: Features, variant: Variant) -> Vec<sock_filter> {
    let mut table = Table::default();
    table.set(&NEWER, Allow.rule());
    table.set(FORBIDDEN, Fail(EPERM).rule());
    table.set(OPAQUE, Fail(ENOSYS).rule());
    let namespaces =
        CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;
    table.set(&[SYS_clone], Fail(EPERM).rule().but(Allow, &[masked(0, namespaces, 0)]));
    sockets(&mut table, features, variant.network);
    files(&mut table, features, variant);
    descriptors(&mut table, features, variant.network);
    if features.brokered || !features.namespaces {
        metadata(&mut table, features);
    }
    if !features.namespaces {
        processes(&mut table, features);
    }
    bpf::compile(&table.0, UNKNOWN)
}

fn sockets(table: &mut Table, features: Features, network: Network) {
    // A datagram socket can send to any address, even if it was made as one of a pair.
    let pair = |kind: i32| [is(0, AF_UNIX), masked(1, 0xf, kind)];
    table.set(&[SYS_socketpair], Fail(EACCES).rule().but(Allow, &pair(SOCK_STREAM)).but(Allow, &pair(SOCK_SEQPACKET)));
    match network {
        Network::None => return table.set(&[SYS_socket, SYS_bind, SYS_connect], Fail(EACCES).rule()),
        Network::Brokered => return brokered_sockets(table),
        Network::Namespace => {}
    }
    let mut socket = Fail(EACCES).rule().but(Allow, &[is(0, AF_INET)]).but(Allow, &[is(0, AF_INET6)]);
    socket = socket.but(Allow, &[is(0, AF_NETLINK), is(2, NETLINK_ROUTE)]);
    // No namespace stands between a command and a socket file in its view.
    if features.abi.judges_unix_sockets() {
        socket = socket.but(Allow, &[is(0, AF_UNIX)]);
    }
    table.set(&[SYS_socket], socket);
}

/// These sockets are in the host's network namespace, so only the broker gives one an address or a peer.
fn brokered_sockets(table: &mut Table) {
    const BIND_TO_INDEX: i32 = 62;
    let mut socket = Fail(EACCES).rule();
    for (family, kind) in
        [(AF_INET, SOCK_STREAM), (AF_INET6, SOCK_STREAM), (AF_UNIX, SOCK_STREAM), (AF_UNIX, SOCK_SEQPACKET)]
    {
        socket = socket.but(Ask, &[is(0, family), masked(1, 0xf, kind)]);
    }
    table.set(&[SYS_socket], socket);
    table.set(&[SYS_bind, SYS_connect, SYS_listen], Ask.rule());
    // TCP Fast Open connects in the call that sends.
    let send = |flags| Fail(EOPNOTSUPP).rule().but(Allow, &[masked(flags, MSG_FASTOPEN, 0)]);
    table.set(&[SYS_sendto, SYS_sendmmsg], send(3));
    table.set(&[SYS_sendmsg], send(2));
    // With the first three a command could listen beside another program on one port, and so connect to that program.
    // The rest defer a connection or route its packets.
    let mut option = Allow.rule().but(Fail(0), &[is(1, SOL_SOCKET), is(2, SO_REUSEPORT)]);
    for (level, name) in [
        (SOL_SOCKET, SO_BINDTODEVICE),
        (SOL_SOCKET, BIND_TO_INDEX),
        (SOL_TCP, TCP_FASTOPEN_CONNECT),
        (SOL_IP, IP_OPTIONS),
        (SOL_IPV6, IPV6_RTHDR),
        (SOL_IPV6, IPV6_2292PKTOPTIONS),
    ] {
        option = option.but(Fail(ENOPROTOOPT), &[is(1, level), is(2, name)]);
    }
    table.set(&[SYS_setsockopt], option);
}

fn files(table: &mut Table, features: Features, variant: Variant) {
    const CREATES: i32 = O_CREAT | (O_TMPFILE & !O_DIRECTORY);
    const CHANGES: i32 = CREATES | O_TRUNC | 3;
    let change = if features.brokered { Ask } else { Allow };
    let harmless = |argument| [masked(argument, features.forbidden_mode(), 0)];
    let mode = |argument| Fail(EPERM).rule().but(change, &harmless(argument));
    let truncates_freely = !features.abi.judges_truncation();
    let open = |flags: u32| {
        // Mode 3 neither reads nor writes, so Landlock lets it open anything, and it is enough to control a terminal.
        let mut rule = Fail(EPERM).rule().but(Fail(EACCES), &[masked(flags, O_PATH | 3, 3)]);
        // Landlock has always checked the two modes that write.
        if truncates_freely {
            rule = rule.but(Fail(EACCES), &[masked(flags, O_TRUNC | 3, O_TRUNC | O_RDONLY)]);
        }
        let reads_file = CHANGES | O_PATH | O_DIRECTORY;
        rule = match variant.reads {
            Reads::None => rule,
            Reads::Settings => rule.but(Ask, &[masked(flags, reads_file | O_CLOEXEC, O_CLOEXEC)]),
            Reads::All => rule.but(Ask, &[masked(flags, reads_file, 0)]),
        };
        rule = rule.but(Allow, &[masked(flags, CHANGES, 0)]).but(Allow, &[masked(flags, O_PATH, O_PATH)]);
        rule.but(change, &[masked(flags, CREATES, 0)]).but(change, &harmless(flags + 1))
    };
    table.set(&[SYS_openat], open(2));
    table.set(&[SYS_fchmod], mode(1));
    table.set(&[SYS_fchmodat, FCHMODAT2, SYS_mknodat], mode(2));
    table.set(&[SYS_mkdirat, SYS_unlinkat, SYS_renameat, SYS_renameat2, SYS_linkat, SYS_symlinkat], change.rule());
    // A command has one user, so there is nobody to give a file to. Archivers that run as root expect success.
    table.set(&[SYS_fchown, SYS_fchownat], Fail(0).rule());
    #[cfg(target_arch = "x86_64")]
    {
        table.set(&[SYS_open], open(1));
        table.set(&[SYS_creat, SYS_chmod, SYS_mknod], mode(1));
        table.set(&[SYS_mkdir, SYS_rmdir, SYS_unlink, SYS_rename, SYS_link, SYS_symlink], change.rule());
        table.set(&[SYS_chown, SYS_lchown], Fail(0).rule());
    }
    table.set(&[SYS_truncate], if truncates_freely && !features.brokered { Fail(EACCES) } else { change }.rule());
    if variant.executions {
        table.set(&[SYS_execve, SYS_execveat], Ask.rule());
    }
}

/// File systems take requests through a descriptor that is open only for reading, so these are allowed by name.
fn descriptors(table: &mut Table, features: Features, network: Network) {
    const GET_FLAGS: u32 = 0x8008_6601;
    const MAP_EXTENTS: u32 = 0xc020_660b;
    const CLONE_FILE: u32 = 0x4004_9409;
    const CLONE_RANGE: u32 = 0x4020_940d;
    const SET_OWNER_EX: i32 = 15;
    // A command never holds a terminal. The family also has the generic requests, such as `FIONREAD`.
    let mut ioctl = Fail(ENOTTY).rule().but(Allow, &[masked(1, 0xff00, 0x5400)]);
    for request in [GET_FLAGS, MAP_EXTENTS, CLONE_FILE, CLONE_RANGE] {
        ioctl = ioctl.but(Allow, &[is(1, request)]);
    }
    if network == Network::Namespace {
        ioctl = ioctl.but(Allow, &[masked(1, 0xffff_ff00_u32, 0x8900)]);
    }
    table.set(&[SYS_ioctl], ioctl);

    // A lease makes every other process wait for the file, and an owner is sent signals.
    let mut fcntl = Allow.rule().but(Fail(EPERM), &[is(1, F_SETLEASE)]);
    if !features.namespaces && !features.abi.scopes_signals() {
        fcntl = fcntl.but(Fail(EPERM), &[is(1, F_SETOWN)]).but(Fail(EPERM), &[is(1, SET_OWNER_EX)]);
    }
    table.set(&[SYS_fcntl], fcntl);
}

/// What Landlock does not cover. Read-only mounts would, but a file that the broker hands over is on none.
fn metadata(table: &mut Table, features: Features) {
    let change = if features.brokered { Ask } else { Fail(0) };
    table.set(&[SYS_fchmod, SYS_fchmodat, SYS_utimensat], change.rule());
    table.set(&[FCHMODAT2], Fail(ENOSYS).rule());
    table.set(ATTRIBUTES, Fail(EOPNOTSUPP).rule());
    if !features.namespaces {
        table.set(&[SYS_inotify_add_watch], Fail(ENOSYS).rule());
        table.set(ATTRIBUTE_READS, Fail(EOPNOTSUPP).rule());
    }
    // Should the broker's listener ever close first, one of the command's own would get to answer in its place.
    let listener = SECCOMP_FILTER_FLAG_NEW_LISTENER as u32;
    let listens = [is(0, SECCOMP_SET_MODE_FILTER), masked(1, listener, listener)];
    table.set(&[SYS_seccomp], Allow.rule().but(Fail(EPERM), &listens));
    #[cfg(target_arch = "x86_64")]
    {
        table.set(&[SYS_chmod, SYS_utime, SYS_utimes, SYS_futimesat], change.rule());
    }
}

/// What the PID and IPC namespaces would cover.
fn processes(table: &mut Table, features: Features) {
    const IOPRIO_PROCESS: i32 = 1;
    let other: Action = if features.brokered { Ask } else { Fail(EPERM) };
    let priority = |one: i32| Fail(EPERM).rule().but(Allow, &[is(0, one), is(1, 0)]).but(other, &[is(0, one)]);
    table.set(SHARED_IPC, Fail(ENOSYS).rule());
    table.set(ADJUSTMENTS, other.rule().but(Allow, &[is(0, 0)]));
    table.set(&[SYS_setpriority], priority(PRIO_PROCESS as i32));
    table.set(&[SYS_ioprio_set], priority(IOPRIO_PROCESS));
    if !features.abi.scopes_signals() {
        table.set(SIGNALS, other.rule().but(Allow, &[is(0, 0)]));
        table.set(&[SYS_pidfd_send_signal], Fail(ENOSYS).rule());
    }
}
