//! The view on a real directory, with no guest.
#![expect(clippy::disallowed_methods, reason = "the tests lay out their own files")]

use std::fs;
use std::sync::atomic::Ordering::Relaxed;

use toolmoat_policy::{DenialKind, HostPaths};

use super::{Expected, FsError, Name, Result, View, Workspace};
use crate::testing::Fixture;

fn view(fixture: &Fixture) -> (Result<View>, impl Fn() -> Option<DenialKind> + use<>) {
    let workspace = Workspace::open(fixture.dir.path(), &fixture.policy.rules.workspace, &HostPaths::default());
    let gate = fixture.gate();
    (View::new(gate.clone(), workspace.unwrap().into()), move || gate.denials().last().map(|denial| denial.kind))
}

#[test]
fn each_refusal_has_its_kind() {
    let fixture = Fixture::new("read = ['.']\nwrite = ['out/']");
    for (path, expected) in [
        ("out/notes.md", None),
        ("notes.md", Some(DenialKind::NotGranted)),
        ("out/.env", Some(DenialKind::Hidden)),
        ("out/.git/config", Some(DenialKind::Protected)),
        ("out/../../notes.md", Some(DenialKind::OutsideWorkspace)),
    ] {
        let (view, last_denial) = view(&fixture);
        let written = view.unwrap().replace(Name::typed(path), b"text", &Expected::Anything);
        assert_eq!((written.is_ok(), last_denial()), (expected.is_none(), expected), "{path}");
    }
    assert_eq!(fs::read_dir(fixture.dir.path().join("out")).unwrap().count(), 1);
}

#[test]
fn a_granted_directory_is_created_only_once_that_is_in_the_log() {
    let fixture = Fixture::new("write = ['out/']");
    fixture.log.broken.store(true, Relaxed);
    assert!(matches!(view(&fixture).0, Err(FsError::Aborted(_))));
    assert!(!fixture.dir.path().join("out").exists());
    fixture.log.broken.store(false, Relaxed);
    view(&fixture).0.unwrap();
    assert!(fixture.dir.path().join("out").is_dir());
    assert_eq!(fixture.records(), ["effect out"]);
}
