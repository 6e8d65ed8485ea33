//! The one place where toolmoat turns bytes into text, and the one set of characters that it escapes for people.
//!
//! [`Decoder`] reads a stream, and [`decode`] a whole input. Settings and secrets go through [`Decoded::strict`].

mod decoder;
mod escape;
mod guess;
mod invisible;
mod sniff;
mod whole;

pub use decoder::Decoder;
pub use escape::{Notation, escape, printable, printable_json, toml_string};
pub use guess::is_binary;
pub use invisible::{is_invisible, is_unprintable};
pub use whole::{Decoded, NotUnicode, decode, decode_labelled};
