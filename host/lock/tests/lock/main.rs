//! The lock file's format, and signatures as cosign really writes them.

mod file;
mod signatures;
