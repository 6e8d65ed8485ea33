//! What a component says about itself, once it has been checked against the contract's rules and limits.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::bindings::exports::toolmoat::tool::tools as wit;
use crate::lazy::Lazy;
use crate::schema::Checker;

const MAX_TOOLS: usize = 1000;
const MAX_NAME: usize = 48;
const MAX_DESCRIPTION: usize = 16 << 10;
/// In all input schemas together. Each is compiled when the component is first described.
const MAX_PATTERNS: usize = 10_000;
/// For each schema and each `extra`.
pub(crate) const MAX_JSON: usize = 256 << 10;
/// For all of them together.
pub(crate) const MAX_TOTAL: usize = 16 << 20;

/// The tools of one component.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// In the component's own order.
    pub tools: Vec<Arc<Definition>>,
    /// The capabilities that it asks for, in the policy's forms. A request, never a grant.
    pub wants: Option<Value>,
    /// The interfaces and functions that it imports.
    pub imports: Vec<String>,
    /// The functions that it exports and that cannot be tools.
    pub left_out: Vec<LeftOut>,
}

/// An exported function that is not offered as a tool.
#[derive(Serialize, Deserialize)]
pub struct LeftOut {
    /// Its interface and name.
    pub export: String,
    /// Words that follow its name.
    pub reason: String,
}

/// One tool, as its component defines it.
#[derive(Default, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the fields are those of `definition` in wit/tools.wit")]
pub struct Definition {
    pub name: String,
    pub title: Option<String>,
    pub description: String,
    pub input_schema: Lazy<Value>,
    pub output_schema: Option<Lazy<Value>>,
    pub read_only: bool,
    pub destructive: bool,
    pub idempotent: bool,
    pub needs: Vec<Need>,
    /// What to call, in a component that does not export `toolmoat:tool/tools`.
    pub(crate) function: Lazy<Option<toolmoat_wit_json::Function>>,
    #[serde(skip)]
    pub(crate) checker: OnceLock<Result<Checker, String>>,
}

/// A kind of grant without which a tool is of no use, and is not listed.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the cases are the policy's keys")]
pub enum Need {
    Read,
    Write,
    Commands,
    Http,
    Background,
    /// One that a later version knows.
    #[serde(other)]
    Unknown,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Extra {
    title: Option<String>,
    idempotent: bool,
    needs: Vec<Need>,
    wants: Option<Value>,
}

impl Manifest {
    /// Checks `tools` against the rules and limits for definitions.
    pub fn new(tools: Vec<Definition>, wants: Option<Value>) -> Result<Self, String> {
        if tools.len() > MAX_TOOLS {
            return Err(format!("it has {} tools, and the limit is {MAX_TOOLS}; split it", tools.len()));
        }
        let (mut names, mut patterns) = (HashSet::new(), 0);
        for tool in &tools {
            tool.check().map_err(|cause| format!("its tool {:?} {cause}", shorten(&tool.name)))?;
            if !names.insert(&tool.name) {
                return Err(format!("it has two tools called {:?}; its author must rename one", tool.name));
            }
            patterns += tool.checker()?.patterns();
            if patterns > MAX_PATTERNS {
                return Err(format!("its schemas have over {MAX_PATTERNS} patterns in all; split it"));
            }
        }
        Ok(Self { tools: tools.into_iter().map(Arc::new).collect(), wants, imports: Vec::new(), left_out: Vec::new() })
    }

