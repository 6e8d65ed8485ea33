//! What `inspect`, `add`, `lock` and `push` share. These alone reach a registry: the runtime never does.

pub mod base;
mod candidate;
pub mod files;
mod progress;
pub mod registry;
pub mod report;
pub mod schemas;
pub mod table;

use std::io::{self, BufRead, Read, Write};

pub use candidate::{Candidate, Loader, source};
pub use progress::during;
use toolmoat_core::policy::LoadedPolicy;
use toolmoat_lock::Pin;

use crate::{Failure, output};

/// Bytes read of an answer.
const MAX_ANSWER: u64 = 256;

/// Starts the server of `[tools.TABLE]` once, and gives its pin.
pub fn pin_server(policy: &LoadedPolicy, table: &str) -> Result<Pin, Failure> {
    let manifest =
        during(&format!("starting [tools.{table}]"), |_| toolmoat_mcp_client::describe_alone(policy, table))?;
    for tool in &manifest.left_out {
        output::warning(format!("[tools.{table}]: its tool {:?} {}, and is left out", tool.export, tool.reason));
    }
    Ok(toolmoat_mcp_client::pin(&manifest))
}

/// Asks on stderr, and returns the answer in lower case. It is empty when nobody is there to give one.
pub fn ask(question: &str) -> String {
    let _ = write!(io::stderr(), "{question} ");
    let mut answer = String::new();
    if !io::stdin().lock().take(MAX_ANSWER).read_line(&mut answer).is_ok_and(|_| answer.ends_with('\n')) {
        let _ = writeln!(io::stderr());
    }
    answer.trim().to_lowercase()
}

/// Asks a question whose answer is yes or no. Anything but a yes is a no.
pub fn confirm(question: &str) -> bool {
    matches!(&*ask(&format!("{question} [y/N]")), "y" | "yes")
}
