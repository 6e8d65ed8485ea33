//! A new `[tools.NAME]` table, and the policy file with it at the end.

use std::path::Path;

use serde_json::Value as Json;
use toml_edit::{Array, InlineTable, Key, Value};
use toolmoat_text::{decode, toml_string};

use crate::Failure;

/// The keys that a component may ask for. Any other would let it choose its own limits, or its signer.
pub const WANTS: [&str; 8] = ["read", "write", "commands", "http", "env", "scratch", "state", "vars"];
/// A longer list gets a line for each item.
const WIDTH: usize = 100;

/// The text of a table.
pub fn table(name: &str, lines: &[String]) -> String {
    format!("[tools.{}]\n{}\n", Key::new(name), lines.join("\n"))
}

/// A line of the policy for each key of `wants` that the host knows.
pub fn wanted(wants: Option<&Json>) -> Vec<String> {
    WANTS.iter().filter_map(|key| line(key, wants?.get(key)?)).collect()
}

/// The keys of `wants` that the host does not know, and so never grants.
pub fn unknown(wants: Option<&Json>) -> impl Iterator<Item = &String> {
    wants.and_then(Json::as_object).into_iter().flat_map(|it| it.keys()).filter(|key| !WANTS.contains(&key.as_str()))
}

/// `key = value`. TOML has no null, so there is no line for one.
pub fn line(key: &str, value: &Json) -> Option<String> {
    let text = match toml(value)? {
        Value::Array(items) if items.to_string().len() > WIDTH => {
            format!("[\n{}]", items.iter().map(|item| format!("  {},\n", item.to_string().trim())).collect::<String>())
        }
        other => other.to_string(),
    };
    Some(format!("{key} = {text}"))
}

fn toml(json: &Json) -> Option<Value> {
    Some(match json {
        Json::Null => return None,
        Json::Bool(value) => (*value).into(),
        Json::Number(number) => number.as_i64().map(Value::from).or(number.as_f64().map(Value::from))?,
        Json::String(text) => toml_string(text).parse().ok()?,
        Json::Array(items) => items.iter().filter_map(toml).collect::<Array>().into(),
        Json::Object(fields) => {
            fields.iter().filter_map(|(key, value)| Some((key, toml(value)?))).collect::<InlineTable>().into()
        }
    })
}

/// `typed`, as a policy in `dir` names it: relative, unless it was typed in full and lies elsewhere.
pub fn path(typed: &Path, dir: &Path) -> Result<String, Failure> {
    let (full, dir) = (std::path::absolute(typed)?, dir.canonicalize()?);
    // The file itself may be a link that its owner moves from build to build.
    let real =
        full.parent().zip(full.file_name()).and_then(|(above, name)| Some(above.canonicalize().ok()?.join(name)));
    let real = real.unwrap_or(full);
    let climb = |(up, above)| Some(Path::new(&"../".repeat(up)).join(real.strip_prefix(above).ok()?));
    let relative = dir.ancestors().take(if typed.is_absolute() { 1 } else { usize::MAX }).enumerate().find_map(climb);
    let text = relative.unwrap_or_else(|| typed.to_owned()).into_os_string().into_string();
    let text =
        text.map_err(|path| Failure::usage(format!("a policy cannot name {path:?}, which is not UTF-8; rename it")))?;
    Ok(if text.starts_with('~') || text.starts_with("builtin:") { format!("./{text}") } else { text })
}

/// `text`, followed by `table` with the same line endings.
pub fn append(text: &str, table: &str) -> String {
    let gap = if text.ends_with('\n') { "\n" } else { "\n\n" };
    text.to_owned() + &format!("{gap}{table}").replace('\n', if text.contains("\r\n") { "\r\n" } else { "\n" })
}

/// `file`, whose text is `text`, followed by `table` in the same encoding. No byte of it changes.
pub fn append_to_file(file: &[u8], text: &str, table: &str) -> Vec<u8> {
    let addition = &append(text, table)[text.len()..];
    let encoded: Vec<u8> = match decode(file).encoding {
        "UTF-16LE" => addition.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        "UTF-16BE" => addition.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => addition.into(),
    };
    [file, &encoded].concat()
}
