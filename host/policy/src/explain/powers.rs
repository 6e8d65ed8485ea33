//! What a hostile caller could do through one `[tools.NAME]`.

use super::explanation::Powers;
use crate::data::Request;
use crate::denial::quote;
use crate::exits::{calls, is_open};
use crate::http::{self, Hosts};
use crate::model::{Policy, Source, ToolConfig};
use crate::terms::Terms;
use crate::workspace::{Access, PathGrant, show};
use crate::{command, known};

/// `writes` says whether any tool can change the workspace, and so the code that a build or a test runs.
pub(super) fn powers(policy: &Policy, entry: &ToolConfig, writes: bool) -> Powers {
    let (mut reads, mut changes) = (places(entry.paths.places(Access::Read)), places(&entry.paths.write));
    let mut credentials = Vec::new();
    for rule in entry.command_rules() {
        let through = |what: String| format!("{what}, through {}", quote(&rule.to_string()));
        reads.extend(rule.uses.iter().map(|path| through(format!("{path:?}"))));
        changes.extend(places(&rule.write).into_iter().map(through));
        for list in [&mut reads, &mut changes, &mut credentials].into_iter().filter(|_| rule.unconfined) {
            list.push(through("all that the host's user has".to_owned()));
        }
    }
    for rule in entry.http_rules() {
        let secrets = rule.secrets().filter_map(|name| policy.secrets.get_key_value(name));
        credentials.extend(secrets.map(|(name, source)| format!("the secret {name} from {source}, for {rule}")));
    }
    let limit = |name| entry.limits.show(name).unwrap_or_default();
    let only = entry.only.as_ref().map_or(String::new(), |only| format!("; only the tools [{}]", only.join(", ")));
    Powers {
        name: entry.name.clone(),
        component: entry.component.to_string(),
        worst: worst(entry, writes),
        reads,
        changes,
        runs: entry.command_rules().map(|rule| runs(rule, writes)).collect(),
        reaches: requests(entry),
        calls: calls(entry).into_iter().map(|(name, terms)| call(entry, name, terms)).collect(),
        data: data(entry),
        credentials,
        limits: format!(
            "{}, {} of memory and {} of output a call{only}",
            limit("timeout"),
            limit("memory"),
            limit("output")
        ),
    }
}

fn data(entry: &ToolConfig) -> Vec<String> {
    let limit = |name| entry.limits.show(name).unwrap_or_default();
    let describe = |request| match request {
        Request::Scratch => format!("a private scratch directory of {} for each call", limit("scratch_size")),
        Request::State => format!("{} of state, which all of a tenant's conversations share", limit("state_size")),
        Request::Variable(name) => format!("the variable {name}"),
    };
    let in_env = entry.env_vars.iter().map(|name| format!("the variable {name}, in `env`"));
    entry.data.requests().map(describe).chain(in_env).collect()
}

/// The places that no other of them covers.
pub(super) fn places<'a>(places: impl IntoIterator<Item = &'a PathGrant>) -> Vec<String> {
    let mut places: Vec<_> = places.into_iter().collect();
    places.sort();
    places.dedup_by(|later, earlier| earlier.covers(&later.path));
    let name = |place: &PathGrant| match show(&place.path).as_str() {
        "." => "the whole workspace".to_owned(),
        path => quote(path),
    };
    places.into_iter().map(name).collect()
}

/// Whether the caller can choose the code that a command runs. Git runs only what its protected settings name.
fn runs_any_code(rule: &command::Rule, writes: bool) -> bool {
    let is_git = known::program(&rule.words) == "git" && rule.words.len() > 1;
    known::runs_any_code(&rule.words) || (rule.subprocesses && !is_git && (writes || !rule.exact))
}

fn runs(rule: &command::Rule, writes: bool) -> String {
    let notes = [
        (!rule.exact, "with any arguments"),
        (rule.subprocesses, "starting any program"),
        (runs_any_code(rule, writes), "so any code of the caller's"),
        (rule.unconfined, "unconfined"),
        (rule.keep_home, "with a home that is kept"),
        (rule.background, "also as a job"),
        (rule.ask, "after a person approves"),
    ];
    let time = rule.timeout.map(|timeout| format!(", for {}", humantime::format_duration(timeout)));
    format!("{}{}{}", quote(&rule.to_string()), noted(notes), time.unwrap_or_default())
}

