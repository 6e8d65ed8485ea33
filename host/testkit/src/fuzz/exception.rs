//! Recognises an exception that a Python or JavaScript tool did not catch.

use std::collections::BTreeSet;

use toolmoat::{FailureKind, Outcome};

/// Older SDKs do not mark an uncaught exception, and log these failures of a file or a request as they log one.
const ORDINARY: [&str; 9] = [
    "OSError",
    "FileNotFoundError",
    "FileExistsError",
    "IsADirectoryError",
    "NotADirectoryError",
    "PermissionError",
    "URLError",
    "HTTPError",
    "NetworkError",
];
/// Characters of the message, and frames of the trace, that are shown.
const MAX_MESSAGE: usize = 300;
const MAX_FRAMES: usize = 12;

/// What tells this exception from others, which is its type and its places but not its words, and the detail.
pub(super) fn uncaught(outcome: &Outcome, text: &str) -> Option<(String, String)> {
    let first = text.lines().next().unwrap_or_default();
    let logged = outcome.log.iter().rposition(|line| line.strip_prefix("error: ") == Some(first));
    let after = logged.map_or(&[][..], |start| &outcome.log[start + 1..]);
    let frames = Vec::from_iter(after.iter().map(|line| line.trim()).filter(|line| is_frame(line)));
    let is_uncaught = match outcome.failure? {
        FailureKind::Crashed => true,
        FailureKind::ToolFailed => !frames.is_empty() && !first.split([':', ' ']).any(|word| ORDINARY.contains(&word)),
        _ => false,
    };
    let (kind, mut places) = (first.split_once(": ").map_or("", |(kind, _)| kind), BTreeSet::new());
    let is_sdk = |frame: &&str| ["toolmoat_sdk/", "toolmoat-sdk/"].iter().any(|sdk| frame.contains(sdk));
    let shown = Vec::from_iter(frames.into_iter().filter(|frame| !is_sdk(frame) && places.insert(*frame)));
    let trace: String = shown.iter().take(MAX_FRAMES).map(|frame| format!("\n{frame}")).collect();
    is_uncaught.then(|| (format!("{kind} {places:?}"), format!("{first:.MAX_MESSAGE$}{trace}")))
}

/// `app.py:12 in share`, or `share@app.js:12`.
fn is_frame(line: &str) -> bool {
    let place = line.split_once(" in ").map(|(place, _)| place).or(line.split_once('@').map(|(_, place)| place));
    place.and_then(|place| place.rsplit_once(':')).is_some_and(|(_, number)| number.parse::<u32>().is_ok())
}
