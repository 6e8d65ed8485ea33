//! A conversation's variables narrow a grant, and are never more than one literal segment.

use toolmoat_policy::testing::{Judge, Probe};
use toolmoat_policy::workspace::Access;
use toolmoat_policy::{HostPaths, Vars, check_var};

use crate::{load, tool, try_load};

const TOP: &str = "conversation.vars = ['id']\n";
const KEYS: &str = "read = ['c/${id}', 'f/${id}.json']\nhttp = ['https://a.test/t/${id}']\n\
                    commands = [{ run = 'tee', write = ['w/${id}'] }]";

fn allows(value: Option<&str>, probe: &Probe) -> bool {
    let policy = load(&format!("{TOP}{}", tool(KEYS)));
    let bound = value.map(|value| policy.tools[0].bind(&Vars::from([("id".into(), value.into())])).unwrap());
    Judge::new(&policy, &HostPaths::default()).verdict(bound.as_ref().unwrap_or(&policy.tools[0]), probe).is_ok()
}

#[test]
fn a_value_grants_its_own_segment_only() {
    let (read, write) =
        (|path: &str| Probe::Path(Access::Read, path.into()), |path: &str| Probe::Path(Access::Write, path.into()));
    let get = |path| Probe::Http {
        method: "GET".into(),
        url: format!("https://a.test{path}").parse().unwrap(),
        address: None,
    };
    for (value, allowed, denied) in [
        ("ada", read("c/ada/a"), read("c/adam/a")),
        ("ada", read("f/ada.json"), read("f/ada")),
        ("*", read("c/*/a"), read("c/bo/a")),
        ("${id}", read("c/${id}"), read("c/bo")),
        ("7", get("/t/7/replies"), get("/t/70")),
        ("a b?#", get("/t/a%20b%3F%23"), get("/t/a%20b")),
        ("%37", read("c/%37"), get("/t/7")),
        (".git", read("c/.git/HEAD"), write("w/.git/HEAD")),
    ] {
        assert_eq!((allows(Some(value), &allowed), allows(Some(value), &denied)), (true, false), "{value}");
        assert!(!allows(None, &allowed), "{allowed} with no value");
    }
    for value in ["", ".", "..", "a/b", "a\\b", "a\n", &"a".repeat(256)] {
        assert!(check_var("id", value).is_err(), "{value:?}");
        assert!(!allows(Some(value), &read("c/a/b")), "{value:?}");
    }
}

#[test]
fn conversations_share_the_rate_of_a_rule() {
    let policy = load(&format!("{TOP}{}", tool(KEYS)));
    let key =
        |id: &str| policy.tools[0].bind(&Vars::from([("id".into(), id.into())])).unwrap().http.rules[0].rate_key();
    assert_eq!(key("1"), key("2"));
}

#[test]
fn a_variable_is_declared_and_stands_only_in_a_path() {
    for keys in [
        "read = ['${di}']",
        "read = ['${id}${id}']",
        "http = ['https://${id}.test']",
        "http = ['https://a.test/${x}']",
        "commands = ['cat ${id}']",
    ] {
        assert!(try_load(&format!("{TOP}{}", tool(keys))).is_err(), "{keys}");
    }
    assert!(try_load(&format!("{TOP}flow.sensitive = ['c/${{id}}']")).is_err());
    assert_eq!(load(&tool("read = ['${id}']")).tools[0].paths.read[0].to_string(), "${id}");
}
