//! What each kind of project needs. A command has a private `HOME`, so its rule names whatever the toolchain would have
//! found in the real one.

use std::path::{Path, PathBuf};

use toolmoat_core::ambient::real_path;

use super::installation::{Installations, ask_for_path, home_dir, spell};
use super::project::{Project, read};
use super::registries::Registries;
use super::rule::Rule;
use crate::policy::survey::{git, installed};

/// One toolchain that the project uses.
#[derive(Default)]
pub(super) struct Toolchain {
    pub(super) name: &'static str,
    pub(super) installations: Installations,
    /// The variables that it needs under any rule.
    pub(super) env: Vec<(String, String)>,
    pub(super) registries: Registries,
    /// Its rules in a narrow policy, which has no network.
    pub(super) rules: Vec<Rule>,
    /// What could not be set up.
    pub(super) gaps: Vec<String>,
}

impl Toolchain {
    /// `needed` are programs whose absence is worth a word. `optional` are added if they are installed.
    fn new(name: &'static str, root: &Path, needed: &[&str], optional: &[&str]) -> Self {
        let mut toolchain = Self { name, ..Self::default() };
        for program in needed.iter().chain(optional) {
            if !toolchain.installations.add_program(program, root) && needed.contains(program) {
                toolchain.gaps.push(format!("`{program}` is not on your PATH; install it, and run `init --force`"));
            }
        }
        toolchain
    }

    fn set(&mut self, name: &str, value: impl Into<String>) {
        self.env.push((name.to_owned(), value.into()));
    }

    /// A rule for a build or a test, which runs the project's own code.
    fn build(&self, comment: &'static str, run: &str) -> Rule {
        let keys = vec![r#"timeout = "10m""#, r#"hidden = "empty""#];
        let (uses, env) = (self.installations.uses(), self.env.clone());
        Rule { comment, run: run.to_owned(), subprocesses: true, keys, uses, env, ..Rule::default() }
    }
}

/// The toolchains whose manifests are in `dirs`, of which the first is the package's own.
pub(super) fn detect(project: &Project, dirs: &[PathBuf]) -> Vec<Toolchain> {
    let kinds = [cargo, node, python, go, cmake, make];
    git_toolchain(&project.root).into_iter().chain(kinds.iter().filter_map(|kind| kind(project, dirs))).collect()
}

/// The first of `dirs` that has one of these files.
fn having<'a>(dirs: &'a [PathBuf], names: &[&str]) -> Option<&'a PathBuf> {
    dirs.iter().find(|dir| names.iter().any(|name| dir.join(name).is_file()))
}

pub(super) fn git_toolchain(root: &Path) -> Option<Toolchain> {
    let dot_git = Some(root.join(".git")).filter(|path| path.exists())?;
    let mut toolchain = Toolchain::new("git", root, &["git"], &["git-lfs"]);
    let path = |option| git(root, &["rev-parse", option]).map(|dir| real_path(&root.join(dir)));
    // The host opens a linked worktree's repository by itself. A submodule's is elsewhere too, and can only be read.
    let elsewhere = dot_git
        .is_file()
        .then(|| path("--git-dir"))
        .flatten()
        .filter(|own| Some(own) == path("--git-common-dir").as_ref());
    elsewhere.iter().for_each(|dir| toolchain.installations.add_path(dir, root));
    let plain = Rule { uses: toolchain.installations.uses(), ..Rule::default() };
    toolchain.rules = ["git status", "git diff", "git log", "git show"].map(|run| plain.running(run)).into();
    if elsewhere.is_some() {
        toolchain
            .gaps
            .push("git cannot commit, since its directory is outside; run `init` in the outer repository".into());
    } else if ["user.name", "user.email"]
        .iter()
        .all(|key| git(root, &["config", "--get", key]).is_some_and(|it| !it.is_empty()))
    {
        let writing = Rule { write: vec![".git".to_owned()], subprocesses: true, ..plain };
        toolchain.rules.push(Rule { comment: "Hooks and config stay read-only.", ..writing.running("git add") });
        toolchain.rules.push(writing.running("git commit"));
    } else {
        toolchain.gaps.push("git cannot commit until `git config user.name` and `user.email` are set".into());
    }
    Some(toolchain)
}

