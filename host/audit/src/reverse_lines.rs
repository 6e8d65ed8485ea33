//! Reads the lines of a file from its end, so that the cost of a look at the last ones does not grow with the log.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use crate::format::MAX_LINE;

/// Reads start small, since a writer wants one line, and grow to this.
const MAX_READ: usize = 256 * 1024;

pub(crate) struct ReverseLines<'a> {
    file: &'a File,
    buffer: Vec<u8>,
    /// Where `buffer` starts in the file.
    start: u64,
    /// How much of `buffer` is still to be returned. `None` once the first line of the file has been.
    left: Option<usize>,
    next_read: usize,
}

impl<'a> ReverseLines<'a> {
    pub fn new(file: &'a File, end: u64) -> Self {
        Self { file, buffer: Vec::new(), start: end, left: Some(0), next_read: 2048 }
    }

    /// The line before the one last returned, with its offset. The first is what follows the last newline, which is
    /// empty in a whole log. A line of more than [`MAX_LINE`] bytes comes in pieces.
    pub fn previous(&mut self) -> io::Result<Option<(u64, &[u8])>> {
        while let Some(left) = self.left {
            let begin = match memchr::memrchr(b'\n', &self.buffer[..left]) {
                Some(newline) => newline + 1,
                None if self.start == 0 || left > MAX_LINE => 0,
                None => {
                    self.read_more(left)?;
                    continue;
                }
            };
            self.left = begin.checked_sub(1).or((self.start > 0).then_some(0));
            return Ok(Some((self.start + begin as u64, &self.buffer[begin..left])));
        }
        Ok(None)
    }

    fn read_more(&mut self, left: usize) -> io::Result<()> {
        let mut earlier = vec![0; self.start.min(self.next_read as u64) as usize];
        self.start -= earlier.len() as u64;
        self.file.read_exact_at(&mut earlier, self.start)?;
        earlier.extend_from_slice(&self.buffer[..left]);
        (self.left, self.buffer) = (Some(earlier.len()), earlier);
        self.next_read = MAX_READ.min(self.next_read * 4);
        Ok(())
    }
}
