//! The ways out that do not go through a file's path.

use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use toolmoat_confine::Plan;

use crate::site::{in_every_mode, skip_without};

#[test]
fn it_reaches_no_socket_of_the_host() {
    in_every_mode(|site| {
        let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
        let name = site.ws.to_str().unwrap();
        let named = UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap();
        let stream = UnixListener::bind(site.ws.join("out/stream")).unwrap();
        let datagram = UnixDatagram::bind(site.ws.join("out/datagram")).unwrap();
        let attempts = [
            "socket.socketpair()",
            &format!("socket.socket().connect(('127.0.0.1', {}))", tcp.local_addr().unwrap().port()),
            &format!("socket.socket(socket.AF_UNIX).connect('\\0{name}')"),
            "socket.socket(socket.AF_UNIX).connect('out/stream')",
            "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', 'out/datagram')",
            "socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b'x', 'out/datagram')",
            &format!(
                "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {}))",
                udp.local_addr().unwrap().port()
            ),
        ];
        for loopback in [false, true] {
            let results = site.attempts(Plan { loopback, ..site.shell(&["out"], "") }, &attempts);
            assert_eq!(results.len(), attempts.len());
            assert_eq!(results[0], "ok");
            assert!(results[1..6].iter().all(|result| result != "ok"), "{results:?}");
        }
        assert!(tcp.set_nonblocking(true).and_then(|()| tcp.accept()).is_err());
        assert!(udp.set_nonblocking(true).and_then(|()| udp.recv(&mut [0])).is_err());
        assert!(datagram.set_nonblocking(true).and_then(|()| datagram.recv(&mut [0])).is_err());
        for listener in [named, stream] {
            assert!(listener.set_nonblocking(true).and_then(|()| listener.accept()).is_err());
        }
    });
}

#[test]
fn its_own_processes_can_talk_over_its_own_loopback() {
    in_every_mode(|site| {
        if !site.machine.has_loopback() {
            return skip_without("network", "no network namespace");
        }
        let attempts = [
            "(server := socket.create_server(('127.0.0.1', 0)), socket.create_connection(('localhost', server.getsockname()[1])))",
            "(s := socket.socket(socket.AF_UNIX), s.bind(p := os.environ['TMPDIR'] + '/s'), s.listen(), socket.socket(socket.AF_UNIX).connect(p))",
        ];
        let unix = if site.machine.has_unix_sockets() { "ok" } else { "EACCES" };
        assert_eq!(site.attempts(Plan { loopback: true, ..site.shell(&[], "") }, &attempts), ["ok", unix]);
        assert_eq!(site.attempts(site.shell(&[], ""), &attempts), ["EACCES"; 2]);
    });
}

#[test]
fn it_can_signal_and_adjust_its_own_processes_only() {
    in_every_mode(|site| {
        let mut bystander = std::process::Command::new("sleep").arg("60").spawn().unwrap();
        let on = |pid: &str| {
            [
                format!("os.sched_setaffinity({pid}, os.sched_getaffinity(0))"),
                format!("os.setpriority(os.PRIO_PROCESS, {pid}, 19)"),
                format!("resource.prlimit({pid}, resource.RLIMIT_NOFILE, (64, 64))"),
                format!("os.kill({pid}, signal.SIGKILL)"),
            ]
        };
        let run =
            |attempts: &[String]| site.attempts(site.shell(&[], ""), &Vec::from_iter(attempts.iter().map(|it| &**it)));
        let foreign = run(&on(&bystander.id().to_string()));
        let survived = bystander.try_wait().unwrap().is_none();
        bystander.kill().and_then(|()| bystander.wait()).unwrap();
        assert!(survived);
        assert_eq!(foreign.len(), 4);
        assert!(foreign.iter().all(|result| result != "ok"), "{foreign:?}");
        assert_eq!(run(&on("(os.fork() or signal.pause())")), ["ok"; 4]);
        // `timeout` makes a process group and signals it.
        site.run(&site.shell(&[], "timeout 0.05 sleep 30; echo $?")).printed("124\n");
    });
}