fn requests(entry: &ToolConfig) -> Vec<String> {
    let own = entry.http.rules.iter().map(|rule| (rule, String::new()));
    let of_commands = entry.command_rules().flat_map(|command| {
        command.http.rules.iter().map(move |rule| (rule, format!(", through {}", quote(&command.to_string()))))
    });
    own.chain(of_commands).filter(|(rule, _)| !rule.methods.is_empty()).map(|(rule, by)| reaches(rule) + &by).collect()
}

fn call(entry: &ToolConfig, name: Option<&str>, own: &Terms) -> String {
    let rate = name.and_then(|name| entry.call(name)?.rate).map(|rate| format!(", at most {rate}"));
    let others = if entry.calls.is_empty() { "each of its tools" } else { "each of its other tools" };
    format!("{}{}{}", name.map_or(others.to_owned(), quote), terms(own), rate.unwrap_or_default())
}

fn terms(terms: &Terms) -> String {
    let Terms { ask, when_tainted, labels, read_only, destinations } = terms;
    let listed = destinations.iter().map(|listed| {
        let patterns: Vec<_> = listed.patterns.iter().map(|pattern| quote(pattern)).collect();
        format!(", with {} in [{}] when held", quote(&listed.pointer), patterns.join(", "))
    });
    let notes = [
        labels.map(|labels| format!(", bringing {labels}")),
        when_tainted.map(|handling| format!(", when_tainted = {}", quote(handling.as_str()))),
    ];
    let flags = noted([(*read_only, "taken to change nothing"), (*ask, "after a person approves")]);
    notes.into_iter().flatten().chain(listed).chain([flags]).collect()
}

fn reaches(rule: &http::Rule) -> String {
    let notes = [
        (rule.hosts == Hosts::Any, "which is any host"),
        (rule.hosts != Hosts::Any && is_open(rule), "where anyone can have a name"),
        (rule.private, "also at private addresses"),
        (rule.allow_credentials, "with no scan for credentials"),
        (rule.sign.is_some(), "signed by the host"),
        (!rule.tls, "unencrypted"),
    ];
    let query: String = rule.query.iter().map(|it| format!(", with the host's {} in the query", it.name)).collect();
    let rate = rule.rate.map(|rate| format!(", at most {rate}"));
    format!("{rule}{query}{}{}{}", noted(notes), terms(&rule.terms), rate.unwrap_or_default())
}

fn noted<const N: usize>(notes: [(bool, &str); N]) -> String {
    notes.into_iter().filter(|(applies, _)| *applies).flat_map(|(_, note)| [", ", note]).collect()
}

fn worst(entry: &ToolConfig, writes: bool) -> String {
    if entry.component == Source::Functions {
        return "Do whatever the functions' own code does, which is not confined.".to_owned();
    }
    let (commands, http): (Vec<_>, Vec<_>) = (entry.command_rules().collect(), entry.http_rules().collect());
    let any_code = if commands.iter().any(|rule| !rule.http.is_empty()) {
        "run any code, confined"
    } else {
        "run any code, confined and with no network"
    };
    if commands.iter().any(|rule| rule.unconfined) {
        return "Do all that the host's user can.".to_owned();
    }
    let whole = |access| entry.paths.places(access).any(|place| place.path.as_os_str().is_empty());
    let changes = entry.paths.can_write() || commands.iter().any(|rule| !rule.write.is_empty());
    let first =
        |options: [(bool, &'static str); 2]| options.into_iter().find(|(applies, _)| *applies).map(|(_, text)| text);
    let deeds = [
        first([
            (whole(Access::Read), "read every file that is not hidden"),
            (!entry.paths.is_empty(), "read the files below"),
        ]),
        first([
            (whole(Access::Write), "change or delete every file that is not protected"),
            (changes, "change or delete the files below"),
        ]),
        first([
            (commands.iter().any(|rule| runs_any_code(rule, writes)), any_code),
            (!commands.is_empty(), "run the commands below"),
        ]),
        first([
            (http.iter().any(|rule| is_open(rule)), "send what it knows to a stranger"),
            (http.iter().any(|rule| !rule.methods.is_empty()), "send what it knows to the hosts below"),
        ]),
        http.iter().any(|rule| rule.secrets().next().is_some()).then_some("act there as the owner of the secrets"),
        entry.data.state.then_some("pass what it knows to the tenant's other conversations"),
    ];
    let deeds = deeds.into_iter().flatten().collect::<Vec<_>>().join("; ");
    match deeds.split_at_checked(1) {
        Some((initial, rest)) => format!("{}{rest}.", initial.to_uppercase()),
        None => "Spend its limits, and return any text.".to_owned(),
    }
}