fn cargo(project: &Project, dirs: &[PathBuf]) -> Option<Toolchain> {
    let (root, package) = (&project.root, having(dirs, &["Cargo.toml"])?);
    // A workspace keeps its lock file and its build output at its top.
    let mut above = package.ancestors().take_while(|dir| dir.starts_with(root));
    let top = above.find(|dir| read(&dir.join("Cargo.toml")).contains("[workspace")).unwrap_or(package);
    let mut toolchain = Toolchain::new("Cargo", root, &["cargo"], &["rustc"]);
    if let Some(dir) = home_dir("RUSTUP_HOME", ".rustup") {
        toolchain.installations.add_path(&dir, root);
        toolchain.set("RUSTUP_HOME", spell(&dir));
    }
    // Never the whole of Cargo's home: the tokens for publishing are there.
    let home = home_dir("CARGO_HOME", ".cargo");
    let settings =
        home.iter().map(|dir| dir.join("config.toml")).find(|file| file.is_file() && !read(file).contains("token"));
    settings.iter().for_each(|file| toolchain.installations.add_path(file, root));
    toolchain.registries = Registries::cargo(
        settings.is_some_and(|file| root.ancestors().any(|dir| dir.join(".cargo/config.toml") == file)),
    );
    let mut offline = toolchain.installations.clone();
    let mut rule = toolchain.build(
        "There is no network: run `cargo fetch` yourself first, and when the dependencies change.",
        "cargo test",
    );
    if let Some(dir) = home {
        ["registry", "git"].iter().for_each(|name| offline.add_path(&dir.join(name), root));
        rule.set("CARGO_HOME", spell(&dir));
    }
    rule.set("CARGO_NET_OFFLINE", "true");
    let write = vec![project.spell(&top.join("target"))? + "/", project.spell(&top.join("Cargo.lock"))?];
    toolchain.rules.push(Rule { write, uses: offline.uses(), ..rule });
    Some(toolchain)
}

fn node(project: &Project, dirs: &[PathBuf]) -> Option<Toolchain> {
    let (root, package) = (&project.root, having(dirs, &["package.json"])?);
    let manifest: serde_json::Value = serde_json::from_str(&read(&package.join("package.json"))).unwrap_or_default();
    let is_used = |(name, lock): &(&str, &str)| {
        manifest["packageManager"].as_str().is_some_and(|it| it.starts_with(name)) || having(dirs, &[lock]).is_some()
    };
    let manager =
        [("pnpm", "pnpm-lock.yaml"), ("yarn", "yarn.lock")].into_iter().find(is_used).map_or("npm", |(name, _)| name);
    let mut toolchain = Toolchain::new(manager, root, &["node", manager], &["npm"]);
    toolchain
        .installations
        .program_dirs
        .extend(dirs.iter().filter(|dir| package.starts_with(dir)).map(|dir| dir.join("node_modules/.bin")));
    // The machine's npmrc may name a `cafile` that a command cannot read, and npm then exits without a word.
    toolchain.set("NPM_CONFIG_GLOBALCONFIG", "/dev/null");
    toolchain.set("NPM_CONFIG_UPDATE_NOTIFIER", "false");
    toolchain.registries = Registries::npm(manager == "yarn");
    // An audit is a POST, which a registry's rule does not grant.
    toolchain.registries.env.push(("NPM_CONFIG_AUDIT".to_owned(), "false".to_owned()));
    if manager == "pnpm" {
        // A command has a store of its own, so pnpm has to rebuild `node_modules` once. It asks first, except in CI.
        let settings =
            [("CI", "true"), ("npm_config_frozen_lockfile", "false"), ("npm_config_store_dir", "${HOME}/.pnpm-store")];
        toolchain.registries.env.extend(settings.map(|(name, value)| (name.to_owned(), value.to_owned())));
    }
    let mut rule =
        toolchain.build("There is no network: install the dependencies yourself first.", &format!("{manager} test"));
    if let Some(dir) = home_dir("COREPACK_HOME", ".cache/node/corepack").filter(|_| manager != "npm") {
        rule.uses.push(spell(&dir));
        rule.set("COREPACK_HOME", spell(&dir));
    }
    let scripts = ["lint", "typecheck"].into_iter().filter(|script| manifest["scripts"][script].is_string());
    let others: Vec<_> = scripts.map(|script| rule.running(format!("{manager} run {script}"))).collect();
    toolchain.rules = [vec![rule], others].concat();
    Some(toolchain)
}

