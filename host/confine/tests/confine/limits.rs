//! Each limit ends a command that goes a little past it, and lets one be that stays below.

use toolmoat_confine::{Ending, Limit, Limits, Plan};

use crate::site::{in_every_mode, skip};

#[test]
fn processes() {
    in_every_mode(|site| {
        let limits = Limits { processes: 10, ..Limits::default() };
        let run = |script| site.run(&Plan { limits, ..site.shell(&[], script) });
        run("for _ in {1..5}; do sleep 0.1 & done; wait").succeeded();
        run("for _ in {1..20}; do (sleep 30 &) || break; done; sleep 30").ended(Ending::OverLimit(Limit::Processes));
    });
}

#[test]
fn memory_in_one_process_and_in_all_together() {
    in_every_mode(|site| {
        let limited =
            |script| Plan { limits: Limits { memory: 48 << 20, ..Limits::default() }, ..site.shell(&[], script) };
        let attempts = ["__import__('mmap').mmap(-1, 8 << 20, 2)", "__import__('mmap').mmap(-1, 64 << 20, 2)"];
        assert_eq!(site.attempts(limited(""), &attempts), ["ok", "ENOMEM"]);
        let script =
            "for _ in 1 2 3; do python3 -ISc 'import time; a = b\"x\" * (20 << 20); time.sleep(30)' & done; wait";
        site.run(&limited(script)).ended(Ending::OverLimit(Limit::Memory));
    });
}

#[test]
fn file_size() {
    in_every_mode(|site| {
        let limits = Limits { file_size: 4096, ..Limits::default() };
        let run = |script| site.run(&Plan { limits, ..site.shell(&["out"], script) });
        run("exec head -c 4096 /dev/zero > out/a").succeeded();
        run("exec head -c 9000 /dev/zero > out/a").ended(Ending::OverLimit(Limit::FileSize));
        assert_eq!(site.get("out/a").len(), 4096);
    });
}

#[test]
fn temporary_space() {
    in_every_mode(|site| {
        let limits = Limits { temp: 1 << 20, ..Limits::default() };
        let run = |script| site.run(&Plan { limits, ..site.shell(&[], script) });
        run("head -c 900K /dev/zero > ~/a && sleep 0.1").succeeded();
        let ran = run("head -c 900K /dev/zero > ~/a && head -c 900K /dev/zero > $TMPDIR/b && sleep 30");
        if site.has_namespaces() {
            assert!(ran.ended(Ending::Exited(1)).stderr.contains("No space left"), "{ran:?}");
        } else {
            ran.ended(Ending::OverLimit(Limit::Temp));
        }
    });
}

#[test]
fn the_kernel_has_a_limit_on_processes_in_either_mode() {
    in_every_mode(|site| {
        let given = |processes| {
            let command = Plan { limits: Limits { processes, ..Limits::default() }, ..site.shell(&[], "ulimit -Hu") };
            site.run(&command).stdout.trim().parse().unwrap_or(u64::MAX)
        };
        let (low, inherited) = (given(10), given(u64::MAX));
        if inherited < 10_000 && low == inherited {
            return skip("this user's own limit is lower");
        }
        assert!(low < inherited, "{low} {inherited}");
    });
}
