//! `read_file`: text by lines, images as images, and anything else in a sentence.

use std::num::NonZeroU64;

use memchr::{memchr_iter, memrchr};
use schemars::JsonSchema;
use serde::Deserialize;
use toolmoat_sdk::workspace::{self, TextFile, View};
use toolmoat_sdk::{Error, Output, Result, context};

use crate::disk::Disk;
use crate::page::{self, counted};
use crate::{info, paths};

/// How much text to ask for at first when only some lines are wanted. Each further piece is twice as large.
const FIRST_PIECE: usize = 4096;
const MAX_PIECE: usize = 1024 * 1024;
const MAX_MORE_PATHS: usize = 100;

/// Reads a file, or several. Text comes back as it is, whatever its encoding and size. If there is more than
/// is shown, a second block gives the `offset` to go on from. PNG, JPEG, GIF and WebP files come back as images.
/// Credentials appear as [REDACTED:kind] and are intact in the file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadFile {
    /// The file, relative to the workspace root or absolute.
    path: String,
    /// The first line to read, counted from 1.
    offset: Option<u64>,
    /// The most lines to read. By default, as many as fit.
    limit: Option<NonZeroU64>,
    /// Reads this many lines from the end, in place of `offset`.
    tail: Option<NonZeroU64>,
    /// Where to start within the first line, in bytes counted from 1. For a line that is too long for one result.
    column: Option<u64>,
    /// Puts its number and a tab before each line. They are no part of the file: leave them out of an edit.
    #[serde(default)]
    line_numbers: bool,
    /// Further text files to read in the same call, each under a heading. At most 100.
    #[serde(default)]
    more_paths: Vec<String>,
}

/// A part of a file's text, and what to say about the rest.
struct Excerpt {
    text: String,
    note: Option<String>,
    /// The room, and not `limit`, ended it.
    is_cut: bool,
}

pub fn read_file(args: ReadFile) -> Result<Output> {
    let (view, path) = (workspace::open(), paths::meant(&args.path));
    if !args.more_paths.is_empty() {
        return several(&view, &args);
    }
    let file = open(&view, &path)?;
    if file.encoding().is_none() || is_pdf(&view, &path) {
        return binary(&view, &path, file.size());
    }
    let Excerpt { text, note, is_cut } = excerpt(&view, &path, file, &args, context::output_limit(), page::room())?;
    Ok(note.into_iter().fold(Output::new().truncated(is_cut).text(text), Output::text))
}

/// A PDF may start with enough text to pass for it.
fn is_pdf(view: &View, path: &str) -> bool {
    let media_type = || info::media_type(&Disk::open()?, &view.locate(path)?);
    path.to_ascii_lowercase().ends_with(".pdf") && media_type().is_ok_and(|it| it == "application/pdf")
}

/// Each file gets an equal share of the room that those before it left. One that fails does not stop the others.
fn several(view: &View, args: &ReadFile) -> Result<Output> {
    if args.more_paths.len() > MAX_MORE_PATHS {
        return Err(Error::invalid(format!("`more_paths` may name at most {MAX_MORE_PATHS} files")));
    }
    let all: Vec<_> = [&args.path].into_iter().chain(&args.more_paths).map(|path| paths::meant(path)).collect();
    let (mut output, mut room, mut was_cut, mut failures) = (Output::new(), page::room(), false, Vec::new());
    for (index, path) in all.iter().enumerate() {
        let heading = format!("==> {} <==\n", paths::show(path));
        let share = (room / (all.len() - index)).saturating_sub(heading.len() + 128).max(1);
        let read = open(view, path).and_then(|file| match file.encoding().filter(|_| !is_pdf(view, path)) {
            Some(_) => excerpt(view, path, file, args, share, share),
            None => Ok(Excerpt { text: "[Not text: read it by itself.]".to_owned(), note: None, is_cut: false }),
        });
        let body = match read {
            Ok(Excerpt { text, note, is_cut }) => {
                was_cut |= is_cut;
                let line_end = if note.is_none() || text.ends_with('\n') { "" } else { "\n" };
                text + line_end + &note.unwrap_or_default()
            }
            Err(error) => {
                let body = format!("[Not read: {error}]");
                failures.push(error);
                body
            }
        };
        room = room.saturating_sub(heading.len() + body.len());
        output = output.text(heading + &body);
    }
    if failures.len() == all.len() { Err(failures.swap_remove(0)) } else { Ok(output.truncated(was_cut)) }
}

