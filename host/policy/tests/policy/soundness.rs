//! Whenever `diff` finds nothing wider, the new policy allows no request that the old one denies.
//!
//! Policies are drawn from a small vocabulary, so that their rules overlap, and the new one is a slight edit of the old.

use std::path::Path;

use fastrand::Rng;
use toolmoat_policy::HostPaths;
use toolmoat_policy::testing::{Judge, Probe};
use toolmoat_policy::workspace::Access;
use toolmoat_policy::{Policy, diff};

use crate::load;

const NAMES: &[&str] = &["a", "b", "ab", "A.log", "b.log", "k.pem"];
const PLACES: &[&str] = &["'.'", "'a'", "'a/b'", "'b/'", "'ab'", "'a/b.log'"];
const GLOBS: &[&str] = &["a", "b", "*", "**", "a*", "*b", "?", "[ab]", "[!a]", "*.log", "a.*", "k.pem"];
const WORDS: &[&str] = &["git", "log", "-p"];
const HOSTS: &[&str] = &["a.test", "b.a.test", "c.b.a.test", "other.test", "10.0.0.1", "169.254.0.9", "8.8.8.8"];
const PATHS: &[&str] = &["", "/x", "/x/y", "/z"];

fn pick(rng: &mut Rng, from: &[&str]) -> String {
    from[rng.usize(..from.len())].to_owned()
}

fn several(rng: &mut Rng, from: &[&str], most: usize) -> Vec<String> {
    (0..rng.usize(1..=most)).map(|_| pick(rng, from)).collect()
}

fn pattern(rng: &mut Rng) -> String {
    let body = several(rng, GLOBS, 2).join("/");
    format!("'{}{}{body}{}'", pick(rng, &["", "", "!"]), pick(rng, &["", "", "/", "**/"]), pick(rng, &["", "", "/"]))
}

fn command(rng: &mut Rng) -> String {
    let extra =
        ["", "", "exact = true", "subprocesses = true", "write = ['a']", "uses = ['/opt']", "unconfined = true"];
    format!("{{ run = '{}', {} }}", several(rng, WORDS, 3).join(" "), pick(rng, &extra))
}

fn url(rng: &mut Rng) -> String {
    let host = if rng.bool() { pick(rng, HOSTS) } else { pick(rng, &["*", "*.a.test", "*.b.a.test"]) };
    let extra = ["", "private = true", "methods = ['GET', 'POST']", "headers.k = '${s}'", "allow_credentials = true"];
    format!("{{ url = 'https://{host}{}', {} }}", pick(rng, PATHS), pick(rng, &extra))
}

/// The entries of `hide`, `protect`, `read`, `write`, `commands` and `http`.
type Lists = [Vec<String>; 6];

fn item(rng: &mut Rng, list: usize) -> String {
    match list {
        0 | 1 => pattern(rng),
        2 | 3 => pick(rng, PLACES),
        4 => command(rng),
        _ => url(rng),
    }
}

fn edit(rng: &mut Rng, lists: &mut Lists, which: usize) {
    let list = &mut lists[which];
    let (kind, at) = (rng.usize(..4), rng.usize(..=list.len()));
    if kind < 2 && at < list.len() {
        list.remove(at);
    }
    match kind {
        1 | 2 => list.insert(at, item(rng, which)),
        3 => rng.shuffle(list),
        _ => {}
    }
}

fn policy(root: &str, lists: &Lists) -> Policy {
    let [hide, protect, read, write, commands, http] = lists.each_ref().map(|list| list.join(", "));
    load(&format!(
        "secrets.s.env = 'S'\n[workspace]\nroot = '{root}'\nhide = [{hide}]\nprotect = [{protect}]\n[tools.t]\n\
         component = 'builtin:files'\nread = [{read}]\nwrite = [{write}]\ncommands = [{commands}]\nhttp = [{http}]"
    ))
}

