//! Runs real programs under each mode that this machine has. Each test aims only at files and processes that it made.
#![cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]

mod broker;
mod changes;
mod escapes;
mod files;
mod granted;
mod lifetime;
mod limits;
mod site;
