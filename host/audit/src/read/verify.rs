//! Checks the chain, and names the first record that does not fit it.

use std::path::Path;

use serde::Serialize;

use super::reader::{Line, Reader};
use crate::chain::Hash;
use crate::error::Error;
use crate::writer::is_torn;

/// Hashes that were kept away from the log.
#[derive(Clone, Copy, Debug, Default)]
pub struct Anchors {
    /// The head of the records that came before this log. Without it, the log must start the chain.
    pub after: Option<Hash>,
    /// A head that an earlier check gave. The log may have grown since, but must still hold that record.
    pub head: Option<Hash>,
}

/// What a check of the chain found.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// How many records fit the chain, before any break.
    pub records: u64,
    /// The hash of the last of them.
    pub head: Hash,
    /// How many lines were cut short by a kill and later set aside in a `recovered` record.
    pub recovered: u64,
    /// Whether the log ends in part of a record, which the next writer will set aside.
    pub unfinished: bool,
    /// The first fault, if there is one.
    pub broken: Option<Break>,
}

/// Where and why the chain does not hold.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Break {
    /// The file with the first bad record.
    pub file: String,
    /// The line of that record, from 1. A cut tail has none.
    pub line: Option<u64>,
    /// What is wrong.
    #[serde(flatten)]
    pub fault: Fault,
}

/// A way in which a log can fail the check.
#[derive(Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(tag = "fault", rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Fault {
    #[error("this line is not an audit record; it was damaged or added")]
    NotARecord,
    #[error(
        "this record does not follow the one before it; records between them were removed, or one of the two was \
         changed, moved or added (its `prev` is {found}, and the line before it has the hash {expected})"
    )]
    WrongLink { expected: Hash, found: Hash },
    #[error(
        "the log starts in the middle of a chain, so earlier records are missing; if they were removed on purpose, \
         pass the head that they had as `--after` (this record's `prev` is {found})"
    )]
    MissingStart { found: Hash },
    #[error("no record has the hash {head}; the end of the log was cut off or rewritten, or the hash is another log's")]
    MissingHead { head: Hash },
}

/// Checks the log at `path` with its rotated files. A broken chain is a verdict, and no error.
pub fn verify(path: &Path, anchors: Anchors) -> Result<Verdict, Error> {
    let mut reader = Reader::open(path)?;
    let head = anchors.after.unwrap_or(Hash::ZERO);
    let mut verdict = Verdict { records: 0, head, recovered: 0, unfinished: false, broken: None };
    let mut awaited = anchors.head.filter(|&awaited| awaited != head);
    while let Some(line) = reader.next_line()? {
        if let Some(fault) = verdict.take(&line)? {
            verdict.broken = Some(Break { file: line.file.display().to_string(), line: Some(line.number), fault });
            return Ok(verdict);
        }
        awaited = awaited.filter(|&awaited| awaited != verdict.head);
    }
    let cut = |head| Break { file: path.display().to_string(), line: None, fault: Fault::MissingHead { head } };
    verdict.broken = awaited.map(cut);
    Ok(verdict)
}

impl Verdict {
    fn take(&mut self, line: &Line<'_>) -> Result<Option<Fault>, Error> {
        // Only the very last line may be unfinished: a writer mends a file before it rotates it.
        if self.unfinished {
            return Ok(Some(Fault::NotARecord));
        }
        let Some(entry) = line.entry()? else {
            self.unfinished = line.unfinished && is_torn(line.bytes);
            return Ok((!self.unfinished).then_some(Fault::NotARecord));
        };
        let Ok(found) = entry.prev.text().parse::<Hash>() else { return Ok(Some(Fault::NotARecord)) };
        if found != self.head {
            let expected = self.head;
            return Ok(Some(if self.records == 0 {
                Fault::MissingStart { found }
            } else {
                Fault::WrongLink { expected, found }
            }));
        }
        self.records += 1;
        self.recovered += u64::from(entry.event.text() == "recovered");
        self.head = Hash::of(line.bytes);
        Ok(None)
    }
}
