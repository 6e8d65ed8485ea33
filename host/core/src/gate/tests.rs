//! What the gate lets through, and what it writes down.

use std::sync::atomic::Ordering::Relaxed;

use toolmoat_policy::flow::Labels;
use toolmoat_policy::{Capability, Denial, DenialKind, command};

use super::{Action, Proposal, Refused};
use crate::context::Abort;
use crate::outcome::LimitKind;
use crate::testing::Fixture;

fn denial(target: &str) -> Denial {
    Denial::new(Capability::Http, DenialKind::NotGranted, target, "no rule covers it")
}

#[test]
fn an_action_passes_only_once_it_is_in_the_log() {
    let fixture = Fixture::new("commands = ['ls']");
    let gate = fixture.gate();
    let permit = command::decide(&gate.config().commands, vec!["ls".into()]).unwrap();
    let clearance = &gate.authorize(Proposal::Command { permit: &permit, cwd: None, stdin: b"" }).unwrap();
    let pass = || gate.pass(Action::Command { permit: &permit, layers: &[], labels: Labels::default(), clearance });
    pass().unwrap();
    fixture.log.broken.store(true, Relaxed);
    assert!(matches!(pass(), Err(Refused::Aborted(Abort::AuditFailed))));
    fixture.log.broken.store(false, Relaxed);
    assert!(matches!(pass(), Err(Refused::Aborted(Abort::AuditFailed))), "the call is over");
    assert_eq!(fixture.records(), ["effect ls"]);
}

#[test]
fn a_denial_is_logged_once_and_counts_against_the_limit() {
    let fixture = Fixture::new("limits = { denials = 2 }");
    let gate = fixture.gate();
    assert!(matches!([gate.deny(denial("a")), gate.deny(denial("a"))], [Refused::Denied(_), Refused::Denied(_)]));
    let Refused::Aborted(Abort::Limit(over)) = gate.deny(denial("b")) else { panic!("the call goes on") };
    assert_eq!(over.kind, LimitKind::Denials);
    assert_eq!(fixture.records(), ["denied a", "denied b"]);
}

#[test]
fn a_credential_in_a_denial_reaches_neither_the_log_nor_the_caller() {
    let (fixture, key) = (Fixture::new(""), ["AKIA", "T4MB7XQ2", "L6ZC3VRN"].concat());
    let gate = fixture.gate();
    gate.deny(denial(&format!("key {key}")).with_fix(key));
    assert_eq!(fixture.records(), ["denied key [REDACTED:aws-access-key]"]);
    assert_eq!((gate.denials()[0].target.as_str(), &gate.denials()[0].fix), ("key [REDACTED:aws-access-key]", &None));
}
