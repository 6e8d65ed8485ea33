//! [`Proposal`]: a whole effect as the host would carry it out. It is judged, shown to a person and digested.

use std::fmt::Write;
use std::time::Duration;

use http::HeaderMap;
use serde_json::Value;
use sha2::{Digest, Sha256};
use toolmoat_policy::flow::Terms;
use toolmoat_policy::{Capability, command, http as web};

/// How long a diff may take before a coarser one is shown.
const DIFF_TIME: Duration = Duration::from_millis(200);

/// An effect that the policy grants, and that the flow rules or `ask` may hold.
#[derive(Clone, Copy)]
pub enum Proposal<'a> {
    /// A request whose body is complete.
    Request {
        /// Its method, URL and rule.
        permit: &'a web::Permit,
        /// The headers that the tool set.
        headers: &'a HeaderMap,
        /// Its body.
        body: &'a [u8],
    },
    /// A command.
    Command {
        /// Its command line and rule.
        permit: &'a command::Permit,
        /// Its working directory, if that is not the root.
        cwd: Option<&'a str>,
        /// Its standard input.
        stdin: &'a [u8],
    },
    /// A change to a workspace entry that the policy marks `ask`.
    Change {
        /// The entry's real path from the root.
        path: &'a str,
        /// What happens to it.
        change: Change<'a>,
    },
    /// A call of a server's tool or of the embedder's function.
    Call {
        /// The tool's name.
        tool: &'a str,
        /// What its `calls` entry says.
        terms: &'a Terms,
        /// The arguments, as the tool will get them.
        arguments: &'a Value,
    },
}

/// What happens to a workspace entry.
#[derive(Clone, Copy)]
pub enum Change<'a> {
    /// A file gets new contents.
    Write {
        /// What it holds now, if it exists.
        old: Option<&'a [u8]>,
        /// What it will hold.
        new: &'a [u8],
        /// The file that holds this now, and that goes away.
        moved_from: Option<&'a str>,
    },
    /// Anything else, in the host's words.
    Other(&'a str),
}

impl Proposal<'_> {
    pub(super) fn capability(self) -> Capability {
        match self {
            Self::Request { .. } => Capability::Http,
            Self::Command { .. } => Capability::Command,
            Self::Change { .. } => Capability::Workspace,
            Self::Call { .. } => Capability::Call,
        }
    }

    /// What the audit log calls it.
    pub(super) fn target(self) -> String {
        match self {
            Self::Request { permit, .. } => permit.target(),
            Self::Command { permit, .. } => command::join(permit.argv()),
            Self::Change { path, .. } => path.to_owned(),
            Self::Call { tool, .. } => tool.to_owned(),
        }
    }

    /// All that the target leaves out. It has not been redacted or escaped yet.
    pub(super) fn detail(self) -> String {
        match self {
            Self::Request { headers, body, .. } => {
                let lines = headers.iter().map(|(name, value)| format!("{name}: {}\n", text(value.as_bytes())));
                let head: String = lines.collect();
                format!("{head}{}{}", if head.is_empty() { "" } else { "\n" }, text(body))
            }
            Self::Command { permit, cwd, stdin } => {
                let input =
                    if stdin.is_empty() { String::new() } else { format!("\nstandard input:\n{}", text(stdin)) };
                format!("argv: {}\ndirectory: {:?}{input}", Value::from(permit.argv()), cwd.unwrap_or("."))
            }
            Self::Change { path, change: Change::Write { old, new, moved_from } } => {
                let (before, after) = (text(old.unwrap_or_default()), text(new));
                let diff =
                    similar::TextDiff::configure().timeout(DIFF_TIME).diff_lines(before.as_str(), after.as_str());
                let (old_name, new_name) =
                    (old.map_or("(no file)".into(), |_| format!("{path:?}")), format!("{path:?}"));
                let moved = moved_from.map(|from| format!("move {from:?} here\n")).unwrap_or_default();
                moved
                    + &match diff.unified_diff().header(&old_name, &new_name).to_string() {
                        same if same.is_empty() => format!("write {} bytes, which change no line of text", new.len()),
                        diff => diff,
                    }
            }
            Self::Change { change: Change::Other(words), .. } => words.to_owned(),
            Self::Call { arguments, .. } => format!("{arguments:#}"),
        }
    }

    /// Differs between any two effects that differ, also in what `context` says of where they happen.
    pub(super) fn digest(self, context: &[&str]) -> String {
        let mut hasher = Sha256::new();
        let mut add = |part: &[u8]| {
            hasher.update((part.len() as u64).to_le_bytes());
            hasher.update(part);
        };
        context.iter().chain(&[self.capability().as_str()]).for_each(|part| add(part.as_bytes()));
        match self {
            Self::Request { permit, headers, body } => {
                [permit.method().as_bytes(), permit.url().as_str().as_bytes(), body].into_iter().for_each(&mut add);
                let mut fields: Vec<_> =
                    headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes())).collect();
                fields.sort_by_key(|(name, _)| *name);
                fields.into_iter().flat_map(|(name, value)| [name.as_bytes(), value]).for_each(add);
            }
            Self::Command { permit, cwd, stdin } => {
                let argv = permit.argv().iter().map(String::as_bytes);
                [cwd.unwrap_or(".").as_bytes(), stdin].into_iter().chain(argv).for_each(add);
            }
            Self::Change { path, change: Change::Write { old, new, moved_from } } => {
                [path.as_bytes(), b"write", moved_from.unwrap_or_default().as_bytes(), new]
                    .into_iter()
                    .chain(old)
                    .for_each(add);
            }
            Self::Change { path, change: Change::Other(words) } => {
                [path, words].map(str::as_bytes).into_iter().for_each(add)
            }
            Self::Call { tool, arguments, .. } => {
                // A model may repeat a call with its keys in another order.
                let mut sorted = arguments.clone();
                sorted.sort_all_objects();
                [tool, &sorted.to_string()].map(str::as_bytes).into_iter().for_each(add);
            }
        }
        hex::encode(hasher.finalize())
    }
}

/// Bytes as a shell or a server would read them. Any other encoding would let a byte order mark disguise the rest.
fn text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        _ = write!(text, "{}", chunk.invalid().escape_ascii());
    }
    text
}
