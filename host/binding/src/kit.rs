//! The test kit, in JSON. Bytes are in base64.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use serde::Deserialize;
use serde_json::{Value, json};
use toolmoat::{Outcome, Tool};
use toolmoat_testkit::{Case, Effect, Finding, Fuzz, Reply, Report, Request, Sandbox};

use crate::call::parse_arguments;
use crate::error::Error;

/// A component in its throwaway world, which is removed when this is closed or dropped. Calls take turns, and block.
pub struct Kit {
    sandbox: Mutex<Option<Sandbox>>,
    /// The tools that the grant exposes.
    pub tools: Vec<Tool>,
    /// The throwaway workspace.
    pub workspace: PathBuf,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    component: PathBuf,
    grant: Option<String>,
    policy: Option<PathBuf>,
    seconds: Option<f64>,
    files: BTreeMap<String, String>,
    replies: BTreeMap<String, ScriptedReply>,
    /// The exit code and the output of each.
    commands: BTreeMap<String, (i32, String)>,
}

#[derive(Deserialize)]
struct ScriptedReply {
    status: u16,
    headers: BTreeMap<String, String>,
    body: String,
}

impl Kit {
    /// Makes the world and loads the component.
    pub fn start(settings: &str) -> Result<Self, Error> {
        let settings: Settings = serde_json::from_str(settings)?;
        let bytes = |text| BASE64_STANDARD.decode(text).map_err(Error::usage);
        let mut kit = toolmoat_testkit::Kit::new(settings.component);
        if let Some(lines) = settings.grant {
            kit = kit.grant(&lines);
        }
        if let Some(file) = settings.policy {
            kit = kit.policy(file);
        }
        if let Some(seconds) = settings.seconds {
            kit = kit.timeout(Duration::try_from_secs_f64(seconds).map_err(Error::usage)?);
        }
        for (path, contents) in settings.files {
            kit = kit.file(&path, bytes(contents)?);
        }
        for (url, ScriptedReply { status, headers, body }) in settings.replies {
            let reply = Reply::new(status, bytes(body)?);
            kit = kit.reply(&url, headers.iter().fold(reply, |reply, (name, value)| reply.header(name, value)));
        }
        for (words, (exit_code, stdout)) in settings.commands {
            kit = kit.output(&words, exit_code, &stdout);
        }
        let sandbox = kit.start()?;
        let (tools, workspace) = (sandbox.tools().to_vec(), sandbox.workspace().to_owned());
        Ok(Self { sandbox: Mutex::new(Some(sandbox)), tools, workspace })
    }

    /// Calls a tool. Gives the outcome, and the `effects` and `requests` of the call.
    pub fn call(&self, tool: &str, arguments: &str) -> Result<(Outcome, Value), Error> {
        let run = self.sandbox()?.call(tool, parse_arguments(arguments));
        let effect = |it: &Effect| json!({ "capability": it.capability, "target": it.target, "rule": it.rule });
        let request = |it: &Request| {
            let headers: Value = it.headers.iter().cloned().collect();
            json!({ "method": it.method, "url": it.url, "headers": headers, "body": BASE64_STANDARD.encode(&it.body) })
        };
        let effects: Value = run.effects.iter().map(effect).collect();
        let requests: Value = run.requests.iter().map(request).collect();
        Ok((run.outcome, json!({ "effects": effects, "requests": requests })))
    }

    /// Fuzzes every tool with `runs` calls, and gives the report. It resets the workspace.
    pub fn fuzz(&self, runs: u64, seed: u64) -> Result<Value, Error> {
        if runs == 0 {
            return Err(Error::usage("fuzzing with no calls would find nothing; ask for at least one"));
        }
        Ok(describe(&self.sandbox()?.fuzz_with(Fuzz::new(runs).seed(seed))?))
    }

    /// Plays the `case` of a finding again, and gives the report.
    pub fn replay(&self, case: &str) -> Result<Value, Error> {
        Ok(describe(&self.sandbox()?.replay(&Case::from_json(case)?)?))
    }

    /// Removes the world, once a running call has ended.
    pub fn close(&self) {
        *self.sandbox.lock() = None;
    }

    fn sandbox(&self) -> Result<MappedMutexGuard<'_, Sandbox>, Error> {
        let sandbox = MutexGuard::try_map(self.sandbox.lock(), Option::as_mut);
        sandbox.map_err(|_| Error::usage("this kit has been closed; make a new one"))
    }
}

/// A case stays text, as JavaScript would round its large numbers.
fn describe(report: &Report) -> Value {
    let finding = |it: &Finding| {
        let case = json!(it.case).to_string();
        json!({ "kind": it.kind, "tool": it.tool, "detail": it.detail, "case": case, "text": it.to_string() })
    };
    json!({
        "seed": report.seed,
        "calls": report.calls,
        "tools": report.tools,
        "findings": report.findings.iter().map(finding).collect::<Value>(),
        "unused_grants": report.unused_grants,
    })
}
