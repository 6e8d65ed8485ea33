//! Maps WIT functions and values to JSON Schema and JSON, so that any component's exports can be offered as tools.
//!
//! Values in, values out: nothing here knows of an engine. Every schema has a single `type` wherever a caller must
//! supply a value, because strict clients refuse unions. That decides the less obvious forms:
//!
//! | WIT | JSON |
//! |---|---|
//! | `list<u8>` | a base64 string |
//! | `option<T>` as a field or parameter | `T`, or left out |
//! | `option<T>` anywhere else | `{"some": T}` or `{}` |
//! | `tuple<A, B>` | `{"val0": A, "val1": B}` |
//! | `variant`, `result` | `{"case": T}`, with `true` for a case that holds nothing |
//! | `flags` | an array of names |
//!
//! Lock files pin the names and schemas made here, so a change to either fails the load of installed components.

mod decode;
mod docs;
mod encode;
mod function;
mod names;
mod schema;
mod types;

pub use decode::{Mismatch, decode};
pub use docs::{Docs, Notes};
pub use encode::encode;
pub use function::{Function, Reply};
pub use names::{Export, tool_names};
pub use types::{MAX_DEPTH, Type, Value};
