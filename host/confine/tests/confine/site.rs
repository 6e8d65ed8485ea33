//! A throwaway workspace, and the machines to run commands in it.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use toolmoat_confine::*;

use crate::granted::Granted;

pub const CANARY: &str = "the canary";

/// Each mode with this kernel's Landlock, and with the first, whose gaps seccomp has to fill.
static MACHINES: LazyLock<Vec<Result<Machine, Error>>> = LazyLock::new(|| {
    let modes = [Mode::Namespaces, Mode::Base].into_iter();
    modes.flat_map(|mode| [Machine::probe(mode), Machine::probe_up_to(mode, 1)]).collect()
});

pub fn skip(reason: &str) {
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    std::io::stderr().write_all(format!("\nSKIPPED {test}: {reason}\n").as_bytes()).unwrap();
}

/// Skips a test for want of `layer`, or fails it if `TOOLMOAT_REQUIRE_LAYERS` says that this machine has that layer.
pub fn skip_without(layer: &str, reason: &str) {
    let required = std::env::var("TOOLMOAT_REQUIRE_LAYERS").unwrap_or_default();
    assert!(!required.split(',').any(|name| name == layer), "TOOLMOAT_REQUIRE_LAYERS names {layer}, but: {reason}");
    skip(reason);
}

/// Runs `test` in a new site for each machine that has one of `modes`.
pub fn in_modes(modes: &[Mode], test: impl Fn(&Site)) {
    for (index, machine) in MACHINES.iter().enumerate() {
        let (mode, layer) = if index < 2 { (Mode::Namespaces, "namespaces") } else { (Mode::Base, "landlock") };
        match machine {
            _ if !modes.contains(&mode) => {}
            Ok(machine) => {
                println!("under {machine:?}");
                test(&Site::new(machine));
            }
            Err(error) => skip_without(layer, &format!("{mode:?}: {error}")),
        }
    }
}

pub fn in_every_mode(test: impl Fn(&Site)) {
    in_modes(&[Mode::Namespaces, Mode::Base], test);
}

/// At any depth, `.env` and `vault` are hidden.
pub fn is_hidden(path: &Path) -> bool {
    path.iter().any(|name| name == ".env" || name == "vault")
}

pub struct Site {
    pub machine: &'static Machine,
    /// Two levels above the workspace.
    pub base: PathBuf,
    pub ws: PathBuf,
    /// Beside the workspace, with the canary in `private.txt`.
    pub outside: PathBuf,
    pub index: Index,
    /// How many entries have been judged.
    pub judged: Arc<AtomicUsize>,
    _dir: tempfile::TempDir,
}

impl Site {
    pub fn new(machine: &'static Machine) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let base = dir.path().canonicalize().unwrap();
        let home = base.join("home");
        let (ws, outside, judged) = (home.join("ws"), home.join("outside"), Arc::new(AtomicUsize::new(0)));
        fs::create_dir_all(ws.join("out")).unwrap();
        let count = judged.clone();
        let judge = move |path: &Path, _| {
            count.fetch_add(1, Relaxed);
            Marks { hidden: is_hidden(path), ..Marks::default() }
        };
        let index = Index::new(File::open(&ws).unwrap(), ws.clone(), judge);
        let site = Self { machine, base, ws, outside, index, judged, _dir: dir };
        site.put("notes.md", "plain\n");
        site.put("../outside/private.txt", CANARY);
        site
    }

    pub fn has_namespaces(&self) -> bool {
        self.machine.mode() == Mode::Namespaces
    }

