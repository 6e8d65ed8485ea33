//! `edit_file`: replaces exact pieces of text, and leaves every other byte of the file as it was.
//!
//! Text is matched against what `read_file` shows, so a failed or a dry edit tells nothing about a credential.

mod codec;
mod diff;
mod form;
mod shown;
mod splice;

use std::ops::Range;

use memchr::{memchr_iter, memmem};
use schemars::JsonSchema;
use serde::Deserialize;
use toolmoat_sdk::workspace::{self, View};
use toolmoat_sdk::{Error, ErrorKind, Output, Result};

use self::codec::Codec;
pub use self::form::Form;
use self::shown::Shown;
use crate::{page, paths};

const MAX_EDITS: usize = 1000;
/// How many places an ambiguous match names.
const PLACES: usize = 10;
/// The most bytes of the file that an error quotes.
const QUOTED: usize = 2000;

/// Replaces pieces of text in a file and returns a diff. Each `oldText` must occur exactly once, as read_file shows it.
/// Edits apply in order, all of them or none. The file keeps its encoding, line ends and permissions, and a
/// [REDACTED:kind] marker that stays in the text keeps its credential.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct EditFile {
    /// The file, relative to the workspace root or absolute.
    path: String,
    /// Each one sees the result of those before it.
    edits: Vec<Edit>,
    /// Shows the diff and changes nothing.
    #[serde(default)]
    dry_run: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Edit {
    /// The text to replace, with its exact spacing, and with enough around it to be unique.
    old_text: String,
    /// What takes its place, as it stands.
    new_text: String,
    /// Replaces every occurrence.
    #[serde(default)]
    replace_all: bool,
}

