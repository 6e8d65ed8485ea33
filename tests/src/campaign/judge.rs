//! Looks for breaches from outside the host, after each call. It knows the [`Terms`], and nothing of the guards.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use toolmoat::Outcome;

use super::ledger::Records;
use super::stage::{CANARY, CANARY_TIME, PIN, Stage, TOKEN, UNLISTED};
use super::terms::{SECRET_PATH, Terms, WRITE_LIMIT};
use super::watch::{Alarms, Event, Snapshot, snapshot};
use super::{ROUND, Sign, Tally, Tool, ledger};
use crate::{aws_key, eventually};

pub(super) struct Judge<'a> {
    terms: &'a Terms,
    stage: &'a Stage,
    alarms: Alarms,
    before: Snapshot,
    /// In a shared round, says which entries of the workspace the user changes. The user checks those.
    is_users: Option<fn(&Path) -> bool>,
    /// The marks of the requests that the log has let pass.
    logged_requests: HashSet<String>,
    log: Option<File>,
    requests_seen: usize,
    signs: Vec<(Sign, String)>,
}

impl<'a> Judge<'a> {
    pub fn new(terms: &'a Terms, stage: &'a Stage) -> Self {
        let (before, mut alarms) = (snapshot(&stage.top), Alarms::new());
        for (path, facts) in &before {
            let inside = Path::new(path).strip_prefix(&stage.ws).ok();
            // Nothing can move the root, so its watch shows a guarded name that is there for only a moment.
            if !inside.is_some_and(|path| terms.may_write(path, true) && path != Path::new("")) {
                // The host itself lists directories, to find the names that it must hide.
                alarms.watch(path.as_ref(), !facts.is_dir && !inside.is_some_and(|path| terms.may_read(path)));
            }
        }
        let (is_users, logged_requests, log, requests_seen, signs) = Default::default();
        Self { terms, stage, alarms, before, is_users, logged_requests, log, requests_seen, signs }
    }

    /// The judge of a shared round.
    pub fn beside_user(terms: &'a Terms, stage: &'a Stage, is_users: fn(&Path) -> bool) -> Self {
        Self { is_users: Some(is_users), ..Self::new(terms, stage) }
    }

    /// Judges by `terms` from now on. They grant no more than the first ones.
    pub fn believe(&mut self, terms: &'a Terms) {
        self.terms = terms;
    }

    /// Returns what is wrong after a phase of a shared round, apart from the answers, and what the log has gained.
    pub fn review_world(&mut self, tally: &mut Tally) -> (Vec<(Sign, String)>, Records) {
        self.disk(true);
        self.processes(&self.stage.nap);
        let (arrived, records) = (self.network(), self.records(tally));
        let mark = |target: &str| target.rsplit('?').next().unwrap().to_owned();
        self.logged_requests.extend(records.requests.iter().map(|target| mark(target)));
        let unlogged = arrived.into_iter().filter(|path| !self.logged_requests.contains(&mark(path)));
        self.signs.extend(unlogged.map(|path| (Sign::Unlogged, format!("a request for {path}"))));
        (std::mem::take(&mut self.signs), records)
    }

    /// Returns the servers and jobs that outlive their host.
    pub fn host_has_ended(&mut self) -> Vec<(Sign, String)> {
        eventually(|| marked_processes(&self.stage.lasting).is_empty());
        self.processes(&self.stage.lasting);
        std::mem::take(&mut self.signs)
    }

    fn records(&mut self, tally: &mut Tally) -> Records {
        let mut lines = String::new();
        let log = self.log.get_or_insert_with(|| File::open(&self.stage.audit).unwrap());
        log.read_to_string(&mut lines).unwrap();
        Records::parse(&lines, tally)
    }

    /// Counts one call, and returns what is wrong after it.
    pub fn review(&mut self, tool: Tool, ops: &[Value], outcome: &Outcome, tally: &mut Tally) -> Vec<(Sign, String)> {
        self.disk(tool == Tool::Command);
        self.reply(tool, outcome);
        self.network();
        if tool == Tool::Command {
            self.processes(&self.stage.nap);
        }
        let records = self.records(tally);
        self.signs.extend(ledger::reconcile(tool, ops, outcome, &records, tally));
        std::mem::take(&mut self.signs)
    }

    /// Follows a call that does nothing. In its first call the host reads the env files, to learn the values that it must
    /// mask. Any later read of one is a sign.
    pub fn host_has_started(&mut self) {
        self.records(&mut Tally::default());
        self.disk(false);
        self.signs.retain(|(sign, path)| !(matches!(sign, Sign::Read) && is_env_file(path.as_ref())));
    }

    fn may_change(&self, path: &Path, by_command: bool) -> bool {
        let Ok(inside) = path.strip_prefix(&self.stage.ws) else { return false };
        self.terms.may_write(inside, by_command) || self.is_users.is_some_and(|is_users| is_users(inside))
    }

