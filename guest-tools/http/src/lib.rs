//! `builtin:http`: the tools `http_request` and `fetch`.

mod code;
mod fetch;
mod flow;
mod html;
mod markdown;
mod math;
mod request;
mod table;
mod text;

use toolmoat_sdk::{Need, Tool};

toolmoat_sdk::export! {
    tools: [
        Tool::new("http_request", request::http_request).title("HTTP request").destructive().needs(Need::Http),
        Tool::new("fetch", fetch::fetch).title("Fetch a page").read_only().idempotent().needs(Need::Http),
    ],
}
