//! Drives the built `toolmoat` binary.

mod command_line;
mod mcp;
mod supply;
mod audit;
mod service_example;
