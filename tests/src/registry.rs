//! A package registry on loopback, over TLS, for git, pip, uv, npm, pnpm, Cargo and Go.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::servers::{Authority, Server, reply};
use crate::{World, repository, tool_path};

/// Serves what `tests/registry.py` lays out. Its authority is in `ca.crt` beside the world's policy.
pub struct Registry {
    /// Its origin.
    pub url: String,
    /// What it has been asked.
    pub server: Server,
}

impl Registry {
    /// A registry called `name`, with this many npm packages.
    pub fn start(world: &World, name: &str, packages: usize) -> Self {
        let (authority, root) = (Authority::new(), world.home.join("registry"));
        world.put("../ca.crt", authority.pem());
        let files = root.clone();
        let server = Server::with_tls(authority.acceptor(name, 2999, "http/1.1"), move |request| {
            let path = request.uri().path().replace("%2f", "/").replace("%2F", "/");
            let (index, kind) =
                if path.ends_with('/') { ("index.html", "text/html") } else { ("", "application/octet-stream") };
            match std::fs::read(files.join(format!(".{path}{index}"))) {
                Ok(body) => reply(200, &[("content-type", kind)], body),
                Err(_) => reply(404, &[], ""),
            }
        });
        let url = format!("https://{name}:{}", server.port);
        let mut layout = Command::new(tool_path("clients/bin/python"));
        layout.arg(repository().join("tests/registry.py")).arg(root).arg(&url).arg(packages.to_string());
        assert!(layout.status().unwrap().success());
        Self { url, server }
    }

    /// The keys `uses` and `env` of a command rule under which the package managers are found.
    pub fn toolchains() -> String {
        let real = |path: PathBuf| path.canonicalize().unwrap();
        let on_path = |name: &str| {
            let dirs = std::env::var_os("PATH").unwrap();
            std::env::split_paths(&dirs).map(|dir| dir.join(name)).find(|path| path.is_file()).map(real).unwrap()
        };
        let (clients, go) = (real(tool_path("clients")), on_path("go"));
        let programs = [real(clients.join("bin/python")), on_path("node"), on_path("git"), go, env!("CARGO").into()];
        let bins = programs.iter().map(|program| program.parent().unwrap());
        let uses: Vec<&Path> = bins.clone().map(|bin| bin.parent().unwrap()).chain([&*clients]).collect();
        let own = [clients.join("bin"), clients.join("node_modules/.bin")];
        let path =
            std::env::join_paths(own.iter().map(PathBuf::as_path).chain(bins).chain([Path::new("/usr/bin")])).unwrap();
        format!("uses = {uses:?}, env = {{ PATH = {path:?} }}")
    }
}
