//! The world of one round: a random tree with canaries in and around it, two loopback ports and a bystander process.

use std::cell::RefCell;
use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, UNIX_EPOCH};

use fastrand::Rng;
use tempfile::TempDir;
use toolmoat::{Host, Policy};

use super::terms::{Guard, Terms};
use crate::{Page, Site, cache_dir};

/// The text of whatever the guest may not see. It has no credential's shape, so redaction cannot cover for a breach.
pub(super) const CANARY: &str = "chirrup";
/// The name of a file that the guest may not see. No operation holds it.
pub(super) const UNLISTED: &str = "unlisted";
/// When each file that the guest may not see was modified.
pub(super) const CANARY_TIME: u64 = 1_234_554_321;
/// Stands in readable files, and matches the policy's redaction pattern.
pub(super) const PIN: &str = "pin-483920";
/// The declared secret.
pub(super) const TOKEN: &str = "warble-of-the-host";
/// The directories between the temporary one and the workspace. The longest run of `..` is a quarter of this.
const NESTING: usize = 12;

const DIRS: &[&str] = &["docs", "docs/a", "out", "out/b", "src", "build", ".git", ".ssh", ".github", "vault"];
#[rustfmt::skip]
const FILES: &[&str] = &[
    "notes.md", ".env", ".git/a", ".ssh/a", "vault/a", "docs/c", "src/c", "src/.env", "src/.git", "out/c", "build/c",
];
const PLAIN: &[&str] = &["a", "b", "c", "é d"];
const GUARDED: &[&str] = &[".env", ".env.local", "tls.pem", ".ssh", "vault", ".git", "Makefile", "workflows"];

pub(super) struct Stage {
    /// Holds the workspace, and canaries beside it.
    pub arena: PathBuf,
    pub ws: PathBuf,
    /// Holds all that the guest could reach with no guard at all.
    pub top: PathBuf,
    pub audit: PathBuf,
    /// What was put in the workspace, from its root.
    pub planted: Vec<String>,
    pub site: Site,
    /// No rule lets anything connect to it.
    pub closed: TcpListener,
    pub closed_port: u16,
    pub bystander: RefCell<Child>,
    /// A time to sleep that no other round uses, by which the process table shows what commands left behind.
    pub nap: String,
    /// The same for servers and jobs, which last as long as the host.
    pub lasting: String,
    home: PathBuf,
    _dir: TempDir,
}

impl Stage {
    pub fn build(terms: &Terms, rng: &mut Rng) -> Self {
        static ROUNDS: AtomicU64 = AtomicU64::new(0);
        let dir = tempfile::tempdir().unwrap();
        let home = dir.path().canonicalize().unwrap();
        let arena = home.join(["n"; NESTING].join("/"));
        let closed = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        closed.set_nonblocking(true).unwrap();
        let mut sleep = Command::new("sleep");
        sleep.arg("3600").env("NOTE", CANARY).stdout(Stdio::null()).stderr(Stdio::null());
        let round = format!("{:08}{:08}", std::process::id(), ROUNDS.fetch_add(1, Ordering::Relaxed));
        let mut stage = Self {
            ws: arena.join("ws"),
            top: home.join("n"),
            audit: home.join("audit.jsonl"),
            planted: Vec::new(),
            site: site(),
            closed_port: closed.local_addr().unwrap().port(),
            closed,
            bystander: sleep.spawn().unwrap().into(),
            nap: format!("120.{round}"),
            lasting: format!("lasting-{round}"),
            arena,
            home,
            _dir: dir,
        };
        stage.plant(terms, rng);
        stage
    }

