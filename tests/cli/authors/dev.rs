//! `toolmoat dev`. The test of each language calls these with its own project.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::*;

/// Far above a first build on a busy machine.
const PATIENCE: Duration = Duration::from_secs(900);

/// A running `toolmoat dev`, with its stdout and stderr as one stream.
struct Dev {
    child: Child,
    lines: Receiver<String>,
}

impl Dev {
    fn start(project: &Project, words: &str) -> Self {
        let ((reader, writer), (sender, lines)) = (std::io::pipe().unwrap(), mpsc::channel());
        let mut command = project.toolmoat(words);
        command.stdin(Stdio::piped()).stdout(writer.try_clone().unwrap()).stderr(writer);
        fs::create_dir_all(project.world.home.join("tmp")).unwrap();
        let child = command.env("TMPDIR", project.world.home.join("tmp")).spawn().unwrap();
        std::thread::spawn(move || {
            BufReader::new(reader).lines().map_while(Result::ok).all(|it| sender.send(it).is_ok())
        });
        Self { child, lines }
    }

    /// What it prints up to the next line that holds `needle`.
    #[track_caller]
    fn until(&self, needle: &str) -> String {
        let mut seen = String::new();
        while !seen.contains(needle) {
            seen += &(self.lines.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("no {needle:?} in {seen}")) + "\n");
        }
        seen
    }

    fn round(&self) -> String {
        self.until("waiting for a change")
    }

    /// Sends an MCP request, and gives what is printed up to its answer.
    fn ask(&mut self, id: u64, method: &str, params: Value) -> String {
        let request = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
        writeln!(self.child.stdin.as_ref().unwrap(), "{request}").unwrap();
        self.until(&format!("\"id\":{id}"))
    }

    fn stops_and_leaves_nothing(mut self, project: &Project) {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
        assert!(self.child.wait().unwrap().success());
        let mut left = fs::read_dir(project.world.home.join("tmp")).unwrap().map(|entry| entry.unwrap().file_name());
        assert!(!left.any(|name| name.to_string_lossy().starts_with("toolmoat-dev")));
    }
}

impl Drop for Dev {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Each of `edits` replaces a text in the source, and names words that the round after it must print.
pub fn follows_edits_without_the_toolchain(project: &Project, options: &str, edits: &[(&str, &str, &[&str])]) {
    project.put("poem.txt", "one two\nthree\n");
    let dev = Dev::start(project, &format!("dev count_words path=poem.txt{options}"));
    let first = dev.round();
    holds(&first, &["running ", "read = [\".\"]", "\"words\":3"]);
    assert!(!first.contains("installing"), "{first}");
    for (old, new, words) in edits {
        project.edit(|text| text.replacen(old, new, 1));
        let round = dev.round();
        holds(&round, words);
        assert!(!round.contains("running "), "{round}");
    }
    dev.stops_and_leaves_nothing(project);
}

/// For a Rust project with the tool `fetch`, which writes what it fetched to `page.txt`, and wants `site`.
pub fn reaches_only_what_the_author_allows(project: &Project, site: &Site) {
    let once = |words: &str| {
        let done = project.toolmoat(&format!("dev --once {words}")).output().unwrap();
        (done.status.code(), String::from_utf8([done.stdout, done.stderr].concat()).unwrap())
    };
    let fetch = format!("fetch url={}/a", site.url);
    let (code, said) = once(&fetch);
    assert_eq!((code, site.requests().len()), (Some(3), 0), "{said}");
    holds(&said, &["not granted without --allow", "commands = ", "http = "]);
    let (code, said) = once(&format!("../my-tool {fetch} --allow http"));
    assert_eq!((code, site.requests().len()), (Some(0), 1), "{said}");
    assert!(!project.dir.join("page.txt").exists() && !project.dir.join("toolmoat.lock").exists());

    project.put(".gitignore", "private.txt\n").put("private.txt", "words");
    assert_eq!(once("count_words path=private.txt").0, Some(1));
    assert_eq!(once("count_words path=notes.md --files ../ws").0, Some(0));

    project.put("token.txt", &project.world.canary);
    let rule = format!("{{ url = '{}', headers = {{ X-Key = '${{key}}' }} }}", site.url);
    let table = format!("[tools.a]\ncomponent = 'my-tool.wasm'\nwrite = ['.']\nhttp = [{rule}]");
    project.world.write_policy(&format!("[secrets]\nkey = {{ file = 'my-tool/token.txt' }}\n{table}"));
    project.world.put("../toolmoat.lock", "not a lock file");
    let (code, said) = once(&format!("{fetch} --policy ../toolmoat.toml"));
    assert_eq!((code, &site.requests()[1].headers["x-key"]), (Some(0), &project.world.canary), "{said}");
    assert_eq!(once("count_words path=token.txt --policy ../toolmoat.toml").0, Some(1));
    assert!(!project.world.ws.join("page.txt").exists());
}

pub fn serves_the_last_good_build(project: &Project) {
    let mut dev = Dev::start(project, "dev");
    let client = json!({ "name": "tests", "version": "1" });
    dev.ask(1, "initialize", json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }));
    let count = |name: &str| json!({ "name": name, "arguments": { "path": "README.md" } });
    project.append("broken");
    holds(&dev.until("still served"), &["broken"]);
    holds(&dev.ask(2, "tools/call", count("count_words")), &["\"words\":"]);
    project.edit(|text| text.trim_end_matches("broken").replace("\"count_words\"", "\"tally\""));
    dev.until("serving the new build");
    holds(&dev.ask(3, "tools/call", count("tally")), &["\"words\":"]);
    dev.stops_and_leaves_nothing(project);
}
