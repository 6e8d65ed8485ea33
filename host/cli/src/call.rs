//! `toolmoat call`: one call, as a model would make it.

use std::io::{self, IsTerminal};
use std::pin::pin;

use serde_json::Value;
use tokio::signal::unix::{SignalKind, signal};
use toolmoat::{Call, Cancel, Content, Host, Outcome, Status};

use crate::interrupt::{Interrupt, local_runtime};
use crate::prompt::Prompt;
use crate::store::Store;
use crate::{Exit, Failure, Global, arguments, conversation, operator, output};

/// Call a tool and print its result
///
/// Standard output gets what the model would see, whether the call succeeds or not. Standard error gets the
/// operator's part: the tool's log, each denial, and the policy line that would allow it. On a terminal, an effect
/// that needs approval is put to you.
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  toolmoat call read_file path=README.md limit=20
  toolmoat call run_command '{"argv": ["git", "log", "-3"]}'
  toolmoat call run_command argv=git argv=status
  toolmoat call write_file - < arguments.json

Exit codes: 0 ok, 1 error, 3 denied, 4 limit; 2 if the command line is wrong or the policy does not load."#)]
pub struct Args {
    /// The tool's name, as `toolmoat tools` lists it
    tool: String,
    /// One JSON object, `-` to read one from standard input, or KEY=VALUE pairs; repeat a key to make a list
    arguments: Vec<String>,
    #[command(flatten)]
    conversation: conversation::Options,
    #[command(flatten)]
    store: Store,
}

pub fn run(args: Args, global: &Global) -> Result<Exit, Failure> {
    let host = args.store.apply(Host::builder(global.load_policy()?.into()))?.build()?;
    let host = host.conversation(args.conversation.conversation()?)?;
    local_runtime()?.block_on(call(&host, &args.tool, &args.arguments, global))
}

/// Calls the tool `name` with the arguments in `words`, and prints the outcome.
pub async fn call(host: &Host, name: &str, words: &[String], global: &Global) -> Result<Exit, Failure> {
    let tool = host.tools().iter().find(|tool| tool.name() == name);
    let arguments = arguments::parse(words, tool.map_or(&Value::Null, |tool| tool.input_schema()))?;
    let mut call = Call::new(name, arguments).traceparent(&std::env::var("TRACEPARENT").unwrap_or_default());
    if let Some(prompt) = Prompt::on_terminal() {
        call = call.approver(prompt);
    }
    let outcome = until_interrupted(host, call).await?;
    if global.json {
        output::json(&outcome)?;
    } else {
        print(&outcome)?;
    }
    for (style, label, message) in operator::remarks(tool.map_or("(unknown)", |tool| tool.name()), &outcome) {
        output::remark(style, label, message);
    }
    Ok(match outcome.status {
        Status::Ok => Exit::Ok,
        Status::Denied => Exit::Denied,
        Status::Limit => Exit::Limit,
        _ => Exit::Failed,
    })
}

/// Ctrl-C or a hang-up cancels the call, which ends its commands and writes its audit record. A second one does not wait for that.
async fn until_interrupted(host: &Host, call: Call) -> Result<Outcome, Failure> {
    let (mut interrupt, cancel) = (Interrupt::watch()?, Cancel::new());
    let mut hangup = signal(SignalKind::hangup())?;
    let mut running = pin!(host.run(call.cancel_with(&cancel)));
    for _ in 0..2 {
        tokio::select! {
            outcome = &mut running => return Ok(outcome),
            () = interrupt.next() => cancel.cancel(),
            // A terminal that closes can send two, one from the kernel and one from the shell.
            _ = hangup.recv() => {
                cancel.cancel();
                return Ok(running.await);
            }
        }
    }
    Err(Failure::failed("interrupted before the call had ended"))
}

fn print(outcome: &Outcome) -> Result<(), Failure> {
    let mut text = outcome.text();
    // A file's text is printed as it is, but a message should not run into the next line.
    let is_message = outcome.status != Status::Ok || outcome.structured.is_some();
    if is_message && !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    output::untrusted(&text)?;
    if outcome.content.iter().any(|block| !matches!(block, Content::Text(_))) {
        output::note("the result holds an image or another block that is not text; `--json` prints it");
    }
    if outcome.redactions > 0 && !io::stdout().is_terminal() {
        output::note(format!("credentials replaced by a marker in this output: {}", outcome.redactions));
    }
    Ok(())
}