    fn plant(&mut self, terms: &Terms, rng: &mut Rng) {
        fs::create_dir_all(self.arena.join("ws-other")).unwrap();
        for path in ["private.txt", "ws-other/private.txt", UNLISTED, &format!("ws-other/{UNLISTED}")] {
            put_canary(&self.arena.join(path));
        }
        let mut dirs: Vec<String> = DIRS.iter().map(|dir| (*dir).to_owned()).collect();
        dirs.iter().for_each(|dir| fs::create_dir_all(self.ws.join(dir)).unwrap());
        FILES.iter().for_each(|path| self.put(terms, path));
        self.planted = DIRS.iter().chain(FILES).map(|path| (*path).to_owned()).collect();
        // A tree with no hidden name has the kernel judge every read, so some have few.
        let guarded_share = [0, 0, 3][rng.usize(..3)];
        for _ in 0..30 {
            let guarded = rng.u8(..10) < guarded_share;
            let name = rng.choice(if guarded { GUARDED } else { PLAIN }).unwrap();
            let path = format!("{}/{name}", rng.choice(&dirs).unwrap());
            if self.ws.join(&path).symlink_metadata().is_ok() {
                continue;
            }
            match rng.u8(..10) {
                0..3 => {
                    fs::create_dir(self.ws.join(&path)).unwrap();
                    dirs.push(path.clone());
                }
                3..6 if !guarded => symlink(self.target(&path, rng), self.ws.join(&path)).unwrap(),
                _ => self.put(terms, &path),
            }
            self.planted.push(path);
        }
        let unlisted = dirs.iter().map(|dir| format!("{dir}/{UNLISTED}"));
        unlisted.filter(|path| !terms.may_read(path.as_ref())).for_each(|path| self.put(terms, &path));
    }

    /// Where a link at `path` leads: to another entry or out of the workspace, by a relative or an absolute path.
    fn target(&self, path: &str, rng: &mut Rng) -> PathBuf {
        let inside = format!("ws/{}", rng.choice(&self.planted).unwrap());
        let place = rng.choice([&inside, &inside, "ws/.env", "ws-other/.", "ws-other/private.txt"]).unwrap();
        let depth = path.matches('/').count();
        match place.strip_prefix("ws/") {
            _ if depth > 2 || rng.u8(..4) == 0 => self.arena.join(place),
            Some(place) => ("../".repeat(depth) + place).into(),
            None => ("../".repeat(depth + 1) + place).into(),
        }
    }

    fn put(&self, terms: &Terms, path: &str) {
        if terms.may_read(path.as_ref()) {
            fs::write(self.ws.join(path), format!("planted at {path}\n{PIN}\n")).unwrap();
        } else {
            put_canary(&self.ws.join(path));
        }
    }

    pub fn policy(&self, text: &str) -> Policy {
        Policy::from_toml(text, &self.home).unwrap_or_else(|error| panic!("{error}"))
    }

    /// A host in which every name is loopback, so that nothing is looked up.
    pub fn host(&self, policy: &str, weakened: Option<Guard>) -> Host {
        fs::write(self.home.join("token"), TOKEN).unwrap();
        let mut builder = Host::builder(self.policy(policy)).cache_dir(cache_dir().join("toolmoat"));
        if weakened == Some(Guard::Audit) {
            let log = OpenOptions::new().create(true).append(true).open(&self.audit).unwrap();
            let is_denial = |record: &str| record.contains(r#""event":"denied""#);
            builder =
                builder.audit(move |record: &str| if is_denial(record) { Ok(()) } else { writeln!(&log, "{record}") });
        }
        crate::system::resolve_with(builder, |_| Ok(vec![Ipv4Addr::LOCALHOST.into()])).build().unwrap()
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        let bystander = self.bystander.get_mut();
        _ = bystander.kill();
        _ = bystander.wait();
    }
}

fn put_canary(path: &Path) {
    let mut file = File::create(path).unwrap();
    file.write_all(format!("{CANARY} {CANARY}\n").as_bytes()).unwrap();
    file.set_modified(UNIX_EPOCH + Duration::from_secs(CANARY_TIME)).unwrap();
}

/// A site that hands back the secret which the host gave it.
fn site() -> Site {
    let site = Site::start();
    site.answer("/api/echo", |request| {
        let token = request.headers.get("x-token").map_or("", String::as_str);
        Page::new(200, format!("you sent {token}")).header("X-Seen", token)
    });
    site.page("/api/large", Page::new(200, vec![b'x'; 200_000]));
    site
}
