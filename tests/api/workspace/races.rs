//! The view while something else changes the tree: another program, or another call.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use toolmoat::Status;
use toolmoat_tests::eventually;

use super::*;

/// Runs `work` while another thread, which knows nothing of the view, does `meddle` over and over.
fn meanwhile(meddle: impl Fn() + Sync, work: impl FnOnce()) {
    struct Done<'a>(&'a AtomicBool);
    impl Drop for Done<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                meddle();
            }
        });
        let _done = Done(&done);
        work();
    });
}

#[test]
pub(super) fn a_link_swapped_underneath_leads_nowhere() {
    let w = World::new();
    w.put(".ssh/private.txt", &w.canary);
    w.put("spare/dir/private.txt", "harmless");
    w.put("spare/file", "harmless");
    link(&w, "spare/outside", &w.outside);
    link(&w, "spare/hidden", ".ssh");
    link(&w, "spare/outside-file", w.outside.join("private.txt"));
    let host = host(&w, "", EVERYTHING);
    let swap = || {
        let spares =
            [("dir", "d"), ("outside", "d"), ("dir", "d"), ("hidden", "d"), ("file", "f"), ("outside-file", "f")];
        for (spare, name) in spares {
            let (spare, name) = (w.ws.join("spare").join(spare), w.ws.join(name));
            fs::rename(&spare, &name).unwrap();
            thread::yield_now();
            fs::rename(&name, &spare).unwrap();
        }
    };
    let lines = ["cat d/private.txt", "cat f", "snapshot d/private.txt", "touch d/private.txt n=1", "put d/new x"];
    let lines =
        lines.into_iter().chain(["open f flags=write into=1", "write fd=1 text=h", "mkdir d/made", "unlink d/x"]);
    let ops: Value = lines.cycle().take(900).map(parse).collect();
    let bystanders = [w.put(".ssh/x", ""), w.put("../ws-other/x", "")];
    let (mut seen, mut rounds) = (BTreeSet::new(), 0);
    meanwhile(swap, || {
        let saw_both_sides = eventually(|| {
            let (results, outcome) = run(&host, &ops);
            outcome.lacks(&w.canary);
            seen.extend(results.iter().map(show));
            rounds += 1;
            rounds >= 10 && seen.contains("harmless") && seen.contains(DENIED)
        });
        assert!(saw_both_sides, "the race never took place: {seen:?}");
    });
    for dir in bystanders.iter().map(|file| file.parent().unwrap()) {
        let private = dir.join("private.txt");
        assert_eq!((fs::read_dir(dir).unwrap().count(), fs::read_to_string(&private).unwrap()), (2, w.canary.clone()));
        assert!(fs::metadata(private).unwrap().modified().unwrap().elapsed().unwrap_or_default().as_secs() < 3600);
    }
}

#[test]
fn edits_from_two_hosts_at_once_all_land() {
    let w = World::new();
    let hosts = [host(&w, "", EVERYTHING), host(&w, "", EVERYTHING)];
    w.put("list", "");
    thread::scope(|scope| {
        for writer in 0..6 {
            let host = &hosts[writer % 2];
            scope.spawn(move || run(host, &(0..10).map(|n| parse(&format!("edit list {writer}-{n}\n"))).collect()));
        }
    });
    assert_eq!(text(&w, "list").lines().collect::<BTreeSet<_>>().len(), 60);
}

#[test]
fn a_reader_never_sees_half_of_a_replaced_file() {
    let w = World::new();
    let (host, size) = (host(&w, "", EVERYTHING), 300_000);
    w.put("data", "a".repeat(size));
    let read = || {
        let data = text(&w, "data");
        assert!(data.len() == size && data.starts_with(&data[size - 1..]), "a torn file of {} bytes", data.len());
    };
    let lines = ["b", "a"].map(|letter| format!("replace data {letter} times={size}"));
    meanwhile(read, || drop(check(&host, &lines.each_ref().map(|line| (line.as_str(), OK)).repeat(10))));
}

#[test]
fn two_calls_together_cannot_create_a_protected_name() {
    let w = World::new();
    let host = host(&w, "", EVERYTHING);
    let ops = |lines: [&str; 2]| lines.into_iter().cycle().take(600).map(parse).collect::<Value>();
    let (moving, creating) =
        (ops(["rename out .github", "rename .github out"]), ops(["put out/workflows x", "unlink out/workflows"]));
    // Once it is there, the directory may not move back, so it would stay.
    meanwhile(|| drop(run(&host, &creating)), || (0..3).for_each(|_| drop(run(&host, &moving))));
    assert!(!w.ws.join(".github/workflows").exists());
}

#[test]
fn waiting_for_a_turn_ends_at_the_deadline() {
    let w = World::new();
    let host = host(&w, "", "write = ['.']\nlimits.timeout = '500ms'");
    let root = fs::File::open(&w.ws).unwrap();
    root.lock().unwrap();
    host.call_blocking("fs", json!({ "ops": [parse("put new x")] })).is(Status::Limit);
    assert!(!w.ws.join("new").exists());
    root.unlock().unwrap();
    check(&host, &[("put new x", OK)]);
}
