//! Write a toolmoat tool as a typed Rust function.
