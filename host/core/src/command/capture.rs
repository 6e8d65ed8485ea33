//! Keeps the start and the end of what a command prints, in bounded memory. It is redacted before it is cut, so
//! that no cut splits a credential.

use std::collections::VecDeque;

use toolmoat_redact::{Redactor, Stream};
use toolmoat_text::Decoder;

use super::lines::Lines;

/// Room for the line that says how much was left out.
const NOTICE: usize = 64;

/// One of a command's two outputs.
pub(super) struct Capture {
    /// Redacts the bytes as they were printed, because a wrong guess of their encoding can garble a credential.
    raw_redactor: Stream,
    decoder: Decoder,
    text: String,
    /// Redacts the text, in which a credential that was printed as UTF-16 first shows.
    redactor: Stream,
    redacted: Vec<u8>,
    /// The most bytes kept at each end.
    half: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    /// All of it, in case the middle is left out.
    whole: Lines,
    dropped: u64,
    printed: u64,
}

/// Both outputs, as text.
pub(super) struct Printed {
    pub(super) texts: [String; 2],
    pub(super) truncated: bool,
    pub(super) redactions: usize,
    /// Standard output and then standard error, with nothing left out in the middle.
    pub(super) whole: Lines,
}

impl Capture {
    pub(super) fn new(redactor: &Redactor, limit: usize) -> Self {
        let (text, redacted, head, tail) = Default::default();
        let (raw_redactor, decoder, redactor) = (redactor.stream(), Decoder::new(Some("utf-8")), redactor.stream());
        Self {
            raw_redactor,
            decoder,
            text,
            redactor,
            redacted,
            half: limit.div_ceil(2),
            head,
            tail,
            whole: Lines::default(),
            dropped: 0,
            printed: 0,
        }
    }

    pub(super) fn printed(&self) -> u64 {
        self.printed
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.printed += bytes.len() as u64;
        self.decode(bytes, false);
    }

    fn decode(&mut self, bytes: &[u8], last: bool) {
        self.text.clear();
        self.raw_redactor.push(bytes, &mut self.redacted);
        if last {
            self.raw_redactor.finish(&mut self.redacted);
        }
        self.decoder.decode(&self.redacted, last, &mut self.text);
        self.redacted.clear();
        self.redactor.push(self.text.as_bytes(), &mut self.redacted);
        if last {
            self.redactor.finish(&mut self.redacted);
        }
        self.keep();
    }

    fn keep(&mut self) {
        self.whole.push(&self.redacted);
        let (head, rest) = self.redacted.split_at(self.redacted.len().min(self.half - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(self.half);
        self.tail.drain(..excess);
        self.dropped += excess as u64;
        self.redacted.clear();
    }

    /// What was kept, and where in it bytes are missing.
    fn into_text(mut self) -> (String, Option<usize>, u64) {
        if self.dropped == 0 {
            self.head.extend(self.tail);
            return (String::from_utf8_lossy(&self.head).into_owned(), None, 0);
        }
        let head = String::from_utf8_lossy(&self.head);
        (format!("{head}{}", String::from_utf8_lossy(self.tail.make_contiguous())), Some(head.len()), self.dropped)
    }
}

/// Fits both outputs into `room` bytes. The shorter one gets up to half, and the longer one the rest.
pub(super) fn finish(mut captures: [Capture; 2], room: usize) -> Printed {
    for capture in &mut captures {
        capture.decode(&[], true);
    }
    let redactions = captures.iter().map(|capture| capture.raw_redactor.count() + capture.redactor.count()).sum();
    let mut whole = std::mem::take(&mut captures[0].whole);
    whole.append(&captures[1].whole);
    let [stdout, stderr] = captures.map(Capture::into_text);
    let share = |other: &str| room - other.len().min(room / 2);
    let shares = [share(&stderr.0), share(&stdout.0)];
    let [(stdout, first), (stderr, second)] = [shorten(stdout, shares[0]), shorten(stderr, shares[1])];
    Printed { texts: [stdout, stderr], truncated: first || second, redactions, whole }
}

/// Leaves out the middle, by whole lines where one ends nearby. Says whether it had to.
fn shorten((text, gap, dropped): (String, Option<usize>, u64), room: usize) -> (String, bool) {
    if gap.is_none() && text.len() <= room {
        return (text, false);
    }
    let each = room.saturating_sub(NOTICE) / 2;
    let head = &text[..text.floor_char_boundary(each.min(gap.unwrap_or(each)))];
    let tail = &text[text.ceil_char_boundary(text.len().saturating_sub(each).max(gap.unwrap_or(0)))..];
    let head = head.rfind('\n').filter(|end| *end >= each * 3 / 4).map_or(head, |end| &head[..=end]);
    let tail = tail.find('\n').filter(|end| *end <= each / 4).map_or(tail, |end| &tail[end + 1..]);
    let missing = dropped + (text.len() - head.len() - tail.len()) as u64;
    let line_break = if head.is_empty() || head.ends_with('\n') { "" } else { "\n" };
    (format!("{head}{line_break}[{missing} bytes left out at the `output` limit]\n{tail}"), true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_in_whichever_encoding_the_output_is_taken_for() {
        let secret = "pässwort-0123456789";
        let redactor = Redactor::builtin().with_secrets([("desk", secret)]).unwrap();
        let utf16 = format!("\u{feff}is {secret}\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for printed in [[b"Ren\xe9: ", secret.as_bytes()].concat(), utf16] {
            let mut captures = [Capture::new(&redactor, 1000), Capture::new(&redactor, 1000)];
            captures[0].push(&printed);
            let Printed { texts: [stdout, _], redactions, .. } = finish(captures, 1000);
            assert_eq!((stdout.contains("0123456789"), redactions), (false, 1), "{stdout}");
        }
    }
}
