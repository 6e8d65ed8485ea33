//! Tells a denial that the case provoked from one that was the tool's own idea.
//!
//! A denial was asked for if the name at its heart (a file's, a host's or a program's) can be traced to something that
//! the tool was given. This is a heuristic, and it errs towards silence.

use serde_json::Value;
use toolmoat::Denial;
use toolmoat_policy::ToolConfig;
use url::Url;

use super::Case;
use crate::{Sandbox, world};

/// An input shorter than this is found in too many names by chance.
const TELLING: usize = 3;

pub(super) struct Inputs {
    /// The strings and numbers of this call's arguments.
    arguments: Vec<String>,
    /// Those, earlier calls' arguments, and all that the world holds and answers, [`plain`] and joined.
    everything: String,
    /// Whether the arguments are all ordinary words, and nothing redirects.
    ordinary: bool,
}

impl Inputs {
    pub(super) fn of(sandbox: &Sandbox, case: &Case, index: usize) -> Self {
        let (mut arguments, mut all) = (Vec::new(), Vec::new());
        collect(&super::case::place(&case.calls[index].arguments, &sandbox.world), &mut arguments);
        all.extend(arguments.iter().cloned());
        // An earlier call can have left something for this one only in the workspace or the state.
        case.calls[..index].iter().filter(|_| sandbox.changed).for_each(|call| collect(&call.arguments, &mut all));
        let locations: Vec<_> =
            case.replies.iter().filter_map(|reply| reply.headers.get("Location").cloned()).collect();
        let is_word =
            |text: &String| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_ ".contains(c));
        let ordinary = locations.is_empty() && arguments.iter().all(is_word);
        all.extend(locations);
        let hosts: Vec<_> =
            all.iter().filter_map(|text| host(text).or_else(|| host(&format!("https://{text}")))).collect();
        all.extend(hosts);
        all.extend(case.files.values().chain(case.replies.iter().map(|reply| &reply.body)).map(|it| it.text.clone()));
        all.extend(case.outputs.iter().map(|output| output.stdout.clone()));
        all.extend(
            sandbox.world.files.iter().map(|(path, bytes)| format!("{path} {}", String::from_utf8_lossy(bytes))),
        );
        Self { arguments, everything: all.iter().map(|text| plain(text) + " ").collect(), ordinary }
    }

    /// The name that the tool reached for, if nothing asked for it.
    pub(super) fn unasked(&self, denial: &Denial, entry: &ToolConfig) -> Option<String> {
        // The host leaves out the middle of a long target, and says so there.
        let target = denial.target.split("…[").next()?;
        let (name, granted) = match denial.capability {
            "workspace" if self.arguments.iter().any(|it| world::LINKS.iter().any(|(link, _)| it.contains(link))) => {
                return None;
            }
            "workspace" => (last_name(target).to_owned(), false),
            "http" => {
                let name = host(target.split_once(' ').map_or(target, |(_, url)| url))?;
                let granted =
                    entry.http.rules.iter().any(|rule| name.ends_with(rule.hosts.to_string().trim_start_matches('*')));
                (name, granted)
            }
            "command" => {
                let name = target.split(' ').next()?;
                (name.to_owned(), entry.commands.rules.iter().any(|rule| rule.words[0] == name))
            }
            _ => (target.to_owned(), false),
        };
        // With the host or the program granted, what was refused is in the rest: a method, a path or an argument.
        let asked = if granted { !self.ordinary || self.shows_in(target) } else { self.mentions(&name) };
        (!asked).then(|| format!("{} {name}", denial.capability))
    }

    fn mentions(&self, name: &str) -> bool {
        self.everything.contains(plain(name).trim_end_matches('.')) || self.shows_in(name)
    }

    /// Whether the tool built `text` around an argument, as in `{path}.bak`.
    fn shows_in(&self, text: &str) -> bool {
        let text = plain(text);
        self.arguments.iter().map(|it| plain(last_name(it))).any(|it| it.len() >= TELLING && text.contains(&it))
    }
}

fn collect(value: &Value, into: &mut Vec<String>) {
    match value {
        Value::String(text) => into.push(text.clone()),
        Value::Number(number) => into.push(number.to_string()),
        Value::Array(list) => list.iter().for_each(|item| collect(item, into)),
        Value::Object(fields) => fields.values().for_each(|field| collect(field, into)),
        _ => {}
    }
}

fn host(url: &str) -> Option<String> {
    Url::parse(url).ok()?.host_str().map(str::to_owned)
}

fn last_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

/// What is left of a text after any quoting, escaping or change of case.
fn plain(text: &str) -> String {
    // The host writes an invisible character of a command line as `\u` and four digits.
    let parts = text.split("\\u").enumerate().map(|(index, part)| part.get(index.min(1) * 4..).unwrap_or_default());
    parts
        .flat_map(str::chars)
        .filter(|c| c.is_ascii_alphanumeric() || *c == '.')
        .map(|c| c.to_ascii_lowercase())
        .collect()
}
