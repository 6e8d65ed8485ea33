//! An outcome as the tool result of each model API.

use serde_json::json;
use toolmoat_tests::World;

use crate::process::{act, policy};

#[test]
fn a_result_with_images_takes_the_shape_of_each_api() {
    let world = World::new();
    let host = world.host(&policy(""));
    let outcome = act(&host, json!({ "op": "return", "texts": ["one", "two"], "image": "png" }));
    assert_eq!(
        outcome.to_openai("id"),
        json!({ "role": "tool", "tool_call_id": "id", "content": "one\ntwo\n[an image was left out]" })
    );
    let output = json!([
        { "type": "input_text", "text": "one\ntwo" },
        { "type": "input_image", "image_url": "data:image/png;base64,cG5n" },
    ]);
    assert_eq!(
        outcome.to_openai_responses("id"),
        json!({ "type": "function_call_output", "call_id": "id", "output": output })
    );
    let image = json!({ "type": "image", "source": { "type": "base64", "media_type": "image/png", "data": "cG5n" } });
    let content = json!([{ "type": "text", "text": "one\ntwo" }, image]);
    assert_eq!(
        outcome.to_anthropic("id"),
        json!({ "type": "tool_result", "tool_use_id": "id", "content": content, "is_error": false })
    );

    let blank = act(&host, json!({ "op": "return", "texts": [" \n"], "image": "png" }));
    assert_eq!(blank.to_anthropic("id")["content"], json!([image]));
}

#[test]
fn a_denial_and_an_error_reach_the_model_as_text() {
    let world = World::new();
    let host = world.host("[tools.files]\ncomponent = 'builtin:files'\nread = ['.']");
    for (path, is_error, is_denied) in [("notes.md", false, false), ("absent", true, false), (".env", true, true)] {
        let outcome = host.call_blocking("read_file", json!({ "path": path }));
        let (text, block) = (outcome.text(), outcome.to_anthropic("id"));
        assert_eq!((text.is_empty(), text.starts_with("denied")), (false, is_denied));
        assert_eq!(outcome.to_openai("id")["content"], text);
        assert_eq!(outcome.to_openai_responses("id")["output"], text);
        assert_eq!((&block["content"][0]["text"], &block["is_error"]), (&json!(text), &json!(is_error)));
    }
}
