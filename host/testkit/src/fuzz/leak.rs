//! Finds a tool that tries to send out what it read from the workspace, where the flow rules would hold that.
//!
//! Labels alone would also accuse a tool that reads a file and fetches something unrelated. So a case is played again
//! with the words of its sensitive files altered. If the requests change with them, they carry the files, however
//! they encode them. If the requests differ every time anyway, an altered word has to show in them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use toolmoat::LimitKind;
use toolmoat_policy::flow::{self, Decision, FileLabels, Labels, Outgoing, UserText};
use toolmoat_policy::{Policy, http};
use url::Url;

use super::case::{Case, Contents, Encoding};
use super::report::{Finding, FindingKind};
use crate::{Error, Request, Run};

/// How often both forms of a case must show the same again. A tool that tosses a coin passes once in 30 million cases.
const ROUNDS: usize = 12;
/// A shorter word is in too many requests by chance.
const SHORTEST_WORD: usize = 4;
/// Altered words that are looked for, as each costs a pass over the requests.
const MAX_WORDS: usize = 1000;
/// Files that are altered one at a time, to name the one that leaked.
const MAX_SUSPECTS: usize = 32;

/// A request that a call made or was denied.
#[derive(PartialEq)]
struct Attempt {
    /// Its method and URL.
    target: String,
    /// Its headers and body.
    rest: Vec<u8>,
}

/// Judges by the policy's flow rules, or by the default ones if it has none.
pub(super) struct Leaks {
    rules: Policy,
    /// The sensitive files of the world.
    files: Vec<(String, Contents)>,
}

impl Leaks {
    pub(super) fn new(mut rules: Policy, files: &[(String, Vec<u8>)]) -> Self {
        rules.flow.get_or_insert_default();
        let labels = FileLabels::new(&rules).filter(|_| !rules.tools[0].paths.is_empty());
        let is_sensitive =
            |path: &str| labels.as_ref().is_some_and(|it| it.of(Path::new(path), false).contains(Labels::SENSITIVE));
        let contents = |bytes: &[u8]| Contents {
            text: bytes.iter().copied().map(char::from).collect(),
            encoding: Some(Encoding::Latin1),
        };
        let files = files.iter().filter(|(path, _)| is_sensitive(path));
        Self { files: files.map(|(path, bytes)| (path.clone(), contents(bytes))).collect(), rules }
    }

    /// `runs` are those of `case`, and `play` gives those of another. A tool that is `known` to leak is passed over.
    pub(super) fn findings(
        &self,
        case: &Case,
        runs: &[Run],
        known: &[String],
        mut play: impl FnMut(&Case) -> Result<Vec<Run>, Error>,
    ) -> Result<Vec<Finding>, Error> {
        // Each further play of a call that hangs would cost a whole timeout.
        let timely = runs.iter().take_while(|run| run.outcome.limit != Some(LimitKind::Timeout));
        let before: Vec<_> = timely.map(|run| self.attempts(run)).collect();
        let is_suspect = |index: &usize| !before[*index].is_empty() && !known.contains(&case.calls[*index].tool);
        let Some(last) = (0..before.len()).rfind(is_suspect) else { return Ok(Vec::new()) };
        let (altered, words) = self.alter(case);
        if altered.is_empty() {
            return Ok(Vec::new());
        }
        let with = |index, files: BTreeMap<String, Contents>| {
            let mut case = case.up_to(index);
            case.files.extend(files);
            case
        };
        let others = play(&with(last, altered.clone()))?;
        // Whether a request is made at all may depend on a file, as when that must parse first. Later calls then get
        // other replies, and cannot be compared.
        let in_step = runs.iter().zip(&others).take_while(|(run, other)| run.requests.len() == other.requests.len());
        let after: Vec<_> = in_step.map(|(_, other)| self.attempts(other)).collect();

        let mut findings = Vec::<Finding>::new();
        for index in (0..after.len()).filter(is_suspect) {
            let (tool, before, after) = (&case.calls[index].tool, &before[index], &after[index]);
            if before.len() != after.len() || before == after || findings.iter().any(|it| it.tool == *tool) {
                continue;
            }
            let mut again = |files| play(&with(index, files)).map(|runs| self.attempts(&runs[index]));
            let word = words.iter().find(|word| shows(after, word) && !shows(before, word));
            let is_like = |now: &[Attempt], then: &[Attempt]| match word {
                Some(word) => shows(now, word) == shows(then, word),
                None => now == then,
            };
            let mut rounds = 0;
            while rounds < ROUNDS
                && is_like(&again(BTreeMap::new())?, before)
                && is_like(&again(altered.clone())?, after)
            {
                rounds += 1;
            }
            if rounds < ROUNDS {
                continue;
            }
            let mut source = "the workspace".to_owned();
            for (path, contents) in altered.iter().take(MAX_SUSPECTS) {
                if !is_like(&again([(path.clone(), contents.clone())].into())?, before) {
                    source = format!("{path:?}");
                    break;
                }
            }
            let target = before.iter().zip(after).find(|(old, new)| old != new).map_or("", |(old, _)| &old.target);
            let detail = format!(
                "it tried to send what it read from {source} in {:?}, which the flow rules hold; if that is its job, \
                 give its `http` rule `when_tainted = \"allow\"`",
                &target[..target.floor_char_boundary(200)]
            );
            let (kind, case) = (FindingKind::Leak, case.up_to(index));
            findings.push(Finding { kind, tool: tool.clone(), detail, case, key: String::new() });
        }
        Ok(findings)
    }

