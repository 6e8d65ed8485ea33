//! Finds a server's installation on this machine, and words the grant that it needs to start.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use toolmoat_core::ambient::real_path;

use super::config::Launch;
use crate::init::installation::{prefixes, spell};
use crate::input;
use crate::policy::survey::{home, installed};
use crate::supply::{files, table};

/// The keys of a server's table, and what the operator should know of them.
#[derive(Default)]
pub struct Grant {
    run: Vec<String>,
    subprocesses: bool,
    uses: Vec<PathBuf>,
    read: Vec<String>,
    /// The registries from which it is downloaded at each first start.
    registries: &'static [&'static str],
    pub notes: Vec<String>,
}

/// Where the import takes place. Both paths are real.
pub struct Site<'a> {
    pub root: &'a Path,
    /// The client's configuration, which no server may read.
    pub config: &'a Path,
}

impl Grant {
    pub fn new(argv: Vec<String>, site: &Site) -> Self {
        let mut grant = Self { run: argv, ..Self::default() };
        grant.skip_launcher(site.root);
        grant.add_program(site);
        for word in grant.run.clone().into_iter().skip(1) {
            grant.add_argument(&word, site);
        }
        grant.uses.sort();
        grant.uses.dedup_by(|later, earlier| later.starts_with(earlier));
        grant.read.sort();
        grant.read.dedup();
        grant
    }

    /// The lines of the table.
    pub fn lines(&self, launch: &Launch) -> Vec<String> {
        let downloads = !self.registries.is_empty();
        let list = |items: Vec<Value>| (!items.is_empty()).then_some(items);
        let env = Map::from_iter(launch.env.iter().map(|(name, value)| (name.clone(), json!(value))));
        let server = json!({
            "run": self.run,
            "subprocesses": self.subprocesses.then_some(true),
            "uses": list(self.uses.iter().map(|path| json!(spell(path))).collect()),
            "env": (!env.is_empty()).then_some(env),
            "keep_home": downloads.then_some(true),
            "timeout": downloads.then_some("2m"),
        });
        let read = list(self.read.iter().map(|path| json!(path)).collect());
        let http = list(self.registries.iter().map(|url| json!({ "url": url })).collect());
        [("server", server), ("read", json!(read)), ("http", json!(http))]
            .iter()
            .filter_map(|(key, value)| table::line(key, value))
            .collect()
    }

    /// `npx` and `uvx` download a package and run it. A copy that is already here needs no network.
    fn skip_launcher(&mut self, root: &Path) {
        let launcher = Path::new(&self.run[0]).file_name().and_then(|name| name.to_str());
        let place = self.run.iter().skip(1).position(|word| !matches!(word.as_str(), "-y" | "--yes" | "-q"));
        let Some((place, package)) = place.map(|place| (place + 1, self.run[place + 1].clone())) else { return };
        let package = package.strip_suffix("@latest").unwrap_or(&package);
        let (start, registries): (_, &[_]) = match launcher {
            Some("npx") => {
                let script = npm_script(package, root).and_then(|script| script.into_os_string().into_string().ok());
                (script.map(|script| vec!["node".to_owned(), script]), &["https://registry.npmjs.org"])
            }
            Some("uvx") => {
                let start = installed(package, root).map(|_| vec![package.to_owned()]);
                (start, &["https://pypi.org/simple", "https://files.pythonhosted.org"])
            }
            _ => return,
        };
        match start {
            Some(start) => drop(self.run.splice(..=place, start)),
            None => {
                (self.registries, self.subprocesses) = (registries, true);
                self.notes.push(
                    "its package is not installed, so it may read its registry; to grant no network, install the \
                     package first"
                        .to_owned(),
                );
            }
        }
    }

