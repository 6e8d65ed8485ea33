//! Components: their bytes, pins and manifests, the engine that runs them, and WASI served from the trusted core.
//!
//! This crate is a part of `toolmoat` and makes no compatibility promise of its own.

mod binary;
mod bindings;
mod cache;
pub mod cache_entries;
mod code;
mod coerce;
mod component;
mod engine;
mod foreign;
mod lazy;
pub mod listing;
mod manifest;
mod schema;
mod sys;
pub mod verify;
mod wasi;

pub use binary::{Binary, MAX_SIZE};
pub use cache::Cache;
pub use component::Component;
pub use engine::warm_engine;
pub use manifest::{Definition, LeftOut, Manifest, Need};
