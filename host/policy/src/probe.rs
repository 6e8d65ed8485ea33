//! One `[[test]]`: a request, and the verdict that is expected.

use std::fmt;
use std::net::IpAddr;

use url::Url;

use crate::denial::quote;
use crate::label::Labels;
use crate::terms::Handling;
use crate::variable::Vars;
use crate::workspace::Access;
use crate::{command, data};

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
    /// The labels that the conversation has, beside those that it starts with.
    pub labels: Labels,
    /// The conversation's variables.
    pub vars: Vars,
    /// A request's body, or a call's arguments as JSON.
    pub body: String,
    /// What should happen to it.
    pub expect: Handling,
}

/// A request, as a person writes it down.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Probe {
    /// Reading or writing a path. One that ends in `/` is a directory.
    Path(Access, String),
    /// Running a command line.
    Run(Vec<String>),
    /// Calling a server's tool or a function, by the name that a caller sees.
    Call(String),
    /// Using the scratch directory or the state, or reading a variable.
    Data(data::Request),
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
            Self::Call(name) => write!(f, "call {}", quote(name)),
            Self::Data(request) => request.fmt(f),
            Self::Run(argv) => write!(f, "run {}", command::join(argv)),
            Self::Http { method, url, address: None } => write!(f, "{method} {url}"),
            Self::Http { method, url, address: Some(address) } => write!(f, "{method} {url} at {address}"),
        }
    }
}
