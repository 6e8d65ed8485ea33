//! A denial's fix is a line that loads and allows the request. Where no line could, there is none.

use toolmoat_policy::HostPaths;
use toolmoat_policy::testing::{Judge, Probe, Verdict};
use toolmoat_policy::workspace::Access;

use super::{load, tool};

fn verdict(keys: &str, probe: &Probe) -> Verdict {
    let policy = load(&tool(keys));
    Judge::new(&policy, &HostPaths::of(&policy)).verdict(&policy.tools[0], probe)
}

fn check(keys: &str, probe: impl Fn(&str) -> Probe, fixed: &[&str], unfixed: &[&str]) {
    for asked in fixed.iter().chain(unfixed) {
        let fix = verdict(keys, &probe(asked)).unwrap_err().fix;
        assert_eq!(fix.is_some(), fixed.contains(asked), "{asked:?}: {fix:?}");
        assert!(fix.iter().all(|fix| verdict(fix, &probe(asked)).is_ok()), "{asked:?}: {fix:?}");
    }
}

#[test]
fn a_path_gets_a_fix_only_if_a_grant_can_name_it() {
    let read = |path: &str| Probe::Path(Access::Read, path.to_owned());
    check("", read, &["a b", "~", "~/a", "c:/a", " "], &["a*", "a\\b", "a\nb"]);
}

#[test]
fn a_program_gets_a_fix_only_if_a_rule_can_name_it() {
    let run = |program: &str| Probe::Run(vec![program.to_owned()]);
    check("", run, &["git", "/opt/a=b", "~git"], &["A=b", "~", "~/bin/git"]);
}

#[test]
fn a_url_gets_a_fix_only_if_a_rule_can_name_it() {
    let get = |url: &str| Probe::Http { method: "GET".to_owned(), url: url.parse().unwrap(), address: None };
    let unfixed = ["https://.a.test", "https://a!b.test", "https://a.test/a//b", "https://a.test/*"];
    check("", get, &["https://a.test./a//", "https://a_b.test/a/b"], &unfixed);
    check("http = ['http://*']", get, &["http://a.localhost"], &["http://a!.localhost"]);
}