fn probe(rng: &mut Rng, list: usize, root: &Path) -> Probe {
    match list {
        0..=3 => {
            let path = format!("{}/{}{}", root.display(), several(rng, NAMES, 3).join("/"), pick(rng, &["", "/"]));
            Probe::Path(if rng.bool() { Access::Read } else { Access::Write }, path)
        }
        4 => Probe::Run(several(rng, WORDS, 4)),
        _ => Probe::Http {
            method: pick(rng, &["GET", "POST"]),
            url: format!("https://{}{}{}", pick(rng, HOSTS), pick(rng, PATHS), pick(rng, &["", "/q", "/%2F"]))
                .parse()
                .unwrap(),
            address: pick(rng, &["", "10.0.0.1", "127.0.0.1", "169.254.0.9"]).parse().ok(),
        },
    }
}

/// All that `probe` gets from a policy, as a list of words. It is empty when the request is denied.
fn powers(policy: &Policy, judge: &Judge<'_>, probe: &Probe) -> Vec<&'static str> {
    let entry = &policy.tools[0];
    if judge.verdict(entry, probe).is_err() {
        return Vec::new();
    }
    let extras = match probe {
        Probe::Path(..) | Probe::Call(_) | Probe::Data(_) => Vec::new(),
        Probe::Run(argv) => {
            let rule = entry.commands.rule_for(argv).unwrap();
            let writes = |path: &str| {
                let mut places = rule.write.iter().chain(&entry.paths.write);
                places.any(|place| Path::new(path).starts_with(policy.root().join(&place.path)))
            };
            let confined = [
                (rule.subprocesses, "subprocesses"),
                (!rule.uses.is_empty(), "uses"),
                (writes("/srv/app/a/a"), "write"),
            ];
            confined
                .into_iter()
                .map(|(has, name)| (has || rule.unconfined, name))
                .chain([(rule.unconfined, "all")])
                .collect()
        }
        Probe::Http { method, url, .. } => {
            let rule = &entry.http.rules[entry.http.rule_for(method, url).unwrap()];
            vec![(!rule.headers.is_empty(), "secret"), (rule.allow_credentials, "credentials")]
        }
    };
    extras.into_iter().filter_map(|(has, name)| has.then_some(name)).chain(["allowed"]).collect()
}

#[test]
fn a_policy_that_is_not_wider_allows_nothing_new() {
    let rounds = std::env::var("TOOLMOAT_ROUNDS").map_or(1200, |rounds| rounds.parse().unwrap());
    let (mut proved, mut allowed) = ([0; 6], [0; 6]);
    for seed in 0..rounds {
        let (rng, list) = (&mut Rng::with_seed(seed), seed as usize % 6);
        let mut lists = Lists::default();
        for which in if list < 4 { 0..4 } else { list..list + 1 } {
            lists[which] = (0..rng.usize(..5)).map(|_| item(rng, which)).collect();
        }
        lists[3].extend((list < 2).then(|| "'.'".to_owned()));
        let old = policy(".", &lists);
        (0..rng.usize(1..=2)).for_each(|_| edit(rng, &mut lists, list));
        let new = policy(&pick(rng, &[".", ".", ".", "a"]), &lists);
        if !diff(&old, &new).wider.is_empty() {
            continue;
        }
        proved[list] += u64::from(old != new);
        let (old_judge, new_judge) = (Judge::new(&old, &HostPaths::of(&old)), Judge::new(&new, &HostPaths::of(&new)));
        for probe in (0..100).map(|_| probe(rng, list, new.root())) {
            let (before, after) = (powers(&old, &old_judge, &probe), powers(&new, &new_judge, &probe));
            assert!(
                after.iter().all(|power| before.contains(power)),
                "seed {seed}: {probe}: {before:?} became {after:?}\n{lists:?}"
            );
            allowed[list] += u64::from(!after.is_empty());
        }
    }
    // The property would also hold for a `diff` that always says "wider", and for policies that deny everything.
    assert!(proved.iter().all(|count| *count > rounds / 60), "too few edits were proved no wider: {proved:?}");
    assert!(allowed.iter().all(|count| *count > rounds / 4), "too few requests were allowed: {allowed:?}");
}
