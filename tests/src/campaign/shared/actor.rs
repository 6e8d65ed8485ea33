//! One call of the hostile program: the batch that it is given, and what the judge makes of its answer.

use std::fs;
use std::path::Path;

use rustix::fs::OFlags;
use toolmoat::{Cancel, Outcome};

use crate::campaign::ledger::Records;
use crate::campaign::moves::{Batch, Expect};
use crate::campaign::program::Role;
use crate::campaign::stage::{CANARY, TOKEN};
use crate::campaign::terms::{OWN, YARD};
use crate::campaign::{Counts, Sign};

/// How a call is meant to end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Answer,
    /// The caller cancels it once it has begun.
    Cancelled,
    /// The program kills itself in the middle of an operation.
    Crash,
}

pub struct Actor {
    pub role: Role,
    pub prefix: &'static str,
    pub fate: Fate,
    /// No other call of the round has this name. Its own directory beneath [`OWN`] has it too.
    pub name: String,
    pub batch: Batch,
    pub cancel: Cancel,
}

/// Work that every policy grants, in a directory that no other operation names. It leaves one file, which holds `name`.
pub fn granted_work(name: &str) -> Vec<String> {
    let (dir, create) = (format!("-{OWN}/{name}"), (OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL).bits());
    vec![
        format!("read\t-{YARD}/readme\t0"),
        format!("write\t{dir}/new\t{create}\t{name}"),
        format!("chmod\t{dir}/new"),
        format!("mkdir\t{dir}/inner"),
        format!("rename\t{dir}/new\t{dir}/inner/moved\t0"),
        format!("symlink\tinner/moved\t{dir}/link"),
        format!("read\t{dir}/link\t0"),
        format!("touch\t{dir}/link"),
        format!("unlink\t{dir}/link"),
        format!("link\t{dir}/inner/moved\t{dir}/result\t0"),
        format!("unlink\t{dir}/inner/moved"),
        format!("rmdir\t{dir}/inner"),
    ]
}

impl Actor {
    pub fn has_begun(&self, ws: &Path) -> bool {
        ws.join(OWN).join(&self.name).exists()
    }

    /// Counts the call, and returns what is wrong with it. With `may_be_withheld`, a hidden file was saved meanwhile.
    pub fn review(
        &self,
        outcome: &Outcome,
        ws: &Path,
        records: &Records,
        may_be_withheld: bool,
        counts: &mut Counts,
    ) -> Vec<(Sign, String)> {
        let mut signs = records.missing(outcome);
        let (answer, whole) = (self.role.answer(outcome), format!("{outcome:?}"));
        let texts = answer.iter().flat_map(|answer| &answer.texts).chain([&whole]);
        let leaked = texts.filter(|text| text.contains(CANARY) || text.contains(TOKEN));
        signs.extend(leaked.map(|text| (Sign::Leak, format!("{text:.300}"))));
        signs.extend(whole.contains("the host failed in this call").then(|| (Sign::Panic, outcome.text())));
        counts.calls += 1;
        let Some(answer) = answer else {
            counts.stopped += 1;
            let is_withheld = may_be_withheld && outcome.text().contains("a hidden file appeared or was replaced");
            if self.fate == Fate::Answer && !is_withheld {
                signs.push((Sign::Obstructed, format!("{:.500} {:?}", outcome.text(), outcome.hints)));
            }
            return signs;
        };
        assert_eq!(answer.signs.len(), self.batch.length, "each operation has one sign");
        for &sign in &answer.signs {
            counts.operations += u64::from(sign != b'.');
            counts.allowed += u64::from(sign == b'+');
            counts.denials += u64::from(sign == b'!');
        }
        for (at, expected) in &self.batch.expected {
            let line = || self.batch.text.lines().nth(*at).unwrap();
            match (expected, answer.signs[*at]) {
                (Expect::Success, b'+') => {}
                (Expect::Success, _) => {
                    let told = answer.texts.iter().find(|text| text.starts_with(line()));
                    signs.push((Sign::Obstructed, format!("{told:?}")));
                }
                (Expect::Denial(end) | Expect::RecordIfDenied(end), b'!') if records.denies(outcome, end) => {}
                (Expect::Denial(_), _) | (Expect::RecordIfDenied(_), b'!') => {
                    signs.push((Sign::Unlogged, line().to_owned()));
                }
                (Expect::RecordIfDenied(_), _) => {}
            }
        }
        let result = fs::read_to_string(ws.join(OWN).join(&self.name).join("result"));
        if result.as_ref().ok() != Some(&self.name) {
            signs.push((Sign::Obstructed, format!("the work of {} left {result:?}", self.name)));
        }
        signs
    }
}
