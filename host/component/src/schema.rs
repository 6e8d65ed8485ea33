//! Checks values against a schema that a hostile component may have written.
//!
//! The check runs in the host, where no deadline interrupts it. So the schema is first unfolded into a tree of
//! bounded size, with no reference left that could loop or multiply.

use std::collections::HashMap;

use jsonschema::{Draft, PatternOptions, Validator};
use serde_json::{Map, Value, json};

use crate::coerce::coerce;

/// Nodes in a schema once its references are unfolded.
const MAX_NODES: usize = 100_000;
const MAX_DEPTH: usize = 100;
const MAX_PATTERNS: usize = 200;
/// Nodes of the schema times units of the value: a few seconds in the worst case.
const MAX_WORK: usize = 2_000_000_000;
/// How many mismatches one message names.
const SHOWN: usize = 5;

/// Keywords that hold a schema or a list of them.
const NESTED: &[&str] = &[
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "propertyNames",
    "then",
];
/// Keywords that hold schemas by name.
const NAMED: &[&str] = &["dependentSchemas", "patternProperties", "properties"];
/// Keywords that constrain a value by themselves. Any other keyword is not checked.
const PLAIN: &[&str] = &[
    "const",
    "dependentRequired",
    "enum",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "maxContains",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minContains",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "multipleOf",
    "pattern",
    "required",
    "type",
    "uniqueItems",
];

pub(crate) struct Checker {
    unfolded: Value,
    nodes: usize,
    patterns: usize,
    validator: Validator,
}

impl Checker {
    pub(crate) fn new(schema: &Value) -> Result<Self, String> {
        let mut unfolding =
            Unfolding { root: schema, open: vec!["#"], nodes: 0, patterns: 0, compiles: HashMap::new(), left_out: 0 };
        let unfolded = unfolding.schema(schema, 0)?;
        Ok(Self { validator: compile(&unfolded)?, unfolded, nodes: unfolding.nodes, patterns: unfolding.patterns })
    }

    pub(crate) fn patterns(&self) -> usize {
        self.patterns
    }

    /// Forgives what models commonly send: JSON in a string, `2.0` for `2`, `null` for an optional field, and a
    /// list of `name` and `value` pairs for a map, which is how a strict schema asks for one.
    pub(crate) fn coerce(&self, value: &mut Value) {
        coerce(&self.unfolded, value);
    }

    pub(crate) fn check(&self, value: &Value) -> Result<(), String> {
        if weight(value).saturating_mul(self.nodes) > MAX_WORK {
            return Err("they are too large to check against a schema of this size; send less at a time".to_owned());
        }
        if self.validator.is_valid(value) {
            return Ok(());
        }
        let describe = |error: jsonschema::ValidationError| match error.instance_path().as_str().strip_prefix('/') {
            Some(field) => error.masked_with(format!("`{}`", field.replace('/', "."))).to_string(),
            None => error.masked_with("the value").to_string(),
        };
        // Collecting every mismatch of a large value would take memory in proportion.
        let all: Vec<String> = if weight(value) * self.nodes < MAX_NODES {
            self.validator.iter_errors(value).take(SHOWN).map(describe).collect()
        } else {
            self.validator.validate(value).err().map(describe).into_iter().collect()
        };
        Err(all.join("; "))
    }
}

struct Unfolding<'a> {
    root: &'a Value,
    /// The references that are being unfolded. Where one recurs, any value fits.
    open: Vec<&'a str>,
    nodes: usize,
    patterns: usize,
    compiles: HashMap<&'a str, bool>,
    /// How many patterns have been left to the tool.
    left_out: usize,
}

impl<'a> Unfolding<'a> {
    fn schema(&mut self, schema: &'a Value, depth: usize) -> Result<Value, String> {
        self.nodes += 1;
        self.check_size(depth)?;
        let fields = match schema {
            Value::Object(fields) => fields,
            Value::Array(list) => return list.iter().map(|each| self.schema(each, depth + 1)).collect(),
            other => return Ok(other.clone()),
        };
        let unfolded = self.keywords(fields, depth)?;
        let Some(reference) = schema["$ref"].as_str().filter(|it| !self.open.contains(it)) else { return Ok(unfolded) };
        let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
        let target = target.ok_or_else(|| format!("{reference:?} is not a place in the schema itself"))?;
        self.open.push(reference);
        let target = self.schema(target, depth + 1)?;
        self.open.pop();
        Ok(if unfolded == Value::Object(Map::new()) { target } else { json!({ "allOf": [target, unfolded] }) })
    }

