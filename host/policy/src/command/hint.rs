//! Reads a failed command's last words for signs of the sandbox, and names the key that would help.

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
const READ_ONLY: &[&str] = &["read-only file system", "erofs"];
const REFUSED: &[&str] = &["permission denied", "eacces", "operation not permitted"];
const ABSENT: &[&str] = &["no such file", "not found", "enoent", "cannot open shared object"];
const STARTING: &[&str] = &["exec", "spawn", "cannot run", "failed to run", "bad interpreter"];
#[rustfmt::skip]
const WRITING: &[&str] = &["create", "write", "touch", "mkdir", "remove", "move", "lock", "output", "temporary"];
const SYSTEM: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/lib64", "/proc", "/sys", "/dev", "/tmp", "/.toolmoat"];

/// Advice for the operator about a command that failed and printed `text`, if the sandbox looks like the cause.
///
/// `root` is the workspace's real path, and `is_program` says whether a bare name is an installed program.
pub fn hint(rule: &Rule, text: &str, root: &Path, rules: &Rules, is_program: &dyn Fn(&str) -> bool) -> Option<String> {
    let advice = text.lines().find_map(|line| Line { rule, root, rules, is_program, line }.advice())?;
    Some(format!("`{rule}` failed in a way that looks like the sandbox: {advice}"))
}

struct Line<'a> {
    rule: &'a Rule,
    root: &'a Path,
    rules: &'a Rules,
    is_program: &'a dyn Fn(&str) -> bool,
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
        let (read_only, refused) = (says(READ_ONLY), says(REFUSED));
        if !(read_only || refused || says(ABSENT)) {
            return None;
        }
        let subject = self.subject().unwrap_or_default();
        let path = Path::new(subject);
        let in_bin = path.parent().is_some_and(|dir| dir.ends_with("bin") || dir.ends_with("git-core"));
        if refused && !self.rule.subprocesses && (says(STARTING) || in_bin || (self.is_program)(subject)) {
            return Some("if it should start other programs, add `subprocesses = true` to its rule".into());
        }
        match path.strip_prefix(self.root).ok().or(path.is_relative().then_some(path)) {
            Some(path) if path.as_os_str().is_empty() && !(read_only || says(WRITING)) => None,
            Some(path) => (read_only || refused).then(|| self.inside(path, read_only || says(WRITING))),
            None => self.outside(path),
        }
    }

    /// The path or name that the line complains of. The first word is the program that speaks.
    fn subject(&self) -> Option<&str> {
        let quoted = self.line.split(['\'', '"', '`', '‘', '’']).skip(1).step_by(2).last();
        let words = || self.line.split(|c: char| c.is_whitespace() || c == ':').filter(|word| !word.is_empty());
        let field = || self.line.rsplit(": ").nth(1).filter(|field| !field.contains(' '));
        quoted.or_else(|| words().skip(1).filter(|word| word.contains('/')).last()).or_else(field)
    }

    fn inside(&self, path: &Path, writing: bool) -> String {
        let shown = quote(&path.to_string_lossy());
        if path.as_os_str().is_empty() {
            "if it should write in the workspace, add the place to its rule's `write`".to_owned()
        } else if self.rules.is_hidden(path, false) {
            format!("{shown} is hidden; only a `!` entry in `hide` brings a file back")
        } else if path.iter().any(|name| name == ".git") {
            r#"if it should change the repository, add `write = [".git"]` to its rule; hooks and config stay read-only"#
                .into()
        } else if self.rules.is_protected(path, false) {
            format!("{shown} is protected; only a `!` entry in `protect` makes it writable")
        } else if writing {
            format!("if it should write {shown}, add that or its directory to its rule's `write`")
        } else {
            format!("if it should reach {shown}, add that to the tool's `read` or the rule's `write`")
        }
    }

    fn outside(&self, path: &Path) -> Option<String> {
        // The text is the command's own, so it must not be able to talk the operator into opening a credential.
        let system = SYSTEM.iter().any(|dir| path.starts_with(dir) && (*dir != "/tmp" || path.iter().count() <= 3));
        let covered = (system && !path.starts_with("/usr/src") && !path.starts_with("/usr/local/src"))
            || self.rule.uses.iter().any(|used| path.starts_with(used));
        let shown = quote(&path.to_string_lossy());
        (!covered && !self.rules.is_hidden(path, false))
            .then(|| format!("if it should read {shown}, add that or its directory to its rule's `uses`"))
    }
}
