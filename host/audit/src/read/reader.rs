//! Reads the lines of a log in order, through its rotated files, while writers go on appending and rotating.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::entry::Entry;
use super::filter::Filter;
use crate::ambient::{self, FileId};
use crate::chain::content;
use crate::error::Error;
use crate::format::{MAX_LINE, VERSION};
use crate::reverse_lines::ReverseLines;

const BUFFER: usize = 256 * 1024;

/// A log that is open for reading.
pub struct Reader {
    path: PathBuf,
    current: Part,
    /// The rotated files that are still to be read, and then the file that the path named when they were listed.
    rotated: VecDeque<PathBuf>,
    live: Option<File>,
    line: Vec<u8>,
}

/// One file of a log, and how far it has been read.
struct Part {
    path: PathBuf,
    input: BufReader<File>,
    file_id: FileId,
    lines: u64,
    /// The length of a last line that had no newline.
    unfinished: usize,
    in_long_line: bool,
}

/// One line that is not empty.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Line<'a> {
    /// The file that holds it.
    pub file: &'a Path,
    /// Its number in that file, from 1, if the file was read from its start.
    pub number: u64,
    /// Its bytes without the line end, or the start of them if it is too long to be a record.
    pub bytes: &'a [u8],
    /// Whether the file ends in it, as when a writer is at work or was killed.
    pub unfinished: bool,
}

impl<'a> Line<'a> {
    /// The record on this line, or `None` if it holds none. A record of a newer version is an error.
    pub fn entry(&self) -> Result<Option<Entry<'a>>, Error> {
        let entry = Entry::parse(self.bytes).filter(|_| self.bytes.len() <= MAX_LINE);
        match entry.as_ref().and_then(|entry| entry.v.number()) {
            Some(version) if version > VERSION => Err(Error::Newer { path: self.file.to_owned(), version }),
            _ => Ok(entry),
        }
    }
}

impl Reader {
    /// Opens the log at `path`, at the start of its oldest rotated file.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let path = ambient::real_path(path);
        let (mut rotated, mut live) = list(&path).map_err(|cause| Error::read(&path, cause))?;
        let absent = || Error::read(&path, rustix::io::Errno::NOENT.into());
        let current = next_part(&path, &mut rotated, &mut live)?.ok_or_else(absent)?;
        Ok(Self { path, current, rotated, live, line: Vec::new() })
    }

    /// Moves a new reader on to the last `count` records that `filter` keeps, reading from the end of the log.
    pub fn skip_to_last(&mut self, mut count: u64, filter: &Filter) -> Result<(), Error> {
        if let Some(live) = self.live.take() {
            let mut part = Part::new(&self.path, live)?;
            if part.seek_to_last(&mut count, filter)? {
                (self.current, self.rotated) = (part, VecDeque::new());
                return Ok(());
            }
            self.live = Some(part.input.into_inner());
        }
        for index in (0..self.rotated.len()).rev() {
            let mut part = Part::open(&self.rotated[index])?;
            if part.seek_to_last(&mut count, filter)? {
                self.current = part;
                self.rotated.drain(..=index);
                return Ok(());
            }
        }
        self.current.seek_to_last(&mut count, filter).map(drop)
    }

    /// The next line, or `None` at the end of what the log holds now.
    pub fn next_line(&mut self) -> Result<Option<Line<'_>>, Error> {
        loop {
            if !self.current.read_line(&mut self.line).map_err(|cause| Error::read(&self.current.path, cause))? {
                let Some(next) = next_part(&self.path, &mut self.rotated, &mut self.live)? else { return Ok(None) };
                self.current = next;
            } else if !content(&self.line).is_empty() {
                let Part { path, lines, unfinished, .. } = &self.current;
                return Ok(Some(Line {
                    file: path,
                    number: *lines,
                    bytes: content(&self.line),
                    unfinished: *unfinished > 0,
                }));
            }
        }
    }

    /// After the end was reached, looks for more: in this file, and in those that have taken its place since.
    /// An unfinished last line will be read again.
    pub fn refresh(&mut self) -> Result<(), Error> {
        self.look_again().map_err(|cause| Error::read(&self.path, cause))
    }

    fn look_again(&mut self) -> io::Result<()> {
        let part = &mut self.current;
        let unfinished = std::mem::take(&mut part.unfinished) as u64;
        let position = part.input.stream_position()? - unfinished;
        let was_cut = part.input.get_ref().metadata()?.len() < position;
        part.input.seek(SeekFrom::Start(if was_cut { 0 } else { position }))?;
        if ambient::look_up(&self.path)?.is_none_or(|now| FileId::of(&now) == part.file_id) {
            return Ok(());
        }
        (self.rotated, self.live) = list(&self.path)?;
        let is_current = |path| ambient::look_up(path).ok().flatten().is_some_and(|it| FileId::of(&it) == part.file_id);
        let read =
            self.rotated.iter().map(PathBuf::as_path).rposition(is_current).map_or(self.rotated.len(), |at| at + 1);
        self.rotated.drain(..read);
        Ok(())
    }
}

