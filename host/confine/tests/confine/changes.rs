//! Hidden entries that come and go, between commands and during one.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use toolmoat_confine::{Ending, Error, Mode};

use crate::site::{CANARY, Site, in_every_mode, in_modes};

const WAIT: &str = "echo up; until [ -e out/go ]; do sleep 0.01; done";

/// Enough directories for the index to turn to inotify.
fn grow(site: &Site) {
    (0..40).for_each(|number| drop(site.put(&format!("bulk/{number}/file"), "")));
}

fn dirs_in(dir: &Path) -> Vec<PathBuf> {
    let inner = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    [dir.to_owned()].into_iter().chain(inner.flat_map(|path| dirs_in(&path))).collect()
}

/// After any changes, a command reads exactly the files that a fresh walk finds not to be hidden.
#[test]
fn the_index_follows_random_changes() {
    for (seed, large) in [(1, false), (2, true)] {
        in_every_mode(|site| {
            let mut random = fastrand::Rng::with_seed(seed + u64::from(site.machine.landlock()));
            let top = site.put("tree/file", "x").parent().unwrap().to_owned();
            large.then(|| grow(site));
            for round in 0..25 {
                for _ in 0..4 {
                    let dirs = dirs_in(&top);
                    let names = ["a", "b", "c", ".env", "vault", "store"];
                    let mut pick = || dirs[random.usize(..dirs.len())].join(names[random.usize(..names.len())]);
                    let (path, other) = (pick(), pick());
                    let _ = match random.u8(..8) {
                        0..=1 => fs::write(path, "x"),
                        2..=3 => fs::create_dir(&path).and_then(|()| fs::write(path.join("a"), "x")),
                        4..=6 => fs::rename(path, other),
                        _ => fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path)),
                    };
                }
                let files = dirs_in(&top).into_iter().flat_map(|dir| fs::read_dir(dir).unwrap());
                let files = files.map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
                let files: Vec<String> = files.map(|path| path.to_str().unwrap().to_owned()).collect();
                let visible = files.iter().filter(|path| !path.contains("/.env") && !path.contains("/vault"));
                let argv: Vec<&str> =
                    ["/bin/grep", "-ls", "x"].into_iter().chain(files.iter().map(|it| &**it)).collect();
                println!("round {round}");
                site.run(&site.program(&argv)).printed(&visible.map(|path| format!("{path}\n")).collect::<String>());
            }
        });
    }
}

#[test]
fn a_warm_index_judges_only_what_changed() {
    in_every_mode(|site| {
        grow(site);
        let command = site.shell(&[], "cat bulk/7/new/.env notes.md");
        site.run(&command);
        site.run(&command);
        let before = site.judged.load(Relaxed);
        site.put("bulk/7/new/.env", CANARY);
        site.run(&command).printed("plain\n");
        // The new entries, and the 40 beside them that get a rule each. A walk would judge twice as many.
        assert!((2..60).contains(&(site.judged.load(Relaxed) - before)));
    });
}

#[test]
fn an_interrupted_walk_starts_nothing_and_is_taken_up_again() {
    in_every_mode(|site| {
        site.put("z/.env", CANARY);
        let command = site.shell(&[], "cat z/.env notes.md");
        let early = || site.judged.load(Relaxed) == 0;
        assert!(matches!(site.machine.prepare(&site.index, &command, &early), Err(Error::Interrupted)));
        site.run(&command).printed("plain\n");
    });
}

#[test]
fn a_walk_that_panics_leaves_no_directory_out() {
    in_every_mode(|site| {
        site.put("z/.env", CANARY);
        let plan = site.shell(&[], "cat z/.env notes.md");
        let panics = || site.machine.prepare(&site.index, &plan, &|| panic!("as planned"));
        assert!(catch_unwind(AssertUnwindSafe(panics)).is_err());
        site.run(&plan).printed("plain\n");
    });
}

#[test]
fn a_directory_that_cannot_be_listed_gives_up_no_hidden_file() {
    in_every_mode(|site| {
        site.put("dark/.env", CANARY);
        site.put("dark/open", "open\n");
        let chmod = |mode| fs::set_permissions(site.ws.join("dark"), fs::Permissions::from_mode(mode)).unwrap();
        chmod(0o111);
        site.run(&site.shell(&[], "cat dark/.env notes.md")).printed("plain\n");
        chmod(0o755);
        site.run(&site.shell(&[], "cat dark/.env dark/open")).printed("open\n");
    });
}

#[test]
fn a_command_ends_when_an_editor_replaces_a_masked_file() {
    in_modes(&[Mode::Namespaces], |site| {
        site.put(".env", "old");
        let save = || fs::rename(site.put("saved", "new"), site.ws.join(".env")).unwrap();
        site.run_and(&site.shell(&[""], WAIT), save).ended(Ending::Exposed(".env".into()));
    });
}

#[test]
fn a_hidden_file_that_appears_meanwhile_is_out_of_reach_or_ends_the_command() {
    in_every_mode(|site| {
        site.put(".env", "old");
        site.put("src/a.rs", "");
        let command = site.shell(&["out"], &format!("{WAIT}; cat .env"));
        let save = || {
            fs::rename(site.put("saved", CANARY), site.ws.join(".env")).unwrap();
            site.put("out/go", "");
        };
        site.run_and(&command, save).ended(Ending::Exited(1)).printed("up\n");
        fs::remove_file(site.ws.join("out/go")).unwrap();
        site.run_and(&command, || drop(site.put("src/.env", CANARY))).ended(Ending::Exposed("src/.env".into()));
    });
}
