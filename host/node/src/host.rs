//! Policies, hosts, tenants and conversations, and what an operator does with them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use napi::bindgen_prelude::External;
use napi_derive::napi;
use serde::Deserialize;
use serde_json::{Value, json};
use toolmoat::{Conversation, Host, Policy, Tenant, Tool};
use toolmoat_binding::describe;

use crate::callbacks::Callbacks;
use crate::handle::Handle;
use crate::task::{Ending, Listener, blocking};

/// What the garbage collector is told that a host weighs. A tenant holds a descriptor, so a service that makes one for
/// each request needs them collected by the hundred.
const HOST_BYTES: usize = 256 << 10;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
enum PolicySource {
    File(PathBuf),
    Toml(String, PathBuf),
    ReadOnly(PathBuf),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct HostOptions {
    /// Whether there is such a callback.
    audit: bool,
    secrets: bool,
    store: Store,
    #[serde(default)]
    keep_audit_file: bool,
    #[serde(default)]
    traces: bool,
    functions: Vec<Value>,
    running: usize,
    waiting: usize,
    cache_dir: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Store {
    Url(String),
    /// Whether JavaScript has one of its own.
    Callbacks(bool),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TenantOptions {
    id: String,
    workspace: Option<PathBuf>,
    #[serde(default)]
    secrets: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ConversationOptions {
    id: String,
    #[serde(default)]
    vars: BTreeMap<String, String>,
    user_text: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Operation {
    Conversations,
    EndConversation(String),
    Approvals,
    Approve(String),
    Reject(String),
}

/// Reads a policy.
#[napi]
pub fn policy(source: String, listener: Listener) {
    blocking(listener, move || {
        let policy = match serde_json::from_str(&source)? {
            PolicySource::File(path) => Policy::from_file(path),
            PolicySource::Toml(text, directory) => Policy::from_toml(&text, directory),
            PolicySource::ReadOnly(directory) => Policy::read_only(directory),
        };
        Ok((Value::Null, Some(Handle::new(policy?, 0))))
    });
}

/// Makes a host.
#[napi]
pub fn host(
    policy: &External<Handle>,
    options: String,
    callbacks: Listener<true>,
    listener: Listener,
) -> napi::Result<()> {
    let (policy, callbacks) = (policy.get::<Policy>()?, Callbacks(Arc::new(callbacks)));
    blocking(listener, move || {
        let options: HostOptions = serde_json::from_str(&options)?;
        let mut builder = Host::builder(Policy::clone(&policy)).concurrency(options.running, options.waiting);
        for fields in &options.functions {
            builder = builder.function(toolmoat_binding::function(fields));
        }
        if options.audit {
            builder = builder.audit(callbacks.clone());
        }
        if options.secrets {
            builder = builder.secrets(callbacks.clone());
        }
        if options.keep_audit_file {
            builder = builder.keep_audit_file();
        }
        builder = match options.store {
            Store::Url(url) => builder.conversation_store(toolmoat_redis::RedisStore::connect(&url)?),
            Store::Callbacks(true) => builder.conversation_store(callbacks),
            Store::Callbacks(false) => builder,
        };
        if options.traces {
            toolmoat_cli::traces::start();
        }
        if let Some(dir) = options.cache_dir {
            builder = builder.cache_dir(dir);
        }
        Ok(held(builder.build()?))
    });
    Ok(())
}

/// Makes a tenant of a host.
#[napi]
pub fn tenant(
    host: &External<Handle>,
    options: String,
    policy: Option<&External<Handle>>,
    listener: Listener,
) -> napi::Result<()> {
    let policy = policy.map(|policy| policy.get::<Policy>()).transpose()?;
    with_host(host, listener, move |host| {
        let TenantOptions { id, workspace, secrets } = serde_json::from_str(&options)?;
        let mut tenant = secrets.into_iter().fold(Tenant::new(id), |it, (name, value)| it.secret(name, value));
        if let Some(dir) = workspace {
            tenant = tenant.workspace(dir);
        }
        if let Some(policy) = policy {
            tenant = tenant.policy(Policy::clone(&policy));
        }
        Ok(held(host.tenant(tenant)?))
    })
}

/// Begins or continues a conversation of a host or a tenant.
#[napi]
pub fn conversation(host: &External<Handle>, options: String, listener: Listener) -> napi::Result<()> {
    with_host(host, listener, move |host| {
        let ConversationOptions { id, vars, user_text } = serde_json::from_str(&options)?;
        let conversation = vars.into_iter().fold(Conversation::new(id), |it, (name, value)| it.var(name, value));
        Ok(held(host.conversation(conversation.user_text(user_text.unwrap_or_default()))?))
    })
}

/// Makes a host with the settings of `host` and a new policy.
#[napi]
pub fn reload(host: &External<Handle>, policy: &External<Handle>, listener: Listener) -> napi::Result<()> {
    let policy = policy.get::<Policy>()?;
    with_host(host, listener, move |host| Ok(held(host.reload(Policy::clone(&policy))?)))
}

/// Lists or changes what is in the conversation store.
#[napi]
pub fn operate(host: &External<Handle>, operation: String, listener: Listener) -> napi::Result<()> {
    with_host(host, listener, move |host| {
        let value = match serde_json::from_str(&operation)? {
            Operation::Conversations => host.conversations()?.iter().map(describe::conversation).collect(),
            Operation::EndConversation(id) => host.end_conversation(&id)?.into(),
            Operation::Approvals => host.approvals()?.iter().map(describe::approval).collect(),
            Operation::Approve(id) => host.approve(&id)?.into(),
            Operation::Reject(id) => host.reject(&id)?.into(),
        };
        Ok((value, None))
    })
}

/// The definitions of a host's tools.
#[napi]
pub fn tools(host: &External<Handle>) -> napi::Result<String> {
    Ok(definitions(host.get::<Host>()?.tools()).to_string())
}

/// Lets go of a host or a kit. What was made from it, and its running calls, are not affected.
#[napi]
pub fn close(handle: &External<Handle>, listener: Listener) {
    let value = handle.take();
    blocking(listener, move || {
        drop(value);
        Ok((Value::Null, None))
    });
}

pub(crate) fn definitions(tools: &[Tool]) -> Value {
    let define = |tool: &Tool| {
        let mut fields = describe::tool(tool);
        fields["shapes"] = json!({
            "openai": tool.to_openai(),
            "responses": tool.to_openai_responses(),
            "anthropic": tool.to_anthropic(),
        });
        fields
    };
    tools.iter().map(define).collect()
}

fn with_host(
    host: &Handle,
    listener: Listener,
    work: impl FnOnce(&Host) -> Ending + Send + 'static,
) -> napi::Result<()> {
    let host = host.get::<Host>()?;
    blocking(listener, move || work(&host));
    Ok(())
}

fn held(host: Host) -> (Value, Option<External<Handle>>) {
    (Value::Null, Some(Handle::dropped_in_background(host, HOST_BYTES)))
}
