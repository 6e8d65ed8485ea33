//! Drives the built `toolmoat` binary.
