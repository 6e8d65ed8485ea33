//! `fetch`: a page as Markdown, a part at a time.

use schemars::JsonSchema;
use serde::Deserialize;
use toolmoat_sdk::http::Request;
use toolmoat_sdk::{Error, Image, Output, Result, context};

use crate::{html, markdown, text};

const DEFAULT_LENGTH: usize = 5000;
/// How much of a page is read.
const MAX_PAGE: usize = 8 << 20;
/// Output kept free for the note that says where to go on.
const NOTE_ROOM: usize = 200;
const IMAGES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// Fetches a web page and returns its main content as Markdown. Other text comes back as it is, and a picture as a
/// picture. A long page is cut, and a note then gives the start_index from which to go on.
#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// The whole URL, starting with https:// or http://.
    url: String,
    /// The most characters to return. 5000 unless given.
    #[schemars(range(min = 1))]
    max_length: Option<u64>,
    /// How many characters to skip. 0 unless given.
    start_index: Option<u64>,
    /// True for the page's HTML in place of Markdown.
    raw: Option<bool>,
}

pub fn fetch(arguments: Arguments) -> Result<Output> {
    let request = Request::get(&arguments.url)?.header("accept", "text/markdown, text/html;q=0.9, */*;q=0.8");
    let request = if arguments.raw == Some(true) { Request::get(&arguments.url)? } else { request };
    let mut response = request.send()?.error_for_status()?;
    let bytes = response.read(MAX_PAGE)?;
    let complete = bytes.len() < MAX_PAGE;
    let content_type = response.header("content-type").unwrap_or_default();
    let media = text::media_type(content_type);

    let Some(mut page) = text::decode(content_type, &bytes, complete) else {
        if complete && IMAGES.contains(&media.as_str()) {
            return Ok(Output::new().image(Image::new(media, bytes)));
        }
        let url = response.url();
        return Err(Error::failed(format!("{url} is not text but {media:?}; http_request returns it in base64")));
    };
    drop(bytes);
    if arguments.raw != Some(true) && is_html(&media, &page) {
        page = markdown::render(&html::parse(&page), response.url());
    }
    let count = |number: u64| usize::try_from(number).unwrap_or(usize::MAX);
    let (start, length) = (arguments.start_index.map_or(0, count), arguments.max_length.map_or(DEFAULT_LENGTH, count));
    excerpt(&text::redact(&page, complete), start, length, complete)
}

fn is_html(media: &str, page: &str) -> bool {
    let opens = |tag: &str| page.trim_start().get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag));
    matches!(media, "text/html" | "application/xhtml+xml")
        || media.is_empty() && (opens("<!doctype html") || opens("<html"))
}

fn excerpt(page: &str, start: usize, length: usize, complete: bool) -> Result<Output> {
    let offset = |text: &str, characters| text.char_indices().nth(characters).map_or(text.len(), |(at, _)| at);
    let total = page.chars().count();
    if total == 0 {
        return Ok(Output::new().text("[The page has no text. If scripts draw it, try raw=true.]"));
    }
    if start >= total {
        return Err(Error::invalid(format!("start_index {start} is past the end: the page has {total} characters")));
    }
    let rest = &page[offset(page, start)..];
    let room = rest.floor_char_boundary(context::output_limit().saturating_sub(NOTE_ROOM)).max(offset(rest, 1));
    let shown = &rest[..offset(rest, length).min(room)];
    let next = start + shown.chars().count();
    let note = if next < total {
        format!("[Truncated at character {next} of {total}. To go on, call fetch with start_index={next}.]")
    } else if !complete {
        format!("[Truncated: fetch reads only the first {} MiB of a page.]", MAX_PAGE >> 20)
    } else {
        return Ok(Output::new().text(shown));
    };
    Ok(Output::new().text(shown).text(note).truncated(true))
}
