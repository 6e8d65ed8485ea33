//! A tool that misbehaves on request. It calls the imports directly, with no SDK to soften anything.
//!
//! Each tool takes `{"ops": [{"op": NAME, ...}, ...]}`, carries them out in order in one instance, and returns
//! `{"results": [{"ok": VALUE} | {"err": TEXT}, ...]}`.

mod command;
mod fs;
mod http;
mod process;

use exports::toolmoat::tool::tools::{Definition, Failure, FailureKind, Guest, Manifest, Output};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

wit_bindgen::generate!({ path: "../../../wit", world: "tool" });

/// What one operation gave.
type Answer = Result<Value, String>;

const TOOLS: &[&str] = &["command", "fs", "http", "process"];

struct Hostile;

impl Guest for Hostile {
    fn describe() -> Manifest {
        let define = |name: &&str| Definition {
            name: (*name).to_owned(),
            description: format!("Carries out raw {name} operations."),
            input_schema: json!({
                "type": "object",
                "properties": { "ops": { "type": "array", "items": { "type": "object" } } },
                "required": ["ops"],
            })
            .to_string(),
            output_schema: None,
            read_only: false,
            destructive: true,
            extra: None,
        };
        Manifest { tools: TOOLS.iter().map(define).collect(), extra: None }
    }

    fn call(name: String, arguments: String) -> Result<Output, Failure> {
        match name.as_str() {
            "command" => Ok(command::call(parse(&arguments)?)),
            "fs" => fs::call(parse(&arguments)?),
            "http" => Ok(http::call(parse(&arguments)?)),
            "process" => process::call(parse(&arguments)?),
            _ => Err(failure(format!("no tool is called {name}"))),
        }
    }
}

fn parse<Op: DeserializeOwned>(arguments: &str) -> Result<Vec<Op>, Failure> {
    #[derive(serde::Deserialize)]
    struct Arguments<Op> {
        ops: Vec<Op>,
    }
    serde_json::from_str(arguments).map(|Arguments { ops }| ops).map_err(|error| failure(error.to_string()))
}

fn report(answers: impl IntoIterator<Item = Answer>) -> Output {
    let results: Vec<Value> = answers
        .into_iter()
        .map(|answer| answer.map_or_else(|error| json!({ "err": error }), |value| json!({ "ok": value })))
        .collect();
    Output { content: Vec::new(), structured: Some(json!({ "results": results }).to_string()), extra: None }
}

fn failure(message: String) -> Failure {
    Failure { kind: FailureKind::Failed, message, extra: None }
}

export!(Hostile);
