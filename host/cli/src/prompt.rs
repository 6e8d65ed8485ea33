//! Asks the person at the terminal to approve an effect.

use std::io::{self, BufRead, IsTerminal, Read, Write};

use futures::future::BoxFuture;
use rustix::termios::{QueueSelector, tcflush};
use tokio::sync::oneshot;
use toolmoat::{Answer, ApprovalRequest, Approver};

use crate::output;

/// The bytes of an answer that are read.
const MAX_ANSWER: u64 = 1024;

pub struct Prompt(());

impl Prompt {
    /// `None` unless a person can both see the question and type the answer.
    pub fn on_terminal() -> Option<Self> {
        (io::stdin().is_terminal() && io::stderr().is_terminal()).then_some(Self(()))
    }
}

impl Approver for Prompt {
    fn approve(&self, request: ApprovalRequest) -> BoxFuture<'static, Answer> {
        let (answer, answered) = oneshot::channel();
        // A read of the terminal cannot be given up, and Ctrl-C must still end the call.
        _ = std::thread::Builder::new().name("prompt".to_owned()).spawn(move || answer.send(ask(&request)).is_ok());
        Box::pin(async { answered.await.ok().and_then(Result::ok).unwrap_or(Answer::Later) })
    }

    fn channel(&self) -> &str {
        "terminal"
    }
}

fn ask(request: &ApprovalRequest) -> io::Result<Answer> {
    let (mut input, mut line) = (io::stdin().lock(), Vec::new());
    // What was typed before the question was shown is no answer to it.
    tcflush(&input, QueueSelector::IFlush)?;
    output::remark(output::WARN, "approval", request);
    io::stderr().write_all(b"Approve this once? [y/N] ")?;
    input.by_ref().take(MAX_ANSWER).read_until(b'\n', &mut line)?;
    let approved = matches!(line.trim_ascii().to_ascii_lowercase().as_slice(), b"y" | b"yes");
    Ok(if approved { Answer::Approve } else { Answer::Reject })
}
