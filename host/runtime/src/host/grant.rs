//! Opens the handles that each `[tools.NAME]` table grants, for one tenant.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use toolmoat_policy::Entry;

use super::Catalog;
use crate::component::Cache;
use crate::{Error, Policy, ambient, command, http, workspace};

/// Everything that the tools of one table can reach.
pub(crate) struct Grant {
    pub(crate) entry: Arc<Entry>,
    /// Of the component, for the audit log.
    pub(crate) digest: String,
    /// Absent where nothing is granted that needs the workspace.
    pub(crate) workspace: Option<Arc<workspace::Shared>>,
    pub(crate) command: command::Shared,
    pub(crate) script: Option<command::Script>,
    pub(crate) http: http::Shared,
}

/// The host's own files, which no grant reaches wherever they are. Each is listed as it was named and at each link.
#[derive(Clone, Default)]
pub(crate) struct Guarded {
    /// The audit log, the cache and secret files.
    pub(crate) hidden: Vec<PathBuf>,
    /// The policy, its ceilings, its lock file, and the components, keys and certificates that it names.
    pub(crate) protected: Vec<PathBuf>,
}

impl Guarded {
    pub(super) fn with(mut self, policy: &Policy, cache: &Cache) -> Self {
        let rules = &policy.rules;
        let log = policy.audit_path().ok();
        let archive = log.as_deref().map(toolmoat_audit::archive_dir);
        // The default places too, which other hosts of this user rely on.
        let own = [log, archive, cache.root().map(Path::to_owned), ambient::cache_dir(), ambient::state_dir()];
        add(&mut self.hidden, own.into_iter().flatten().chain(rules.secret_files().map(Path::to_owned)));

        let ceilings = policy.ceilings.iter().map(|(path, _)| path.clone());
        let own = policy.file.clone().into_iter().chain([rules.dir.join("toolmoat.lock"), crate::lock::path(policy)]);
        add(&mut self.protected, own.chain(ceilings).chain(rules.trusted_files().map(Path::to_owned)));
        self
    }
}

fn add(list: &mut Vec<PathBuf>, paths: impl Iterator<Item = PathBuf>) {
    for path in paths {
        list.extend(ambient::spellings(&path).into_iter().chain([path]));
    }
    list.sort();
    list.dedup();
}

pub(super) fn open(
    policy: &Policy,
    root: &Path,
    guarded: &Arc<Guarded>,
    network: &http::Network,
    catalog: &Catalog,
) -> Result<Vec<Arc<Grant>>, Error> {
    let workspace = Arc::new(workspace::Shared::open(root, &policy.rules.workspace, guarded)?);
    let open = |(entry, (_, component)): (&Arc<Entry>, &(_, Arc<crate::component::Component>))| {
        let uses_workspace = !entry.paths.is_empty() || !entry.commands.is_empty();
        Ok(Arc::new(Grant {
            entry: entry.clone(),
            digest: component.digest().to_owned(),
            workspace: uses_workspace.then(|| workspace.clone()),
            command: command::Shared::new(entry, &workspace, guarded)?,
            script: policy.script.clone(),
            http: http::Shared::new(network),
        }))
    };
    policy.rules.tools.iter().zip(&catalog.components).map(open).collect()
}

impl Grant {
    /// No handle at all, and the default limits.
    pub(crate) fn nothing() -> Result<Arc<Self>, Error> {
        static NOTHING: LazyLock<Result<Arc<Grant>, Error>> = LazyLock::new(|| {
            let rules =
                crate::policy::parse("version = 1\ntools.none.component = 'builtin:files'", "", Path::new("/"))?;
            let (command, http) = (command::Shared::default(), http::Shared::default());
            Ok(Arc::new(Grant {
                entry: rules.tools[0].clone(),
                digest: String::new(),
                workspace: None,
                script: None,
                command,
                http,
            }))
        });
        NOTHING.clone()
    }
}
