//! The trusted core of toolmoat: one gate, and the capabilities that act on what it lets through.
//!
//! A call has a [`context`] and a [`gate`]. Its tool is handed the [`workspace`], [`command`] and [`egress`] of its
//! table, and each of those takes every read, change, command and request to the gate first. So do a component's
//! [`scratch`] directory and its [`state`].
//!
//! This crate is a part of `toolmoat` and makes no compatibility promise of its own.

pub mod ambient;
pub mod audit;
pub mod calls;
pub mod command;
pub mod context;
pub mod conversation;
pub mod egress;
pub mod error;
pub mod gate;
pub mod git;
pub mod handles;
pub mod outcome;
pub mod policy;
pub mod proxy;
pub mod rates;
pub mod reply;
pub mod scratch;
pub mod secrets;
pub mod shared_by_key;
pub mod state;
#[cfg(test)]
mod testing;
mod tool_result;
pub mod workspace;