/// The live file is opened first. If it is rotated meanwhile, it and all newer files are dropped from the list.
fn list(path: &Path) -> io::Result<(VecDeque<PathBuf>, Option<File>)> {
    let live = match ambient::open_to_read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        opened => Some(opened?),
    };
    let mut rotated: VecDeque<_> = ambient::archives(path)?.into_iter().map(|(_, path)| path).collect();
    if let Some(live) = &live {
        let file_id = FileId::of(&live.metadata()?);
        let is_live =
            |path: &PathBuf| ambient::look_up(path).ok().flatten().is_some_and(|it| FileId::of(&it) == file_id);
        rotated.truncate(rotated.iter().rposition(is_live).unwrap_or(rotated.len()));
    }
    Ok((rotated, live))
}

fn next_part(path: &Path, rotated: &mut VecDeque<PathBuf>, live: &mut Option<File>) -> Result<Option<Part>, Error> {
    match rotated.pop_front() {
        Some(path) => Part::open(&path).map(Some),
        None => live.take().map(|file| Part::new(path, file)).transpose(),
    }
}

impl Part {
    fn open(path: &Path) -> Result<Self, Error> {
        Self::new(path, ambient::open_to_read(path).map_err(|cause| Error::read(path, cause))?)
    }

    fn new(path: &Path, file: File) -> Result<Self, Error> {
        let file_id = FileId::of(&file.metadata().map_err(|cause| Error::read(path, cause))?);
        let mut input = BufReader::with_capacity(BUFFER, file);
        let (format, remedy) = match input.fill_buf().map_err(|cause| Error::read(path, cause))? {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{', 0, b'"', 0, ..] | [0, b'{', 0, b'"', ..] => {
                ("in UTF-16", "use the original file, or convert this one to UTF-8")
            }
            [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => ("compressed", "decompress it first"),
            _ => {
                return Ok(Self {
                    path: path.to_owned(),
                    input,
                    file_id,
                    lines: 0,
                    unfinished: 0,
                    in_long_line: false,
                });
            }
        };
        Err(Error::Format { path: path.to_owned(), format, remedy })
    }

    /// Reads a line without its newline, or returns false at the end.
    fn read_line(&mut self, line: &mut Vec<u8>) -> io::Result<bool> {
        line.clear();
        // Whatever follows an unfinished line is the rest of it, or has replaced it.
        if self.unfinished > 0 {
            return Ok(false);
        }
        if std::mem::take(&mut self.in_long_line) {
            self.input.skip_until(b'\n')?;
        }
        let length = self.input.by_ref().take(2 * MAX_LINE as u64).read_until(b'\n', line)?;
        if line.pop_if(|byte| *byte == b'\n').is_none() {
            self.in_long_line = length == 2 * MAX_LINE;
            self.unfinished = if self.in_long_line { 0 } else { length };
        }
        self.lines += u64::from(length > 0);
        Ok(length > 0)
    }

    /// Goes back over `count` kept records. Returns false, at the start of the file, if it holds fewer.
    fn seek_to_last(&mut self, count: &mut u64, filter: &Filter) -> Result<bool, Error> {
        let failed = |cause| Error::read(&self.path, cause);
        let size = self.input.seek(SeekFrom::End(0)).map_err(failed)?;
        let (mut lines, mut start) = (ReverseLines::new(self.input.get_ref(), size), None);
        while start.is_none()
            && let Some((offset, bytes)) = lines.previous().map_err(failed)?
        {
            let line = Line { file: &self.path, number: 0, bytes: content(bytes), unfinished: false };
            let is_kept = line.entry()?.is_some_and(|entry| filter.keeps(&entry));
            *count = count.saturating_sub(u64::from(is_kept));
            start = (*count == 0).then_some(offset);
        }
        self.input.seek(SeekFrom::Start(start.unwrap_or(0))).map_err(failed)?;
        Ok(start.is_some())
    }
}
