//! Made-up output in place of a permitted command, for the test kit. No process starts.

use std::sync::Arc;

use toolmoat_policy::Capability;

use super::bind::wit;
use super::run::Job;
use crate::call::{Effect, Stop};

/// Gives the exit code, stdout and stderr for an argv, or `None` to run it.
pub(crate) type Script = Arc<dyn Fn(&[String]) -> Option<(i32, String, String)> + Send + Sync>;

pub(super) fn play(job: &Job<'_>, argv: &[String]) -> Result<Option<wit::Output>, Stop> {
    let scope = job.scope;
    let Some((exit_code, stdout, stderr)) = scope.grant().script.as_ref().and_then(|script| script(argv)) else {
        return Ok(None);
    };
    let rule = job.rule.to_string();
    scope.effect(Effect { capability: Capability::Command, target: &job.line, rule: &rule, layers: &["scripted"] })?;
    let [stdout, stderr] = [stdout, stderr].map(|text| scope.redact(text).into_string());
    Ok(Some(wit::Output { exit_code, stdout, stderr, truncated: false, extra: None }))
}
