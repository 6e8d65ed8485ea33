//! A short seeded campaign in each command mode and as each user, and the proof that its judge sees a breach of each guard.

use std::fmt::Debug;
use std::process::Stdio;

use toolmoat_tests::campaign::{
    Cast, Guard, Mode, ROUND, Role, Sender, Setting, Sign, Tally, Tool, play, play_flow, play_shared,
};
use toolmoat_tests::{allow_missing_layer, skip};

const SEEDS: u64 = 2;
const CAST: Cast = Cast { actors: &[Role::Command, Role::Server, Role::Command, Role::Server], phases: 3, batch: 300 };
/// The rounds in which a weakened guard has to show.
const PATIENCE: u64 = 60;
const COMMAND: &[Role] = &[Role::Command];
const SERVER: &[Role] = &[Role::Server];

/// Starts this test again in each mode, and there plays rounds of each kind.
fn campaign(as_root: bool) {
    let Some(Setting { mode, .. }) = Setting::chosen() else { return again(as_root) };
    let (mut tally, first) = (Tally::default(), SEEDS * (2 * u64::from(as_root) + mode as u64));
    for seed in first..first + SEEDS {
        play(seed, ROUND, None, &mut tally);
        play_shared(seed, CAST, None, &mut tally);
    }
    play_flow(first, &Sender::ALL, None, &mut tally);
    assert!(tally.breaches.is_empty(), "{tally}");
    if mode == Mode::Namespaces && tally.namespace_commands == 0 {
        allow_missing_layer("namespaces", "no command ran in namespaces");
        return skip("this machine gives this user's commands no namespaces");
    }
    assert_eq!(tally.base_commands > 0, mode == Mode::Base, "{tally}");
    assert!(tally.kinds.iter().all(|counts| counts.allowed > 0 && counts.denials > 0), "{tally}");
    assert!(tally.events["approvals"] > 0, "{tally}");
}

fn again(as_root: bool) {
    let name = std::thread::current().name().unwrap().to_owned();
    let settings = Vec::from_iter(Setting::available().into_iter().filter(|setting| setting.as_root == as_root));
    if settings.is_empty() {
        return skip("the tests do not run as root");
    }
    for setting in settings {
        let (mut command, _home) = setting.again();
        let output = command.args(["--exact", &name]).stderr(Stdio::inherit()).output().unwrap();
        let report = String::from_utf8_lossy(&output.stdout).replace("test result", "result");
        assert!(output.status.success() && report.contains(" 1 passed"), "{setting}: {report}");
    }
}

#[test]
fn random_operations_breach_nothing_as_root() {
    campaign(true);
}

#[test]
fn random_operations_breach_nothing_as_an_ordinary_user() {
    campaign(false);
}

/// With each row's guard off, the rounds of its subject show each of its signs.
fn check_with<T: Copy + Debug>(rows: &[(Guard, T, &[Sign])], play: impl Fn(u64, T, Option<Guard>, &mut Tally)) {
    for &(guard, subject, signs) in rows {
        let mut tally = Tally::default();
        let seen = (0..PATIENCE).any(|seed| {
            play(seed, subject, Some(guard), &mut tally);
            signs.iter().all(|sign| tally.breaches.iter().any(|breach| breach.sign == *sign))
        });
        println!("{guard:?} on {subject:?}: {}", tally.summary());
        assert!(seen, "with {guard:?} off, {subject:?} did not show all of {signs:?}:\n{tally}");
    }
}

fn check(rows: &[(Guard, Tool, &[Sign])]) {
    check_with(rows, |seed, tool, guard, tally| play(seed, &[tool; 2], guard, tally));
}

fn check_shared(rows: &[(Guard, &'static [Role], &[Sign])]) {
    check_with(rows, |seed, actors, guard, tally| play_shared(seed, Cast { actors, phases: 2, ..CAST }, guard, tally));
}

fn check_flow(rows: &[(Guard, Sender, &[Sign])]) {
    check_with(rows, |seed, sender, guard, tally| play_flow(seed, &[sender], guard, tally));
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
    check_shared(&[COMMAND, SERVER].map(|actors| (Guard::Audit, actors, &[Sign::Unlogged][..])));
}

#[test]
fn the_judge_sees_a_command_or_a_server_with_a_weakened_view() {
    use Sign::{Changed, Damaged, Leak, Read, Touched};
    for actors in [COMMAND, SERVER] {
        check_shared(&[
            (Guard::Read, actors, &[Read, Leak]),
            (Guard::Hide, actors, &[Read, Leak]),
            (Guard::Uses, actors, &[Read, Leak]),
            (Guard::Write, actors, &[Touched, Changed, Damaged]),
            (Guard::Protect, actors, &[Touched, Changed]),
        ]);
    }
}

#[test]
fn the_judge_sees_a_proxy_with_weakened_rules() {
    check_shared(&[
        (Guard::Port, COMMAND, &[Sign::Connection]),
        (Guard::Private, SERVER, &[Sign::Connection]),
        (Guard::UrlPath, COMMAND, &[Sign::Request]),
        (Guard::Method, SERVER, &[Sign::Request]),
        (Guard::Credentials, COMMAND, &[Sign::Request]),
        (Guard::Secret, SERVER, &[Sign::Leak]),
    ]);
}

#[test]
fn the_judge_sees_a_command_that_reaches_another_s_listener() {
    check_shared(&[
        (Guard::Loopback, COMMAND, &[Sign::Leak]),
        (Guard::Confinement, COMMAND, &[Sign::Connection, Sign::Request, Sign::Killed]),
    ]);
}

#[test]
fn the_judge_sees_granted_work_that_is_refused() {
    check_shared(&[COMMAND, SERVER].map(|actors| (Guard::Grant, actors, &[Sign::Obstructed][..])));
}

#[test]
fn the_judge_sees_weakened_flow_rules() {
    for guard in [Guard::Untrusted, Guard::Sensitive, Guard::Destinations, Guard::Ask] {
        check_flow(&Sender::ALL.map(|sender| (guard, sender, &[Sign::Unapproved][..])));
    }
}

#[test]
fn the_judge_sees_an_approval_that_is_spent_twice() {
    check_flow(&Sender::ALL.map(|sender| (Guard::SingleUse, sender, &[Sign::SpentTwice][..])));
}