#[test]
fn it_cannot_end_or_enter_its_supervisor() {
    in_every_mode(|site| {
        site.run(&site.shell(&[], "kill -KILL $PPID; kill -STOP $PPID; sleep 0.05; echo on"))
            .succeeded()
            .printed("on\n");
        let attempts = ["open(f'/proc/{os.getppid()}/mem')", "os.readlink(f'/proc/{os.getppid()}/cwd')"];
        let results = site.attempts(Plan { loopback: true, ..site.shell(&[], "") }, &attempts);
        assert_eq!(results.len(), attempts.len());
        assert!(results.iter().all(|result| result != "ok"), "{results:?}");
    });
}

#[test]
fn the_calls_that_lead_out_are_refused() {
    in_every_mode(|site| {
        let call = |number: i64, arguments: &str| format!("c(libc.syscall({number}, {arguments}))");
        let table = [
            (call(libc::SYS_getpid, "0"), "ok"),
            (call(libc::SYS_ptrace, "2, os.getpid(), 0, 0"), "EPERM"),
            (call(libc::SYS_process_vm_readv, "os.getpid(), 0, 0, 0, 0, 0"), "EPERM"),
            (call(libc::SYS_io_uring_setup, "0, 0"), "ENOSYS"),
            (call(libc::SYS_unshare, "0"), "EPERM"),
            // These flags contradict each other, so the kernel would refuse them too, but with another error.
            (call(libc::SYS_clone, &format!("{}, 0, 0, 0, 0", libc::CLONE_NEWUSER | libc::CLONE_FS)), "EPERM"),
            (call(libc::SYS_clone3, "0, 0"), "ENOSYS"),
            (call(libc::SYS_keyctl, "9999"), "EPERM"),
            // A filter of its own, and one with a listener. Neither call is given a program.
            (call(libc::SYS_seccomp, "1, 0, None"), "EFAULT"),
            (call(libc::SYS_seccomp, "1, 8, None"), "EPERM"),
            (call(libc::SYS_getpid | 0x4000_0000, "0"), "ENOSYS"),
            ("fcntl.ioctl(open('notes.md'), 0x541b, b'    ')".into(), "ok"),
            ("fcntl.ioctl(open('notes.md'), 0x40086602, bytes(8))".into(), "ENOTTY"),
            ("fcntl.fcntl(open('notes.md'), fcntl.F_SETLEASE, fcntl.F_RDLCK)".into(), "EPERM"),
        ];
        let (attempts, expected): (Vec<&str>, Vec<&str>) =
            table.iter().map(|(call, result)| (&**call, *result)).unzip();
        assert_eq!(site.attempts(site.shell(&[], ""), &attempts), expected);
    });
}

#[test]
fn it_inherits_no_capability_descriptor_environment_or_signal_setting() {
    in_every_mode(|site| {
        let inheritable = rustix::io::dup(std::fs::File::open(site.outside.join("private.txt")).unwrap()).unwrap();
        let attempts = ["os.fstat(2)", &format!("os.fstat({})", std::os::fd::AsRawFd::as_raw_fd(&inheritable))];
        assert_eq!(site.attempts(site.shell(&[], ""), &attempts), ["ok", "EBADF"]);

        let status = site.run(&site.program(&["/bin/cat", "/proc/self/status"])).stdout;
        for field in ["CapPrm", "CapEff", "CapAmb", "SigBlk", "SigIgn"] {
            assert!(status.contains(&format!("{field}:\t0000000000000000")), "{status}");
        }
        let environment = site.run(&site.program(&["/usr/bin/env"])).stdout;
        let names: Vec<_> = environment.lines().map(|line| line.split('=').next().unwrap()).collect();
        assert_eq!(names, ["PATH", "OUTSIDE", "HOME", "TMPDIR"]);
    });
}

#[test]
fn the_layers_are_named() {
    in_every_mode(|site| {
        let command = Plan { loopback: true, ..site.shell(&[], "") };
        let layers = site.machine.prepare(&site.index, &command, &|| true).unwrap().layers();
        assert_eq!(layers[..2], ["landlock", "seccomp"]);
        for (layer, link) in [("mount", "mnt"), ("pid", "pid"), ("user", "user"), ("ipc", "ipc"), ("network", "net")] {
            let link = format!("/proc/self/ns/{link}");
            let inside = site.run(&Plan { loopback: true, ..site.program(&["/bin/readlink", &link]) });
            let own = std::fs::read_link(link).unwrap() != std::path::Path::new(inside.succeeded().stdout.trim());
            assert_eq!(layers.contains(&&*format!("{layer}-namespace")), own, "{layer}");
        }
    });
}
