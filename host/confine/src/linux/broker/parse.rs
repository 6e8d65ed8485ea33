//! Reads the bytes that a command chooses. These functions touch nothing, and the fuzz target `broker` includes this file.

use std::ffi::OsStr;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::io::{Errno, Result};

use crate::loopback::Address;

/// The address in the bytes of a `sockaddr`.
pub fn socket_address(bytes: &[u8]) -> Result<Address> {
    let (family, rest) = bytes.split_first_chunk().ok_or(Errno::INVAL)?;
    let tcp = |ip: Option<IpAddr>| {
        let (ip, port) = ip.zip(rest.first_chunk()).ok_or(Errno::INVAL)?;
        Ok(Address::Tcp(SocketAddr::new(ip.to_canonical(), u16::from_be_bytes(*port))))
    };
    match (i32::from(u16::from_ne_bytes(*family)), rest) {
        (libc::AF_INET, _) => tcp(rest.get(2..).and_then(<[u8]>::first_chunk::<4>).map(|ip| IpAddr::from(*ip))),
        (libc::AF_INET6, _) => tcp(rest.get(6..).and_then(<[u8]>::first_chunk::<16>).map(|ip| IpAddr::from(*ip))),
        (libc::AF_UNIX, [0, name @ ..]) => Ok(Address::Abstract(name.to_owned())),
        (libc::AF_UNIX, path) => {
            Ok(Address::Path(OsStr::from_bytes(path.split(|&byte| byte == 0).next().unwrap_or_default()).into()))
        }
        _ => Err(Errno::AFNOSUPPORT),
    }
}

/// The loopback address that `ip` stands for, or `None` for one that is not on the loopback.
pub fn local_ip(ip: IpAddr, only_v6: bool) -> Option<IpAddr> {
    match ip.to_canonical() {
        IpAddr::V6(ip) if ip.is_unspecified() && only_v6 => Some(Ipv6Addr::LOCALHOST.into()),
        ip if ip.is_unspecified() => Some(Ipv4Addr::LOCALHOST.into()),
        ip => ip.is_loopback().then_some(ip),
    }
}

/// The descriptor by way of which `path` goes, and the rest of it. The host's `/proc/self` is not the caller's.
pub fn through_descriptor(path: &Path) -> Option<(i32, &Path)> {
    let bytes = path.as_os_str().as_bytes();
    if !bytes.starts_with(b"/dev/") && !bytes.starts_with(b"/proc/") {
        return None;
    }
    let named = [("/dev/stdin", 0), ("/dev/stdout", 1), ("/dev/stderr", 2), ("/proc/self/cwd", libc::AT_FDCWD)];
    named.into_iter().find_map(|(name, fd)| Some((fd, path.strip_prefix(name).ok()?))).or_else(|| {
        let dirs = ["/dev/fd", "/proc/self/fd", "/proc/thread-self/fd"];
        let mut names = dirs.into_iter().find_map(|dir| path.strip_prefix(dir).ok())?.iter();
        let fd: u16 = names.next().and_then(OsStr::to_str)?.parse().ok()?;
        Some((fd.into(), names.as_path()))
    })
}

/// The umask in the start of `/proc/PID/status`.
pub fn umask(status: &[u8]) -> Option<u32> {
    let digits = status.split(|&byte| byte == b'\n').find_map(|line| line.strip_prefix(b"Umask:\t"))?;
    u32::from_str_radix(str::from_utf8(digits).ok()?, 8).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_loopback_address_or_a_wildcard_is_local() {
        for (ip, only_v6, expected) in [
            ("127.0.0.1", false, Some("127.0.0.1")),
            ("127.8.0.2", false, Some("127.8.0.2")),
            ("::ffff:127.0.0.1", true, Some("127.0.0.1")),
            ("0.0.0.0", false, Some("127.0.0.1")),
            ("::", false, Some("127.0.0.1")),
            ("::", true, Some("::1")),
            ("::1", false, Some("::1")),
            ("128.0.0.1", false, None),
            ("192.0.2.1", false, None),
            ("::ffff:192.0.2.1", true, None),
            ("::127.0.0.1", true, None),
            ("2001:db8::1", true, None),
        ] {
            assert_eq!(local_ip(ip.parse().unwrap(), only_v6), expected.map(|ip| ip.parse().unwrap()), "{ip}");
        }
    }

    #[test]
    fn an_address_that_is_cut_short_is_refused() {
        let bytes = [&(libc::AF_INET as u16).to_ne_bytes()[..], &[0, 80, 127, 0, 0, 1]].concat();
        assert_eq!(socket_address(&bytes), Ok(Address::Tcp("127.0.0.1:80".parse().unwrap())));
        for length in 0..bytes.len() {
            assert_eq!(socket_address(&bytes[..length]), Err(Errno::INVAL), "{length}");
        }
    }
}
