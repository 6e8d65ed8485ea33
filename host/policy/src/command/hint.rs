//! Reads a failed command's last words for signs of the sandbox, and names the key that would help.
//!
//! A refused change is a denial, which names its own fix. This is for what the kernel refuses without telling the host.

use std::path::Path;

use super::rule::Rule;
use crate::denial::quote;
use crate::workspace::Rules;

#[rustfmt::skip]
const NETWORK: &[&str] = &[
    "could not resolve", "couldn't resolve", "name resolution", "name or service not known", "network is unreachable",
    "eai_again", "enetunreach",
];
const SOCKETS: &[&str] = &["socket: permission denied", "listen eacces", "connect eacces"];
const REFUSED: &[&str] = &["permission denied", "eacces", "operation not permitted"];
const ABSENT: &[&str] = &["no such file", "not found", "enoent", "cannot open shared object"];
const STARTING: &[&str] = &["exec", "spawn", "cannot run", "failed to run", "bad interpreter"];
const SYSTEM: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/lib64", "/proc", "/sys", "/dev", "/tmp", "/.toolmoat"];

/// What a command's words are checked against.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    /// The workspace's real path.
    pub root: &'a Path,
    /// What is hidden there.
    pub rules: &'a Rules,
    /// Whether a bare name is an installed program.
    pub is_program: &'a dyn Fn(&str) -> bool,
    /// Whether a path, absolute or from the root, exists and the command's rule does not let it read there.
    pub is_withheld: &'a dyn Fn(&Path) -> bool,
}

/// Advice for the operator about a command that failed and printed `text`, if the sandbox looks like the cause.
pub fn hint(rule: &Rule, text: &str, around: Surroundings<'_>) -> Option<String> {
    let advice = text.lines().find_map(|line| Line { rule, around, line }.advice())?;
    Some(format!("`{rule}` failed in a way that looks like the sandbox: {advice}"))
}

struct Line<'a> {
    rule: &'a Rule,
    around: Surroundings<'a>,
    line: &'a str,
}

impl Line<'_> {
    fn advice(&self) -> Option<String> {
        let lower = self.line.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        if says(SOCKETS) && !self.rule.subprocesses {
            return Some(
                "if it should have sockets on a loopback of its own, add `subprocesses = true` to its rule".into(),
            );
        }
        if says(NETWORK) || says(SOCKETS) {
            return Some("a command reaches the network only by way of the proxy, under its rule's `http`".into());
        }
        let refused = says(REFUSED);
        if !(refused || says(ABSENT)) {
            return None;
        }
        let subject = self.subject().unwrap_or_default();
        let path = Path::new(subject);
        let in_bin = path.parent().is_some_and(|dir| dir.ends_with("bin") || dir.ends_with("git-core"));
        if refused && !self.rule.subprocesses && (says(STARTING) || in_bin || (self.around.is_program)(subject)) {
            return Some("if it should start other programs, add `subprocesses = true` to its rule".into());
        }
        let path = path.strip_prefix(self.around.root).unwrap_or(path);
        if path.as_os_str().is_empty() || !(self.around.is_withheld)(path) {
            return None;
        }
        match path.is_relative() {
            // Where such a path leads depends on the command's directory, so no advice is sure to help.
            true if path.starts_with("..") => None,
            true => Some(self.inside(path)),
            false => self.outside(path),
        }
    }

    /// The path or name that the line complains of. The first word is the program that speaks.
    fn subject(&self) -> Option<&str> {
        let quoted = self.line.split(['\'', '"', '`', '‘', '’']).skip(1).step_by(2).last();
        let words = || self.line.split(|c: char| c.is_whitespace() || c == ':').filter(|word| !word.is_empty());
        let field = || self.line.rsplit(": ").nth(1).filter(|field| !field.contains(' '));
        quoted.or_else(|| words().skip(1).filter(|word| word.contains('/')).last()).or_else(field)
    }

    fn inside(&self, path: &Path) -> String {
        let shown = quote(&path.to_string_lossy());
        if self.around.rules.is_hidden(path, false) {
            format!(
                "{shown} is hidden; `hidden = \"empty\"` in its rule makes it read as empty, and `!` in `hide` brings it back"
            )
        } else {
            format!("if it should read {shown}, add that to the tool's `read`")
        }
    }

    fn outside(&self, path: &Path) -> Option<String> {
        // The text is the command's own, so it must not be able to talk the operator into opening a credential.
        let system = SYSTEM.iter().any(|dir| path.starts_with(dir) && (*dir != "/tmp" || path.iter().count() <= 3));
        let covered = (system && !path.starts_with("/usr/src") && !path.starts_with("/usr/local/src"))
            || self.rule.uses.iter().any(|used| path.starts_with(used));
        let shown = quote(&path.to_string_lossy());
        (!covered && !self.around.rules.is_hidden(path, false))
            .then(|| format!("if it should read {shown}, add that or its directory to its rule's `uses`"))
    }
}
