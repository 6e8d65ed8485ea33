//! Existing MCP servers as tools. Each runs as a long-lived confined command, and rmcp's client talks to it on stdio.
//!
//! A server is hostile. What it prints is bounded before it is parsed (`reader`), it is offered no roots, sampling or
//! elicitation (`process`), and a process is never shared between those who must not share a memory (`pool`).
//!
//! This crate is a part of `toolmoat` and makes no compatibility promise of its own.

mod convert;
mod describe;
mod log;
mod pool;
mod process;
mod reader;
mod server;
mod transport;

pub use describe::{Surroundings, describe, describe_alone};
pub use pool::Pool;
pub use server::{Server, pin};
