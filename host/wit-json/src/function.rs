//! A WIT function as a tool: its schemas, its arguments and its reply.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::decode::{Decoder, Mismatch};
use crate::encode::{encode, object};
use crate::schema::Schemas;
use crate::{Export, Notes, Type, Value};

/// The key under which a result that is no record stands in a structured reply.
const RESULT: &str = "result";

/// An exported function and its signature.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Function {
    /// Where to find it.
    pub export: Export,
    /// Its parameters, in order.
    pub params: Vec<(String, Type)>,
    /// What it returns.
    pub result: Option<Type>,
}

/// What a call comes to.
#[derive(Debug, Clone, PartialEq)]
pub enum Reply {
    /// The function returned a string, or nothing.
    Text(String),
    /// It returned something else: an object that fits its output schema.
    Structured(Json),
    /// It returned `err`, with this inside.
    Failed(Option<Json>),
}

impl Function {
    /// The schema of an object with a property for each parameter.
    pub fn input_schema(&self, notes: &Notes) -> Json {
        Schemas { notes, for_results: false }.object(self.params.iter().map(|(name, ty)| (name.clone(), ty)), None)
    }

    /// The schema of [`Reply::Structured`], if that is how the function replies.
    pub fn output_schema(&self, notes: &Notes) -> Option<Json> {
        let schemas = Schemas { notes, for_results: true };
        let success = match self.result.as_ref()? {
            Type::Result(ok, _) => ok.as_deref()?,
            other => other,
        };
        match success {
            Type::String => None,
            Type::Record(_) => Some(schemas.of(success)),
            _ => Some(schemas.object([(RESULT.to_owned(), success)], None)),
        }
    }

    /// A value for each parameter.
    pub fn arguments(&self, json: &Json) -> Result<Vec<Value>, Mismatch> {
        Ok(Decoder::new().record(&self.params, json)?.into_iter().map(|(_, value)| value).collect())
    }
}

impl From<Option<Value>> for Reply {
    fn from(returned: Option<Value>) -> Self {
        let success = match returned {
            Some(Value::Result(Err(held))) => return Self::Failed(held.map(|held| encode(*held))),
            Some(Value::Result(Ok(held))) => held.map(|held| *held),
            other => other,
        };
        match success {
            None => Self::Text("ok".to_owned()),
            Some(Value::String(text)) => Self::Text(text),
            Some(Value::Record(fields)) => Self::Structured(object(fields)),
            Some(value) => Self::Structured(object([(RESULT.to_owned(), value)])),
        }
    }
}
