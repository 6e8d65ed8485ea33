//! Everything that the command line prints. Data goes to stdout, and remarks about it to stderr.
//!
//! Text from a tool, a component, a log or a file is untrusted. It passes through [`safe`], [`cell`], [`paint`] or
//! [`untrusted`], so that it cannot move the cursor, recolour the screen or pass for a line of ours.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use serde::Serialize;
pub use toolmoat_redact::printable as safe;

use crate::exit::Failure;

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const WARN: Style = AnsiColor::Yellow.on_default().bold();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

static COLOUR: LazyLock<bool> = LazyLock::new(|| AutoStream::choice(&io::stdout()) != ColorChoice::Never);
static CLOSED: AtomicBool = AtomicBool::new(false);

/// As [`safe`], on one line: for a name, or a cell of a table.
pub fn cell(text: &str) -> String {
    safe(text).replace('\n', "\\n").replace('\t', "\\t")
}

/// `text`, made [`safe`], in `style` if stdout shows colour. That follows the terminal, `NO_COLOR` and
/// `CLICOLOR_FORCE`.
pub fn paint(style: Style, text: impl Display) -> String {
    let text = text.to_string();
    if *COLOUR { format!("{style}{}{style:#}", safe(&text)) } else { safe(&text).into_owned() }
}

/// Prints one line, whose untrusted parts the caller has made [`safe`].
pub fn line(text: impl Display) -> Result<(), Failure> {
    bytes(format!("{text}\n").as_bytes())
}

/// Prints untrusted text: unchanged into a pipe or a file, and escaped, with a last line break, on a terminal.
pub fn untrusted(text: &str) -> Result<(), Failure> {
    if !io::stdout().is_terminal() || text.is_empty() {
        return bytes(text.as_bytes());
    }
    let text = text.replace("\r\n", "\n");
    line(safe(text.strip_suffix('\n').unwrap_or(&text)))
}

/// Prints one JSON value: on one line into a pipe or a file, and indented on a terminal.
pub fn json(value: &impl Serialize) -> Result<(), Failure> {
    if !io::stdout().is_terminal() {
        return line(serde_json::to_string(value)?);
    }
    // JSON lets C1 controls and direction marks stand as they are, and a terminal obeys them.
    line(toolmoat_text::printable_json(&serde_json::to_string_pretty(value)?))
}

/// Prints `bytes` as they are. A reader that has gone away, as `head` does, is no error: see [`closed`].
pub fn bytes(bytes: &[u8]) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => CLOSED.store(true, Ordering::Relaxed),
        Err(error) => return Err(Failure::failed(format!("cannot write to standard output: {error}"))),
        Ok(()) => {}
    }
    Ok(())
}

/// Whether the reader of stdout has gone away, so that a subcommand that prints without end can stop.
pub fn closed() -> bool {
    CLOSED.load(Ordering::Relaxed)
}

/// Prints `error: message` on stderr.
pub fn error(message: impl Display) {
    remark(BAD, "error", message);
}

/// Prints `warning: message` on stderr.
pub fn warning(message: impl Display) {
    remark(WARN, "warning", message);
}

/// Prints `note: message` on stderr.
pub fn note(message: impl Display) {
    remark(BOLD, "note", message);
}

/// Prints `label: message` on stderr, made [`safe`]. Its later lines are indented, so that none passes for a remark.
pub fn remark(style: Style, label: &str, message: impl Display) {
    let message = safe(message.to_string().trim_end()).replace('\n', "\n  ");
    let coloured = AutoStream::choice(&io::stderr()) != ColorChoice::Never;
    let style = if coloured { style } else { Style::new() };
    // There is nowhere left to report a failure to write to stderr.
    let _ = io::stderr().write_all(format!("{style}{label}:{style:#} {message}\n").as_bytes());
}

/// `1 record`, `2 records`.
pub fn counted(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
