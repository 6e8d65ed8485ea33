//! A conversation's variables, which stand in paths and in `env` as `${name}`.

use std::collections::BTreeMap;

/// The values of a conversation's variables, by name.
pub type Vars = BTreeMap<String, String>;

/// The most variables that a policy may declare.
pub const MAX_VARS: usize = 16;
/// The most bytes in a variable's value.
pub const MAX_VAR_VALUE: usize = 255;

/// Whether a variable may be called `name`.
pub(crate) fn is_variable_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

/// Checks that `value` is one path segment. The error names the variable, the fault and the next step.
pub fn check_var(name: &str, value: &str) -> Result<(), String> {
    let fault = if value.is_empty() {
        "is empty".to_owned()
    } else if value.len() > MAX_VAR_VALUE {
        format!("is longer than {MAX_VAR_VALUE} bytes")
    } else if matches!(value, "." | "..") {
        format!("is {value:?}")
    } else if let Some(c) = value.chars().find(|c| matches!(c, '/' | '\\') || c.is_control()) {
        format!("holds {c:?}")
    } else {
        return Ok(());
    };
    Err(format!("the variable {name:?} {fault}; give one path segment, such as a customer's id"))
}

/// A path segment with one variable in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Template<'a> {
    pub(crate) before: &'a str,
    pub(crate) name: &'a str,
    pub(crate) after: &'a str,
}

impl<'a> Template<'a> {
    /// The first variable in `segment`, if it has one.
    pub(crate) fn of(segment: &'a str) -> Option<Self> {
        let (before, rest) = segment.split_once("${")?;
        let (name, after) = rest.split_once('}')?;
        Some(Self { before, name, after })
    }

    /// The segment with `value` in place of the variable.
    pub(crate) fn with(self, value: &str) -> String {
        format!("{}{value}{}", self.before, self.after)
    }
}

/// `segment` with the value of its variable, after `encode`. None if the variable is not set or its value is not valid.
pub(crate) fn bind(segment: &str, vars: &Vars, encode: impl Fn(&str) -> String) -> Option<String> {
    let Some(template) = Template::of(segment) else { return Some(segment.to_owned()) };
    Some(template.with(&encode(value(template.name, vars)?)))
}

/// The name in each `${name}` of `text`.
pub(crate) fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)).filter(|name| is_variable_name(name))
}

/// `text` with the value of each of the variables `declared`. None if one of those is not set.
pub(crate) fn expand(text: &str, declared: &[String], vars: &Vars) -> Option<String> {
    let mut pieces = text.split("${");
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}').filter(|(name, _)| declared.iter().any(|it| it == name)) {
            Some((name, after)) => expanded.extend([value(name, vars)?, after]),
            None => expanded.extend(["${", piece]),
        }
    }
    Some(expanded)
}

fn value<'a>(name: &str, vars: &'a Vars) -> Option<&'a str> {
    vars.get(name).map(String::as_str).filter(|value| check_var(name, value).is_ok())
}