fn python(project: &Project, dirs: &[PathBuf]) -> Option<Toolchain> {
    #[rustfmt::skip]
    const MARKERS: &[&str] = &[
        "pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "requirements-dev.txt", "pytest.ini", "tox.ini",
        "conftest.py",
    ];
    let (root, package) = (&project.root, having(dirs, MARKERS)?);
    let managers = [("uv", "uv.lock"), ("poetry", "poetry.lock")];
    let managers: Vec<_> =
        managers.iter().filter(|(_, lock)| having(dirs, &[lock]).is_some()).map(|(name, _)| *name).collect();
    let mut toolchain = Toolchain::new("Python", root, &managers, &["python3", "uv"]);
    toolchain.registries = Registries::python();
    // uv's cache is in the command's home, which may be on another file system than the project.
    toolchain.registries.env.extend(
        [("UV_LINK_MODE", "copy"), ("PIP_DISABLE_PIP_VERSION_CHECK", "1")]
            .map(|(name, value)| (name.into(), value.into())),
    );
    let venv = virtual_environment(package, root, managers.contains(&"poetry"));
    let (mut start, mut comment) = ("python3".to_owned(), "");
    if let Some(venv) = &venv {
        toolchain.installations.add_file(&venv.join("bin/python"), root);
        toolchain.installations.program_dirs.insert(0, venv.join("bin"));
        toolchain.registries.env.push(("VIRTUAL_ENV".to_owned(), venv.display().to_string()));
        let real = real_path(venv);
        if !real.starts_with(root) {
            toolchain.installations.add_path(&real, root);
            toolchain
                .gaps
                .push(format!("the environment {real:?} is outside the project, so a command cannot install into it"));
        }
        let shown = venv.strip_prefix(package).unwrap_or(venv).join("bin/python").display().to_string();
        start = format!("env {}", toolmoat_policy::command::join(&[shown]));
        comment = "A virtual environment's Python is started through `env`.";
    }
    let names_pytest = |name: &&str| {
        let file = package.join(name);
        (matches!(*name, "pytest.ini" | "conftest.py") && file.is_file()) || read(&file).contains("pytest")
    };
    let has_pytest = venv.is_some_and(|venv| venv.join("bin/pytest").is_file()) || MARKERS.iter().any(names_pytest);
    let mut rule = toolchain.build(comment, &format!("{start} -m {}", if has_pytest { "pytest" } else { "unittest" }));
    rule.set("PYTHONDONTWRITEBYTECODE", "1");
    if has_pytest {
        rule.set("PYTEST_ADDOPTS", "-p no:cacheprovider");
    }
    toolchain.rules.push(rule);
    Some(toolchain)
}

