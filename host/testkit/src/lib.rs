//! Test and fuzz toolmoat tools from cargo test.
