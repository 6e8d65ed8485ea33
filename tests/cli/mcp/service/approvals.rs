//! Approvals of conversations that tokens stand for.

use super::*;

fn yes() -> Value {
    json!({ "action": "accept", "content": { "approve": true } })
}

#[test]
fn a_back_end_lists_and_decides_approvals_which_hold_for_one_conversation() {
    let desk = HelpDesk::new();
    let (server, refund) = (desk.serve(&[]), desk.post_to("/refunds"));
    let (ada, bob) = (server.begin_for("ada"), server.begin_for("bob"));
    assert!(bob.is_denied(&server, &refund));
    for (body, approves) in [
        (json!({ "decision": "approve" }), true),
        (json!({ "decision": "reject" }), false),
        (json!({ "approve": true }), true),
        (json!({ "approved": false }), false),
    ] {
        assert!(ada.is_denied(&server, &refund));
        let [waiting] = &server.waiting("?tenant=ada")[..] else { panic!("one approval") };
        assert_eq!(waiting["conversation"], ada.id.as_str());
        for unclear in ["", r#"{"approve": "no"}"#, r#"{"approve": true, "decision": "reject"}"#, r#"{"aprove": true}"#]
        {
            assert_eq!(server.decide(waiting, unclear), 400, "{unclear}");
        }
        assert_eq!([server.decide(waiting, &body), server.decide(waiting, r#"{"approve": true}"#)], [200, 404]);
        assert_eq!([&bob, &ada].map(|chat| chat.is_denied(&server, &refund)), [true, !approves]);
    }
    assert_eq!(desk.site.requests().len(), 2);
    assert_eq!(["", &format!("?conversation={}", bob.id)].map(|query| server.waiting(query).len()), [2, 1]);
    let decisions = desk.world.records("approval");
    assert_eq!(decisions.iter().filter(|it| it["decision"] == "rejected" && it["tenant"] == "ada").count(), 2);
}

#[test]
fn a_parked_call_or_a_form_is_answered_by_its_own_conversation_only() {
    let desk = HelpDesk::new();
    let server = desk.serve(&[]);
    let (own, other) = (server.begin_for("ada"), server.begin_for("ada"));

    let mut refund = stateless(desk.post_to("/refunds"));
    refund["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({ "elicitation": {} });
    let mut repeated = refund.clone();
    repeated["params"]["requestState"] = own.post(&server, &[], &refund).next()["result"]["requestState"].take();
    repeated["params"]["inputResponses"] = json!({ "approve": yes() });
    assert_eq!(other.post(&server, &[], &repeated).next()["error"]["code"], -32602);
    assert!(desk.site.requests().is_empty() && !own.is_denied(&server, &repeated));

    let session = [("mcp-session-id", "the-same-elicitation"), ("mcp-protocol-version", "2025-11-25")];
    let mut events = own.post(&server, &session, &desk.post_to("/refunds"));
    let id = events.next()["id"].take();
    other.post(&server, &session, &json!({ "jsonrpc": "2.0", "id": id, "result": { "action": "decline" } })).text();
    own.post(&server, &session, &json!({ "jsonrpc": "2.0", "id": id, "result": yes() }));
    assert_eq!(events.next()["result"]["isError"], false);

    let logged = desk.world.records("call").len();
    assert!(own.post(&server, &[], &refund).next()["result"]["requestState"].is_string());
    assert_eq!(server.end(&own), 204);
    eventually(|| (desk.world.records("call").len() > logged).then_some(()));
    assert_eq!(desk.site.requests().len(), 2);
}
