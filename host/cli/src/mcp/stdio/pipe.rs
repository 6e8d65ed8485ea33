//! Standard input and output as a line of text at a time, with no buffer between a reply and its client.

use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::AsFd;
use std::sync::Mutex;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::escape;
use crate::mcp::lock;
use crate::mcp::skim::Skim;

/// What one read takes in.
const READ_SIZE: usize = 64 << 10;
/// A buffer that grew past this is given back after its message. A reply of this size fits the pipe in one write.
const KEPT_SIZE: usize = 512 << 10;

pub enum Line<'a> {
    Whole(&'a [u8]),
    /// It was over the limit, and has been read to its end and dropped.
    TooLong(Skim),
}

pub struct Lines {
    input: BufReader<Input>,
    line: Vec<u8>,
    limit: usize,
}

impl Lines {
    pub fn new(limit: usize) -> Self {
        Self { input: BufReader::with_capacity(READ_SIZE, Input), line: Vec::new(), limit }
    }

    /// The next line, with its line break, or `None` at the end of the input.
    pub fn next(&mut self) -> Option<Line<'_>> {
        self.line.shrink_to(KEPT_SIZE);
        if !self.fill(self.limit.saturating_add(1)) {
            return None;
        }
        if self.line.len() <= self.limit || self.line.ends_with(b"\n") {
            return Some(Line::Whole(&self.line));
        }
        let mut skim = Skim::of(&self.line);
        while !self.line.ends_with(b"\n") && self.fill(READ_SIZE) {
            skim.push(&self.line);
        }
        Some(Line::TooLong(skim))
    }

    /// Reads to the next line break, or `most` bytes. An input that fails has ended.
    fn fill(&mut self, most: usize) -> bool {
        self.line.clear();
        self.input.by_ref().take(most as u64).read_until(b'\n', &mut self.line).is_ok_and(|read| read > 0)
    }
}

struct Input;

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let stdin = rustix::stdio::stdin();
        patiently(stdin, PollFlags::IN, || rustix::io::read(stdin, &mut *buffer))
    }
}

/// The only writer of standard output while the server runs.
pub struct Outbox {
    line: Mutex<Vec<u8>>,
    broken: CancellationToken,
}

impl Outbox {
    pub fn new() -> Self {
        // Only a pipe has a size, and a smaller one costs only time.
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(rustix::stdio::stdout(), KEPT_SIZE);
        Self { line: Mutex::default(), broken: CancellationToken::new() }
    }

    /// Writes one message. This waits for a client that is slow to read, and so in the end does the reading.
    pub fn send(&self, message: &impl Serialize) {
        self.send_with(message, "");
    }

    /// Writes a result whose first block of text was left empty, with `text` in that place.
    pub fn send_with(&self, message: &impl Serialize, text: &str) {
        let mut line = lock(&self.line);
        if serde_json::to_writer(&mut *line, message).is_ok() {
            escape::fill(&mut line, text);
            line.push(b'\n');
            if write_all(&line).is_err() {
                self.broken.cancel();
            }
        }
        line.clear();
        line.shrink_to(KEPT_SIZE);
    }

    /// Waits until a write has failed.
    pub async fn broken(&self) {
        self.broken.cancelled().await;
    }

    /// Whether the other end is still open.
    pub fn has_reader(&self) -> bool {
        let stdout = rustix::stdio::stdout();
        let mut watched = [PollFd::new(&stdout, PollFlags::OUT)];
        _ = poll(&mut watched, Some(&Timespec::default()));
        !watched[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
    }
}

fn write_all(mut bytes: &[u8]) -> io::Result<()> {
    let stdout = rustix::stdio::stdout();
    while !bytes.is_empty() {
        match patiently(stdout, PollFlags::OUT, || rustix::io::write(stdout, bytes))? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            written => bytes = &bytes[written..],
        }
    }
    Ok(())
}

/// Repeats `transfer` until it gets somewhere. A parent may hand down a descriptor that does not block.
fn patiently(
    descriptor: impl AsFd,
    ready: PollFlags,
    mut transfer: impl FnMut() -> Result<usize, Errno>,
) -> io::Result<usize> {
    loop {
        match transfer() {
            Err(Errno::INTR) => {}
            Err(Errno::AGAIN) => _ = poll(&mut [PollFd::new(&descriptor, ready)], None),
            done => return Ok(done?),
        }
    }
}
