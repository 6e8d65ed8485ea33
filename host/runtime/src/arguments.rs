//! Bounds the arguments of a call before anything else looks at them.

use serde_json::Value;
use toolmoat_core::context::Abort;
use toolmoat_core::outcome::LimitKind;
use toolmoat_policy::format_size;

/// Levels of nesting in a call's arguments, which is as deep as a guest's JSON parser goes.
const MAX_DEPTH: usize = 127;

/// Refuses arguments that are too large or too deep, and puts a note for the audit log in their place.
pub(crate) fn bound(arguments: &mut Value, limit: u64) -> Result<(), Abort> {
    check_size(arguments, limit).inspect_err(|_| discard(std::mem::replace(arguments, "(too large to keep)".into())))
}

/// Does not recurse, as an embedder can build a value of any depth.
fn check_size(arguments: &Value, limit: u64) -> Result<(), Abort> {
    let (mut pending, mut bytes) = (vec![(arguments, 1)], 0);
    while let Some((value, depth)) = pending.pop() {
        match value {
            Value::String(text) => bytes += text.len(),
            Value::Array(list) => pending.extend(list.iter().map(|item| (item, depth + 1))),
            Value::Object(fields) => {
                bytes += fields.keys().map(String::len).sum::<usize>();
                pending.extend(fields.values().map(|field| (field, depth + 1)));
            }
            _ => {}
        }
        bytes += 2;
        if bytes as u64 > limit {
            let cause =
                format!("the arguments are larger than the `arguments` limit of {}; send less", format_size(limit));
            return Err(Abort::limit(LimitKind::Arguments, cause));
        }
        if depth > MAX_DEPTH {
            return Err(Abort::limit(
                LimitKind::Arguments,
                format!("the arguments are nested more than {MAX_DEPTH} levels deep"),
            ));
        }
    }
    Ok(())
}

/// Drops a value without recursing.
fn discard(value: Value) {
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(list) => pending.extend(list),
            Value::Object(fields) => pending.extend(fields.into_values()),
            _ => {}
        }
    }
}
