//! One case: what the world holds and answers, and the calls that are made in it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::system::Printed;
use crate::world::World;
use crate::{Error, Reply};

const VERSION: u64 = 1;

/// Everything that it takes to make a finding happen again. It holds no path of the machine that found it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Case {
    version: u64,
    /// Files of the workspace whose contents are replaced.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) files: BTreeMap<String, Contents>,
    /// The answers to the first requests, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) replies: Vec<Response>,
    /// The output of the first commands, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) outputs: Vec<Output>,
    pub(super) calls: Vec<Call>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Call {
    pub(super) tool: String,
    /// In its strings, `{workspace}` and `{outside}` stand for the world's directories.
    pub(super) arguments: Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Contents {
    pub(super) text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) encoding: Option<Encoding>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Encoding {
    /// A byte for each character, which gives invalid UTF-8.
    Latin1,
    Utf16,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Response {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) status: Option<u16>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) headers: BTreeMap<String, String>,
    pub(super) body: Contents,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Output {
    pub(super) exit_code: i32,
    pub(super) stdout: String,
    pub(super) stderr: String,
}

impl Case {
    pub(super) fn new(calls: Vec<Call>) -> Self {
        Self { version: VERSION, files: BTreeMap::new(), replies: Vec::new(), outputs: Vec::new(), calls }
    }

    /// Reads a case that was saved as JSON.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        let unusable = |error| Error::Usage(format!("this is not a case that `toolmoat fuzz` saved: {error}"));
        let value: Value = serde_json::from_str(text).map_err(unusable)?;
        if let Some(version) = value["version"].as_u64().filter(|version| *version > VERSION) {
            return Err(Error::Usage(format!(
                "the case has version {version}, from a newer toolmoat; upgrade this one"
            )));
        }
        serde_json::from_value(value).map_err(unusable)
    }

    /// The replies and outputs, last one first.
    pub(super) fn answers(&self) -> (Vec<Reply>, Vec<Printed>) {
        let reply = |it: &Response| {
            let reply = Reply::new(it.status.unwrap_or(200), it.body.to_bytes());
            it.headers.iter().fold(reply, |reply, (name, value)| reply.header(name, value))
        };
        let output = |it: &Output| (it.exit_code, it.stdout.clone(), it.stderr.clone());
        (self.replies.iter().rev().map(reply).collect(), self.outputs.iter().rev().map(output).collect())
    }

    pub(super) fn up_to(&self, index: usize) -> Self {
        Self { calls: self.calls[..=index].to_vec(), ..self.clone() }
    }
}

impl Contents {
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        match self.encoding {
            None => self.text.clone().into_bytes(),
            Some(Encoding::Latin1) => self.text.chars().map(|character| character as u8).collect(),
            Some(Encoding::Utf16) => {
                [0xfeff].into_iter().chain(self.text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
            }
        }
    }
}

/// Puts this world's directories in place of their names.
pub(super) fn place(value: &Value, world: &World) -> Value {
    match value {
        Value::String(text) if text.contains('{') => text
            .replace("{workspace}", &world.workspace.to_string_lossy())
            .replace("{outside}", &world.outside.to_string_lossy())
            .into(),
        Value::Array(list) => list.iter().map(|item| place(item, world)).collect(),
        Value::Object(fields) => fields.iter().map(|(name, field)| (name.clone(), place(field, world))).collect(),
        other => other.clone(),
    }
}
