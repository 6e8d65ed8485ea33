//! Approvals by elicitation, in both of its forms and on both transports.

use toolmoat_tests::{Page, Site, repository, tool_path};

use super::wire::{Listening, Piped};
use super::*;

/// A world in which `/start` is free and redirects to `/refunds`, which needs approval. So a call has an effect before
/// it asks.
struct Shop {
    world: World,
    site: Site,
}

impl Shop {
    fn new() -> Self {
        let (world, site) = (World::new(), Site::start());
        site.page("/start", Page::new(302, "").header("location", "/refunds"));
        site.page("/refunds", Page::new(200, "refunded"));
        let rules = format!("{{ url = '{0}/start' }}, {{ url = '{0}/refunds', ask = true }}", site.url);
        world.write_policy(&format!("{FILES}[tools.http]\ncomponent = 'builtin:http'\nhttp = [{rules}]"));
        Self { world, site }
    }

    fn refund(&self, id: u64) -> Value {
        call(id, "fetch", json!({ "url": format!("{}/start", self.site.url) }))
    }

    /// The same call under 2026-07-28, from a client that shows forms.
    fn stateless_refund(&self, id: u64) -> Value {
        let mut message = stateless(self.refund(id));
        message["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({ "elicitation": {} });
        message
    }

    /// The call again, with `result` for the form in `asked`.
    fn repeat(&self, asked: &Value, result: Value) -> Value {
        let mut message = self.stateless_refund(asked["id"].as_u64().unwrap() + 100);
        message["params"]["requestState"] = asked["result"]["requestState"].clone();
        message["params"]["inputResponses"] = json!({ "approve": result });
        message
    }

    fn paths(&self) -> Vec<String> {
        self.site.requests().into_iter().map(|request| request.path).collect()
    }

    fn waiting(&self) -> usize {
        serde_json::from_slice::<Vec<Value>>(&self.world.cli(&["approvals", "--json"]).stdout).unwrap().len()
    }
}

fn hello(capabilities: Value) -> Value {
    let mut message = initialize("2025-11-25");
    message["params"]["capabilities"] = capabilities;
    message
}

fn accept(approve: bool) -> Value {
    json!({ "action": "accept", "content": { "approve": approve } })
}

#[track_caller]
fn answer(form: &Value, result: Value) -> Value {
    assert_eq!(form["method"], "elicitation/create", "{form}");
    json!({ "jsonrpc": "2.0", "id": form["id"], "result": result })
}

#[test]
fn a_form_shows_the_effect_and_only_an_explicit_yes_approves() {
    let shop = Shop::new();
    let mut client = Piped::start(&shop.world, &[]);
    client.ask(&hello(json!({ "elicitation": { "form": {} } })));
    for (result, fails) in [(json!({ "action": "accept", "content": {} }), true), (accept(true), false)] {
        let form = client.ask(&shop.refund(1));
        let schema = &form["params"]["requestedSchema"];
        assert_eq!((&schema["required"], schema["properties"]["approve"].get("default")), (&json!(["approve"]), None));
        assert!(form["params"]["message"].as_str().unwrap().contains(&format!("{}/refunds", shop.site.url)));
        assert_eq!(text(&client.ask(&read(2, "notes.md"))), "plain notes\n", "other calls go on");
        assert_eq!(client.ask(&answer(&form, result))["result"]["isError"], fails);
    }
    assert_eq!(shop.paths(), ["/start", "/start", "/refunds"]);
    assert_eq!(shop.world.records("approval").last().unwrap()["channel"], "elicitation");
}

#[test]
fn a_client_that_cannot_show_the_form_leaves_it_to_the_command_line() {
    for (capabilities, is_asked) in
        [(json!({ "elicitation": { "url": {} } }), false), (json!({ "elicitation": {} }), true)]
    {
        let shop = Shop::new();
        let mut client = Piped::start(&shop.world, &[]);
        client.ask(&hello(capabilities));
        let mut reply = client.ask(&shop.refund(1));
        if is_asked {
            reply =
                client.ask(&json!({ "jsonrpc": "2.0", "id": reply["id"], "error": { "code": -1, "message": "no" } }));
        }
        assert!(text(&reply).contains("toolmoat approve"), "{reply}");
        assert_eq!((shop.waiting(), shop.paths()), (1, vec!["/start".to_owned()]));
    }
}

#[test]
fn cancelling_a_call_withdraws_its_form() {
    let shop = Shop::new();
    let mut client = Piped::start(&shop.world, &[]);
    client.ask(&hello(json!({ "elicitation": {} })));
    let form = client.ask(&shop.refund(1));
    let notice = client.ask(&cancellation(1));
    assert_eq!((&notice["method"], &notice["params"]["requestId"]), (&json!("notifications/cancelled"), &form["id"]));
    client.send(&answer(&form, accept(true)));
    assert_eq!(client.ask(&read(2, "notes.md"))["id"], 2);
    assert_eq!(shop.paths(), ["/start"]);
}

#[test]
fn a_form_over_http_is_answered_by_its_own_session_only() {
    let shop = Shop::new();
    let server = Listening::start(&shop.world, &[]);
    let session =
        || server.post(&[], &hello(json!({ "elicitation": {} }))).header("mcp-session-id").unwrap().to_owned();
    let (own, other) = (session(), session());
    let post = |session, message| {
        server.post(&[("mcp-session-id", session), ("mcp-protocol-version", "2025-11-25")], &message)
    };
    let mut events = post(&own, shop.refund(1));
    let form = events.next();
    post(&other, answer(&form, accept(false))).text();
    assert_eq!(post(&own, answer(&form, accept(true))).status, 202);
    assert_eq!(events.next()["result"]["isError"], false);
    assert!(events.text().ends_with("0\r\n\r\n"), "the stream ends after the reply");
}

#[test]
fn a_repeated_call_resumes_the_parked_one_and_its_handle_works_once() {
    let check = |shop: &Shop, ask: &mut dyn FnMut(&Value) -> Value| {
        let asked = ask(&shop.stateless_refund(1));
        assert_eq!(asked["result"]["inputRequests"]["approve"]["method"], "elicitation/create", "{asked}");
        let repeated = shop.repeat(&asked, accept(true));
        let mut other_call = repeated.clone();
        other_call["params"]["arguments"]["url"] = shop.site.url.as_str().into();
        assert_eq!(ask(&other_call)["error"]["code"], -32602);
        assert_eq!(ask(&repeated)["result"]["isError"], false);
        assert_eq!(ask(&repeated)["error"]["code"], -32602);
        assert_eq!(shop.paths(), ["/start", "/refunds"]);

        let asked = ask(&shop.stateless_refund(2));
        assert_eq!(ask(&shop.repeat(&asked, json!({ "action": "decline" })))["result"]["isError"], true);
        assert_eq!(shop.paths(), ["/start", "/refunds", "/start"]);
    };
    let shop = Shop::new();
    let mut client = Piped::start(&shop.world, &[]);
    check(&shop, &mut |message| client.ask(message));
    let shop = Shop::new();
    let server = Listening::start(&shop.world, &[]);
    check(&shop, &mut |message| server.post(&[], message).next());
}

#[test]
fn the_official_python_client_is_asked_in_both_forms_on_both_transports() {
    for (mode, over_http) in [("legacy", false), ("legacy", true), ("auto", false), ("auto", true)] {
        let shop = Shop::new();
        let (toolmoat, mut client) =
            (shop.world.command(), std::process::Command::new(tool_path("mcp-python/bin/python")));
        client.envs(toolmoat.get_envs().filter_map(|(name, value)| Some((name, value?))));
        client.arg(repository().join("tests/mcp/approve.py")).args([mode, &shop.refund(0)["params"].to_string()]);
        let server = over_http.then(|| Listening::start(&shop.world, &[]));
        match &server {
            Some(server) => client.arg(format!("http://{}/mcp", server.address)),
            None => client
                .arg(toolmoat.get_program())
                .args(["serve", "--policy"])
                .arg(shop.world.home.join("toolmoat.toml")),
        };
        let done = client.output().unwrap();
        assert_eq!(done.stdout, b"[true, false]\n", "{mode}, {over_http}: {}", String::from_utf8_lossy(&done.stderr));
        assert_eq!(shop.paths(), ["/start", "/start", "/refunds"]);
    }
}

#[test]
fn a_parked_call_does_not_hold_up_the_drain_and_is_logged() {
    let shop = Shop::new();
    let mut client = Piped::start(&shop.world, &["--drain", "10m"]);
    assert_eq!(client.ask(&shop.stateless_refund(1))["result"]["resultType"], "input_required");
    client.served.signal(Signal::TERM);
    assert_eq!(client.served.exit_code(), Some(0));
    assert_eq!((shop.world.records("call").len(), shop.paths()), (1, vec!["/start".to_owned()]));
}

#[test]
fn a_reload_keeps_the_conversation_and_its_variables() {
    let world = world();
    let files = FILES.replace("notes.md", "${file}");
    grant(&world, &format!("[conversation]\nvars = ['file']\n{files}"));
    let mut client = Piped::greeted(&world, &["--conversation", "c", "--var", "file=other.md"]);
    client.served.signal(Signal::HUP);
    assert_eq!(client.next()["method"], "notifications/tools/list_changed");
    assert_eq!(text(&client.ask(&read(1, "other.md"))), "other notes\n");
    assert_eq!(client.ask(&read(2, "notes.md"))["result"]["isError"], true);
    assert_eq!(world.records("call")[0]["conversation"], "c");
}
