//! Drives real components through the embedding API, in this process.

mod arguments;
mod builtin;
#[cfg(target_os = "linux")]
mod campaign;
mod commands;
mod embedding;
mod files;
mod flow;
mod foreign;
mod functions;
mod grants;
mod http;
mod layout;
mod leaks;
mod loading;
mod lock;
mod picture;
mod process;
mod recipe;
mod sdk;
mod secrets;
#[cfg(target_os = "linux")]
mod servers;
mod sinks;
mod spans;
mod strict;
mod testkit;
mod tool_results;
mod workspace;
