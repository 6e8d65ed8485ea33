//! Tools that use each part of the Rust SDK.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolmoat_sdk::{Error, Image, Need, Output, Result, Structured, Tool, context, workspace};

/// Places an order, in a comment that
/// was wrapped.
///
/// - one
/// - two
#[derive(Deserialize, Serialize, JsonSchema)]
struct Order {
    /// How many.
    count: u32,
    /// How fast.
    speed: Option<Speed>,
    lines: Option<Vec<Line>>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Speed {
    /// Next week.
    Slow,
    Fast,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Line {
    note: Option<String>,
}

fn order(order: Order) -> Result<Structured<Order>> {
    if order.count == 0 {
        return Err(Error::invalid("order at least one"));
    }
    Ok(Structured::new(order))
}

/// Draws a picture.
#[derive(Deserialize, JsonSchema)]
struct Draw {}

fn draw(_: Draw) -> Result<Output> {
    context::progress(1.0, Some(2.0), Some("half"));
    context::log(context::Level::Info, "drawing");
    Ok(Output::new().text("a dot").image(Image::new("image/gif", *b"GIF89a")).truncated(true))
}

/// Adds one to the number in a file.
#[derive(Deserialize, JsonSchema)]
struct Count {
    path: String,
}

fn count(Count { path }: Count) -> Result<String> {
    workspace::update(&path, |bytes| {
        let next = String::from_utf8(bytes)?.trim().parse::<u64>()? + 1;
        Ok((next.to_string().into_bytes(), ()))
    })?;
    Ok(workspace::read_text(&path)?)
}

toolmoat_sdk::export! {
    tools: [
        Tool::new("order", order).title("Order").idempotent(),
        Tool::new("draw", draw).read_only(),
        Tool::new("count", count).destructive().needs(Need::Read).needs(Need::Write),
    ],
    wants: { "write": ["counter"] },
}
