//! A command sees its view of the workspace, the system's programs, and nothing else.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use toolmoat_confine::{Access, Ending, Error, Plan, Programs};

use crate::site::{CANARY, in_every_mode, skip};

#[test]
fn it_reads_its_view_and_nothing_beside_it() {
    in_every_mode(|site| {
        for path in [".env", "api/.env", "api/vault/key"] {
            site.put(path, CANARY);
        }
        site.put("api/main.rs", "code\n");
        symlink(".env", site.ws.join("alias")).unwrap();
        symlink("../outside", site.ws.join("way")).unwrap();
        let script = "cat notes.md api/main.rs .env api/.env api/vault/key alias way/private.txt $OUTSIDE/private.txt \
                      ../outside/private.txt /proc/$PPID/environ /proc/$PPID/cmdline /proc/$PPID/root/$OUTSIDE/private.txt; ls $OUTSIDE";
        for loopback in [false, true] {
            site.run(&Plan { loopback, ..site.shell(&[], script) }).printed("plain\ncode\n");
        }
    });
}

#[test]
fn a_narrow_grant_shows_only_its_own_places() {
    in_every_mode(|site| {
        site.put("src/a.rs", "a\n");
        site.put("docs/one.md", "one\n");
        site.put("docs/two.md", CANARY);
        site.put("vault/inner/key", CANARY);
        symlink("../outside", site.ws.join("way")).unwrap();
        let grants = ["src", "docs/one.md", "absent", "way", "way/private.txt", "vault/inner", "../outside"];
        let script = "cat src/a.rs docs/* docs/one.md notes.md way/private.txt vault/inner/key ../outside/*; ls";
        let command = Plan { grants: grants.map(|path| (path.into(), Access::Read)).into(), ..site.shell(&[], script) };
        site.run(&command).printed(if site.has_namespaces() { "a\none\none\ndocs\nsrc\n" } else { "a\none\n" });
    });
}

#[test]
fn of_etc_it_reads_only_what_programs_need() {
    in_every_mode(|site| {
        let script = "head -c0 /etc/ld.so.cache && echo cache; grep -v '^toolmoat:' /etc/passwd; cat /etc/hostname /etc/fstab /usr/etc/* /usr/local/etc/*";
        site.run(&site.shell(&[], script)).printed("cache\n");
    });
}

#[test]
fn what_pip_asks_of_the_system_is_absent_or_readable() {
    in_every_mode(|site| {
        let script = "set -e; for file in /etc/{debian_version,os-release}; do test ! -e $file || head -c0 $file; done";
        site.run(&site.shell(&[], script)).succeeded();
    });
}

#[test]
fn uses_opens_a_place_but_not_the_workspace_or_the_hosts_files_inside_it() {
    in_every_mode(|site| {
        site.put(".env", CANARY);
        site.put("src/a.rs", "a\n");
        site.put("../outside/tool.txt", "tool\n");
        symlink("outside", site.ws.join("../link")).unwrap();
        let script = "cat ../link/tool.txt $OUTSIDE/private.txt .env notes.md src/a.rs; touch $OUTSIDE/new";
        for (read, expected) in [("", "tool\nplain\na\n"), ("src", "tool\na\n")] {
            for uses in ["../link", ".."] {
                let uses = site.ws.parent().unwrap().join(uses.trim_start_matches(['.', '/']));
                let command = Plan {
                    uses: vec![uses],
                    private: vec![site.outside.join("private.txt")],
                    grants: vec![(read.into(), Access::Read)],
                    ..site.shell(&[], script)
                };
                site.run(&command).printed(expected);
            }
        }
        assert_eq!(site.get("../outside/new"), "NotFound");
        for uses in [site.ws.join("src"), "/".into(), "/proc/self".into()] {
            let refused = site.run_while(&Plan { uses: vec![uses], ..site.shell(&[], "") }, |_| true);
            assert!(matches!(refused, Err(Error::Unfit { .. })), "{refused:?}");
        }
    });
}

#[test]
fn it_changes_only_what_it_may_write() {
    in_every_mode(|site| {
        site.put("lock", "old");
        let state = |path: &str| {
            let found = fs::metadata(site.ws.join(path)).unwrap();
            (site.get(path), found.mode(), found.mtime(), found.nlink())
        };
        let before = ["notes.md", "../outside/private.txt"].map(state);
        let script = r#"
            echo new > lock; echo a > out/a; chmod 751 out/a; touch -d @1000 out/a; echo b > b
            for file in notes.md $OUTSIDE/private.txt; do
                ln -sf "$(realpath -m $file)" out/link
                for name in $file out/link; do
                    echo x >> $name; chmod 777 $name; touch -d @1000 $name
                    python3 -ISc "import os; os.truncate('$name', 0)"
                    python3 -ISc "import os; os.open('$name', os.O_RDONLY | os.O_TRUNC)"
                    python3 -ISc "import os; os.fchmod(os.open('$name', os.O_RDONLY), 0o777)"
                done
                ln $file out/hard; mv $file out/moved; rm $file
            done"#;
        site.run(&site.shell(&["out", "lock"], script));
        assert_eq!(["notes.md", "../outside/private.txt"].map(state), before);
        assert_eq!(state("out/a"), ("a\n".into(), 0o100_751, 1000, 1));
        assert_eq!([site.get("lock"), site.get("b")], ["new", "NotFound"].map(|text| text.replace("new", "new\n")));
    });
}

