//! What the targets share: text made of telling pieces, and policies made of such text.

use arbitrary::{Result, Unstructured};
use toolmoat_policy::{LoadError, Origin, Policy};

/// Up to `most` values from `make`.
pub fn some<'a, T>(
    input: &mut Unstructured<'a>,
    most: usize,
    mut make: impl FnMut(&mut Unstructured<'a>) -> Result<T>,
) -> Result<Vec<T>> {
    (0..input.int_in_range(0..=most)?).map(|_| make(input)).collect()
}

/// Up to `most` parts. Most come from `pieces`, so that rules and requests meet; the rest are any character.
pub fn text(input: &mut Unstructured<'_>, most: usize, pieces: &[&str]) -> Result<String> {
    let part = |input: &mut Unstructured<'_>| match input.arbitrary::<u8>()? {
        ..224 => Ok((*input.choose(pieces)?).to_owned()),
        224..244 => Ok(char::from(input.arbitrary::<u8>()?).into()),
        244.. => Ok(input.arbitrary::<char>()?.into()),
    };
    Ok(some(input, most, part)?.concat())
}

/// `text` as a TOML string, spelled without the help of the code under test.
pub fn quoted(text: &str) -> String {
    let escape = |c: char| if c.is_ascii_alphanumeric() { c.into() } else { format!("\\U{:08X}", u32::from(c)) };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// `items` as a TOML list of strings.
pub fn list(items: &[String]) -> String {
    format!("[{}]", items.iter().map(|item| quoted(item)).collect::<Vec<_>>().join(", "))
}

/// Parses the text of a policy.
pub fn parse(text: &str) -> std::result::Result<Policy, LoadError> {
    Policy::parse(text, &Origin { name: "toolmoat.toml".into(), dir: "/project".into(), home: Some("/home/me".into()) })
}

/// A policy with these lines under `[workspace]`, and one tool with these grants.
pub fn granting(workspace: &str, grants: &str) -> std::result::Result<Policy, LoadError> {
    parse(&format!("version = 1\n[workspace]\n{workspace}\n[tools.t]\ncomponent = \"t.wasm\"\n{grants}\n"))
}

/// Whether a terminal would act on some character of `text`.
pub fn steers_a_terminal(text: &str) -> bool {
    text.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t'))
}
