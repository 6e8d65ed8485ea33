//! One call's state in the workspace.

use std::sync::Arc;

use rustix::io::Errno;
use toolmoat_core::gate::Gate;
use toolmoat_core::scratch::Scratch;
use toolmoat_core::workspace::{Last, Result, View, Workspace};
use wasmtime::component::{HasData, ResourceTable};
use wasmtime_wasi::p2::bindings::sync::filesystem::types::MetadataHashValue;

pub(crate) struct Files {
    pub(super) gate: Arc<Gate>,
    /// Absent if the table grants no path.
    pub(super) workspace: Option<Arc<Workspace>>,
    /// Absent if the table grants none.
    pub(super) scratch: Option<Arc<Scratch>>,
    /// Made when the guest first uses a file.
    view: Option<Arc<View>>,
    pub(super) recent: Option<Recent>,
    pub(super) asked_for_root: bool,
}

/// The entry that was just listed or looked at. A C library asks for its identity next, for every single entry.
pub(super) struct Recent {
    pub(super) path: String,
    pub(super) last: Last,
    pub(super) identity: MetadataHashValue,
}

impl Files {
    pub(crate) fn new(gate: Arc<Gate>, workspace: Option<Arc<Workspace>>) -> Self {
        let scratch = workspace.as_ref().and_then(|workspace| Scratch::new(&gate, workspace));
        let workspace = workspace.filter(|_| !gate.config().paths.is_empty());
        Self { gate, workspace, scratch, view: None, recent: None, asked_for_root: false }
    }

    /// Where the guest finds its scratch directory, if it has one.
    pub(crate) fn scratch_path(&self) -> Option<&'static str> {
        self.scratch.as_ref().map(|scratch| scratch.path())
    }

    /// Whether the guest asked for its directories and got none.
    pub(crate) fn was_given_none(&self) -> bool {
        self.asked_for_root && self.workspace.is_none() && self.scratch.is_none()
    }

    /// The view, for an operation that may make what was seen last out of date.
    pub(super) fn view(&mut self) -> Result<Arc<View>> {
        self.recent = None;
        let view = match self.view.take() {
            Some(view) => view,
            // Without a workspace a guest has no directory to start from, and `tool` denies before it comes here.
            None => Arc::new(View::new(self.gate.clone(), self.workspace.clone().ok_or(Errno::BADF)?)?),
        };
        Ok(self.view.insert(view).clone())
    }
}

pub(crate) struct FilesView<'a> {
    pub(crate) files: &'a mut Files,
    pub(crate) table: &'a mut ResourceTable,
}

impl HasData for FilesView<'static> {
    type Data<'a> = FilesView<'a>;
}