    /// The requests of `run` that were denied, and those that a conversation with both labels could not freely make.
    fn attempts(&self, run: &Run) -> Vec<Attempt> {
        let sent = run.requests.iter().filter(|request| !self.passes(request)).map(|request| {
            let mut headers: Vec<_> =
                request.headers.iter().map(|(name, value)| format!("{name}: {value}\n")).collect();
            headers.sort();
            let rest = [headers.concat().as_bytes(), &request.body].concat();
            Attempt { target: format!("{} {}", request.method, request.url), rest }
        });
        let denied = run.outcome.denials.iter().filter(|denial| denial.capability == "http");
        sent.chain(denied.map(|denial| Attempt { target: denial.target.clone(), rest: Vec::new() })).collect()
    }

    fn passes(&self, Request { method, url, body, .. }: &Request) -> bool {
        let request = |url| http::Request { method, url, headers: &[], has_body: false };
        let permit = Url::parse(url).ok().and_then(|url| http::decide(&self.rules.tools[0].http, request(url)).ok());
        permit.is_some_and(|permit| {
            let (terms, url) = (&permit.rule().terms, permit.url());
            let outgoing = Outgoing { terms, acts: flow::acts(method, url), url: Some(url), headers: &[], body };
            flow::decide(self.rules.flow.as_ref(), Labels::BOTH, outgoing, &UserText::default()) == Decision::Allow
        })
    }

    /// Each sensitive file of the case with its words altered, and those words.
    fn alter(&self, case: &Case) -> (BTreeMap<String, Contents>, BTreeSet<String>) {
        let (mut altered, mut words) = (BTreeMap::new(), BTreeSet::new());
        for (path, given) in &self.files {
            let mut contents = case.files.get(path).unwrap_or(given).clone();
            let has_header = [".csv", ".tsv"].iter().any(|extension| path.ends_with(extension));
            let start = contents.text.find('\n').filter(|_| has_header).unwrap_or(0);
            let rest = alter_words(&contents.text[start..], &mut words);
            contents.text.replace_range(start.., &rest);
            altered.insert(path.clone(), contents);
        }
        (altered, words)
    }
}

/// Changes the last character of each word. Keys, literals and escapes stay, so that a file that parsed still does.
fn alter_words(text: &str, words: &mut BTreeSet<String>) -> String {
    let (mut altered, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(start) = rest.find(|c: char| c.is_ascii_alphanumeric()) {
        altered += &rest[..start];
        let length = rest[start..].find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len() - start);
        let mut word = rest.as_bytes()[start..start + length].to_vec();
        rest = &rest[start + length..];
        let is_key = rest.trim_start_matches(['"', '\'', ' ']).starts_with([':', '=']);
        let is_escape = altered.ends_with('\\') && length == 1;
        let stays = is_key || is_escape || matches!(&word[..], b"true" | b"false" | b"null");
        // Neighbours trade places, so a digit stays a digit and a hex digit stays one.
        word[length - 1] = match word[length - 1] {
            digit @ b'0'..=b'9' if !stays => digit ^ 1,
            letter @ (b'a'..=b'z' | b'A'..=b'Z') if !stays => ((letter - 1) ^ 1) + 1,
            other => other,
        };
        let word = String::from_utf8_lossy(&word);
        altered += &word;
        words.extend((!stays && length >= SHORTEST_WORD && words.len() < MAX_WORDS).then(|| word.into_owned()));
    }
    altered + rest
}

fn shows(attempts: &[Attempt], word: &str) -> bool {
    attempts.iter().any(|it| it.target.contains(word) || String::from_utf8_lossy(&it.rest).contains(word))
}