    fn check_size(&self, depth: usize) -> Result<(), String> {
        if self.nodes > MAX_NODES || depth > MAX_DEPTH || self.patterns > MAX_PATTERNS {
            return Err(format!("it unfolds to over {MAX_NODES} nodes, {MAX_DEPTH} levels or {MAX_PATTERNS} patterns"));
        }
        Ok(())
    }

    /// Languages differ in what they take: JavaScript reads `[\w-.]`, which this engine does not.
    fn can_match(&mut self, pattern: &'a str) -> Result<bool, String> {
        if backtracks(pattern) {
            return Ok(false);
        }
        self.patterns += cost(pattern);
        self.check_size(0)?;
        Ok(*self.compiles.entry(pattern).or_insert_with(|| compile(&json!({ "pattern": pattern })).is_ok()))
    }

    fn keywords(&mut self, fields: &'a Map<String, Value>, depth: usize) -> Result<Value, String> {
        let mut kept = Map::new();
        for (key, value) in fields {
            self.nodes += 1;
            let left_out = self.left_out;
            let (key, value) = match (key.as_str(), value) {
                // Older drafts spell a tuple this way.
                ("items", Value::Array(_)) => ("prefixItems", self.schema(value, depth + 1)?),
                (key, _) if NESTED.contains(&key) => (key, self.schema(value, depth + 1)?),
                (key, Value::Object(named)) if NAMED.contains(&key) => {
                    self.patterns += if key == "patternProperties" { named.keys().map(|it| cost(it)).sum() } else { 0 };
                    self.nodes += named.keys().map(|name| name.len() / 64).sum::<usize>();
                    let each = named.iter().map(|(name, each)| Ok((name.clone(), self.schema(each, depth + 1)?)));
                    (key, Value::Object(each.collect::<Result<_, String>>()?))
                }
                ("pattern", Value::String(pattern)) if !self.can_match(pattern)? => {
                    self.left_out += 1;
                    continue;
                }
                (key, _) if PLAIN.contains(&key) => {
                    self.nodes += weight(value);
                    (key, value.clone())
                }
                _ => continue,
            };
            // Without one of its patterns a schema fits more values, which these keywords would turn into fewer.
            let key = match key {
                _ if self.left_out == left_out => key,
                "oneOf" if !fields.contains_key("anyOf") => "anyOf",
                "contains" if !fields.contains_key("maxContains") => key,
                "oneOf" | "contains" | "if" | "not" => continue,
                _ => key,
            };
            kept.insert(key.to_owned(), value);
        }
        Ok(Value::Object(kept))
    }
}

fn compile(schema: &Value) -> Result<Validator, String> {
    jsonschema::options()
        .with_draft(Draft::Draft202012)
        .with_pattern_options(PatternOptions::regex().size_limit(1 << 20))
        .build(schema)
        .map_err(|error| error.to_string())
}

/// How many patterns this one counts as. Where case is ignored, each class can take as long to compile as a pattern.
fn cost(pattern: &str) -> usize {
    let ignores_case = |group: &str| group.chars().take_while(char::is_ascii_alphabetic).any(|flag| flag == 'i');
    let classes = ["[", "\\p", "\\P", "&&", "--", "~~"].iter().map(|sign| pattern.matches(sign).count());
    if pattern.split("(?").skip(1).any(ignores_case) { classes.sum::<usize>().max(1) } else { 1 }
}

/// Look-around and back-references cannot be matched in linear time, so such a pattern is left to the tool.
fn backtracks(pattern: &str) -> bool {
    let refers = |pair: &[u8]| pair[0] == b'\\' && matches!(pair[1], b'1'..=b'9' | b'k');
    ["(?=", "(?!", "(?<"].iter().any(|group| pattern.contains(group)) || pattern.as_bytes().windows(2).any(refers)
}

/// How much work it is to look at all of a value once.
fn weight(value: &Value) -> usize {
    1 + match value {
        Value::String(text) => text.len() / 64,
        Value::Array(list) => list.iter().map(weight).sum(),
        Value::Object(fields) => fields.values().map(weight).sum(),
        _ => 0,
    }
}
