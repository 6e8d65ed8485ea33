//! The command rules that each kind of project needs. A command has a private `HOME`, so a rule names whatever its
//! toolchain would have found in the real one.

use std::io::Read;
use std::path::{Path, PathBuf};

use toolmoat_core::ambient::real_path;
use toolmoat_policy::MAX_BYTES;

use crate::policy::survey::{git, home, installed};

/// Every command can read these already.
const SYSTEM: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/nix/store", "/gnu/store"];

/// The rules for one toolchain.
pub(super) struct Group {
    pub(super) name: &'static str,
    /// Each with a comment to go above it, or an empty one.
    pub(super) rules: Vec<(&'static str, Rule)>,
}

#[derive(Clone, Default)]
pub(super) struct Rule {
    pub(super) run: String,
    pub(super) subprocesses: bool,
    pub(super) timeout: Option<&'static str>,
    pub(super) write: Vec<&'static str>,
    pub(super) uses: Vec<String>,
    pub(super) env: Vec<(&'static str, String)>,
}

impl Rule {
    /// A build or a test, which runs the project's own code.
    fn build(uses: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut uses: Vec<_> = uses.into_iter().filter(|path| path.exists()).collect();
        uses.sort();
        uses.dedup_by(|later, earlier| later.starts_with(earlier));
        Self {
            subprocesses: true,
            timeout: Some("10m"),
            uses: uses.iter().map(|path| spell(path)).collect(),
            ..Self::default()
        }
    }

