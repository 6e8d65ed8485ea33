//! Credential redaction for toolmoat: text in, text out.
//!
//! A [`Redactor`] masks built-in credential shapes, a policy's own patterns and declared secrets. Each line of a match
//! becomes `[REDACTED:kind]`, so the text keeps its line numbers. Time is linear in the input.

mod colours;
mod dotenv;
mod escapes;
mod hit;
mod json;
mod marker;
mod mask;
mod patterns;
mod prefilter;
mod redacted;
mod redactor;
mod scan;
mod secrets;
mod shapes;
mod stream;

pub use dotenv::credentials_in_dotenv;
pub use json::RedactedJson;
pub use marker::MARKER_START;
pub use mask::Found;
pub use patterns::PatternError;
pub use redacted::Redacted;
pub use redactor::Redactor;
pub use secrets::{MAX_SECRETS, SecretError};
pub use stream::Stream;
pub use toolmoat_text::{is_unprintable, printable};
