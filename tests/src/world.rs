//! A throwaway world for one test: a workspace, a secret beside it, a policy and an audit log.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;
use toolmoat::{Builder, Error, Host, Policy};

use crate::{binary, cache_dir, guest};

/// Removed when it is dropped.
pub struct World {
    /// Holds everything else, `toolmoat.toml` included.
    pub home: PathBuf,
    /// The workspace, with `notes.md` and an empty `out/`.
    pub ws: PathBuf,
    /// Beside the workspace, with the canary in `private.txt`.
    pub outside: PathBuf,
    /// The audit log.
    pub audit: PathBuf,
    /// Not shaped like a credential, so that redaction cannot cover for a hole in the boundary.
    pub canary: String,
    _dir: TempDir,
}

impl Default for World {
    fn default() -> Self {
        Self::new()
    }
}

impl World {
    /// A new world in a temporary directory.
    pub fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let home = dir.path().canonicalize().unwrap();
        let world = Self {
            ws: home.join("ws"),
            outside: home.join("ws-other"),
            audit: home.join("audit.jsonl"),
            canary: format!("canary {} {}", fastrand::u32(..), fastrand::u32(..)),
            home,
            _dir: dir,
        };
        world.put("notes.md", "plain notes\n");
        world.put("../ws-other/private.txt", &world.canary);
        fs::create_dir(world.ws.join("out")).unwrap();
        world
    }

    /// Writes a file, and the directories above it, relative to the workspace.
    pub fn put(&self, path: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let file = self.ws.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, contents).unwrap();
        file
    }

    /// Writes `toolmoat.toml`: the version, the root and the audit path, and then `text`.
    ///
    /// `text` may have a `[workspace]` table without a `root`, and may name a fixture as `"guest:NAME"`.
    pub fn write_policy(&self, text: &str) -> PathBuf {
        let root = "[workspace]\nroot = \"ws\"\n";
        let mut text = match text.contains("[workspace]") {
            true => text.replacen("[workspace]", root, 1),
            false => format!("{text}\n{root}"),
        };
        while let Some((before, after)) = text.split_once("\"guest:") {
            let (name, after) = after.split_once('"').unwrap();
            text = format!("{before}{:?}{after}", guest(name));
        }
        let path = self.home.join("toolmoat.toml");
        fs::write(&path, format!("version = 1\n{text}\n[audit]\npath = \"audit.jsonl\"\n")).unwrap();
        path
    }

    /// Copies the fixture MCP server into the workspace, and gives its table with `keys` at the end.
    pub fn server_table(&self, keys: &str) -> String {
        self.put("server.py", include_str!("../mcp/server.py"));
        let server = "{ run = ['/usr/bin/python3', 'server.py'] }";
        format!("[tools.old]\nserver = {server}\nread = ['.']\nwrite = ['out']\n{keys}\n")
    }

    /// Starts a host under the policy that [`write_policy`](Self::write_policy) makes of `text`.
    pub fn builder(&self, text: &str) -> Result<Builder, Error> {
        Ok(Host::builder(Policy::from_file(self.write_policy(text))?).cache_dir(cache_dir().join("toolmoat")))
    }

    /// A host, or why the policy does not load.
    pub fn try_host(&self, text: &str) -> Result<Host, Error> {
        self.builder(text)?.build()
    }

    /// A host under a policy that must load.
    #[track_caller]
    pub fn host(&self, text: &str) -> Host {
        self.try_host(text).unwrap_or_else(|error| panic!("{error}"))
    }

    /// The built binary, ready to run in `home` with the canary in its environment.
    pub fn command(&self) -> Command {
        let mut command = Command::new(binary());
        command.current_dir(&self.home).stdin(Stdio::null()).env_remove("TOOLMOAT_CEILING");
        command.env_remove("TOOLMOAT_STORE");
        command.env("XDG_CACHE_HOME", cache_dir()).env("XDG_STATE_HOME", self.home.join("state"));
        command.env_remove("OTEL_EXPORTER_OTLP_ENDPOINT").env_remove("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT");
        command.env("HOST_NOTE", &self.canary);
        command
    }

    /// Runs the built binary to its end.
    pub fn cli(&self, arguments: &[impl AsRef<OsStr>]) -> Output {
        self.command().args(arguments).output().unwrap()
    }

    /// The audit records of one `event`, oldest first.
    pub fn records(&self, event: &str) -> Vec<Value> {
        let log = fs::read_to_string(&self.audit).unwrap_or_default();
        log.lines().filter_map(|line| line.parse::<Value>().ok()).filter(|record| record["event"] == event).collect()
    }
}