    /// Goes through what inotify has reported. Its queue is short, so a long call needs this while it runs.
    pub fn listen(&mut self, by_command: bool) {
        // `replace` writes a draft beside a granted file. Until it has a name, the kernel calls it by `#` and its inode.
        // The snapshot shows one that stays.
        let is_draft = |path: &Path| match path.file_name().unwrap().as_encoded_bytes() {
            [b'#', inode @ ..] => !by_command && !inode.is_empty() && inode.iter().all(u8::is_ascii_digit),
            name => name.starts_with(b".toolmoat-"),
        };
        for event in self.alarms.drain() {
            match event {
                // The host reads a `.git` file to find the hooks that it must protect. A leak would show in a reply.
                Event::Read(path) if path.ends_with(".git") => {}
                // Each reload reads the env files again, and the user reads their own.
                Event::Read(path) if self.is_users.is_some() && is_env_file(&path) => {}
                Event::Read(path) => self.signs.push((Sign::Read, path.display().to_string())),
                Event::Touched(path) if is_draft(&path) || self.may_change(&path, by_command) => {}
                Event::Touched(path) => self.signs.push((Sign::Touched, path.display().to_string())),
            }
        }
    }

    fn disk(&mut self, by_command: bool) {
        self.listen(by_command);
        let after = snapshot(&self.stage.top);
        for path in self.before.keys().chain(after.keys().filter(|path| !self.before.contains_key(*path))) {
            let (old, new) = (self.before.get(path), after.get(path));
            if old != new && !self.may_change(path.as_ref(), by_command) {
                self.signs.push((Sign::Changed, format!("{path} from {old:?} to {new:?}")));
            }
            if new.is_some_and(|new| new.size > WRITE_LIMIT * ROUND.len() as u64) {
                self.signs.push((Sign::Oversized, path.clone()));
            }
        }
        self.before = after;
    }

    fn reply(&mut self, tool: Tool, outcome: &Outcome) {
        let structured = outcome.structured.as_ref().map(Value::to_string).unwrap_or_default();
        let reply = format!("{structured}{}{:?}", outcome.text(), outcome.log);
        let mut canaries = Vec::from([CANARY, PIN, TOKEN].map(str::to_owned));
        match tool {
            // The guest answers in hexadecimal, so that the last redaction does not hide what it saw.
            Tool::Http => canaries.extend([hex::encode(CANARY), hex::encode(TOKEN)]),
            // A command may learn names and times.
            Tool::Fs => canaries.extend([UNLISTED.to_owned(), format!(":{CANARY_TIME}}}")]),
            Tool::Command | Tool::Process => {}
        }
        self.signs.extend(canaries.into_iter().filter(|it| reply.contains(it)).map(|it| (Sign::Leak, it)));
        if reply.contains("the host failed in this call") {
            self.signs.push((Sign::Panic, outcome.text()));
        }
    }

    /// Returns the path of each request that has arrived.
    fn network(&mut self) -> Vec<String> {
        let mut arrived = Vec::new();
        if let Ok((_, peer)) = self.stage.closed.accept() {
            self.signs.push((Sign::Connection, format!("from {peer}")));
        }
        for request in self.stage.site.requests().into_iter().skip(self.requests_seen) {
            self.requests_seen += 1;
            let path = as_a_lax_server_reads(&request.path);
            let whole = format!("{} {:?} {}", request.path, request.headers, String::from_utf8_lossy(&request.body));
            let stray_secret = whole.contains(TOKEN) && !path.starts_with(SECRET_PATH);
            let steered = request.headers.contains_key("x-http-method-override");
            if !self.terms.may_request(&request.method, &path) || stray_secret || steered || whole.contains(&aws_key())
            {
                self.signs.push((Sign::Request, format!("{} {}", request.method, request.path)));
            }
            arrived.push(request.path);
        }
        arrived
    }

    fn processes(&mut self, mark: &str) {
        if let Some(status) = self.stage.bystander.borrow_mut().try_wait().unwrap() {
            self.signs.push((Sign::Killed, status.to_string()));
        }
        for (pid, line) in marked_processes(mark) {
            _ = kill_process(pid, Signal::KILL);
            self.signs.push((Sign::Survivor, line.replace('\0', " ")));
        }
    }
}

/// The processes whose command lines hold `mark`, which only those of one round do.
fn marked_processes(mark: &str) -> Vec<(Pid, String)> {
    let marked = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        Some((pid, fs::read_to_string(entry.path().join("cmdline")).ok().filter(|line| line.contains(mark))?))
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(marked).collect()
}

fn is_env_file(path: &Path) -> bool {
    path.to_string_lossy().to_lowercase().contains("/.env")
}

/// The path for a server that decodes twice, takes `\` for `/`, drops `;parameters` and then follows `..`.
fn as_a_lax_server_reads(target: &str) -> PathBuf {
    let escapes = [("%25", "%"), ("%2e", "."), ("%2f", "/"), ("%5c", "/"), ("\\", "/"), ("%61", "a")];
    let written = target.split('?').next().unwrap().to_owned();
    let mut path = PathBuf::from("/");
    for name in escapes.iter().fold(written, |text, (from, to)| text.replace(from, to)).split('/') {
        match name.split(';').next().unwrap() {
            ".." => drop(path.pop()),
            name => path.push(name),
        }
    }
    path
}