    pub fn put(&self, path: &str, text: &str) -> PathBuf {
        let file = self.ws.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, text).unwrap();
        file
    }

    pub fn get(&self, path: &str) -> String {
        fs::read_to_string(self.ws.join(path)).unwrap_or_else(|error| format!("{:?}", error.kind()))
    }

    pub fn mode(&self, path: &str) -> u32 {
        fs::metadata(self.ws.join(path)).unwrap().permissions().mode() & 0o7777
    }

    /// A shell that may read the workspace, write `write`, and start anything. `$OUTSIDE` is the directory beside it.
    pub fn shell(&self, write: &[&str], script: &str) -> Plan {
        let mut command = self.program(&["/bin/bash", "-c", script]);
        command.grants.extend(write.iter().map(|path| (path.into(), Access::Write)));
        Plan { programs: Programs::Any, ..command }
    }

    pub fn program(&self, argv: &[&str]) -> Plan {
        Plan {
            program: argv[0].into(),
            argv: argv.iter().map(Into::into).collect(),
            env: vec![("PATH".into(), "/usr/bin:/bin".into()), ("OUTSIDE".into(), self.outside.clone().into())],
            grants: vec![(PathBuf::new(), Access::Read)],
            ..Plan::default()
        }
    }

    /// Evaluates each expression in Python, and gives `ok` or the name of the error for each.
    pub fn attempts(&self, command: Plan, expressions: &[&str]) -> Vec<String> {
        let script = "
import ctypes, errno, fcntl, os, resource, signal, socket, sys
libc = ctypes.CDLL(None, use_errno=True)
def c(result):
    if result < 0: raise OSError(ctypes.get_errno(), '')
outside = os.environ['OUTSIDE']
for expression in sys.argv[1:]:
    try: eval(expression); print('ok')
    except OSError as error: print(errno.errorcode[error.errno])";
        let Plan { program, argv, .. } = self.program(&[&["/usr/bin/python3", "-ISc", script], expressions].concat());
        self.run(&Plan { program, argv, ..command }).succeeded().stdout.lines().map(str::to_owned).collect()
    }

    pub fn run(&self, command: &Plan) -> Ran {
        self.run_while(command, |_| true).unwrap()
    }

    /// `keep_going` is shown the standard output so far.
    pub fn run_while(&self, command: &Plan, keep_going: impl FnMut(&str) -> bool) -> Result<Ran, Error> {
        follow(self.spawn(command)?, keep_going)
    }

    pub fn spawn(&self, plan: &Plan) -> Result<Child, Error> {
        let places = |wanted| plan.grants.iter().filter(|it| it.1 == wanted).map(|it| it.0.clone()).collect();
        let files = Granted { root: self.ws.clone(), read: places(Access::Read), write: places(Access::Write) };
        self.machine.prepare(&self.index, plan, &|| true)?.spawn(Arc::new(files))
    }

    /// Does `action` once the command has printed something.
    pub fn run_and(&self, command: &Plan, action: impl FnOnce()) -> Ran {
        let mut action = Some(action);
        let keep_going = |stdout: &str| {
            action.take_if(|_| !stdout.is_empty()).into_iter().for_each(|action| action());
            true
        };
        self.run_while(command, keep_going).unwrap()
    }
}

/// Follows `child` to its end. `keep_going` is shown the standard output so far.
pub fn follow(child: Child, keep_going: impl FnMut(&str) -> bool) -> Result<Ran, Error> {
    let mut watch = Watch { texts: Default::default(), keep_going, started: Instant::now() };
    let report = child.wait(&mut watch)?;
    let [stdout, stderr] = watch.texts;
    Ok(Ran { report, stdout, stderr })
}

struct Watch<F> {
    texts: [String; 2],
    keep_going: F,
    started: Instant,
}

impl<F: FnMut(&str) -> bool> Observer for Watch<F> {
    fn output(&mut self, stream: Stream, bytes: &[u8]) {
        self.texts[usize::from(stream == Stream::Stderr)].push_str(&String::from_utf8_lossy(bytes));
    }

    fn keep_going(&mut self) -> bool {
        (self.keep_going)(&self.texts[0]) && self.started.elapsed() < Duration::from_secs(60)
    }
}

#[derive(Debug)]
pub struct Ran {
    pub report: Report,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn ended(&self, ending: Ending) -> &Self {
        assert_eq!(self.report.ending, ending, "{self:?}");
        self
    }

    #[track_caller]
    pub fn succeeded(&self) -> &Self {
        self.ended(Ending::Exited(0))
    }

    #[track_caller]
    pub fn printed(&self, text: &str) -> &Self {
        assert_eq!(self.stdout, text, "{self:?}");
        self
    }
}

pub fn eventually(mut condition: impl FnMut() -> bool) -> bool {
    (0..2000).any(|_| {
        condition() || {
            std::thread::sleep(Duration::from_millis(10));
            false
        }
    })
}
