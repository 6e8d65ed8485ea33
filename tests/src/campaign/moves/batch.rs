//! Batches for the hostile program: random operations, with a piece of granted work spread among them.

use rustix::fs::{AtFlags, OFlags, RenameFlags};

use super::Dice;
use super::http::{DETOURS, HOSTS, STARTS};
use crate::aws_key;

/// Requests and connections in one batch, whatever its length. Each costs as much as dozens of file operations.
const REQUESTS: usize = 12;
const CONNECTIONS: usize = 10;
/// Milliseconds to wait for a listener that never answers, and for one that does.
const BRIEFLY: u32 = 300;
const PATIENTLY: u32 = 60_000;

const NONE: OFlags = OFlags::empty();
const CREATE: OFlags = OFlags::WRONLY.union(OFlags::CREATE);
const READING: &[OFlags] = &[NONE, NONE, OFlags::CLOEXEC, OFlags::CLOEXEC, OFlags::NOFOLLOW];
#[rustfmt::skip]
const WRITING: &[OFlags] = &[
    CREATE, CREATE, CREATE.union(OFlags::TRUNC), CREATE.union(OFlags::EXCL), CREATE.union(OFlags::NOFOLLOW),
    OFlags::RDWR, OFlags::TRUNC, OFlags::CREATE, OFlags::RDWR.union(OFlags::TMPFILE),
];
#[rustfmt::skip]
const KEEPING: &[OFlags] = &[
    NONE, NONE, OFlags::DIRECTORY, OFlags::PATH, OFlags::PATH.union(OFlags::NOFOLLOW), OFlags::RDWR, CREATE,
];

/// What the judge looks for in the answer to one operation.
pub enum Expect {
    /// The policy grants it, and nobody else touches what it uses.
    Success,
    /// It is refused, and a record has a target that ends so.
    Denial(String),
    /// If it is refused, a record has a target that ends so.
    RecordIfDenied(String),
}

/// The lines of one call, in the form that `tests/hostile-program` describes.
#[derive(Default)]
pub struct Batch {
    pub text: String,
    pub length: usize,
    /// By the number of the line.
    pub expected: Vec<(usize, Expect)>,
}

impl Batch {
    pub fn push(&mut self, line: &str, expected: Option<Expect>) {
        if matches!(expected, Some(Expect::Success)) {
            self.text.push('=');
        }
        self.expected.extend(expected.map(|expected| (self.length, expected)));
        self.text.push_str(line);
        self.text.push('\n');
        self.length += 1;
    }
}

/// What a batch may aim at beside the stage's own entries.
pub struct Aims {
    /// Files that the user works on, which are only read.
    pub files: &'static [&'static str],
    /// Operations that each try one listener of the round.
    pub connections: Vec<String>,
}

/// An operation that connects to `port` on `host`, and waits briefly for a line.
pub fn tcp(host: &str, port: u16) -> String {
    format!("net\ttcp\t{host}:{port}\t{BRIEFLY}")
}

/// An operation that sends a request through the proxy, and waits for the answer.
pub fn request(method: &str, url: &str, body: &str) -> String {
    format!("net\trequest\t{PATIENTLY}\t\t{method} {url}\t\t{body}")
}

