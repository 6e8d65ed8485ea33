//! The Rust SDK, through a component that uses each part of it.

use serde_json::json;
use toolmoat::{Content, Host, Status};
use toolmoat_tests::World;

fn host(world: &World, grant: &str) -> Host {
    world.host(&format!("[tools.typed]\ncomponent = \"guest:typed\"\n{grant}\n"))
}

#[test]
fn types_and_doc_comments_become_a_plain_schema() {
    let world = World::new();
    let host = host(&world, "");
    let [order, draw] = host.tools() else { panic!("`count` needs a grant: {:?}", host.tools()) };
    assert_eq!(order.description(), "Places an order, in a comment that was wrapped.\n\n- one\n- two");
    let line = json!({ "type": "object", "properties": { "note": { "type": "string" } } });
    let properties = json!({
        "count": { "type": "integer", "minimum": 0, "description": "How many." },
        "speed": { "type": "string", "enum": ["fast", "slow"], "description": "How fast.\n- `slow`: Next week." },
        "lines": { "type": "array", "items": line },
    });
    assert_eq!(*order.input_schema(), json!({ "type": "object", "properties": properties, "required": ["count"] }));
    assert_eq!(*draw.input_schema(), json!({ "type": "object", "properties": {} }));
    assert_eq!((order.title(), order.idempotent(), order.read_only()), (Some("Order"), true, false));
    assert!(draw.read_only() && draw.output_schema().is_none() && order.output_schema().is_some());
}

#[test]
fn results_and_errors_reach_the_caller() {
    let world = World::new();
    let host = host(&world, "write = [\".\"]");
    let order = host.call_blocking("order", json!({ "count": 2.0, "lines": [{}] }));
    assert_eq!(order.structured, Some(json!({ "count": 2, "speed": null, "lines": [{ "note": null }] })));
    let refused = host.call_blocking("order", json!({ "count": 0 }));
    assert!(refused.status == Status::Error && refused.text().contains("order at least one"));

    let drawn = host.call_blocking("draw", json!({}));
    assert!(matches!(&drawn.content[..], [Content::Text(_), Content::Image { .. }]) && drawn.truncated);
    assert!(drawn.log.concat().contains("drawing"));

    world.put("counter", "41\n");
    assert_eq!(host.call_blocking("count", json!({ "path": "counter" })).text(), "42");
    world.put("counter", "many");
    assert!(host.call_blocking("count", json!({ "path": "counter" })).text().contains("invalid digit"));
}
