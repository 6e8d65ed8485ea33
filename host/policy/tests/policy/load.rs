//! What loads, and what the operator is told about a file that does not.

use std::path::Path;
use std::time::Duration;

use toolmoat_policy::{DEFAULT, MAX_BYTES, MAX_ITEMS, MAX_STRING, MAX_TOOLS, Policy, Secret, Source, decode};

use crate::{load, origin, tool, try_load};

const SAMPLE: &str = r#"version = 1
ceiling = "../top.toml"
[workspace]
root = "ws/./a/.."
hide = ["Größe/"]
[limits]
timeout = "1m 30s"
[secrets]
desk = { file = "~/desk token" }
[tools.w]
component = "tools/w.wasm"
limits.memory = "1.5 GiB"
env = { NOTE = """a
b""" }
commands = [
  { run = "git log '--format=%h %s'",
    env = { A = "~/a", B = "~b" }, },
]
"#;

fn from_bytes(bytes: &[u8]) -> Result<Policy, String> {
    decode(bytes, "toolmoat.toml").and_then(|text| Policy::parse(&text, &origin())).map_err(|error| error.to_string())
}

#[test]
fn paths_become_absolute_and_limits_are_merged() {
    let policy = from_bytes(SAMPLE.as_bytes()).unwrap();
    let entry = &policy.tools[0];
    assert_eq!(policy.ceiling.as_deref(), Some(Path::new("/srv/top.toml")));
    assert_eq!(policy.root(), Path::new("/srv/app/ws"));
    assert_eq!(policy.secrets["desk"], Secret::File("/home/op/desk token".into()));
    assert_eq!(entry.component, Source::File("/srv/app/tools/w.wasm".into()));
    assert_eq!((entry.limits.timeout, entry.limits.memory), (Duration::from_secs(90), 3 << 29));
    assert_eq!(
        ["timeout", "output", "other"].map(|name| entry.limits.get(name)),
        [Some(90_000), Some(256 << 10), None]
    );
    let rule = &entry.commands.rules[0];
    assert_eq!(rule.words, ["git", "log", "--format=%h %s"]);
    assert_eq!(rule.env, [("A".into(), "/home/op/a".into()), ("B".into(), "~b".into())]);
}

