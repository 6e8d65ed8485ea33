//! Declares the variables and the secrets that the lines of a grant take for granted.

use std::collections::BTreeSet;

use toml::{Table, Value};
use toolmoat_policy::quote;

/// The lines that go at the top of a policy whose one table has `grant`. `given` are the variables that a test sets.
///
/// A grant that does not parse gets none, and the policy's loader says what is wrong with it.
pub(crate) fn declarations<'a>(grant: &str, given: impl Iterator<Item = &'a str>) -> String {
    let Ok(table) = grant.parse::<Table>() else { return String::new() };
    let listed = table.get("vars").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
    let vars: BTreeSet<_> = listed.map(quote).chain(given.map(quote)).collect();
    let mut lines = String::new();
    if !vars.is_empty() && !table.contains_key("conversation") {
        lines += &format!("conversation.vars = [{}]\n", Vec::from_iter(vars).join(", "));
    }
    let mut secrets = BTreeSet::new();
    table.iter().filter(|_| !table.contains_key("secrets")).for_each(|(key, value)| collect(key, value, &mut secrets));
    // The sandbox makes up each value, so the variable is never read.
    lines.extend(secrets.into_iter().map(|name| format!("secrets.{}.env = 'UNUSED'\n", quote(name))));
    lines
}

/// Finds the secrets that are named in `value`, which stands under `key`.
fn collect<'a>(key: &str, value: &'a Value, secrets: &mut BTreeSet<&'a str>) {
    match (key, value) {
        ("headers" | "query", Value::Table(table)) => {
            let pieces = table.values().filter_map(Value::as_str).flat_map(|text| text.split("${").skip(1));
            secrets.extend(pieces.filter_map(|piece| Some(piece.split_once('}')?.0)));
        }
        ("sign", Value::Table(table)) => secrets.extend(table.get("secret").and_then(Value::as_str)),
        (_, Value::Table(table)) => table.iter().for_each(|(key, value)| collect(key, value, secrets)),
        (_, Value::Array(items)) => items.iter().for_each(|item| collect(key, item, secrets)),
        _ => {}
    }
}
