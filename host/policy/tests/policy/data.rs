//! `scratch`, `state`, `vars`, `query`, `sign` and variables in `env`, through loading and each kind of review.

use toolmoat_policy::check::unexpanded;
use toolmoat_policy::explain::explain;
use toolmoat_policy::testing::Judge;
use toolmoat_policy::{HostPaths, diff};

use crate::{load, try_load};

const TOP: &str = "conversation.vars = ['id', 'team']\nsecrets.s.env = 'S'\nsecrets.t.env = 'T'\n";

fn table(keys: &str) -> String {
    format!("{TOP}[tools.t]\ncomponent = 'tool.wasm'\n{keys}\n")
}

fn rule(keys: &str) -> String {
    format!("http = [{{ url = 'https://a.test', {keys} }}]")
}

fn sign(keys: &str) -> String {
    rule(&format!("sign = {{ secret = 's', {keys} }}"))
}

#[test]
fn a_key_that_would_not_do_what_it_says_is_refused_with_the_way_out() {
    let plain = "headers.X-Sig = '{signature}'";
    load(&table(&sign("text = '{timestamp}.{body}', headers.X-Sig = 't={timestamp},v1={signature}'")));
    for (keys, says) in [
        ("vars = ['idd']".to_owned(), r#"did you mean "id"?"#),
        ("state = 'yes'".to_owned(), "true or false"),
        ("limits.state_size = '2MiB'".to_owned(), "to 1MiB"),
        ("commands = [{ run = 'ls', env.PATH = '/opt/${id}' }]".to_owned(), "other than a command's PATH"),
        (rule("query.key = '${nothing}'"), "declare it under [secrets]"),
        (rule("query._Method = 'DELETE'"), "not `_method`"),
        (rule("query.'a&b' = '1'"), "ASCII letters"),
        (rule("query = { a_b = '1', 'A.B' = '2' }"), "given twice"),
        ("http = [{ url = 'http://a.test', query.key = '${s}' }]".to_owned(), "plain http"),
        (sign(plain).replace("https", "http"), "plain http"),
        (sign(plain).replace("'s'", "'missing'"), "declare it under [secrets]"),
        (sign("headers.X-Sig = 'sha256='"), "no header carries"),
        (sign("headers.Host = '{signature}'"), "cannot set the header"),
        (sign("headers.X-Sig = '${signature}'"), "no `$`"),
        (sign("headers.X-Sig = '{signature} {body}'"), "does not fill in"),
        (sign(&format!("{plain}, text = 'fixed'")), "{body} once"),
        (sign(&format!("{plain}, text = '{{body}}{{body}}'")), "{body} once"),
        (sign(&format!("{plain}, text = '{{timestamp}}.{{body}}'")), "both signed and sent"),
        (sign(&format!("{plain}, algorithm = 'md5'")), r#""sha256" or"#),
        (rule(&format!("headers.x-sig = 'a', sign = {{ secret = 's', {plain} }}")), "given twice"),
    ] {
        let error = try_load(&table(&keys)).expect_err(&keys).to_string();
        assert!(error.contains(says), "{keys}: {error}");
    }
    let error = try_load("[tools.t]\nserver = 'node a.js'\nstate = true").unwrap_err().to_string();
    assert!(error.contains("keep_home"), "{error}");

    let with_path = |kind: &str| try_load(&format!("{TOP}[tools.t]\n{kind}\nenv.PATH = '/opt/${{id}}'"));
    assert!(with_path("component = 'tool.wasm'").is_ok());
    assert!(with_path("server = 'node a.js'").unwrap_err().to_string().contains("other than a command's PATH"));
}

#[test]
fn each_key_widens_a_policy_and_taking_it_away_does_not() {
    let wider =
        |old: &str, new: &str| diff(&load(old), &load(new)).wider.iter().map(|it| it.to_string()).collect::<String>();
    let bare = "http = ['https://a.test']";
    for (old, new, says) in [
        ("", "scratch = true", "use a scratch directory"),
        ("", "state = true", "keep state"),
        ("vars = ['id']", "vars = ['id', 'team']", r#"read the variable "team""#),
        ("", "env.A = '${id}'", "another value in A"),
        ("", "limits.state_keys = 2000", "raised"),
        (bare, &rule("query.key = '${s}'"), "the secret s from the variable S in the query parameter key"),
        (bare, &sign("headers.X-Sig = '{signature}'"), "signature by the secret s"),
    ] {
        assert!(wider(&table(old), &table(new)).contains(says), "{new}: {}", wider(&table(old), &table(new)));
        assert_eq!(wider(&table(new), &table(old)), "", "{new}");
    }
    let (signed, with_env) = (table(&sign("headers.X-Sig = '{signature}'")), table("env.A = '${id}'"));
    for (old, new, says) in [
        (table(&rule("query.account = '7'")), table(bare), "any value in the query parameter account"),
        (
            table(&rule("headers.X-Key = '${s}', query.account = '${t}'")),
            table(&rule("headers.X-Key = '${s}'")),
            "any value in the query parameter account",
        ),
        (signed.clone(), signed.replace("secret = 's'", "secret = 's', text = 'refund {body}'"), "new signature"),
        (signed.clone(), signed.replace("'S'", "'OTHER'"), "new signature"),
        (with_env.replace("'id', ", ""), with_env.clone(), r#"the variable "id" in its environment"#),
        (table("state = true"), table("state = true").replace("tools.t", "tools.u"), "keep state"),
        (TOP.to_owned(), table("scratch = true"), "use a scratch directory"),
    ] {
        assert!(wider(&old, &new).contains(says), "{new}: {}", wider(&old, &new));
    }
}

#[test]
fn explain_and_a_policy_s_tests_know_each_key() {
    let web = rule("query.key = '${s}', sign = { secret = 't', headers.X-Sig = '{signature}' }");
    let tests = "test = [{ use = 'state', expect = 'allowed' }, { use = 'scratch', expect = 'denied' }, \
                 { variable = 'id', expect = 'allowed' }, { variable = 'team', expect = 'denied' }]\n";
    let verdicts = |keys: &str| {
        let policy = load(&format!("{tests}{}", table(keys)));
        let judge = Judge::new(&policy, &HostPaths::of(&policy));
        policy.tests.iter().map(|test| judge.run(test).0 == test.expect).collect::<Vec<_>>()
    };
    assert_eq!(verdicts("state = true\nvars = ['id']"), [true; 4]);
    assert_eq!(verdicts("scratch = true\nenv.A = '${team}'"), [false; 4]);

    let text =
        explain(&load(&table(&format!("state = true\nscratch = true\nvars = ['id']\nenv.A = '${{team}}'\n{web}"))))
            .to_text();
    for words in [
        "scratch directory of 64MiB",
        "256KiB of state",
        "the variable id\n",
        "the variable team, in `env`",
        "the host's key in the query, signed by the host",
        "the secret t from the variable T",
        "t reads https://a.test and its state",
    ] {
        assert!(text.contains(words), "{words}: {text}");
    }
}

#[test]
fn a_name_in_env_that_is_no_variable_loads_and_is_warned_of() {
    let fixes = |keys: &str| unexpanded(&load(&table(keys))).into_iter().map(|it| it.fix).collect::<String>();
    assert_eq!(fixes("env = { A = '${id}', B = '$HOME ${ } {x}' }"), "");
    assert!(fixes("env.A = '${s}'").contains("no tool is given a secret"));
    assert!(fixes("commands = [{ run = 'ls', env.A = '${id}${HOME}' }]").contains("`vars` under [conversation]"));
}
