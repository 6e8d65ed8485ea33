//! The verdicts that `[[test]]` entries get.

use toolmoat_policy::HostPaths;
use toolmoat_policy::testing::Judge;

use crate::load;

const POLICY: &str = r#"
secrets.s.file = "out/token"
[tools.files]
component = "builtin:files"
read = ["docs"]
write = ["out", "policy.toml"]
[tools.other]
component = "out/w.wasm"
commands = [{ run = "git commit", write = [".git", "logs"], uses = ["~/sdk"] }]
http = ["https://a.test/docs", "http://localhost"]
"#;

#[test]
fn a_test_gets_the_verdict_of_the_host() {
    for (allowed, denied) in [
        ("read = 'docs/a.md'", "read = 'docs/.env'"),
        ("read = '/srv/app/docs/a'", "read = 'docs/../../app2/docs/a'"),
        ("read = '.'", "write = '.'"),
        ("read = 'out/a'", "read = 'out/token'"),
        ("read = 'out/w.wasm'", "write = 'out/w.wasm'"),
        ("read = 'policy.toml'", "write = 'policy.toml'"),
        ("read = '~/sdk/a'", "read = '~/a'"),
        ("write = 'logs/a'", "write = 'logs/a'\ntool = 'files'"),
        ("write = '.git/HEAD'", "write = '.git/hooks/pre-commit'"),
        ("run = 'git commit -m a'", "run = ['git', 'push']"),
        ("url = 'https://a.test/docs/a'", "url = 'https://a.test/docs/a'\nmethod = 'post'"),
        ("url = 'https://a.test/docs'\naddress = '8.8.8.8'", "url = 'https://a.test/docs'\naddress = '10.0.0.7'"),
        ("url = 'https://a.test/docs'", "url = 'http://localhost/'"),
    ] {
        let policy =
            load(&format!("{POLICY}[[test]]\n{allowed}\nexpect = 'allowed'\n[[test]]\n{denied}\nexpect = 'denied'"));
        let mut host = HostPaths::of(&policy);
        host.protected.push("/srv/app/policy.toml".into());
        let judge = Judge::new(&policy, &host);
        for test in &policy.tests {
            let (verdict, reason) = judge.run(test);
            assert_eq!(verdict, test.expect, "{}: {reason}", test.probe);
        }
    }
}
