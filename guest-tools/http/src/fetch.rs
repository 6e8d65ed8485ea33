//! `fetch`: a page as Markdown, a part at a time.

use schemars::JsonSchema;
use serde::Deserialize;
use toolmoat_sdk::http::{Request, Url};
use toolmoat_sdk::{Error, Output, Result, context};

use crate::{html, markdown, text};

const DEFAULT_LENGTH: usize = 5000;
/// How much of a page is read.
const MAX_PAGE: usize = 8 << 20;
/// Output kept free for the note that says where to go on.
const NOTE_ROOM: usize = 200;
/// How many times a page may send its reader on by `<meta http-equiv="refresh">`.
const MAX_REFRESHES: usize = 3;
/// The most seconds after which such a refresh counts as a redirect.
const MAX_DELAY: f64 = 5.0;

/// Fetches a web page and returns its main content as Markdown. Other text comes back as it is, and a picture as a
/// picture. A long page is cut, and a note then gives the start_index from which to go on.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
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
    load(&arguments.url, &arguments, MAX_REFRESHES)
}

fn load(url: &str, arguments: &Arguments, refreshes: usize) -> Result<Output> {
    let request = Request::get(url)?.header("accept", "text/markdown, text/html;q=0.9, */*;q=0.8");
    let request = if arguments.raw == Some(true) { Request::get(url)? } else { request };
    let mut response = request.send()?.error_for_status()?;
    let bytes = response.read(MAX_PAGE)?;
    let complete = bytes.len() < MAX_PAGE;
    let content_type = response.header("content-type").unwrap_or_default();
    let media = text::media_type(content_type);

    let (url, is_pdf) = (response.url(), bytes.starts_with(b"%PDF-"));
    let decoded = text::decode(content_type, &bytes, complete).filter(|_| !is_pdf && !is_picture(&bytes));
    let Some(mut page) = decoded else {
        let media = if is_pdf { "application/pdf" } else { &media };
        return match complete.then(|| toolmoat_picture::show(bytes)).flatten() {
            Some(shown) => shown.map_err(|why| Error::failed(format!("{url} is {why}, so it is not shown"))),
            None => Err(Error::failed(format!("{url} is not text but {media:?}; http_request returns it in base64"))),
        };
    };
    drop(bytes);
    if arguments.raw != Some(true) && is_html(&media, &page) {
        let tree = html::parse(&page);
        page = markdown::render(&tree, url);
        if let Some((delay, next)) = refresh(&tree, url) {
            // A page that has something to say, or that stays for long, is shown even if it would move on.
            let is_redirect = refreshes > 0 && delay <= MAX_DELAY && page.len() < 1000;
            if let Some(Ok(output)) = is_redirect.then(|| load(next.as_str(), arguments, refreshes - 1)) {
                return Ok(output);
            }
            let failed = if is_redirect { ", which could not be fetched" } else { "" };
            page = format!("[This page sends its reader on to {next}{failed}]\n\n{page}");
        }
    }
    let count = |number: u64| usize::try_from(number).unwrap_or(usize::MAX);
    let (start, length) = (arguments.start_index.map_or(0, count), arguments.max_length.map_or(DEFAULT_LENGTH, count));
    excerpt(&text::redact(&page, complete), start, length, complete)
}

/// A server may call a picture text.
fn is_picture(bytes: &[u8]) -> bool {
    matches!(bytes, [0x89, b'P', b'N', b'G', ..] | [0xff, 0xd8, 0xff, ..])
        || (matches!(bytes, [b'G', b'I', b'F', b'8', ..] | [b'R', b'I', b'F', b'F', ..]) && bytes.contains(&0))
}

/// The delay after which, and the other page to which, `<meta http-equiv="refresh" content="0; url=…">` leads.
fn refresh(page: &html::Element, url: &Url) -> Option<(f64, Url)> {
    let is_refresh =
        |it: &html::Element| it.attribute("http-equiv").is_some_and(|it| it.eq_ignore_ascii_case("refresh"));
    let (delay, target) = page.find(&is_refresh).first()?.attribute("content")?.split_once([';', ','])?;
    let target =
        target.split_once('=').filter(|(key, _)| key.trim().eq_ignore_ascii_case("url")).map_or(target, |it| it.1);
    let next = url.join(target.trim().trim_matches(['\'', '"'])).ok()?;
    (matches!(next.scheme(), "http" | "https") && next != *url).then_some((delay.trim().parse().ok()?, next))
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
