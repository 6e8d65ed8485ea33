//! Drives the built `toolmoat` binary.

mod audit;
mod command_line;
mod commands;
mod host_process;
mod compatibility;
mod docs;
mod fuzz;
mod init;
mod mcp;
mod policy;
mod service_example;
mod supply;