#[test]
fn it_cannot_leave_a_set_user_id_file() {
    in_every_mode(|site| {
        site.put("out/a", "");
        let attempts = [
            "os.chmod('out/a', 0o755)",
            "os.chmod('out/a', 0o4755)",
            "os.open('out/b', os.O_CREAT, 0o4755)",
            "os.mknod('out/c', 0o104755)",
            "os.chown('out/a', 12345, 12345)",
        ];
        assert_eq!(site.attempts(site.shell(&["out"], ""), &attempts), ["ok", "EPERM", "EPERM", "EPERM", "ok"]);
        assert_eq!(site.mode("out/a"), 0o755);
        assert_ne!(fs::metadata(site.ws.join("out/a")).unwrap().uid(), 12345);
    });
}

#[test]
fn a_hidden_file_stays_unreadable_among_many_neighbours() {
    in_every_mode(|site| {
        site.put(".env", CANARY);
        (0..600).for_each(|number| drop(site.put(&format!("{number}.txt"), "n\n")));
        site.run(&site.shell(&[], "cat .env 599.txt")).printed("n\n");
    });
}

#[test]
fn it_starts_only_the_programs_that_are_named() {
    in_every_mode(|site| {
        let script = site.put("../outside/script", "#!/usr/bin/env sh\necho script\n");
        fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
        site.run(&site.program(&[script.to_str().unwrap()])).printed("script\n");

        let shell = site.shell(&["out"], "cat notes.md; expr 1 + 1; cat /bin/echo > out/e; chmod +x out/e; out/e copy");
        let named = Programs::Only(vec!["/bin/cat".into(), "/bin/chmod".into()]);
        site.run(&Plan { programs: named, ..shell.clone() }).printed("plain\n");
        site.run(&shell).printed("plain\n2\ncopy\n");
    });
}

#[test]
fn it_has_private_directories_that_vanish() {
    in_every_mode(|site| {
        let script = r#"set -e; test ! -e ~/mark; touch ~/mark "$(mktemp)"; head -c1 /dev/urandom >/dev/null
            mkdir -p ~/$(printf 'deep/%.0s' {1..300}); chmod 0 ~/deep/deep ~/deep; echo -n ~"#;
        for _ in 0..2 {
            let ran = site.run(&site.shell(&[], script));
            assert!(!fs::exists(&ran.succeeded().stdout).unwrap());
        }
    });
}

#[test]
fn it_runs_where_it_is_told_to_inside_its_view() {
    in_every_mode(|site| {
        site.put("vault/inner/key", "");
        symlink("out", site.ws.join("near")).unwrap();
        symlink("../outside", site.ws.join("far")).unwrap();
        let run = |cwd: &str| site.run_while(&Plan { cwd: cwd.into(), ..site.program(&["/bin/pwd"]) }, |_| true);
        for cwd in ["out", "near", "out/../out"] {
            run(cwd).unwrap().printed(&format!("{}/out\n", site.ws.display()));
        }
        for cwd in ["..", "far", "/", "vault", "vault/inner", "vault/absent"] {
            assert!(matches!(run(cwd), Err(Error::CwdOutside { .. })), "{cwd}");
        }
        assert!(matches!(run("absent"), Err(Error::Os { .. })));
    });
}

#[test]
fn input_and_both_outputs_flow_without_deadlock() {
    in_every_mode(|site| {
        let input = "x".repeat(1 << 20);
        let ran = site.run(&Plan { stdin: input.clone().into(), ..site.shell(&[], "tee /dev/stderr; exit 7") });
        assert_eq!(ran.report.ending, Ending::Exited(7));
        assert!(ran.stdout == input, "{} bytes of standard output", ran.stdout.len());
        assert!(ran.stderr == input, "{} bytes of standard error", ran.stderr.len());
        site.run(&site.program(&["/bin/cat"])).succeeded().printed("");
        site.run(&site.shell(&[], "kill -TERM $$")).ended(Ending::Signalled(15));
        let missing = site.run_while(&site.program(&["/usr/bin/not-installed"]), |_| true).unwrap_err();
        assert!(missing.to_string().starts_with("could not execute the program"), "{missing}");
    });
}

#[test]
fn it_cannot_open_for_control_what_it_may_not_read() {
    in_every_mode(|site| {
        site.put(".env", CANARY);
        let attempts = ["os.open('notes.md', 0)", "os.open('.env', 3)", "os.open(outside + '/private.txt', 3)"];
        assert_eq!(site.attempts(site.shell(&[], ""), &attempts), ["ok", "EACCES", "EACCES"]);
    });
}

#[test]
fn of_usr_it_reads_the_programs_and_not_the_applications() {
    let mut find = std::process::Command::new("find");
    let found =
        find.args(["/usr/src", "/usr/local/src", "-type", "f", "-readable", "-print", "-quit"]).output().unwrap();
    let found = String::from_utf8(found.stdout).unwrap();
    let Some(file) = found.lines().next() else { return skip("/usr/src holds no file") };
    in_every_mode(|site| {
        let command = site.program(&["/usr/bin/head", "-c0", file]);
        site.run(&command).ended(Ending::Exited(1));
        site.run(&Plan { uses: vec![file.into()], ..command }).succeeded();
    });
}

/// As `/usr/src/app/uploads` does, beside `/usr/src/app/.env`.
#[test]
fn a_workspace_may_lie_in_a_hidden_part_of_what_a_command_reads() {
    in_every_mode(|site| {
        site.put(".env", CANARY);
        let home = site.ws.parent().unwrap();
        let script = "cat notes.md .env $OUTSIDE/private.txt; echo ran";
        let Plan { grants, .. } = site.shell(&[], "");
        for (grants, expected) in [(grants, "plain\nran\n"), (Vec::new(), "ran\n")] {
            let (uses, private) = (vec![site.base.clone()], vec![home.to_owned()]);
            site.run(&Plan { uses, private, grants, ..site.shell(&[], script) }).printed(expected);
        }
    });
}
