//! What every command on one machine starts from, worked out once.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::filter::{self, Features};
use super::system;
use super::view::View;

/// The kernel's features, and the rules that follow from them alone.
pub struct Platform {
    pub features: Features,
    /// The system's programs and libraries.
    pub system: View,
    /// The seccomp filters without and with a network namespace.
    filters: [OnceLock<Arc<[libc::sock_filter]>>; 2],
    private_proc: OnceLock<Vec<PathBuf>>,
}

impl Platform {
    pub fn new(features: Features) -> Self {
        Self {
            features,
            system: system::view(features.namespaces),
            filters: Default::default(),
            private_proc: OnceLock::new(),
        }
    }

    pub fn filter(&self, network: bool) -> Arc<[libc::sock_filter]> {
        let build = || filter::build(Features { network, ..self.features }).into();
        Arc::clone(self.filters[usize::from(network)].get_or_init(build))
    }

    pub fn private_proc(&self) -> &[PathBuf] {
        self.private_proc.get_or_init(system::private_proc_files)
    }
}
