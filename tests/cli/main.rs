//! Drives the built `toolmoat` binary.

mod supply;
