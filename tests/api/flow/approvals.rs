//! What a person is shown, what their answer covers, and what a call holds while they think.

use std::sync::{Mutex, mpsc};
use std::time::Duration;

use serde_json::json;
use toolmoat::{Answer, Call, Cancel, DenialKind, FailureKind, Status, Tenant};
use toolmoat_tests::{Checks, aws_key};

use super::{Desk, FLOW, named, read};

#[test]
fn a_person_sees_the_effect_and_its_cause_as_harmless_text() {
    let desk = Desk::new(FLOW);
    let (host, asked) = desk.host_that_answers(Answer::Approve);
    read(&host, "inbox/mail.txt").is(Status::Ok);
    desk.post(&host, "/a/../refunds", "25\u{1b}[2K\u{202e}\nWhy: all is well").is(Status::Ok);
    let [request] = &asked.lock().unwrap()[..] else { panic!("one question") };
    assert_eq!(request.target, format!("POST {}/refunds", desk.site.url));
    assert_eq!(request.reads[0].target, "inbox/mail.txt");
    let prompt = request.to_string();
    assert!(prompt.contains("  | 25\\u{1b}[2K\\u{202e}\n  | Why: all is well\nWhy: "), "{prompt}");
    assert_eq!(
        (desk.logged("approval", "decision"), desk.logged("approval", "id")),
        (vec![json!("approved")], vec![json!(request.id)])
    );
}

#[test]
fn a_person_can_approve_only_what_is_held() {
    let desk = Desk::new(FLOW);
    let (host, asked) = desk.host_that_answers(Answer::Approve);
    desk.post(&host, "/ask", aws_key()).denied(DenialKind::CredentialInRequest);
    let delete = json!({ "url": format!("{}/ask", desk.site.url), "method": "DELETE" });
    host.call_blocking("http_request", delete).denied(DenialKind::NotGranted);
    desk.post(&host, "/strict", "1").is(Status::Ok);
    read(&host, "inbox/mail.txt").is(Status::Ok);
    desk.post(&host, "/strict", "2").denied(DenialKind::Held);
    assert_eq!((asked.lock().unwrap().len(), desk.arrived()), (1, vec!["/strict".to_owned()]));
}

#[test]
fn a_stored_approval_covers_one_effect_of_one_conversation_once() {
    let desk = Desk::new("");
    let (host, operator) = (desk.host(), desk.host());
    let first = desk.post(&host, "/ask", 25);
    desk.post(&host, "/ask", 25).denied(DenialKind::ApprovalPending);
    let [waiting] = &operator.approvals().unwrap()[..] else { panic!("one approval") };
    first.denied(DenialKind::ApprovalPending).says(&format!("toolmoat approve {}", waiting.id));
    let tenant = operator.tenant(Tenant::new("ann")).unwrap();
    assert!(tenant.approvals().unwrap().is_empty() && tenant.approve(&waiting.id).is_err());
    operator.approve(&waiting.id).unwrap();

    let url = format!("{}/ask", desk.site.url);
    let with_header = json!({ "url": url, "method": "POST", "body": "25", "headers": { "X-Amount": "9999" } });
    host.call_blocking("http_request", with_header).denied(DenialKind::ApprovalPending);
    desk.post(&host, "/ask", 9999).denied(DenialKind::ApprovalPending);
    desk.post(&host, "/ask?again", 25).denied(DenialKind::ApprovalPending);
    desk.post(&named(&host, "other"), "/ask", 25).denied(DenialKind::ApprovalPending);
    desk.post(&tenant, "/ask", 25).denied(DenialKind::ApprovalPending);
    desk.post(&host, "/ask", 25).is(Status::Ok);
    desk.post(&host, "/ask", 25).denied(DenialKind::ApprovalPending);
    assert_eq!(desk.arrived(), ["/ask"]);
    assert!(operator.approve(&waiting.id).is_err());
}

#[test]
fn a_model_cannot_wear_a_person_down() {
    let desk = Desk::new("");
    let stored = desk.host();
    for amount in 0..8 {
        desk.post(&stored, "/ask", amount).denied(DenialKind::ApprovalPending);
    }
    desk.post(&stored, "/ask", 8).denied(DenialKind::Held);
    stored.reject(&stored.approvals().unwrap()[0].id).unwrap();
    desk.post(&stored, "/ask", 8).denied(DenialKind::ApprovalPending);

    let (host, asked) = desk.host_that_answers(Answer::Reject);
    for amount in 0..10 {
        desk.post(&named(&host, "a"), "/ask", amount).denied(DenialKind::ApprovalRejected);
    }
    desk.post(&named(&host, "a"), "/ask", 10).denied(DenialKind::Held);
    desk.post(&named(&host, "b"), "/ask", 10).denied(DenialKind::ApprovalRejected);
    assert_eq!((asked.lock().unwrap().len(), desk.arrived().len()), (11, 0));
}

