//! One `[[test]]`: a request, and the verdict that is expected.

use std::fmt;
use std::net::IpAddr;

use url::Url;

use crate::command;
use crate::denial::quote;
use crate::workspace::Access;

/// One `[[test]]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Test {
    /// What its author called it.
    pub name: Option<String>,
    /// Where it stands in the file.
    pub line: usize,
    /// The `[tools.NAME]` that asks. With none, the request is allowed if any entry allows it.
    pub tool: Option<String>,
    /// What is asked for.
    pub probe: Probe,
    /// Whether it should be allowed.
    pub allowed: bool,
}

/// A request, as a person writes it down.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Probe {
    /// Reading or writing a path. One that ends in `/` is a directory.
    Path(Access, String),
    /// Running a command line.
    Run(Vec<String>),
    /// Sending a request.
    Http {
        /// In upper case.
        method: String,
        /// Where to.
        url: Url,
        /// What the host's name is taken to resolve to.
        address: Option<IpAddr>,
    },
}

impl fmt::Display for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(access, path) => write!(f, "{} {}", access.as_str(), quote(path)),
            Self::Run(argv) => write!(f, "run {}", command::join(argv)),
            Self::Http { method, url, address: None } => write!(f, "{method} {url}"),
            Self::Http { method, url, address: Some(address) } => write!(f, "{method} {url} at {address}"),
        }
    }
}
