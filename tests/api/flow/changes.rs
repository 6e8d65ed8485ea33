//! Changes beneath `[workspace] ask`.

use std::fs;

use serde_json::json;
use toolmoat::{Answer, DenialKind, Status};
use toolmoat_tests::Checks;

use super::Desk;

const ASK: &str = "[workspace]\nask = ['deploy/', 'out/*/prod.yml']";

#[test]
fn every_kind_of_change_to_an_ask_path_waits_for_a_person() {
    for (tool, arguments, asks) in [
        ("write_file", json!({ "path": "out/a.yml", "content": "x" }), false),
        ("write_file", json!({ "path": "deploy/app.yml", "content": "x" }), true),
        ("write_file", json!({ "path": "deploy/new/deep/app.yml", "content": "x" }), true),
        ("edit_file", json!({ "path": "deploy/app.yml", "edits": [{ "oldText": "1", "newText": "9" }] }), true),
        ("delete_file", json!({ "path": "deploy/app.yml" }), true),
        ("create_directory", json!({ "path": "deploy/new" }), true),
        ("move_file", json!({ "source": "deploy/app.yml", "destination": "out/app.yml" }), true),
        ("move_file", json!({ "source": "out/eu/dev.yml", "destination": "deploy/dev.yml" }), true),
        ("move_file", json!({ "source": "out/eu/dev.yml", "destination": "out/dev.yml" }), false),
        ("move_file", json!({ "source": "out/eu", "destination": "out/old/eu" }), true),
    ] {
        let desk = Desk::new(ASK);
        let files =
            ["deploy/app.yml", "out/eu/prod.yml", "out/eu/dev.yml"].map(|path| desk.world.put(path, "replicas: 1\n"));
        let outcome = desk.host_that_answers(Answer::Reject).0.call_blocking(tool, arguments.clone());
        if !asks {
            outcome.is(Status::Ok);
            continue;
        }
        outcome.denied(DenialKind::ApprovalRejected);
        assert!(files.iter().all(|file| fs::read(file).unwrap() == b"replicas: 1\n"), "{arguments}");
        assert_eq!(fs::read_dir(desk.world.ws.join("deploy")).unwrap().count(), 1, "{arguments}");
        let (host, asked) = desk.host_that_answers(Answer::Approve);
        host.call_blocking(tool, arguments.clone()).is(Status::Ok);
        assert_eq!(asked.lock().unwrap().len(), 1, "{arguments}");
    }
}

#[test]
fn an_approval_is_of_one_diff_and_no_lock_is_held_for_it() {
    let desk = Desk::new(ASK);
    let file = desk.world.put("deploy/app.yml", "replicas: 1\n");
    let (other, details) = (desk.host(), std::sync::Arc::<std::sync::Mutex<Vec<String>>>::default());
    let (seen, edited) = (details.clone(), file.clone());
    let approver = move |request: toolmoat::ApprovalRequest| {
        other.call_blocking("write_file", json!({ "path": "out/meanwhile", "content": "" })).is(Status::Ok);
        fs::write(&edited, "replicas: 2\n").unwrap();
        seen.lock().unwrap().push(request.detail);
        std::future::ready(Answer::Approve)
    };
    let host = desk.builder().approver(approver).build().unwrap();
    host.call_blocking("write_file", json!({ "path": "deploy/app.yml", "content": "replicas: 9\n" })).is(Status::Ok);
    let diffs: Vec<_> =
        details.lock().unwrap().iter().map(|diff| diff.split_once("@@\n").unwrap().1.to_owned()).collect();
    assert_eq!(diffs, ["-replicas: 1\n+replicas: 9\n", "-replicas: 2\n+replicas: 9\n"]);
    assert_eq!(fs::read_to_string(file).unwrap(), "replicas: 9\n");
}

#[test]
fn a_move_to_an_ask_path_shows_what_arrives_and_leaves_no_way_to_change_it() {
    let desk = Desk::new(ASK);
    let source = desk.world.put("out/dir/run.sh", b"\xff\xfe\necho hello\n");
    desk.world.put("deploy/app.yml", "");
    let mut still_open = fs::File::options().append(true).open(&source).unwrap();
    let (host, asked) = desk.host_that_answers(Answer::Approve);
    let mv =
        |source, destination| host.call_blocking("move_file", json!({ "source": source, "destination": destination }));
    mv("out/dir", "deploy/dir").denied(DenialKind::Protected);
    mv("out/dir/run.sh", "deploy/run.sh").is(Status::Ok);
    std::io::Write::write_all(&mut still_open, b"unseen").unwrap();
    let [request] = &asked.lock().unwrap()[..] else { panic!("one question") };
    assert!(request.detail.ends_with("+\\xff\\xfe\n+echo hello\n"), "{request}");
    assert_eq!(
        (fs::read(desk.world.ws.join("deploy/run.sh")).unwrap(), source.exists()),
        (b"\xff\xfe\necho hello\n".into(), false)
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_command_cannot_change_an_ask_path() {
    let table = "[tools.sh]\ncomponent = 'builtin:command'\nwrite = ['out', 'deploy']\ncommands = ['tee']";
    let desk = Desk::new(&format!("{table}\n{ASK}"));
    let file = desk.world.put("deploy/app.yml", "replicas: 1\n");
    let (host, asked) = desk.host_that_answers(Answer::Approve);
    host.call_blocking("run_command", json!({ "argv": ["tee", "deploy/app.yml", "out/app.yml"], "stdin": "9" }));
    let contents = [file, desk.world.ws.join("out/app.yml")].map(|file| fs::read_to_string(file).unwrap());
    assert_eq!((contents, asked.lock().unwrap().len()), (["replicas: 1\n", "9"].map(str::to_owned), 0));
}
