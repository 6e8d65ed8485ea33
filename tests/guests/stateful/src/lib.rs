//! A tool that uses its state, its variables and its environment through the Rust SDK.

use schemars::JsonSchema;
use serde::Deserialize;
use toolmoat_sdk::{Error, Result, Tool, state};

/// Carries out one step.
#[derive(Deserialize, JsonSchema)]
struct Step {
    op: String,
    #[serde(default)]
    key: String,
    #[serde(default)]
    value: String,
}

fn step(Step { op, key, value }: Step) -> Result<String> {
    let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
    let or_none = |found: Option<String>| found.unwrap_or_else(|| "none".to_owned());
    let append = |old: Option<Vec<u8>>| [old.unwrap_or_default(), value.clone().into_bytes()].concat();
    match op.as_str() {
        "get" => Ok(or_none(state::get(&key)?.map(text))),
        "contains" => Ok(state::contains(&key)?.to_string()),
        "keys" => Ok(format!("{:?}", state::keys()?)),
        "set" => state::set(&key, &value).map(|()| "ok".to_owned()),
        "delete" => state::delete(&key).map(|()| "ok".to_owned()),
        "add" => Ok(state::increment(&key, value.parse()?)?.to_string()),
        "append" => state::update(&key, |old| Ok(append(old))).map(text),
        // Another write gets in between the first read and its swap.
        "race" => {
            let mut rival = Some("rival");
            let change = |old| rival.take().map_or(Ok(()), |rival| state::set(&key, rival)).map(|()| append(old));
            state::update(&key, change).map(text)
        }
        "variable" => Ok(or_none(state::variable(&key)?)),
        "env" => Ok(or_none(std::env::var(&key).ok())),
        _ => Err(Error::invalid("there is no such step")),
    }
}

/// Counts a customer's visits, by way of a temporary file.
#[derive(Deserialize, JsonSchema)]
struct Visit {}

fn visit(_: Visit) -> Result<String> {
    let customer = state::variable("customer")?.unwrap_or_default();
    let file = format!("{}/visit", std::env::var("TMPDIR")?);
    std::fs::write(&file, format!("{customer} {}", state::increment(&customer, 1)?))?;
    Ok(std::fs::read_to_string(file)?)
}

toolmoat_sdk::export! {
    tools: [Tool::new("step", step), Tool::new("visit", visit)],
    wants: { "scratch": true, "state": true, "vars": ["customer"] },
}