/// The lines that `args` ask for, if they are within `limit` bytes. Otherwise as many as fit in `room`.
fn excerpt(view: &View, path: &str, mut file: TextFile, args: &ReadFile, limit: usize, room: usize) -> Result<Excerpt> {
    let first = match (args.tail, args.offset) {
        (Some(_), Some(2..)) => return Err(Error::invalid("give either `tail` or `offset`, not both")),
        (Some(tail), _) => {
            let lines = count_lines(view, path, &file)?;
            file = open(view, path)?;
            lines.saturating_sub(tail.get()) + 1
        }
        (None, offset) => offset.unwrap_or(1).max(1),
    };
    let passed = if first > 1 { file.skip_lines(first - 1)? } else { 0 };
    let column = args.column.unwrap_or(1).max(1);
    let most = args.limit.or(args.tail).map_or(u64::MAX, NonZeroU64::get);
    let text = gather(&file, skip_columns(&file, column)?, most, limit)?;
    if text.is_empty() && first > 1 {
        let lines = passed + u64::from(has_open_line(view, path, &file)?);
        let text = format!("[Nothing at offset={first}: the file has {}.]", counted(lines, "line"));
        return Ok(Excerpt { text, note: None, is_cut: false });
    }
    Ok(present(text, Position { line: first, column }, most, (limit, room), args.line_numbers))
}

fn open(view: &View, path: &str) -> Result<TextFile> {
    view.open_text(path).map_err(|error| match error {
        workspace::Error::NotAFile(cause) if is_directory(view, path) => {
            Error::invalid(format!("{cause}; list_directory shows what is in it"))
        }
        other => paths::explain(view, path, other),
    })
}

fn is_directory(view: &View, path: &str) -> bool {
    let stat = view.locate(path).ok().zip(Disk::open().ok()).and_then(|(real, disk)| disk.stat(&real).ok());
    stat.is_some_and(|stat| stat.type_ == crate::disk::DescriptorType::Directory)
}

/// The number of lines in a file that was just opened, which this reads to its end.
pub fn count_lines(view: &View, path: &str, file: &TextFile) -> Result<u64> {
    Ok(file.skip_lines(u64::MAX)? + u64::from(has_open_line(view, path, file)?))
}

/// Whether the file ends in a line that has no line feed.
fn has_open_line(view: &View, path: &str, file: &TextFile) -> Result<bool> {
    let (line_feed, mark): (&[u8], &[u8]) = match file.encoding().as_deref() {
        Some("UTF-16LE") => (b"\n\0", b"\xff\xfe"),
        Some("UTF-16BE") => (b"\0\n", b"\xfe\xff"),
        Some("UTF-32LE") => (b"\n\0\0\0", b"\xff\xfe\0\0"),
        Some("UTF-32BE") => (b"\0\0\0\n", b"\0\0\xfe\xff"),
        _ => (b"\n", b"\xef\xbb\xbf"),
    };
    let size = file.size();
    let end = Disk::open()?.bytes(&view.locate(path)?, size.saturating_sub(4), size.min(4))?;
    let is_empty = size == 0 || (size == mark.len() as u64 && end == mark);
    Ok(!is_empty && !end.ends_with(line_feed))
}

/// Passes over the start of a line. Returns the character that was read last, if `column` falls inside it.
fn skip_columns(file: &TextFile, column: u64) -> Result<String> {
    let mut left = column - 1;
    while left > 0 {
        let piece = file.read(left.min(MAX_PIECE as u64) as u32)?;
        if piece.is_empty() || piece.contains('\n') {
            return Err(Error::invalid(format!("that line ends before column {column}; leave `column` out")));
        }
        let Some(rest) = left.checked_sub(piece.len() as u64) else { return Ok(piece) };
        left = rest;
    }
    Ok(String::new())
}

