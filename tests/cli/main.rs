//! Drives the built `toolmoat` binary.

mod audit;
mod authors;
mod cache;
mod command_line;
mod commands;
mod compatibility;
mod conversations;
mod docs;
mod fuzz;
mod grants;
mod host_process;
mod init;
mod init_jobs;
mod mcp;
mod policy;
#[cfg(target_os = "linux")]
mod servers;
mod service_example;
mod supply;
mod tool_schemas;
mod traces;
mod walkthroughs;
