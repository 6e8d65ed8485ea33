//! Drives real components through the embedding API, in this process.

mod arguments;
mod commands;
mod embedding;
#[cfg(target_os = "linux")]
mod campaign;
mod files;
mod foreign;
mod http;
mod lock;
mod builtin;
mod loading;
mod process;
mod sdk;
mod workspace;
mod testkit;
