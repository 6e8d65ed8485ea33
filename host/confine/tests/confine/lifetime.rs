//! Nothing that a command starts outlives it.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Stdio;

use toolmoat_confine::{Ending, Mode, Observer, Plan, Stream, spawn_unconfined};

use crate::site::{eventually, follow, in_every_mode, in_modes};

/// Sleeps that leave their group, their session and their parent, each with `marker` as its argument.
fn strays(marker: &str) -> String {
    format!(
        "(setsid sleep {marker} &); setsid bash -c 'trap \"\" TERM HUP; sleep {marker} & wait' & sleep {marker} & sleep 0.1"
    )
}

fn marker() -> String {
    format!("40.{}", fastrand::u64(..))
}

fn running(marker: &str) -> usize {
    let lines =
        fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| fs::read(entry.path().join("cmdline")).ok());
    lines.filter(|line| *line == format!("sleep\0{marker}\0").as_bytes()).count()
}

#[test]
fn not_after_a_normal_exit() {
    in_every_mode(|site| {
        let marker = marker();
        let script = format!("{}; echo up; until [ -e out/go ]; do sleep 0.01; done", strays(&marker));
        let ran = site.run_and(&site.shell(&["out"], &script), || {
            assert!(eventually(|| running(&marker) == 3));
            site.put("out/go", "");
        });
        ran.succeeded();
        assert_eq!(running(&marker), 0);
    });
}

#[test]
fn not_after_it_is_stopped_or_its_caller_panics() {
    in_every_mode(|site| {
        let marker = marker();
        let command = site.shell(&[], &format!("echo up; {}; wait", strays(&marker)));
        site.run_while(&command, |out| out.is_empty() || running(&marker) < 3)
            .unwrap()
            .ended(Ending::Stopped)
            .printed("up\n");
        assert_eq!(running(&marker), 0);

        let panics = |_: &str| running(&marker) < 3 || panic!("as planned");
        assert!(catch_unwind(AssertUnwindSafe(|| site.run_while(&command, panics))).is_err());
        assert_eq!(running(&marker), 0);
    });
}

#[test]
fn not_after_its_child_is_dropped() {
    in_every_mode(|site| {
        let marker = marker();
        let child = site.spawn(&site.shell(&[], &format!("{}; wait", strays(&marker)))).unwrap();
        assert!(eventually(|| running(&marker) == 3));
        drop(child);
        assert_eq!(running(&marker), 0);
    });
}

#[test]
fn not_after_an_unconfined_child_is_dropped() {
    let (dir, marker) = (tempfile::tempdir().unwrap(), marker());
    let argv = ["sh", "-c", &format!("sleep {marker} & wait")].map(Into::into).into();
    let child = spawn_unconfined(dir.path(), &Plan { program: "/bin/sh".into(), argv, ..Plan::default() }).unwrap();
    assert!(eventually(|| running(&marker) == 1));
    drop(child);
    assert!(eventually(|| running(&marker) == 0));
}

#[test]
fn a_child_outlives_the_thread_that_started_it_and_is_followed_from_another() {
    in_every_mode(|site| {
        let plan =
            site.shell(&["out"], ": > out/up; until [ -e out/go ]; do sleep 0.01; done; chmod 600 out/go; echo on");
        let start = || {
            let child = site.spawn(&plan).unwrap();
            assert!(eventually(|| site.ws.join("out/up").exists()));
            (child, rustix::thread::gettid().as_raw_nonzero())
        };
        let (child, thread) = std::thread::scope(|scope| scope.spawn(start).join().unwrap());
        assert!(eventually(|| !fs::exists(format!("/proc/self/task/{thread}")).unwrap()));
        site.put("out/go", "");
        std::thread::spawn(move || follow(child, |_| true)).join().unwrap().unwrap().succeeded().printed("on\n");
        assert_eq!(site.mode("out/go"), 0o600);
    });
}

/// The test binary runs itself as the host to be killed, and a variable tells it so.
#[test]
fn not_after_the_host_is_killed() {
    const ROLE: &str = "CONFINE_TEST_HOST";
    if let Ok(role) = std::env::var(ROLE) {
        let (mode, marker) = role.split_once(' ').unwrap();
        return in_modes(&[if mode == "Base" { Mode::Base } else { Mode::Namespaces }], |site| {
            site.run_and(&site.shell(&[], &format!("{}; echo up; wait", strays(marker))), || println!("\nup"));
        });
    }
    in_every_mode(|site| {
        let marker = marker();
        let mut host = std::process::Command::new(std::env::current_exe().unwrap());
        host.args(["--exact", "lifetime::not_after_the_host_is_killed", "--nocapture"]).process_group(0);
        host.env(ROLE, format!("{:?} {marker}", site.machine.mode())).env("TMPDIR", &site.outside);
        let mut host = host.stdout(Stdio::piped()).spawn().unwrap();
        assert!(BufReader::new(host.stdout.as_mut().unwrap()).lines().any(|line| line.unwrap() == "up"));
        assert!(eventually(|| running(&marker) == 3));
        let group = rustix::process::Pid::from_child(&host);
        rustix::process::kill_process_group(group, rustix::process::Signal::KILL).unwrap();
        host.wait().unwrap();
        assert!(eventually(|| running(&marker) == 0));
    });
}

#[test]
fn many_threads_run_commands_at_once() {
    in_every_mode(|site| {
        std::thread::scope(|scope| {
            for thread in 0..8 {
                scope.spawn(move || {
                    for round in 0..5 {
                        let text = format!("{thread} {round}");
                        site.run(&Plan { stdin: text.clone().into(), ..site.program(&["/bin/cat"]) }).printed(&text);
                    }
                });
            }
        });
    });
}

#[test]
fn an_unconfined_command_reads_anything_and_still_loses_its_group() {
    struct Until(Vec<u8>, String);
    impl Observer for Until {
        fn output(&mut self, _: Stream, bytes: &[u8]) {
            self.0.extend(bytes);
        }

        fn keep_going(&mut self) -> bool {
            running(&self.1) == 0
        }
    }
    let (dir, marker) = (tempfile::tempdir().unwrap(), marker());
    fs::write(dir.path().join(".env"), "read").unwrap();
    let argv = ["sh", "-c", &format!("cat .env -; sleep {marker} & wait")].map(Into::into).into();
    let command = Plan { program: "/bin/sh".into(), argv, stdin: b" fed".into(), ..Plan::default() };
    let mut until = Until(Vec::new(), marker.clone());
    assert_eq!(spawn_unconfined(dir.path(), &command).unwrap().wait(&mut until).unwrap().ending, Ending::Stopped);
    assert_eq!(until.0, b"read fed");
    assert!(eventually(|| running(&marker) == 0));
}
