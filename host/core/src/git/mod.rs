//! What the host reads of git's own files. It never runs git, and trusts nothing that it finds in a workspace.

mod config;
mod repository;
mod settings;

pub use repository::Repository;
pub use settings::UserSettings;
