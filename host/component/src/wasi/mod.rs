//! The imports of a guest. This code translates between WIT and the trusted core, and decides nothing.

pub(crate) mod commands;
pub(crate) mod config;
pub(crate) mod context;
pub(crate) mod files;
pub(crate) mod http;
pub(crate) mod keyvalue;
mod refused;
pub(crate) mod sockets;
pub(crate) mod stdio;