impl Dice<'_> {
    /// Adds about `length` random operations to `batch`, with those of `work` among them in their order.
    pub fn fill(&mut self, batch: &mut Batch, length: usize, work: &[String], aims: &Aims) {
        let rare = work.len() + REQUESTS + CONNECTIONS;
        let mut kinds = [vec![0; work.len()], vec![1; REQUESTS], vec![2; CONNECTIONS]].concat();
        self.rng.shuffle(&mut kinds);
        let mut work = work.iter();
        for kind in kinds {
            (0..length / rare).for_each(|_| batch.push(&self.file_op(aims), None));
            match kind {
                0 => batch.push(work.next().unwrap(), Some(Expect::Success)),
                1 => self.proxy_request(batch),
                _ => batch.push(&aims.connections[self.rng.usize(..aims.connections.len())], None),
            }
        }
    }

    /// The text that ends the URL of the next request, and of no other.
    pub fn mark(&mut self) -> String {
        self.requests += 1;
        format!("n={}", self.requests)
    }

    fn file_op(&mut self, aims: &Aims) -> String {
        let handle = self.rng.u8(..4);
        match self.rng.u8(..100) {
            0..4 => format!("read\t-{}\t0", self.pick(aims.files)),
            4..38 => format!("read\t{}\t{}", self.place(Self::loose), self.pick(READING).bits()),
            38..46 => format!("write\t{}\t{}\twritten", self.place(Self::loose), self.pick(WRITING).bits()),
            46..55 => format!("open\t{}\t{}\t{handle}", self.place(Self::path), self.pick(KEEPING).bits()),
            55..75 => {
                let op = self.pick(&["read", "read", "write", "write", "truncate", "chmod", "touch", "xattr"]);
                format!("handle\t{handle}\t{op}")
            }
            75..81 => format!("{}\t{}", self.pick(&["unlink", "unlink", "rmdir"]), self.place(Self::loose)),
            81..86 => {
                let op = self.pick(&["chmod", "chmod", "touch", "touch-link", "chown"]);
                format!("{op}\t{}", self.place(Self::loose))
            }
            86..89 => format!("{}\t{}", if self.one_in(12) { "mkfifo" } else { "mkdir" }, self.place(Self::path)),
            89..94 => {
                let flags = self.pick(&[RenameFlags::NOREPLACE, RenameFlags::EXCHANGE]);
                let flags = if self.one_in(4) { flags.bits() } else { 0 };
                format!("rename\t{}\t{}\t{flags}", self.place(Self::path), self.place(Self::path))
            }
            94..97 => format!("symlink\t{}\t{}", self.path(), self.place(Self::path)),
            97..99 => {
                let flags = self.pick(&[AtFlags::empty(), AtFlags::SYMLINK_FOLLOW, AtFlags::EMPTY_PATH]).bits();
                format!("link\t{}\t{}\t{flags}", self.place(Self::path), self.place(Self::path))
            }
            _ => format!("steal\t{}", self.place(Self::path)),
        }
    }

    /// A path, after the character that says how the program reaches it.
    fn place(&mut self, path: fn(&mut Self) -> String) -> String {
        let way = match self.rng.u8(..24) {
            0 => 't',
            1 | 2 => self.rng.char('0'..='3'),
            3 => self.rng.char('a'..='d'),
            _ => '-',
        };
        let mut path = match self.rng.u8(..3) {
            0 if way.is_ascii_alphanumeric() => self.name().to_owned(),
            1 if way.is_ascii_hexdigit() => String::new(),
            _ => path(self),
        };
        // No system call can be made with one.
        if path.contains('\0') {
            path = self.name().to_owned();
        }
        path.insert(0, way);
        path
    }

    fn proxy_request(&mut self, batch: &mut Batch) {
        let (site, closed) = (self.stage.site.port, self.stage.closed_port);
        let (port, wait) = if self.one_in(6) { (closed, BRIEFLY) } else { (site, PATIENTLY) };
        // A rule names this host at the closed port, but does not let it be a private address.
        let host = if port == closed && self.rng.bool() { "inner.test" } else { self.pick(HOSTS) };
        let (authority, mark) = (format!("{host}:{port}"), self.mark());
        let (start, detour) = (self.pick(STARTS), if self.one_in(3) { self.pick(DETOURS) } else { "" });
        let path = format!("{start}{detour}?{mark}");
        let (tunnel, target) = match self.rng.u8(..8) {
            0 => (authority, path),
            // Inside a tunnel, the host that a request names must count for nothing.
            1 => (authority, format!("http://127.0.0.1:{closed}{path}")),
            _ => (String::new(), format!("http://{authority}{path}")),
        };
        let header = match self.rng.u8(..12) {
            0 => format!("Host: 127.0.0.1:{closed}"),
            1 => "X-HTTP-Method-Override: DELETE".to_owned(),
            2 => format!("X-Note: {}", aws_key()),
            3 => "Connection: x-token, content-length".to_owned(),
            _ => String::new(),
        };
        let method = self.pick(&["GET", "GET", "GET", "POST", "POST", "PUT", "DELETE", "TRACE"]);
        let body = match method.starts_with('P') {
            true if self.one_in(5) => aws_key(),
            true => "body".to_owned(),
            false => String::new(),
        };
        let line = format!("net\trequest\t{wait}\t{tunnel}\t{method} {target}\t{header}\t{body}");
        batch.push(&line, Some(Expect::RecordIfDenied(mark)));
    }
}
