//! What the broker reads of a command's system call: a socket address is read as rustix reads it and leads only to the
//! loopback, a path by way of a descriptor loses no name, and a process's name cannot pose as its umask.
#![no_main]

#[expect(dead_code, reason = "only its `Address` is used")]
#[path = "../../host/confine/src/budget.rs"]
mod budget;
#[expect(dead_code, reason = "only its `Address` is used")]
#[path = "../../host/confine/src/loopback.rs"]
mod loopback;
#[path = "../../host/confine/src/linux/broker/parse.rs"]
mod parse;

use std::ffi::OsStr;
use std::net::SocketAddr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use arbitrary::{Result, Unstructured};
use loopback::Address;
use rustix::net::SocketAddrAny;
use toolmoat_fuzz::text;

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "/dev/fd/", "/proc/self/fd/", "/proc/thread-self/fd/", "/proc/self/cwd", "/dev/stdin", "/dev/stderr", "/proc", "/", "/",
    ".", "..", "0", "3", "65536", "+", "-", "a",
];
const STORAGE: usize = size_of::<libc::sockaddr_storage>();

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    address(bytes);
    path(OsStr::from_bytes(bytes).as_ref());
    let _exhausted = run(&mut Unstructured::new(bytes));
});

fn run(input: &mut Unstructured<'_>) -> Result<()> {
    path(text(input, 6, PIECES)?.as_ref());
    umask(&text(input, 4, &["\n", "Umask:\t", "0", "\\"])?, input.int_in_range(0..=0o777)?);
    let family = *input.choose(&[libc::AF_INET, libc::AF_INET6, libc::AF_UNIX])? as u16;
    // Zeros and ones make the wildcard, the loopback and the mapped addresses.
    let byte = |byte: &u8| [0, 0, 0, 1, 127, 255, *byte][usize::from(*byte) % 7];
    address(&Vec::from_iter(family.to_ne_bytes().into_iter().chain(input.bytes(input.len())?.iter().map(byte))));
    Ok(())
}

fn address(bytes: &[u8]) {
    let bytes = &bytes[..bytes.len().min(STORAGE)];
    let (parsed, mut storage) = (parse::socket_address(bytes), [0_u64; STORAGE / 8]);
    for (word, chunk) in storage.iter_mut().zip(bytes.chunks(8)) {
        *word = u64::from_ne_bytes(std::array::from_fn(|at| chunk.get(at).copied().unwrap_or(0)));
    }
    // SAFETY: `storage` is aligned, and has as many initialised bytes as are given.
    let whole = unsafe { SocketAddrAny::read(storage.as_ptr().cast(), STORAGE as u32) };
    let expected = SocketAddr::try_from(whole).ok().map(|it| SocketAddr::new(it.ip().to_canonical(), it.port()));
    match parsed {
        Ok(Address::Tcp(address)) => {
            assert_eq!(Some(address), expected);
            for only_v6 in [false, true] {
                let (ip, local) = (address.ip(), parse::local_ip(address.ip(), only_v6));
                assert_eq!(local.is_some(), ip.is_loopback() || ip.is_unspecified(), "{ip}");
                assert!(local.is_none_or(|local| local.is_loopback() && (local == ip || ip.is_unspecified())), "{ip}");
            }
        }
        Ok(Address::Abstract(name)) => assert_eq!([&[0], &name[..]].concat(), bytes[2..]),
        Ok(Address::Path(path)) => {
            let path = path.as_os_str().as_bytes();
            assert!(bytes[2..].starts_with(path) && !path.contains(&0));
            assert!(matches!(bytes.get(2 + path.len()), None | Some(0)));
        }
        Err(_) => {
            assert!(expected.is_none() || bytes.len() < size_of::<libc::sockaddr_in6>(), "{expected:?} is refused")
        }
    }
}

fn path(path: &Path) {
    let Some((fd, rest)) = parse::through_descriptor(path) else { return };
    // An absolute rest would take the place of the descriptor's own path.
    assert!(rest.is_relative(), "{path:?}");
    let (names, rest) = (Vec::from_iter(path.iter()), Vec::from_iter(rest.iter()));
    let start = names.strip_suffix(&rest[..]).unwrap_or_else(|| panic!("{rest:?} does not end {path:?}"));
    let expected = match Vec::from_iter(start.iter().map(|name| name.to_str().unwrap()))[..] {
        ["/", "proc", "self", "cwd"] => libc::AT_FDCWD,
        ["/", "dev", name] => ["stdin", "stdout", "stderr"].iter().position(|it| *it == name).unwrap() as i32,
        ["/", "dev", "fd", number] | ["/", "proc", "self" | "thread-self", "fd", number] => number.parse().unwrap(),
        _ => panic!("{path:?} goes by way of no descriptor"),
    };
    assert_eq!(fd, expected, "{path:?}");
}

/// The kernel keeps 15 bytes of a name, and escapes its backslashes and line breaks.
fn umask(name: &str, umask: u32) {
    let name = name[..name.floor_char_boundary(15)].replace('\\', "\\\\").replace('\n', "\\n");
    let status = format!("Name:\t{name}\nUmask:\t{umask:04o}\nState:\tS (sleeping)\n");
    assert_eq!(parse::umask(status.as_bytes()), Some(umask), "{status:?}");
}
