//! What a server prints for its operator, redacted before any of it is dropped.

use toolmoat_core::command::LineBuffer;
use toolmoat_redact::{Redactor, Stream};

/// The bytes that are kept from one call to the next: the latest.
const MAX_KEPT: usize = 16 << 10;

pub struct Log {
    /// The redactor sees whole lines, so that [`take`](Self::take) cuts no credential in two.
    partial: LineBuffer,
    redaction: Stream,
    kept: Vec<u8>,
}

impl Log {
    pub fn new(redactor: &Redactor) -> Self {
        Self { partial: LineBuffer::default(), redaction: redactor.through_escapes().stream(), kept: Vec::new() }
    }

    /// Adds bytes of standard error.
    pub fn push(&mut self, bytes: &[u8]) {
        self.redaction.push(&self.partial.push(bytes), &mut self.kept);
        self.trim();
    }

    /// Adds a line from elsewhere.
    pub fn push_line(&mut self, line: &[u8]) {
        self.redaction.push(line, &mut self.kept);
        self.redaction.push(b"\n", &mut self.kept);
        self.trim();
    }

    /// The lines since the last time.
    pub fn take(&mut self) -> Vec<String> {
        self.redaction.finish(&mut self.kept);
        self.trim();
        let kept = std::mem::take(&mut self.kept);
        String::from_utf8_lossy(&kept).lines().filter(|line| !line.trim().is_empty()).map(str::to_owned).collect()
    }

    fn trim(&mut self) {
        self.kept.drain(..self.kept.len().saturating_sub(MAX_KEPT));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_is_masked_wherever_a_call_ends() {
        let line = ["key AKIA", "T4MB7XQ2", "L6ZC3VRN\n"].concat();
        for cut in 0..line.len() {
            let mut log = Log::new(&Redactor::builtin());
            let taken = [&line[..cut], &line[cut..]].map(|part| {
                log.push(part.as_bytes());
                log.take()
            });
            assert_eq!(taken.concat(), ["key [REDACTED:aws-access-key]"]);
        }
    }

    #[test]
    fn the_latest_lines_are_kept() {
        let mut log = Log::new(&Redactor::builtin());
        (0..MAX_KEPT).for_each(|number| log.push(format!("line {number}\n").as_bytes()));
        let lines = log.take();
        assert!(lines.concat().len() <= MAX_KEPT);
        assert_eq!(lines.last(), Some(&format!("line {}", MAX_KEPT - 1)));
    }
}
