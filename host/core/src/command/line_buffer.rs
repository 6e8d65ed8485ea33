//! [`LineBuffer`]: cuts what a process prints at the ends of lines.

/// Bytes of an unfinished line that wait for its end. A longer one is passed on as it is.
const MAX_PARTIAL: usize = 64 << 10;

/// The unfinished last line of one stream.
#[derive(Default)]
pub struct LineBuffer(Vec<u8>);

impl LineBuffer {
    /// Takes the next bytes of the stream, and returns the lines that are now complete.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.0.extend_from_slice(bytes);
        let whole = memchr::memrchr(b'\n', &self.0).map_or(0, |end| end + 1);
        let rest = if self.0.len() - whole > MAX_PARTIAL { Vec::new() } else { self.0.split_off(whole) };
        std::mem::replace(&mut self.0, rest)
    }

    /// Ends the unfinished line, if there is one, and returns it.
    pub fn finish(&mut self) -> Vec<u8> {
        if self.0.is_empty() { Vec::new() } else { self.push(b"\n") }
    }
}
