//! `builtin:http`: the tools `http_request` and `fetch`.

mod fetch;
mod html;
mod markdown;
mod request;
mod text;

use toolmoat_sdk::{Need, Tool};

toolmoat_sdk::export! {
    tools: [
        Tool::new("http_request", request::http_request).title("HTTP request").destructive().needs(Need::Http),
        Tool::new("fetch", fetch::fetch).title("Fetch a page").read_only().idempotent().needs(Need::Http),
    ],
}
