//! The command capability: a tool may run the programs that its rules name, confined by the kernel to its own view.
//!
//! - A command starts only with a permit, and only after its record is in the audit log (`run.rs`).
//! - Its program was found when the policy loaded, and never in the workspace (`programs.rs`).
//! - A rule that this machine cannot enforce is denied. Only `unconfined = true` accepts less (`run.rs`).
//! - What it prints is redacted before any of it is left out (`capture.rs`).

mod bind;
mod capture;
mod check;
mod ending;
mod programs;
mod request;
mod run;
mod script;

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub(crate) use bind::link;
pub use check::RuleCheck;
use programs::Programs;
pub(crate) use script::Script;
use toolmoat_confine::{Kind, Marks, Workspace};
use toolmoat_policy::Entry;

use crate::host::Guarded;
use crate::{Error, workspace};

/// What the commands of one `[tools.NAME]` table share. The default grants nothing.
#[derive(Default)]
pub(crate) struct Shared(Option<Broker>);

struct Broker {
    programs: Programs,
    workspace: Arc<workspace::Shared>,
    guarded: Arc<Guarded>,
    /// Made for the first command.
    indexed: OnceLock<Workspace>,
}

/// What one call has used so far.
#[derive(Default)]
pub(crate) struct Room {
    /// Programs that were asked for and have neither run nor been dropped, and the bytes of input that they hold.
    waiting: (usize, usize),
    /// How long its commands have run, so that progress grows from one to the next.
    busy: Duration,
}

impl Shared {
    pub(crate) fn new(
        entry: &Arc<Entry>,
        workspace: &Arc<workspace::Shared>,
        guarded: &Arc<Guarded>,
    ) -> Result<Self, Error> {
        Ok(Self((!entry.commands.is_empty()).then(|| Broker {
            programs: Programs::find(&entry.commands, workspace.real_path()),
            workspace: workspace.clone(),
            guarded: guarded.clone(),
            indexed: OnceLock::new(),
        })))
    }
}

impl Broker {
    fn indexed(&self) -> Result<&Workspace, toolmoat_confine::Error> {
        if let Some(indexed) = self.indexed.get() {
            return Ok(indexed);
        }
        let root = self.workspace.root().try_clone();
        let root =
            root.map_err(|source| toolmoat_confine::Error::Os { action: "open the workspace".into(), source })?;
        let rules = self.workspace.rules().clone();
        let judge = move |path: &Path, kind| {
            // A link can stand in for a directory, and so bring `.github/workflows` into being under another name.
            let is_dir = kind != Kind::File;
            let protected = rules.is_protected(path, is_dir) || (kind == Kind::Link && rules.leads_to_guarded(path));
            Marks { hidden: rules.is_hidden(path, is_dir), protected }
        };
        Ok(self.indexed.get_or_init(|| Workspace::new(root.into_std_file(), self.workspace.real_path().into(), judge)))
    }
}
