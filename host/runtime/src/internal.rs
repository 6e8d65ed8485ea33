//! What toolmoat's own command line and test kit need beyond the embedding API. Any release may change it.

use std::io;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

pub use crate::command::RuleCheck;
pub use crate::component::{
    Binary, Cache, Component, Definition, Lazy, LeftOut, MAX_SIZE as MAX_COMPONENT, Manifest, Need,
};
pub use crate::host::check_names;
use crate::{Builder, Error, Host, Policy, Tool};

/// The lock file, signatures, and the store of pulled components.
pub mod lock {
    pub use crate::lock::{Gate, MAX_LOCK, Signer, Store, digest_of_tools, path, read, tools};
}

/// The policy as it was parsed.
pub fn rules(policy: &Policy) -> &toolmoat_policy::Policy {
    &policy.rules
}

/// The policy that `host` runs under.
pub fn policy(host: &Host) -> &Policy {
    host.policy()
}

/// Makes the WebAssembly engine, which the first call would otherwise wait for.
pub fn prepare_engine() {
    _ = crate::guest::Engine::get().map(|engine| engine.linker().is_ok());
}

/// Loads or compiles the built-in components of `host`, which the first call would otherwise wait for.
pub fn prepare(host: &Host) {
    host.prepare();
}

/// Parses a policy file and leaves its ceiling unchecked.
pub fn parse(path: &Path) -> Result<toolmoat_policy::Policy, Error> {
    crate::policy::parse_file(path).map(|(rules, _)| rules)
}

/// What would become of each command rule of `host` on this machine. Nothing is run.
pub fn check_commands(host: &Host) -> Vec<RuleCheck> {
    host.grants().iter().flat_map(|grant| grant.command.check(&grant.entry)).collect()
}

/// Whether `TOOLMOAT_NAMESPACES` lets commands use namespaces, or what is wrong with its value.
pub fn namespaces_allowed() -> Result<bool, String> {
    crate::ambient::programs::namespaces_allowed()
}

/// `path` with every link followed, as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    crate::ambient::real_path(path)
}

/// Where the audit log is kept when a policy does not say.
pub fn default_audit_path() -> Result<PathBuf, Error> {
    Policy::default_audit_path()
}

/// The input and output schemas of `tool`, to be written out without being parsed.
pub fn schemas(tool: &Tool) -> (&Lazy<Value>, Option<&Lazy<Value>>) {
    (&tool.definition.input_schema, tool.definition.output_schema.as_ref())
}

/// Checks a structured result against the tool's output schema, if it has one.
pub fn check_output(tool: &Tool, structured: Option<&Value>) -> Result<(), String> {
    tool.definition.check_output(structured)
}

/// Treats `arguments` as a call would under this input schema.
pub fn check_arguments(input_schema: Value, arguments: &mut Value) -> Result<(), String> {
    Definition { input_schema: input_schema.into(), ..Definition::default() }.check_arguments(arguments)
}

/// Has the host ask `resolver` for the addresses of a name, in place of the system. It may block.
pub fn resolve_with(
    mut builder: Builder,
    resolver: impl Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync + 'static,
) -> Builder {
    builder.stubs.resolver = Some(Arc::new(resolver));
    builder
}

/// Has the host send every permitted request to `port` on 127.0.0.1, after the same decisions as ever.
///
/// They arrive as plain HTTP/1.1, with their `Host`, and with their scheme in `X-Forwarded-Proto`. Unless there is a
/// [`resolve_with`], no name is looked up: `localhost` counts as loopback, and every other as public.
pub fn divert_to(mut builder: Builder, port: u16) -> Builder {
    builder.stubs.divert = Some(port);
    builder
}

/// A policy for a throwaway workspace, under no ceiling. `script` may answer a permitted command, in place of running
/// it, with an exit code, stdout and stderr.
pub fn rehearsal(
    rules: toolmoat_policy::Policy,
    script: impl Fn(&[String]) -> Option<(i32, String, String)> + Send + Sync + 'static,
) -> Policy {
    let script = Some(Arc::new(script) as _);
    Policy { rules: Arc::new(rules), file: None, digest: "rehearsal".to_owned(), ceilings: Arc::new([]), script }
}