    fn running(&self, run: impl Into<String>) -> Self {
        Self { run: run.into(), ..self.clone() }
    }
}

pub(super) fn detect(root: &Path) -> Vec<Group> {
    [git_rules(root), cargo(root), npm(root), python(root)].into_iter().flatten().collect()
}

fn git_rules(root: &Path) -> Option<Group> {
    let dot_git = Some(root.join(".git")).filter(|path| path.exists())?;
    // A linked worktree keeps its history elsewhere, where a command can read but never write.
    let elsewhere = dot_git.is_file().then(|| git(root, &["rev-parse", "--git-common-dir"])).flatten();
    let uses = installation("git", root).into_iter().chain(elsewhere.map(|dir| real_path(&root.join(dir))));
    let plain = Rule { subprocesses: false, timeout: None, ..Rule::build(uses) };
    let mut rules: Vec<_> =
        ["git status", "git diff", "git log", "git show"].map(|run| ("", plain.running(run))).into();
    let setting = |key| git(root, &["config", "--get", key]).filter(|value| !value.is_empty());
    if let Some((name, email)) = setting("user.name").zip(setting("user.email")).filter(|_| dot_git.is_dir()) {
        let writing = Rule { write: vec![".git"], ..plain };
        let env = vec![
            ("GIT_AUTHOR_NAME", name.clone()),
            ("GIT_AUTHOR_EMAIL", email.clone()),
            ("GIT_COMMITTER_NAME", name),
            ("GIT_COMMITTER_EMAIL", email),
        ];
        rules.push(("Hooks and config stay read-only.", writing.running("git add")));
        rules.push(("", Rule { subprocesses: true, env, ..writing.running("git commit") }));
    }
    Some(Group { name: "git", rules })
}

fn cargo(root: &Path) -> Option<Group> {
    root.join("Cargo.toml").is_file().then_some(())?;
    let dir = |variable, default| {
        let named = std::env::var_os(variable).map(PathBuf::from).filter(|dir| dir.is_absolute());
        named.or_else(|| Some(home()?.join(default))).filter(|dir| dir.is_dir()).map(|dir| (variable, real_path(&dir)))
    };
    let (cargo_home, rustup_home) = (dir("CARGO_HOME", ".cargo"), dir("RUSTUP_HOME", ".rustup"));
    let mut uses: Vec<_> = rustup_home.iter().map(|(_, dir)| dir.clone()).collect();
    match &cargo_home {
        // Never the whole of it: the tokens for publishing are there.
        Some((_, dir)) => {
            let settings = Some(dir.join("config.toml")).filter(|file| !read(file).contains("token"));
            uses.extend(["bin", "registry", "git"].map(|name| dir.join(name)).into_iter().chain(settings));
            uses.extend(installation("cargo", root).into_iter().filter(|prefix| prefix != dir));
        }
        None => uses.extend(installation("cargo", root)),
    }
    let homes = cargo_home.into_iter().chain(rustup_home).map(|(variable, dir)| (variable, spell(&dir)));
    let env = homes.chain([("CARGO_NET_OFFLINE", "true".to_owned())]).collect();
    let rule = Rule { write: vec!["target/", "Cargo.lock"], env, ..Rule::build(uses) };
    let comment = "There is no network: run `cargo fetch` yourself first, and when the dependencies change.";
    Some(Group { name: "Cargo", rules: vec![(comment, rule.running("cargo test"))] })
}

fn npm(root: &Path) -> Option<Group> {
    let manifest: serde_json::Value =
        serde_json::from_str(read(&root.join("package.json")).trim_start_matches('\u{feff}')).ok()?;
    let uses = ["node", "npm"].into_iter().flat_map(|program| installation(program, root));
    // The machine's npmrc may name a `cafile` that a command cannot read, and npm then exits without a word.
    let env = [("NPM_CONFIG_GLOBALCONFIG", "/dev/null"), ("NPM_CONFIG_UPDATE_NOTIFIER", "false")];
    let rule = Rule { env: env.map(|(name, value)| (name, value.to_owned())).into(), ..Rule::build(uses) };
    let scripts = ["lint", "typecheck"].into_iter().filter(|script| manifest["scripts"][script].is_string());
    let others = scripts.map(|script| ("", rule.running(format!("npm run {script}"))));
    let comment = "There is no network: run `npm install` yourself first.";
    Some(Group { name: "npm", rules: [(comment, rule.running("npm test"))].into_iter().chain(others).collect() })
}

fn python(root: &Path) -> Option<Group> {
    let markers = [
        "pyproject.toml",
        "setup.py",
        "setup.cfg",
        "requirements.txt",
        "requirements-dev.txt",
        "pytest.ini",
        "tox.ini",
        "conftest.py",
    ];
    let present: Vec<_> = markers.into_iter().filter(|name| root.join(name).is_file()).collect();
    present.first()?;
    let names_pytest =
        |name: &&str| matches!(*name, "pytest.ini" | "conftest.py") || read(&root.join(name)).contains("pytest");
    let venv = [".venv", "venv"].into_iter().find(|dir| root.join(dir).join("pyvenv.cfg").is_file());
    let (start, uses, comment, has_pytest) = match venv {
        Some(venv) => (
            format!("env {venv}/bin/python"),
            prefixes(&root.join(venv).join("bin/python")).into_iter().filter(|dir| !dir.starts_with(root)).collect(),
            "A program inside the workspace is started through `env`.",
            root.join(venv).join("bin/pytest").is_file(),
        ),
        None => ("python3".to_owned(), installation("python3", root), "", false),
    };
    let mut rule = Rule { env: vec![("PYTHONDONTWRITEBYTECODE", "1".to_owned())], ..Rule::build(uses) };
    let module = if has_pytest || present.iter().any(names_pytest) { "pytest" } else { "unittest" };
    rule.env.extend((module == "pytest").then(|| ("PYTEST_ADDOPTS", "-p no:cacheprovider".to_owned())));
    Some(Group { name: "Python", rules: vec![(comment, rule.running(format!("{start} -m {module}")))] })
}

/// What a command must be able to read for `program` to start.
fn installation(program: &str, root: &Path) -> Vec<PathBuf> {
    installed(program, root).map(|path| prefixes(&path)).unwrap_or_default()
}

/// The directories that a program, and what it links to, were installed into: those above `bin`, or above a version
/// manager's `shims`. Where that would take in much of the home directory, only the program's own directory.
pub fn prefixes(program: &Path) -> Vec<PathBuf> {
    let too_wide = |dir: &Path| {
        dir.parent().is_none() || home().is_some_and(|home| home.starts_with(dir) || dir == home.join(".local"))
    };
    let prefix = |path: PathBuf| {
        let dir = path.parent()?;
        let above = dir.parent().filter(|above| (dir.ends_with("bin") || dir.ends_with("shims")) && !too_wide(above));
        Some(above.unwrap_or(if too_wide(dir) { &path } else { dir }).to_owned())
    };
    let is_system = |dir: &PathBuf| SYSTEM.iter().any(|system| dir.starts_with(system));
    [program.to_owned(), real_path(program)].into_iter().filter_map(prefix).filter(|dir| !is_system(dir)).collect()
}

/// With `~` for the home directory, so that the policy suits the whole team.
pub fn spell(path: &Path) -> String {
    match home().and_then(|home| path.strip_prefix(home).ok()) {
        Some(rest) => format!("~/{}", rest.display()),
        None => path.display().to_string(),
    }
}

/// The start of a regular file, or nothing.
fn read(file: &Path) -> String {
    let mut bytes = Vec::new();
    if file.is_file() {
        _ = std::fs::File::open(file).and_then(|file| file.take(MAX_BYTES as u64).read_to_end(&mut bytes));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
