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

#[test]
fn a_suggested_command_has_what_its_toolchain_needs_and_no_file_name() {
    let keys = "commands = ['git log', { run = 'git add', write = ['.git'] }, { run = 'make', exact = true, unconfined = true },\n\
                { run = 'cargo test', write = ['target/'], uses = ['/opt/rust'], env.A = 'b', http = ['https://a.test'] }]";
    const CARGO: &str = r#"uses = ["/opt/rust"], env = { "A" = "b" }"#;
    const BUILD: &str = r#"subprocesses = true, timeout = "10m""#;
    for (line, rule) in [
        ("git switch -c topic", r#"run = "git switch", subprocesses = true, write = [".", ".git"]"#.to_owned()),
        ("git branch topic", r#"run = "git branch", subprocesses = true, write = [".git"]"#.to_owned()),
        ("git blame a.rs", r#"run = "git blame""#.to_owned()),
        ("git -c a=b status", r#"run = "git -c a=b status", exact = true"#.to_owned()),
        ("cargo clippy --tests", format!(r#"run = "cargo clippy", {BUILD}, write = ["target/"], {CARGO}"#)),
        ("cargo fmt", format!(r#"run = "cargo fmt", {BUILD}, write = ["."], {CARGO}"#)),
        ("npm run lint a.js", format!(r#"run = "npm run lint", {BUILD}"#)),
        ("python3 -m pytest a.py", format!(r#"run = "python3 -m pytest", {BUILD}"#)),
        ("make test", format!(r#"run = "make test", {BUILD}, write = ["."]"#)),
        ("sh -c ls", r#"run = "sh -c ls", exact = true"#.to_owned()),
    ] {
        let probe = Probe::Run(line.split(' ').map(str::to_owned).collect());
        let fix = verdict(keys, &probe).unwrap_err().fix.unwrap();
        assert_eq!(fix, format!("commands = [{{ {rule} }}]"));
        assert!(verdict(&fix, &probe).is_ok(), "{fix}");
    }
}