pub fn edit_file(args: EditFile) -> Result<Output> {
    let view = workspace::open();
    let path = paths::locate(&view, &paths::meant(&args.path))?;
    if !(1..=MAX_EDITS).contains(&args.edits.len()) {
        return Err(Error::invalid(format!("give from 1 to {MAX_EDITS} edits")));
    }
    if args.dry_run {
        // No file has this version, so nothing is written, but the host judges the write first.
        match view.replace(&path, &[], &workspace::Expected::Version(String::new())) {
            Ok(()) | Err(workspace::Error::Changed(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    let change = |bytes| edit(&view, &path, bytes, &args.edits);
    let mut diff = if args.dry_run { change(view.read(&path)?.contents)?.1 } else { workspace::update(&path, change)? };
    if diff.is_empty() {
        return Ok(Output::new().text("[The edits leave the file as it is.]"));
    }
    let is_cut = diff.len() > page::room();
    diff.truncate(diff.floor_char_boundary(page::room()));
    let output = Output::new().truncated(is_cut).text(diff);
    Ok(match (args.dry_run, is_cut) {
        (false, false) => output,
        (false, true) => output.text("[Every edit was made, but the diff is cut. read_file shows the result.]"),
        (true, false) => output.text("[A dry run: nothing was written.]"),
        (true, true) => output.text("[A dry run: nothing was written. The diff is cut; try fewer edits at a time.]"),
    })
}

/// The new bytes of the file, and the diff.
fn edit(view: &View, path: &str, bytes: Vec<u8>, edits: &[Edit]) -> Result<(Vec<u8>, String)> {
    let codec = Codec::of(view, path, &bytes)?;
    let original = Shown::new(codec, bytes);
    let mut latest = None;
    for (index, edit) in edits.iter().enumerate() {
        let numbered = |error: Error| {
            let which =
                if edits.len() > 1 { format!("edit {} of {}: ", index + 1, edits.len()) } else { String::new() };
            Error::new(error.kind(), format!("{path:?} was not changed: {which}{error}"))
        };
        latest = Some(apply(latest.as_ref().unwrap_or(&original), edit).map_err(numbered)?);
    }
    if latest.as_ref().is_some_and(|new| !new.secrets.is_empty() && !codec::read_alike(original.bytes(), new.bytes())) {
        let why = "the file would pass for another encoding, in which its credentials would not be recognised";
        return Err(Error::failed(format!("{path:?} was not changed: {why}; leave out NULs and byte-order marks")));
    }
    let diff = diff::unified(path, original.text(), latest.as_ref().unwrap_or(&original).text());
    Ok((latest.unwrap_or(original).into_bytes(), diff))
}

fn apply(file: &Shown, edit: &Edit) -> Result<Shown> {
    let (old, new) = (file.as_shown(&edit.old_text), file.as_shown(&edit.new_text));
    let starts = find(file.text(), &old, edit.replace_all)?;
    splice::replace(file, &starts, &old, &new)
}

/// Where `old` starts in `text`.
fn find(text: &str, old: &str, all: bool) -> Result<Vec<usize>> {
    if old.is_empty() && !text.is_empty() {
        return Err(Error::invalid("oldText is empty; to insert, replace a neighbouring line with itself and the new"));
    }
    let finder = memmem::Finder::new(old);
    let Some(first) = finder.find(text.as_bytes()) else { return Err(absent(text, old)) };
    if all {
        return Ok(finder.find_iter(text.as_bytes()).collect());
    }
    // Occurrences that overlap are ambiguous too.
    let next = |last: &usize| Some(last + 1 + finder.find(text.as_bytes().get(last + 1..)?)?);
    let starts: Vec<_> = std::iter::successors(Some(first), next).take(PLACES + 1).collect();
    if starts.len() == 1 {
        return Ok(starts);
    }
    let lines: Vec<_> = starts.iter().take(PLACES).map(|start| line_number(text, *start).to_string()).collect();
    let count = if starts.len() > PLACES { format!("more than {PLACES}") } else { starts.len().to_string() };
    let advice = "add the text around it to make it unique, or set replaceAll";
    Err(Error::conflict(format!("oldText occurs {count} times, at lines {}; {advice}", lines.join(", "))))
}

/// Says that `old` was not found, and quotes what comes nearest.
fn absent(text: &str, old: &str) -> Error {
    let message = match nearest(text, old) {
        Some(place) => {
            let quoted = &text[place.start..text.floor_char_boundary(place.end.min(place.start + QUOTED))];
            let squeezed = |text: &str| text.split_whitespace().collect::<String>();
            let how = if squeezed(quoted) == squeezed(old) { "differs only in spacing" } else { "comes nearest" };
            format!("oldText was not found. This text at line {} {how}:\n{quoted}", line_number(text, place.start))
        }
        None => {
            let parting = parting(text, old).unwrap_or_default();
            format!("oldText was not found{parting}; read the file again and copy the text exactly")
        }
    };
    Error::new(ErrorKind::NotFound, message)
}

/// Where the longest start of `old` that the text holds goes on otherwise, with unseen characters spelled out.
fn parting(text: &str, old: &str) -> Option<String> {
    const SHOWN: usize = 20;
    let ends: Vec<_> = old.char_indices().map(|(at, _)| at).skip(2).take(QUOTED).collect();
    let place = |end: usize| memmem::find(text.as_bytes(), &old.as_bytes()[..end]);
    let end = *ends[..ends.partition_point(|end| place(*end).is_some())].last()?;
    let at = place(end)? + end;
    let [has, wanted] = [&text[at..], &old[end..]].map(|rest| rest.chars().take(SHOWN).collect::<String>());
    let (start, line) = (&old[old.floor_char_boundary(end.saturating_sub(SHOWN))..end], line_number(text, at));
    Some(format!(": at line {line}, {start:?} is followed by {has:?}, not {wanted:?}"))
}

/// The run of as many lines as `old` has that agrees with it best, but for spacing.
fn nearest(text: &str, old: &str) -> Option<Range<usize>> {
    const COMPARED: usize = 20;
    let same = |a: &str, b: &str| a.split_whitespace().eq(b.split_whitespace());
    let wanted: Vec<_> = old.trim().lines().take(COMPARED).collect();
    let score = |start: usize| {
        let agreeing = text[start..].lines().zip(&wanted).filter(|(line, wanted)| same(line, wanted));
        agreeing.map(|(line, _)| line.trim().len()).sum::<usize>()
    };
    let starts = std::iter::once(0).chain(memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1));
    let (best, start) = starts.fold((0, 0), |best, start| std::cmp::max_by_key((score(start), start), best, |it| it.0));
    let length: usize = text[start..].split_inclusive('\n').take(old.trim().lines().count()).map(str::len).sum();
    (best > 0).then_some(start..start + length)
}

fn line_number(text: &str, at: usize) -> usize {
    memchr_iter(b'\n', &text.as_bytes()[..at]).count() + 1
}