#[test]
fn the_default_only_reads() {
    let policy = Policy::parse(DEFAULT, &origin()).unwrap();
    let [entry] = &policy.tools[..] else { panic!("{policy:?}") };
    assert!(!entry.paths.is_empty() && !entry.paths.can_write() && entry.commands.is_empty() && entry.http.is_empty());
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let (crlf, marked) = (SAMPLE.replace('\n', "\r\n"), format!("\u{feff}{SAMPLE}"));
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    for bytes in [
        crlf.clone().into_bytes(),
        marked.clone().into_bytes(),
        SAMPLE.replace('\n', "\r").into_bytes(),
        SAMPLE.trim_end().into(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(&crlf, u16::to_le_bytes),
        utf16(&crlf, u16::to_be_bytes),
    ] {
        assert_eq!(from_bytes(&bytes), Ok(from_bytes(SAMPLE.as_bytes()).unwrap()));
    }
}

#[test]
fn a_file_that_is_no_policy_says_why() {
    for (bytes, said) in [
        (&b""[..], "start the file with `version = 1`"),
        (b"version = 1\n# Gr\xf6\xdfe", "line 2, column 5: this character is not valid UTF-8"),
        (b"\0asm\x0d\0\x01\0", "binary file"),
        (b"\xff\xfe\0\0v\0\0\0", "UTF-32"),
        (b"\xff\xfev\0e", "not valid UTF-16"),
        (b"future = true\nversion = 2", "line 2, column 11: this policy has version 2, which is newer"),
        (b"version = '1'", "without quotes"),
        (b"version = 1\n# a comment\rceiling = 'a'", "line 2"),
    ] {
        let error = from_bytes(bytes).unwrap_err();
        assert!(error.contains(said), "{error}");
    }
}

#[test]
fn a_fault_has_a_line_and_a_hint() {
    assert_eq!(
        try_load(&tool("  wirte = ['.']")).unwrap_err().to_string(),
        "toolmoat.toml: line 4, column 3: unknown key `wirte`\n  hint: did you mean `write`?"
    );
    let top = [
        ("[tool.a]", "did you mean `tools`?"),
        ("workspace.ceiling = 'a'", "before the first [heading]"),
        ("limits.timeout = 30", "a time with its unit"),
        ("limits.timeout = '0s'", "from 1ms to 7days"),
        ("limits.memory = '5GiB'", "to 4GiB"),
        ("limits.output = -1", "a size such as"),
        ("limits.denials = '5'", "a whole number"),
        ("workspace.root = '$HOME/a'", "only a leading `~/`"),
        ("workspace.root = “a”", "curly quotes"),
        ("workspace.hide = ['*.{a,b}']", "a pattern for each"),
        ("workspace.hide = ['a\\b']", "write `/`"),
        ("redact.patterns = ['(?<=a)b']", "look-around"),
        ("redact.patterns = ['a*']", "need a character"),
        ("redact.patterns = [\"\\d+\"]", "single quotes"),
        ("secrets.a = { env = '$A' }", "a bare name"),
        ("tools.a.component = 'builtin:file'", "builtin:files"),
        ("tools.a.read = ['.']", "add `component"),
        ("test = [{ tool = 'x', read = 'a', expect = 'denied' }]", "[tools.NAME]"),
        ("test = [{ read = 'a', run = 'b', expect = 'denied' }]", "give one of"),
    ];
    let in_tool = [
        ("timeout = '1s'", "[tools.NAME.limits]"),
        ("read = '.'", "in brackets"),
        ("read = ['a] # it\n[audit]", "closing quote"),
        ("read = ['../a']", "no `..`"),
        ("read = ['/etc']", "from the workspace root"),
        ("read = ['src/**']", "no wildcard"),
        ("read = ['']", "fill it in"),
        ("commands = ['git *']", "only the leading words"),
        ("commands = ['a | b']", "its own rule"),
        ("commands = [{ run = 'a', exact = 'true' }]", "without quotes"),
        ("http = ['example.com']", "start it with https://"),
        ("http = [{ url = 'https://a.test', headers.a = '${b}' }]", "under [secrets]"),
        ("prefix = 'a-'", "ASCII letters"),
    ];
    let rows = top.map(|(text, hint)| (text.to_owned(), 2, hint));
    for (text, line, hint) in rows.into_iter().chain(in_tool.map(|(keys, hint)| (tool(keys), 4, hint))) {
        let error = try_load(&text).expect_err(&text);
        assert!(error.position.unwrap().0 == line && error.hint.as_ref().unwrap().contains(hint), "{text}\n{error}");
    }
}

#[test]
fn an_error_never_repeats_a_pasted_secret() {
    for text in [
        "secrets.a = 'hunter2'",
        "secrets.a = hunter2",
        "secrets.a = { value = 'hunter2' }",
        "network.proxy = 'a:hunter2@b'",
    ] {
        assert!(!try_load(text).unwrap_err().to_string().contains("hunter2"), "{text}");
    }
}

#[test]
fn each_limit_on_the_file_is_met_exactly() {
    type Make = fn(usize) -> String;
    let makers: [(usize, Make); 4] = [
        (MAX_ITEMS, |count| tool(&format!("read = [{}]", "'a',".repeat(count)))),
        (MAX_STRING, |size| tool(&format!("env.A = '{}'", "a".repeat(size)))),
        (MAX_TOOLS, |count| (0..count).map(|n| format!("tools.t{n}.component = 'builtin:files'\n")).collect()),
        (MAX_BYTES, |size| "#".repeat(size - "version = 1\n".len())),
    ];
    for (most, make) in makers {
        load(&make(most));
        assert!(try_load(&make(most + 1)).unwrap_err().message.contains("at most"));
    }
    for deep in [format!("a = {}", "[".repeat(50_000)), format!("{}a = 1", "a.".repeat(50_000))] {
        assert!(try_load(&deep).is_err());
    }
}

#[test]
fn a_damaged_file_loads_or_gets_an_error_with_its_place() {
    let (mut rng, mut loaded) = (fastrand::Rng::with_seed(7), 0);
    for _ in 0..1500 {
        let mut bytes = SAMPLE.as_bytes().to_vec();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(2..bytes.len());
            bytes[at] = rng.choice(*b"\"'[]{}=.,~/*!\\$#\n 0a\xc3\xff").unwrap();
        }
        match from_bytes(&bytes) {
            Ok(_) => loaded += 1,
            Err(error) => assert!(error.contains(": line ") && error.contains("hint: "), "{error}"),
        }
    }
    assert!(loaded > 20, "{loaded}");
}
