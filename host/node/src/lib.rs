//! The native half of toolmoat's Node package, with JSON text at the border. The typed API in `lib/` wraps it.
//!
//! Whatever may take time runs on the host's threads, and ends by telling a listener. `lib/native.ts` has the other side.

pub mod call;
mod callbacks;
pub mod handle;
pub mod host;
pub mod kit;
mod task;
pub mod traces;

use napi_derive::napi;

/// Runs the `toolmoat` command line on this thread, and returns its exit code.
#[napi]
pub fn run_command_line(argv: Vec<String>) -> u8 {
    toolmoat_cli::run(argv)
}

/// The version of the host.
#[napi]
pub fn version() -> &'static str {
    env!("CARGO_PKG_VERSION")
}