    pub(crate) fn from_guest(manifest: wit::Manifest) -> Result<Self, String> {
        let length = |text: &Option<String>| text.as_ref().map_or(0, String::len);
        let size = |tool: &wit::Definition| tool.input_schema.len() + length(&tool.output_schema) + length(&tool.extra);
        if manifest.tools.iter().map(size).sum::<usize>() > MAX_TOTAL {
            return Err(format!("its schemas are larger than {MAX_TOTAL} bytes in all; split it"));
        }
        let define = |tool: wit::Definition| {
            let name = shorten(&tool.name).to_owned();
            Definition::from_guest(tool).map_err(|cause| format!("its tool {name:?} {cause}"))
        };
        let tools = manifest.tools.into_iter().map(define).collect::<Result<_, _>>()?;
        Self::new(tools, extra(manifest.extra).map_err(|cause| format!("its manifest {cause}"))?.wants)
    }
}

impl Definition {
    /// A tool with no description and no hint, whose arguments must fit `input_schema`.
    pub fn new(name: impl Into<String>, input_schema: Value) -> Self {
        Self { name: name.into(), input_schema: input_schema.into(), ..Self::default() }
    }

    fn from_guest(tool: wit::Definition) -> Result<Self, String> {
        let Extra { title, idempotent, needs, .. } = extra(tool.extra)?;
        let schema = |what, text: &str| parse::<Value>(what, text).map(Lazy::from);
        Ok(Self {
            name: tool.name,
            title,
            description: tool.description,
            input_schema: schema("input schema", &tool.input_schema)?,
            output_schema: tool.output_schema.map(|text| schema("output schema", &text)).transpose()?,
            read_only: tool.read_only,
            destructive: tool.destructive,
            idempotent,
            needs,
            function: None.into(),
            checker: OnceLock::new(),
        })
    }

    /// Whether a tool may be called `name`.
    pub fn is_valid_name(name: &str) -> bool {
        (1..=MAX_NAME).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    }

    /// Checks its name, its sizes and its schemas. The error follows its name.
    pub fn check(&self) -> Result<(), String> {
        if !Self::is_valid_name(&self.name) {
            return Err(format!("needs a name of 1 to {MAX_NAME} letters, digits and underscores"));
        }
        if self.description.len() + self.title.as_ref().map_or(0, String::len) > MAX_DESCRIPTION {
            return Err(format!("has a description longer than {MAX_DESCRIPTION} bytes"));
        }
        for schema in [&self.input_schema].into_iter().chain(&self.output_schema) {
            if schema["type"] != "object" {
                return Err("has a schema whose `type` is not \"object\"".to_owned());
            }
            let text = schema.to_string();
            if text.len() > MAX_JSON {
                return Err(format!("has a schema larger than {MAX_JSON} bytes"));
            }
            // It will be read back from the cache.
            if text.parse::<Value>().is_err() {
                return Err("has a schema that is nested more than 127 levels deep".to_owned());
            }
        }
        self.checker().map(drop).map_err(|cause| format!("has an input schema that cannot be used: {cause}"))
    }

    fn checker(&self) -> Result<&Checker, String> {
        self.checker.get_or_init(|| Checker::new(&self.input_schema)).as_ref().map_err(String::clone)
    }

    /// Brings `arguments` into the form that the schema asks for, or names the field that does not fit.
    pub fn check_arguments(&self, arguments: &mut Value) -> Result<(), String> {
        let checker = self.checker()?;
        checker.coerce(arguments);
        checker.check(arguments)
    }

    /// Checks a structured result against the output schema, if there is one.
    pub fn check_output(&self, structured: Option<&Value>) -> Result<(), String> {
        let Some(schema) = &self.output_schema else { return Ok(()) };
        Checker::new(schema)?.check(structured.ok_or("there is no structured result")?)
    }
}

fn extra(text: Option<String>) -> Result<Extra, String> {
    text.map_or_else(|| Ok(Extra::default()), |text| parse("`extra`", &text))
}

fn parse<T: serde::de::DeserializeOwned>(what: &str, text: &str) -> Result<T, String> {
    if text.len() > MAX_JSON {
        return Err(format!("has an {what} larger than {MAX_JSON} bytes"));
    }
    serde_json::from_str(text).map_err(|error| format!("has an {what} that is not valid: {error}"))
}

fn shorten(name: &str) -> &str {
    &name[..name.floor_char_boundary(2 * MAX_NAME)]
}
