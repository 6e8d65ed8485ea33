//! What every command on one machine starts from, worked out once.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::filter::{self, Features, Variant};
use super::system;
use super::view::View;

/// The kernel's features, and the rules that follow from them alone.
pub struct Platform {
    pub features: Features,
    /// The system's programs and libraries.
    pub system: View,
    filters: Mutex<HashMap<Variant, Arc<[libc::sock_filter]>>>,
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

    pub fn filter(&self, variant: Variant) -> Arc<[libc::sock_filter]> {
        Arc::clone(self.filters.lock().entry(variant).or_insert_with(|| filter::build(self.features, variant).into()))
    }

    pub fn private_proc(&self) -> &[PathBuf] {
        self.private_proc.get_or_init(system::private_proc_files)
    }
}
