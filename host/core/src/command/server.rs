//! Runs the command of a `server` table, for as long as its observer wants it.

use std::os::fd::OwnedFd;
use std::sync::Arc;

use toolmoat_confine::{Ending, Observer, Stream};
use toolmoat_policy::command::{Grant, decide};

use super::ending;
use super::error::CommandError;
use super::invocation::Invocation;
use super::kernel::Ready;
use super::refusals::log_left_out;
use super::request::Request;
use super::table::Table;
use crate::gate::{Action, Gate, Proposal};
use crate::workspace::Denials;

/// `Ok` says how the process ended, in words that follow "the server".
pub(super) fn run(
    table: &Table,
    gate: &Arc<Gate>,
    take_stdin: impl FnOnce(OwnedFd),
    observer: &mut dyn Observer,
) -> Result<String, CommandError> {
    let rules = Vec::from_iter(gate.config().server.clone());
    let argv = rules.first().map(|rule| rule.words.clone()).unwrap_or_default();
    let permit = decide(&Grant { rules }, argv).map_err(|denial| gate.deny(denial))?;
    let request = Request::new(permit);
    let (invocation, permit) = (Invocation { gate, table, request: &request }, &request.permit);
    let clearance = &gate.authorize(Proposal::Command { permit, cwd: None, stdin: &[] })?;
    let mut ready = Ready::new(invocation)?;
    take_stdin(ready.pipe_stdin()?);
    gate.pass(Action::Command { permit, layers: &ready.layers(), labels: invocation.labels(), clearance })?;

    let denials = Arc::default();
    let mut watch = Watch { gate, rule: invocation.rule().to_string(), denials: &denials, observer };
    let report = ready.run(&denials, &mut watch);
    watch.log_denials();
    watch.start_afresh();
    Ok(match report?.ending {
        Ending::Exited(code) => format!("exited with code {code}"),
        Ending::Signalled(signal) => format!("was ended by signal {signal}"),
        Ending::OverLimit(limit) => return Err(ending::over_limit(invocation, limit, "")),
        Ending::Stopped | Ending::Exposed(_) | Ending::Unchecked(_) => {
            gate.context().check()?;
            "was stopped".to_owned()
        }
    })
}

/// Logs what the broker refused before it passes output on, so that a denial belongs to the call that met it.
struct Watch<'a> {
    gate: &'a Gate,
    rule: String,
    denials: &'a Denials,
    observer: &'a mut dyn Observer,
}

impl Watch<'_> {
    fn log_denials(&self) {
        self.denials.take().into_iter().for_each(|denial| drop(self.gate.deny(denial)));
    }

    /// Logs the count of the refusals that got no record, and has each refusal count as new again.
    fn start_afresh(&self) {
        log_left_out(self.gate, self.denials, &self.rule);
        self.denials.forget();
    }
}

impl Observer for Watch<'_> {
    fn output(&mut self, stream: Stream, bytes: &[u8]) {
        self.log_denials();
        if stream == Stream::Stdout {
            // This may be a result, and the next call's attempts are its own.
            self.start_afresh();
        }
        self.observer.output(stream, bytes);
    }

    fn keep_going(&mut self) -> bool {
        self.log_denials();
        self.observer.keep_going()
    }
}
