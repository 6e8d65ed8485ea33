//! The throwaway world of `toolmoat dev`: each round's build, its copy of the workspace, and its grant.

use std::fmt;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;
use toolmoat::{Host, Policy};
use toolmoat_component::{Binary, Cache, Component};
use toolmoat_core::conversation::LocalStore;
use toolmoat_core::policy::LoadedPolicy;
use toolmoat_policy::{Source, format_size};

use super::args::Args;
use super::wants::{Grant, Reach};
use crate::build::project::Project;
use crate::build::{self, draft, files};
use crate::supply::table;
use crate::{Failure, output};

/// Bytes in the copy of the workspace.
const MAX_COPY: u64 = 1 << 30;

pub struct World {
    project: Project,
    /// The project, and last the directory that the workspace is a copy of.
    watched: Vec<PathBuf>,
    allowed: Vec<Reach>,
    policy: Option<PathBuf>,
    installs: bool,
    shown_grant: Mutex<Option<String>>,
    dir: TempDir,
}

/// One build, loaded. Dropping it removes its workspace.
pub struct Round {
    policy: LoadedPolicy,
    building: Duration,
    loading: Duration,
    /// Held so that the host does not compile it again.
    _component: Arc<Component>,
    _dir: TempDir,
}

impl World {
    pub fn new(project: Project, args: &Args, policy: Option<PathBuf>) -> Result<Self, Failure> {
        if let Some(files) = args.files.as_ref().filter(|files| !files.is_dir()) {
            return Err(Failure::usage(format!("--files needs a directory, and {files:?} is none")));
        }
        Ok(Self {
            watched: [project.dir.clone()].into_iter().chain(args.files.clone()).collect(),
            allowed: args.allow.clone(),
            installs: !args.no_install,
            shown_grant: Mutex::default(),
            // The project's files may be private only by the directory that they are in.
            dir: tempfile::Builder::new()
                .prefix("toolmoat-dev-")
                .permissions(Permissions::from_mode(0o700))
                .tempdir()?,
            project,
            policy,
        })
    }

    pub fn watched(&self) -> &[PathBuf] {
        &self.watched
    }

    pub fn remove(&self) {
        _ = fs::remove_dir_all(self.dir.path());
    }

    pub fn host(&self, round: &Round) -> Result<Host, Failure> {
        let store = LocalStore::new(Some(self.dir.path().join("state")));
        Ok(Host::builder(round.policy())
            .cache_dir(self.cache_dir())
            .quick_compiler()
            .conversation_store(store)
            .build()?)
    }

    pub fn next_round(&self) -> Result<Round, Failure> {
        let (_alone, started, dir) = (self.project.lock()?, Instant::now(), tempfile::tempdir_in(&self.dir)?);
        let (file, workspace) = (dir.path().join(self.project.component_name()), dir.path().join("workspace"));
        let (cache, mut loading) = (Cache::open(Some(self.cache_dir())).with_quick_compiler(), Duration::ZERO);
        let mut load = || {
            let started = Instant::now();
            let loaded = Binary::file(&file, &cache).and_then(|binary| Component::load(binary, &cache));
            loading += started.elapsed();
            loaded.inspect(|component| component.warm()).map_err(Failure::failed)
        };
        if self.installs {
            build::install(&self.project)?;
        }
        let component = match draft::write(&self.project, &file)?.then(&mut load).transpose()? {
            Some(component) if draft::runs(component.manifest())? => component,
            _ => build::build(&self.project, true, &file).and_then(|()| load())?,
        };
        copy(self.watched.last().unwrap_or(&self.project.dir), &workspace)?;
        let policy = match &self.policy {
            Some(named) => self.operators_table(named, &file, &workspace)?,
            None => self.wanted_grant(component.manifest().wants.as_ref(), dir.path())?,
        };
        let building = started.elapsed().saturating_sub(loading);
        Ok(Round { policy, building, loading, _component: component, _dir: dir })
    }

