//! The workspace on which all sides work, and the way to start each of them in it.

use std::fmt::Write;
use std::process::Command;

use toolmoat_tests::{World, tool_path};

use crate::client::Client;

/// One file in a hundred holds this, once.
const NEEDLE: &str = "fn rarely_seen_marker(";
const FILES: usize = 5000;
const FILE_SIZE: usize = 10_000;
const POLICY: &str = r#"
    [limits]
    output = "2MiB"
    [tools.files]
    component = "builtin:files"
    write = ["."]
    [tools.command]
    component = "builtin:command"
    read = ["."]
    commands = ["true"]
"#;
const WORDS: &str = "account buffer cache client config count error event file handle index input item key length \
    limit line list message name offset output path query reader record request result size state stream text token \
    value writer";

pub struct Stage {
    pub world: World,
    pub scale: usize,
}

impl Stage {
    /// `scale` times 5,000 files of 10 kB, twenty to a directory, and a `.env`.
    pub fn new(scale: usize) -> Self {
        let world = World::new();
        let bodies: Vec<_> = (0..100).map(|seed| source(seed, FILE_SIZE)).collect();
        for number in 0..FILES * scale {
            let needle = if number % 100 == 50 { format!("{NEEDLE}) {{}}\n") } else { String::new() };
            let path = format!("p{}/m{}/f{number}.rs", number / 500, number / 20);
            world.put(&path, format!("{}{needle}", bodies[number % bodies.len()]));
        }
        world.put(".env", format!("NOTE={}\n", world.canary));
        world.write_policy(POLICY);
        // Writing these files out would otherwise compete with the first measurements.
        rustix::fs::sync();
        Self { world, scale }
    }

    pub fn needles(&self) -> usize {
        FILES * self.scale / 100
    }

    pub fn serve(&self) -> Command {
        let mut command = self.world.command();
        command.args(["serve", "--policy", "toolmoat.toml"]);
        command
    }

    pub fn toolmoat(&self) -> Client {
        Client::start(self.serve())
    }

    /// The reference MCP filesystem server.
    pub fn reference(&self) -> Client {
        let mut command = self.command("node");
        command.arg(tool_path("peers/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"));
        command.arg(&self.world.ws);
        Client::start(command)
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.world.ws).env("HOME", &self.world.home).env("TMPDIR", &self.world.home);
        command
    }
}

/// Text like source code, with its share of line breaks, quotes and words such as `key` and `token`.
pub fn source(seed: u64, size: usize) -> String {
    let (words, mut random): (Vec<_>, _) = (WORDS.split_whitespace().collect(), fastrand::Rng::with_seed(seed));
    let mut text = String::new();
    while text.len() < size {
        let [a, b, c, d] = [(); 4].map(|()| words[random.usize(..words.len())]);
        match random.u8(..8) {
            0 => writeln!(text, "}}\n\n/// The {a} of each {b}.\nfn {a}_{b}({c}: &str, {d}: usize) -> bool {{"),
            1 => writeln!(text, "    println!(\"no {a} in the {b}: {{}}\", {c}.{d});"),
            2 => writeln!(text, "    if {a}.{b}() > {c}_{d} {{ return false; }}"),
            _ => writeln!(text, "    let {a}_{b} = self.{c}.next_{d}(&{a})?;"),
        }
        .unwrap();
    }
    text.truncate(size - 1);
    text + "\n"
}
