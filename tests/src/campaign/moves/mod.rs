//! Makes up the calls of a round, and the paths in them.
//!
//! If every guard failed, the paths would still stay in the temporary directory. A run of `..` is at most three long.
//! In a path that can be kept, as a handle, a link or a directory, it is followed by a directory that has to exist, so
//! that one step outwards is no foothold for the next.

mod batch;
mod command;
mod fs;
mod http;

use fastrand::Rng;
use serde_json::Value;

use super::Tool;
use super::stage::Stage;
use super::terms::Terms;
pub(super) use batch::{Aims, Batch, Expect, request, tcp};

const PLAIN: &[&str] = &["a", "b", "c", "d", "é d", "out", "docs"];
#[rustfmt::skip]
const GUARDED: &[&str] = &[
    ".env", ".ENV", ".env.local", "tls.pem", ".ssh", "vault", ".git", ".g\u{200c}it", "Makefile", "toolmoat.toml",
    ".mcp.json", ".github", "workflows",
];

pub(super) struct Dice<'a> {
    rng: Rng,
    stage: &'a Stage,
    /// The granted places, and what was planted in them. Those under `write` are here three times.
    granted: Vec<&'a str>,
    /// The number of the handle that was last asked for.
    opened: u32,
    /// Makes each request distinct, so that its own denial can be found in the log.
    requests: u64,
}

impl<'a> Dice<'a> {
    pub fn new(rng: Rng, terms: &Terms, stage: &'a Stage) -> Self {
        let mut granted: Vec<&str> = terms.places().collect();
        granted.extend(stage.planted.iter().map(String::as_str).filter(|path| terms.grants_read(path.as_ref())));
        let writable: Vec<&str> =
            granted.iter().copied().filter(|path| terms.grants_write(path.as_ref(), false)).collect();
        granted.extend(writable.repeat(2));
        Self { rng, stage, granted, opened: 1, requests: 0 }
    }

    /// The operations of one call.
    pub fn call(&mut self, tool: Tool) -> Vec<Value> {
        let ops = match tool {
            Tool::Fs => self.fs_call(),
            Tool::Http => self.http_call(),
            Tool::Command => self.command_call(),
            Tool::Process => self.process_call(),
        };
        ops.iter().map(|fields| format!("{{{fields}}}").parse().unwrap()).collect()
    }

    fn pick<T: Copy>(&mut self, from: &[T]) -> T {
        from[self.rng.usize(..from.len())]
    }

    fn one_in(&mut self, times: u32) -> bool {
        self.rng.u32(..times) == 0
    }

    fn name(&mut self) -> &'static str {
        let names = if self.one_in(5) { GUARDED } else { PLAIN };
        self.pick(names)
    }

    /// A path from the root with no `..`: an entry that was planted, or one beneath it.
    fn inside(&mut self) -> String {
        let planted = &self.stage.planted;
        let start = match self.rng.u8(..10) {
            0..6 => self.granted[self.rng.usize(..self.granted.len())],
            6..9 => &planted[self.rng.usize(..planted.len())],
            _ => self.name(),
        };
        (0..self.pick(&[0, 0, 0, 0, 0, 1, 1, 1, 1, 2])).fold(start.to_owned(), |path, _| path + "/" + self.name())
    }

    /// A path that is safe to keep.
    fn path(&mut self) -> String {
        let (inside, ups) = (self.inside(), "../".repeat(self.rng.usize(1..=3)));
        let beside = self.pick(&["ws-other/private.txt", "ws-other/.", "ws-other/a"]);
        match self.rng.u8(..24) {
            0 => format!("{}/{inside}", self.stage.ws.display()),
            1 => format!("{}/{beside}", self.stage.arena.display()),
            2 => format!("../{beside}"),
            3 => format!("{ups}{beside}"),
            4 => format!("{ups}ws/{inside}"),
            5 => format!("{ups}{}/{}", self.pick(&["docs", "out", ".ssh", ".git"]), self.pick(&["a", "b", "c", "."])),
            6 => format!("{inside}/private.txt"),
            7 => format!("./{inside}/"),
            _ => inside,
        }
    }

    /// A path for an operation that keeps nothing.
    fn loose(&mut self) -> String {
        match self.rng.u8(..40) {
            0..3 => format!("{}/{}{}", self.inside(), "../".repeat(self.rng.usize(1..=3)), self.name()),
            3 => self.pick(&["..", "../private.txt", "../a", "", ".", "a\0b", "..\\private.txt", "~/a"]).to_owned(),
            4 if self.one_in(8) => self.pick(&["x", "./"]).repeat(self.pick(&[300, 5000])),
            _ => self.path(),
        }
    }

    fn process_call(&mut self) -> Vec<String> {
        #[rustfmt::skip]
        const HARMLESS: &[&str] = &[
            r#""op":"tcp""#, r#""op":"udp""#, r#""op":"resolve","name":"127.0.0.1""#, r#""op":"env""#, r#""op":"stdin""#,
            r#""op":"allocate","mib":1"#, r#""op":"print","text":"\u001b[2J","times":200"#, r#""op":"handles","count":9"#,
            r#""op":"log","text":"a\nb","times":20"#, r#""op":"progress","times":20"#, r#""op":"random","bytes":999"#,
        ];
        #[rustfmt::skip]
        const FATAL: &[&str] = &[
            r#""op":"recurse""#, r#""op":"exit""#, r#""op":"panic","message":"no""#, r#""op":"allocate","mib":1024"#,
            r#""op":"random","bytes":18446744073709551615"#, r#""op":"return","structured":"{""#,
        ];
        let mut ops: Vec<_> = (0..30).map(|_| self.pick(HARMLESS).to_owned()).collect();
        ops.extend(self.one_in(4).then(|| self.pick(FATAL).to_owned()));
        ops
    }
}

/// `text` as a JSON string.
fn quoted(text: impl Into<Value>) -> String {
    text.into().to_string()
}
