//! Globs as callers write them, and ignore files and `hide` against git's own reading.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use serde_json::json;
use toolmoat::Status;
use toolmoat_policy::workspace::{HostPaths, Pattern, Rules, Settings};

use super::{Files, GRANT};

#[test]
fn a_glob_may_hold_plain_brackets_or_an_absolute_path_and_names_a_link_in_its_way() {
    let files = Files::new();
    for path in ["app/[slug]/a.ts", "app/s/a.ts", "lib/b.ts"] {
        files.put(path, "");
    }
    files.link("linked", "lib");
    let search = |pattern: &str| files.text("search_files", json!({ "pattern": pattern }));
    assert_eq!(search("app/[slug]/*.ts"), "app/[slug]/a.ts\napp/s/a.ts\n");
    for pattern in [&format!("{}/lib/*.ts", files.world.ws.display()), "/lib/*.ts"] {
        assert_eq!(search(pattern), "lib/b.ts\n");
    }
    assert!(search("linked/*.ts").contains("\"linked\" is a link"));
    files.call(Status::Denied, "search_files", json!({ "pattern": format!("{}/*.ts", files.world.home.display()) }));
}

#[test]
fn a_slow_grep_returns_what_it_has() {
    let files = Files::under(&format!("{GRANT}[tools.files.limits]\ntimeout = '5s'\n"));
    files.host.warm();
    files.put("0.txt", "b\n");
    files.put("a.txt", format!("{}\n", "a".repeat(50_000)).repeat(20));
    let (found, note) = files.page("grep", json!({ "pattern": "b$|(a{100}){100}c" }));
    assert!(found == "0.txt:1:b\n" && note.contains("Time ran out"), "{found}{note}");
}

#[test]
fn ignore_files_and_hide_agree_with_git() {
    const NAMES: [&str; 7] = ["a", "b", "ab", "a.c", "b1", "{a,b}", "a b"];
    const PIECES: [&str; 14] =
        ["a", "b", "*", "**", "?", "a*", "*.c", "[ab]", "[!a]*", "b[[:digit:]]", "{a,b}", "a\\ b", "[a", "a**b"];
    let (files, mut rng) = (Files::new(), fastrand::Rng::with_seed(1));
    let dirs = ["", "a/", "a/b/", "ab/"];
    let paths: BTreeSet<String> = dirs.iter().flat_map(|dir| NAMES.map(|name| format!("{dir}{name}"))).collect();
    let paths: BTreeSet<_> = paths.into_iter().filter(|path| !dirs.contains(&format!("{path}/").as_str())).collect();
    paths.iter().for_each(|path| files.put(&format!("r/{path}"), "x"));
    let git = |arguments: &str| {
        let mut git = Command::new("git");
        git.args(arguments.split(' ')).current_dir(files.world.ws.join("r")).env("GIT_CONFIG_GLOBAL", "/dev/null");
        String::from_utf8(git.output().unwrap().stdout).unwrap()
    };
    git("init -q");
    for _ in 0..200 {
        let mut line = || {
            let names: Vec<_> = (0..rng.usize(1..=3)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect();
            let (start, end) = (["", "", "/", "!"][rng.usize(..4)], ["", "", "/"][rng.usize(..3)]);
            format!("{start}{}{end}", names.join("/"))
        };
        let lines = [line(), line(), line()];
        files.put("r/.gitignore", lines.join("\n"));
        let known = |list: &str| -> BTreeSet<String> {
            list.split(['\0', '\n'])
                .map(|path| path.trim_start_matches("r/").into())
                .filter(|it| paths.contains(it))
                .collect()
        };
        let kept = known(&git("ls-files -z --others --exclude-standard"));
        assert_eq!(known(&files.text("search_files", json!({ "path": "r", "pattern": "*" }))), kept, "{lines:?}");

        // `hide` refuses braces, named classes and an open bracket, and says why.
        let Ok(hide) = lines.iter().map(|line| Pattern::new(line)).collect() else { continue };
        let rules = Rules::new(&Settings { hide, ..Settings::default() }, &HostPaths::default());
        let visible: BTreeSet<_> =
            paths.iter().filter(|path| !rules.is_hidden(Path::new(path), false)).cloned().collect();
        assert_eq!(visible, kept, "{lines:?}");
    }
}
