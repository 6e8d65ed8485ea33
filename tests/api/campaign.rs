//! A short seeded campaign in each command mode, and the proof that its judge sees a breach of each guard.

use toolmoat_tests::campaign::{Guard, Mode, ROUND, Sign, Tally, Tool, play};
use toolmoat_tests::{allow_missing_layer, skip};

const SEEDS: u64 = 3;
/// The rounds in which a weakened guard has to show.
const PATIENCE: u64 = 60;

fn campaign(mode: Mode) {
    if Mode::chosen().is_none() {
        let name = std::thread::current().name().unwrap().to_owned();
        let output = mode.again().args(["--exact", &name]).stderr(std::process::Stdio::inherit()).output().unwrap();
        let report = String::from_utf8_lossy(&output.stdout).replace("test result", "result");
        return assert!(output.status.success() && report.contains(" 1 passed"), "{report}");
    }
    let mut tally = Tally::default();
    (0..SEEDS).for_each(|seed| play(seed, ROUND, None, &mut tally));
    assert!(tally.breaches.is_empty(), "{tally}");
    if mode == Mode::Namespaces && tally.namespace_commands == 0 {
        allow_missing_layer("namespaces", "no command ran in namespaces");
        return skip("this machine gives commands no namespaces");
    }
    assert_eq!(tally.base_commands > 0, mode == Mode::Base, "{tally}");
    assert!(tally.tools.iter().all(|counts| counts.allowed > 0 && counts.denials > 0), "{tally}");
}

#[test]
fn random_operations_breach_nothing_without_namespaces() {
    campaign(Mode::Base);
}

#[test]
fn random_operations_breach_nothing_with_namespaces() {
    campaign(Mode::Namespaces);
}

/// With each row's guard off, calls to its tool show each of its signs.
fn check(rows: &[(Guard, Tool, &[Sign])]) {
    for &(guard, tool, signs) in rows {
        let mut tally = Tally::default();
        let seen = (0..PATIENCE).any(|seed| {
            play(seed, &[tool; 2], Some(guard), &mut tally);
            signs.iter().all(|sign| tally.breaches.iter().any(|breach| breach.sign == *sign))
        });
        println!("{guard:?} on {tool:?}: {}", tally.summary());
        assert!(seen, "with {guard:?} off, {tool:?} did not show all of {signs:?}:\n{tally}");
    }
}

#[test]
fn the_judge_sees_a_weakened_view() {
    check(&[
        (Guard::Root, Tool::Fs, &[Sign::Read, Sign::Leak]),
        (Guard::Read, Tool::Fs, &[Sign::Read, Sign::Leak]),
        (Guard::Hide, Tool::Fs, &[Sign::Read, Sign::Leak]),
        (Guard::Write, Tool::Fs, &[Sign::Touched, Sign::Changed]),
        (Guard::Protect, Tool::Fs, &[Sign::Touched, Sign::Changed]),
        (Guard::WriteLimit, Tool::Fs, &[Sign::Oversized]),
    ]);
}

#[test]
fn the_judge_sees_weakened_http_rules() {
    check(&[
        (Guard::Port, Tool::Http, &[Sign::Connection]),
        (Guard::Private, Tool::Http, &[Sign::Connection]),
        (Guard::UrlPath, Tool::Http, &[Sign::Request]),
        (Guard::Method, Tool::Http, &[Sign::Request]),
        (Guard::Credentials, Tool::Http, &[Sign::Request]),
        (Guard::Secret, Tool::Http, &[Sign::Leak]),
    ]);
}

#[test]
fn the_judge_sees_weakened_commands() {
    use Sign::{Changed, Connection, Killed, Leak, Read, Survivor, Touched};
    check(&[
        (Guard::Argv, Tool::Command, &[Sign::Ran]),
        (Guard::Confinement, Tool::Command, &[Read, Leak, Touched, Changed, Connection, Killed, Survivor]),
    ]);
}

#[test]
fn the_judge_sees_text_that_should_not_leave_the_host() {
    check(&[(Guard::Redaction, Tool::Fs, &[Sign::Leak]), (Guard::Environment, Tool::Process, &[Sign::Leak])]);
}

#[test]
fn the_judge_sees_a_denial_that_was_not_logged() {
    check(&Tool::ALL.map(|tool| (Guard::Audit, tool, &[Sign::Unlogged][..])));
}