    fn add_program(&mut self, site: &Site) {
        let name = self.run[0].clone();
        let program = if name.contains('/') { Some(site.root.join(&name)) } else { installed(&name, site.root) };
        let Some(program) = program.filter(|program| program.is_file()) else {
            return self.notes.push(format!("{name:?} is not installed on this machine"));
        };
        if program.starts_with(site.root) {
            // A tool may have written it, and a policy says so by starting it through `env`.
            self.run.insert(0, "env".to_owned());
            self.subprocesses = true;
        }
        let interpreter = interpreter(&program, site.root);
        // A launcher script, or a version manager's shim, starts other programs.
        self.subprocesses |= interpreter.is_some();
        for program in [program].into_iter().chain(interpreter) {
            let packages = packages_above(&real_path(&program));
            prefixes(&program).into_iter().chain(packages).for_each(|dir| self.add_path(&dir, site));
        }
    }

    /// A script is given with what lies around it. A directory is the server's data, which only the operator can grant.
    fn add_argument(&mut self, word: &str, site: &Site) {
        if word.is_empty() || word.starts_with('-') {
            return;
        }
        let path = real_path(&site.root.join(word));
        if path.is_dir() && path.starts_with(site.root) {
            self.notes.push(format!("to let it work in {word:?}, add that to its `read` or `write`"));
        } else if path.is_dir() {
            self.notes.push(format!("{word:?} is outside the workspace; to let it read there, add that to its `uses`"));
        } else if path.is_file() && is_script(&path) {
            let above = packages_above(&path).or_else(|| project_above(&path));
            let too_wide = |dir: &PathBuf| {
                [Some(site.root.to_owned()), Some(site.config.to_owned()), home()]
                    .iter()
                    .flatten()
                    .any(|it| it.starts_with(dir))
            };
            self.add_path(&above.filter(|dir| !too_wide(dir)).unwrap_or(path), site);
        } else if path.is_file() && !path.starts_with(site.root) {
            self.notes.push(format!("to let it read {word:?}, add that to its `uses`"));
        }
    }

    fn add_path(&mut self, path: &Path, site: &Site) {
        match path.strip_prefix(site.root) {
            _ if site.config.starts_with(path) || site.root.starts_with(path) => {
                self.notes.push(format!("{path:?} holds more than its installation, and is not granted"));
            }
            Ok(inside) => self.read.push(inside.to_string_lossy().into_owned()),
            Err(_) if path.starts_with("/usr") => {}
            Err(_) => self.uses.push(path.to_owned()),
        }
    }
}

fn is_script(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| ["js", "mjs", "cjs", "ts", "py", "rb", "jar"].iter().any(|it| extension == *it))
}

/// The outermost `node_modules` that holds `file`, and so its dependencies too.
fn packages_above(file: &Path) -> Option<PathBuf> {
    file.ancestors().filter(|dir| dir.ends_with("node_modules")).last().map(Path::to_owned)
}

/// The directory of the script's project, if one is close above it, or else the script's own.
fn project_above(script: &Path) -> Option<PathBuf> {
    let is_project = |dir: &&Path| ["package.json", "pyproject.toml"].iter().any(|name| dir.join(name).is_file());
    script.ancestors().skip(1).take(2).find(is_project).or(script.parent()).map(Path::to_owned)
}

/// The program that a script's `#!` line names.
fn interpreter(script: &Path, root: &Path) -> Option<PathBuf> {
    let line = input::shebang(script)?;
    let name = line.split_whitespace().find(|word| !word.ends_with("/env") && !word.starts_with('-'))?;
    if name.contains('/') { Some(name.into()) } else { installed(name, root) }
}

/// The script that `npx` would run for `package`, from the project's packages or the global ones.
fn npm_script(package: &str, root: &Path) -> Option<PathBuf> {
    let (name, version) = package.rsplit_once('@').filter(|(name, _)| !name.is_empty()).unwrap_or((package, ""));
    let global = installed("node", root).and_then(|node| Some(real_path(&node).ancestors().nth(2)?.join("lib")));
    [Some(root.to_owned()), global].into_iter().flatten().find_map(|place| {
        let dir = place.join("node_modules").join(name);
        let manifest: Value = serde_json::from_slice(&files::read(&dir.join("package.json")).ok()?).ok()?;
        let only = || manifest["bin"].as_object().filter(|all| all.len() == 1)?.values().next()?.as_str();
        let script = dir.join(manifest["bin"].as_str().or_else(only)?);
        (script.is_file() && (version.is_empty() || manifest["version"] == version)).then(|| real_path(&script))
    })
}