    fn cache_dir(&self) -> PathBuf {
        self.dir.path().join("cache")
    }

    /// A policy in `dir`, to which `TOOLMOAT_CEILING` applies as to any other. It is shown whenever it changes.
    fn wanted_grant(&self, wants: Option<&Value>, dir: &Path) -> Result<LoadedPolicy, Failure> {
        let grant = Grant::new(wants, &self.allowed);
        let shown = grant.to_string();
        if self.shown_grant.lock().unwrap_or_else(PoisonError::into_inner).replace(shown.clone()).as_ref()
            != Some(&shown)
        {
            output::note(shown);
        }
        let component = table::line("component", &format!("./{}", self.project.component_name()).into());
        let table = table::table("dev", &Vec::from_iter(component.into_iter().chain(grant.granted)));
        let vars = wants.and_then(|it| table::line("conversation.vars", it.get("vars")?)).unwrap_or_default();
        let text = format!("version = 1\nworkspace.root = 'workspace'\naudit.path = 'audit.jsonl'\n{vars}\n{table}");
        LoadedPolicy::from_toml(&text, dir).map_err(|error| {
            Failure::usage(format!(
                "what the component wants is no valid grant; correct `wants`, or use --policy for secrets\n{error}"
            ))
        })
    }

    /// The operator's policy, with its secrets and its log, cut down to the one table that names this project's build.
    fn operators_table(&self, named: &Path, file: &Path, workspace: &Path) -> Result<LoadedPolicy, Failure> {
        let (loaded, name) = (LoadedPolicy::from_file(named)?, self.project.component_name());
        let is_ours = |source: &Source| matches!(source, Source::File(path) if path.ends_with(&name));
        let mut rules = toolmoat_policy::Policy::clone(&loaded.rules);
        let mut table = rules.tools.iter().find(|table| is_ours(&table.component)).cloned().ok_or_else(|| {
            Failure::usage(format!("no table of {named:?} names {name:?}; build it, and add it with `toolmoat add`"))
        })?;
        let config = Arc::make_mut(&mut table);
        (config.component, config.signed_by) = (Source::File(file.to_owned()), None);
        // No lock file lies in that directory.
        (rules.tools, rules.dir, rules.workspace.root) = (vec![table], self.dir.path().into(), Some(workspace.into()));
        // The copy must not show a secret's file that the policy hides where it really is.
        let source = self.watched.last().unwrap_or(&self.project.dir).canonicalize()?;
        for hidden in loaded.host_paths(&Default::default()).hidden {
            if let Ok(inside) = hidden.strip_prefix(&source).map(|inside| workspace.join(inside)) {
                _ = fs::remove_file(&inside).or_else(|_| fs::remove_dir_all(&inside));
            }
        }
        Ok(LoadedPolicy::without_ceiling(rules))
    }
}

impl Round {
    pub fn policy(&self) -> Policy {
        self.policy.clone().into()
    }
}

impl fmt::Display for Round {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "build {:.2} s, compile {:.2} s", self.building.as_secs_f64(), self.loading.as_secs_f64())
    }
}

fn copy(from: &Path, to: &Path) -> Result<(), Failure> {
    fs::create_dir(to)?;
    let mut total = 0;
    for path in files::not_ignored(from)? {
        let (source, target) = (from.join(&path), to.join(&path));
        // An editor's temporary file may be gone already.
        let Ok(file) = source.metadata() else { continue };
        total += file.len();
        if total > MAX_COPY {
            let limit = format_size(MAX_COPY);
            return Err(Failure::failed(format!("{from:?} holds over {limit}; give --files a smaller directory")));
        }
        let copied = fs::create_dir_all(target.parent().unwrap_or(to)).and_then(|()| fs::copy(&source, &target));
        copied.map_err(|error| Failure::failed(format!("cannot copy {source:?} into the workspace: {error}")))?;
    }
    Ok(())
}
