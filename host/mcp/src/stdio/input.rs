//! Reads the client's lines, in bounded memory and with no thread of its own.
//!
//! The descriptor keeps the blocking mode that it came with, since a shell or a parent may share it. So each read
//! follows a `poll` that says that it will not block.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind};
use std::os::fd::OwnedFd;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tokio::net::unix::pipe;
use tokio_util::sync::CancellationToken;

use crate::skim::Skim;

/// What one read takes in.
const READ_SIZE: usize = 64 << 10;

pub enum Line {
    /// With its line break, if it has one.
    Whole(Vec<u8>),
    /// It is over the limit, so only what [`Skim`] finds in it is kept.
    TooLong(Skim),
}

impl Line {
    /// Adds the next part of the line. `limit` does not count the line break.
    fn push(&mut self, part: &[u8], limit: usize) {
        match self {
            Self::Whole(line) if line.len() + part.strip_suffix(b"\n").unwrap_or(part).len() <= limit => {
                line.extend_from_slice(part);
            }
            Self::Whole(line) => {
                let mut skim = Skim::of(line);
                skim.push(part);
                *self = Self::TooLong(skim);
            }
            Self::TooLong(skim) => skim.push(part),
        }
    }
}

pub struct Input {
    /// A copy of the descriptor that is only watched, so it may as well be a socket or a terminal.
    /// `None` for what the runtime cannot watch, such as a regular file, which is always ready.
    readiness: Option<pipe::Receiver>,
    reader: BufReader<File>,
    limit: usize,
    /// The part of the next line that has arrived.
    partial: Option<Line>,
    ended: CancellationToken,
}

impl Input {
    /// `ended` is cancelled once every line has been taken. This needs a runtime's context.
    pub fn new(descriptor: OwnedFd, limit: usize, ended: CancellationToken) -> Self {
        let readiness = descriptor.try_clone().and_then(pipe::Receiver::from_owned_fd_unchecked).ok();
        Self { readiness, reader: BufReader::with_capacity(READ_SIZE, descriptor.into()), limit, partial: None, ended }
    }

    /// The next line, or `None` at the end of the input. Dropping the future loses nothing.
    pub async fn next_line(&mut self) -> Option<Line> {
        while !self.ended.is_cancelled() {
            if self.reader.buffer().is_empty() {
                self.readable().await;
            }
            let buffered = match self.reader.fill_buf() {
                Err(error) if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock) => continue,
                // An input that fails has ended.
                read => read.unwrap_or_default(),
            };
            if buffered.is_empty() {
                if self.partial.is_some() {
                    return self.partial.take();
                }
                self.ended.cancel();
                break;
            }
            let line_end = memchr::memchr(b'\n', buffered).map(|index| index + 1);
            let length = line_end.unwrap_or(buffered.len());
            self.partial.get_or_insert(Line::Whole(Vec::new())).push(&buffered[..length], self.limit);
            self.reader.consume(length);
            if line_end.is_some() {
                return self.partial.take();
            }
        }
        None
    }

    async fn readable(&self) {
        // An input that is always ready must still let the other tasks run.
        tokio::task::coop::consume_budget().await;
        let Some(readiness) = &self.readiness else { return };
        let has_input = || {
            let mut watched = [PollFd::new(self.reader.get_ref(), PollFlags::IN)];
            match rustix::io::retry_on_intr(|| poll(&mut watched, Some(&Timespec::default()))) {
                Ok(0) => Err(ErrorKind::WouldBlock.into()),
                _ => Ok(()),
            }
        };
        while readiness.readable().await.is_ok() && readiness.try_io(has_input).is_err() {}
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Seek, Write};

    use futures::FutureExt;

    use super::*;

    /// The line's text, or `None` if it was too long.
    fn text(line: Line) -> Option<String> {
        let Line::Whole(line) = line else { return None };
        Some(String::from_utf8(line).unwrap())
    }

    #[tokio::test]
    async fn a_file_is_split_into_lines_within_the_limit() {
        let mut file = tempfile::tempfile().unwrap();
        write!(file, "1234\n12345\n\n{}\nlast", "x".repeat(3 * READ_SIZE)).unwrap();
        file.rewind().unwrap();
        let ended = CancellationToken::new();
        let mut input = Input::new(file.into(), 4, ended.clone());
        for expected in [Some("1234\n"), None, Some("\n"), None, Some("last")] {
            assert_eq!(text(input.next_line().await.unwrap()).as_deref(), expected);
            assert!(!ended.is_cancelled());
        }
        assert!(input.next_line().await.is_none());
        assert!(ended.is_cancelled());
    }

    #[tokio::test]
    async fn half_a_line_neither_blocks_nor_is_lost() {
        let (reader, mut writer) = std::io::pipe().unwrap();
        let mut input = Input::new(reader.into(), 100, CancellationToken::new());
        writer.write_all(b"one\ntw").unwrap();
        assert_eq!(text(input.next_line().await.unwrap()).unwrap(), "one\n");
        assert!(input.next_line().now_or_never().is_none());
        writer.write_all(b"o\n").unwrap();
        assert_eq!(text(input.next_line().await.unwrap()).unwrap(), "two\n");
    }
}