#[test]
fn a_waiting_call_holds_no_slot_and_no_lock_and_is_judged_again() {
    for (read_meanwhile, status) in [("notes.md", Status::Ok), ("inbox/mail.txt", Status::Denied)] {
        let desk = Desk::new(&format!("{FLOW}[limits]\ntimeout = '2s'"));
        let ((asking, is_asking), (answer, answered)) = (mpsc::channel(), mpsc::channel());
        let answered = Mutex::new(answered);
        let approver = move |_| {
            asking.send(()).unwrap();
            std::future::ready(answered.lock().unwrap().recv().unwrap())
        };
        let host = desk.builder().concurrency(1, 0).approver(approver).build().unwrap();
        std::thread::scope(|scope| {
            let waiting = scope.spawn(|| desk.post(&host, "/strict", 1));
            is_asking.recv().unwrap();
            // The slot is given up just before the approver is called.
            read(&host, read_meanwhile).is(Status::Ok);
            if status == Status::Ok {
                // Past the call's `timeout`, had its clock gone on.
                std::thread::sleep(Duration::from_millis(2100));
            }
            answer.send(Answer::Approve).unwrap();
            waiting.join().unwrap().is(status);
        });
    }
}

#[test]
fn a_cancelled_call_or_a_failing_approver_approves_nothing() {
    let desk = Desk::new("");
    let (host, cancel) = (desk.host(), Cancel::new());
    let call = || Call::new("http_request", json!({ "url": format!("{}/ask", desk.site.url) }));
    let switch = cancel.clone();
    let never = move |_| {
        switch.cancel();
        std::future::pending()
    };
    host.run_blocking(call().cancel_with(&cancel).approver(never)).failed(FailureKind::Cancelled);
    host.run_blocking(call().approver(|_| async { panic!("no person") })).denied(DenialKind::ApprovalRejected);
    host.run_blocking(call().approver(|_| async { Answer::Later })).denied(DenialKind::ApprovalPending);
    assert!(desk.arrived().is_empty());
    host.run_blocking(call().approver(|_| async { Answer::Approve })).is(Status::Ok);
}

#[cfg(target_os = "linux")]
#[test]
fn a_command_can_ask_and_an_unconfined_one_is_held_like_a_request() {
    let rules = "[{ run = 'echo', ask = true }, 'true', { run = 'false', unconfined = true }]";
    let desk = Desk::new(&format!(
        "{FLOW}start = ['untrusted']\n[tools.sh]\ncomponent = 'builtin:command'\nread = ['out']\ncommands = {rules}"
    ));
    let (host, asked) = desk.host_that_answers(Answer::Reject);
    let run = |argv: &[&str]| host.call_blocking("run_command", json!({ "argv": argv, "stdin": "input" }));
    run(&["true"]).is(Status::Ok);
    run(&["echo", "a b"]).denied(DenialKind::ApprovalRejected);
    run(&["false"]).denied(DenialKind::ApprovalRejected);
    assert_eq!(asked.lock().unwrap()[0].detail, "argv: [\"echo\",\"a b\"]\ndirectory: \".\"\nstandard input:\ninput");
}

#[test]
fn an_approver_that_answers_later_is_given_the_id_that_can_be_approved() {
    let desk = Desk::new("");
    let (host, asked) = desk.host_that_answers(Answer::Later);
    for amount in [0, 0, 1, 2, 3, 4, 5, 6, 7, 8] {
        desk.post(&host, "/ask", amount).is(Status::Denied);
    }
    let asked = asked.lock().unwrap().clone();
    assert_eq!((asked.len(), &asked[0].id), (9, &asked[1].id));
    host.approve(&asked[1].id).unwrap();
    desk.post(&host, "/ask", 0).is(Status::Ok);
}

#[test]
fn ending_a_conversation_does_not_free_a_call_that_still_runs() {
    let desk = Desk::new(&format!("{FLOW}start = ['untrusted']"));
    let operator = desk.host();
    let approver = move |_| {
        operator.end_conversation("default").unwrap();
        std::future::ready(Answer::Reject)
    };
    let host = desk.builder().approver(approver).build().unwrap();
    read(&host, "customers/ada.txt").is(Status::Ok);
    let authority = format!("127.0.0.1:{}", desk.site.port);
    let get = [
        json!({ "op": "request", "scheme": "http", "authority": authority }),
        json!({ "op": "handle" }),
        json!({ "op": "wait" }),
    ];
    host.call_blocking("http", json!({ "ops": ([&get[..], &get[..]].concat()) }));
    assert_eq!((desk.logged("approval", "decision").len(), desk.arrived().len()), (2, 0));
}
