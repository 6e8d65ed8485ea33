//! Drives the built `toolmoat` binary.

mod audit;
mod service_example;
mod command_line;
mod init;
mod mcp;
mod policy;
mod command_line;
mod commands;
mod mcp;
mod supply;
