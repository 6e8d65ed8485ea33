//! Tests and fuzzes a tool against the real host, in a throwaway workspace and with scripted HTTP.
//!
//! ```no_run
//! use toolmoat_testkit::{Kit, Reply, json};
//!
//! let mut tool = Kit::build(env!("CARGO_MANIFEST_DIR"))?
//!     .grant(r#"read = ["."]"#)
//!     .grant(r#"http = [{ url = "https://api.example.com" }]"#)
//!     .file("city.txt", "Oslo")
//!     .reply("https://api.example.com/weather", Reply::new(200, "rain"))
//!     .start()?;
//!
//! tool.call("forecast", json!({ "path": "city.txt" })).assert_ok().assert_text("rain").assert_effect("GET https://");
//! tool.call("forecast", json!({ "path": ".env" })).assert_denied(".env");
//! tool.fuzz(1000).assert_clean();
//! # Ok::<(), toolmoat_testkit::Error>(())
//! ```

mod cargo;
mod declare;
mod error;
mod fuzz;
mod kit;
mod run;
mod sandbox;
mod system;
mod web;
mod world;

pub use error::Error;
pub use fuzz::{Case, Finding, FindingKind, Fuzz, Report};
pub use kit::Kit;
pub use run::{Effect, Run};
pub use sandbox::Sandbox;
pub use serde_json::json;
pub use toolmoat::{Outcome, Status};
pub use web::{Reply, Request};