/// The one in the package or above it, under any name, or else the one that is active or that Poetry keeps elsewhere.
fn virtual_environment(package: &Path, root: &Path, has_poetry: bool) -> Option<PathBuf> {
    let children = |dir: &Path| {
        let mut found: Vec<_> =
            std::fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        found.sort();
        [dir.join(".venv"), dir.join("venv")].into_iter().chain(found)
    };
    let inside = package.ancestors().take_while(|dir| dir.starts_with(root)).flat_map(children);
    let active = std::env::var_os("VIRTUAL_ENV").map(PathBuf::from).filter(|dir| dir.is_absolute());
    let of_poetry = std::iter::once_with(|| {
        ask_for_path(
            &installed("poetry", root).filter(|_| has_poetry)?,
            &["--no-plugins", "env", "info", "--path"],
            package,
        )
    });
    inside.chain(active).chain(of_poetry.flatten()).find(|dir| dir.join("pyvenv.cfg").is_file())
}

fn go(project: &Project, dirs: &[PathBuf]) -> Option<Toolchain> {
    let root = having(dirs, &["go.mod", "go.work"]).map(|_| &project.root)?;
    let mut toolchain = Toolchain::new("Go", root, &["go"], &["golangci-lint"]);
    if let Some(dir) = std::env::var_os("GOROOT").map(PathBuf::from).filter(|dir| dir.is_absolute()) {
        toolchain.installations.add_path(&dir, root);
        toolchain.set("GOROOT", spell(&dir));
    }
    toolchain.registries = Registries::go();
    // Go makes its cache of modules read-only, and the host has to be able to remove a command's home.
    toolchain.registries.env.push(("GOFLAGS".to_owned(), "-modcacherw".to_owned()));
    let mut rule = toolchain.build("There is no network: run `go mod download` yourself first.", "go test");
    let modules = home_dir("GOMODCACHE", "go/pkg/mod").or_else(|| Some(home_dir("GOPATH", "go")?.join("pkg/mod")));
    if let Some(dir) = modules.filter(|dir| dir.is_dir() && !dir.starts_with(root)) {
        rule.uses.push(spell(&dir));
        rule.set("GOMODCACHE", spell(&dir));
    }
    rule.set("GOPROXY", "off");
    toolchain.rules = vec![rule.clone(), rule.running("go vet")];
    Some(toolchain)
}

fn cmake(project: &Project, dirs: &[PathBuf]) -> Option<Toolchain> {
    let write = vec![project.spell(&having(dirs, &["CMakeLists.txt"])?.join("build"))? + "/"];
    let mut toolchain = Toolchain::new("CMake", &project.root, &["cmake"], &["ctest", "ninja", "make", "cc", "c++"]);
    let rule = Rule { write, ..toolchain.build("", "cmake -S . -B build") };
    toolchain.rules = vec![rule.clone(), rule.running("cmake --build build"), rule.running("ctest --test-dir build")];
    Some(toolchain)
}

fn make(project: &Project, dirs: &[PathBuf]) -> Option<Toolchain> {
    const NAMES: &[&str] = &["GNUmakefile", "Makefile", "makefile"];
    let dir = having(dirs, NAMES)?;
    let text: String = NAMES.iter().map(|name| read(&dir.join(name))).collect();
    // A Makefile can run anything, so these are added even where the project has no manifest of theirs.
    let mut toolchain = Toolchain::new("make", &project.root, &["make"], &["cc", "c++", "python3", "node"]);
    let write = text.contains("build/").then(|| project.spell(&dir.join("build"))).flatten().map(|dir| dir + "/");
    let has_target = |name: &&str| {
        text.lines().any(|line| line.strip_prefix(*name).is_some_and(|rest| rest.trim_start().starts_with(':')))
    };
    let rule = Rule { write: Vec::from_iter(write), ..toolchain.build("", "") };
    toolchain.rules = ["test", "check", "lint"]
        .into_iter()
        .filter(has_target)
        .map(|name| rule.running(format!("make {name}")))
        .collect();
    toolchain
        .rules
        .iter_mut()
        .take(1)
        .for_each(|rule| rule.comment = "Add to `write` wherever make puts what it builds.");
    Some(toolchain)
}