/// Adds to `text` until it holds more than `most` lines or than `limit` bytes, or the file ends.
fn gather(file: &TextFile, mut text: String, most: u64, limit: usize) -> Result<String> {
    let wanted = limit.saturating_add(1);
    let mut size = if most == u64::MAX { MAX_PIECE } else { FIRST_PIECE };
    let mut lines = 0;
    while text.len() < wanted && (lines < most || (lines == most && text.ends_with('\n'))) {
        let piece = file.read(size.min(wanted - text.len()) as u32)?;
        if piece.is_empty() {
            break;
        }
        lines += memchr_iter(b'\n', piece.as_bytes()).count() as u64;
        size = MAX_PIECE.min(size * 2);
        if text.is_empty() { text = piece } else { text.push_str(&piece) }
    }
    Ok(text)
}

#[derive(Clone, Copy)]
struct Position {
    line: u64,
    column: u64,
}

/// Cuts `text`, which starts at `start`, to `most` lines, and to `room` bytes if it would be over `limit`.
fn present(mut text: String, start: Position, most: u64, (limit, room): (usize, usize), numbered: bool) -> Excerpt {
    let Position { line: first, column } = start;
    let (mut limit, mut room) = (limit, room);
    if numbered {
        // The numbers take their share of the room.
        let mut used = 0;
        let lines = (first..).zip(text.split_inclusive('\n')).take_while(|(number, line)| {
            used += number.ilog10() as usize + 2 + line.len();
            used <= room
        });
        let fitting: usize = lines.map(|(_, line)| line.len()).sum();
        room = if fitting > 0 { fitting } else { room.saturating_sub(first.ilog10() as usize + 2).max(1) };
        limit = room;
    }
    let finish = |text: String, note, is_cut| {
        let with_numbers =
            || (first..).zip(text.split_inclusive('\n')).map(|(at, line)| format!("{at}\t{line}")).collect();
        Excerpt { text: if numbered { with_numbers() } else { text }, note, is_cut }
    };
    let last_line_feed = usize::try_from(most - 1).ok().and_then(|nth| memchr_iter(b'\n', text.as_bytes()).nth(nth));
    let asked = last_line_feed.map_or(text.len(), |at| at + 1);
    if asked == text.len() && asked <= limit {
        return finish(text, None, false);
    }
    let room = text.ceil_char_boundary(room).min(asked);
    let line_end = memrchr(b'\n', &text.as_bytes()[..room]);
    text.truncate(line_end.map_or(room, |at| at + 1));
    let next = first + memchr_iter(b'\n', text.as_bytes()).count() as u64;
    let note = match line_end {
        Some(_) => format!("[Lines {first} to {}. There are more: go on with offset={next}.]", next - 1),
        None => format!("[Line {first} is cut: go on with offset={first} and column={}.]", column + room as u64),
    };
    let is_cut = text.len() < asked;
    finish(text, Some(note), is_cut)
}

fn binary(view: &View, path: &str, size: u64) -> Result<Output> {
    let real = view.locate(path)?;
    let media_type = info::media_type(&Disk::open()?, &real)?;
    let limit = context::limit("image").unwrap_or(u64::MAX);
    let why = match media_type {
        "image/png" | "image/jpeg" | "image/gif" | "image/webp" if size <= limit => {
            match toolmoat_picture::show(view.read(path)?.contents) {
                Some(Ok(output)) => return Ok(output),
                Some(Err(why)) => why.to_owned(),
                None => "a binary file".to_owned(),
            }
        }
        "image/png" | "image/jpeg" | "image/gif" | "image/webp" => format!("an image over the limit of {limit} bytes"),
        _ => "a binary file".to_owned(),
    };
    Ok(Output::new()
        .text(format!("[{real:?} is {why} ({media_type}, {}), so it is not shown.]", counted(size, "byte"))))
}
