//! Makes cases from the tools' schemas and the grant: valid, borderline and malformed.

use fastrand::Rng;
use serde_json::{Map, Value, json};
use toolmoat::Tool;
use toolmoat_policy::ToolConfig;

use super::case::{Call, Case, Contents, Encoding, Output, Response};
use super::words::*;

const MAX_CALLS: u64 = 12;
/// Values in the arguments of one call, past which only `null` is made.
const MAX_VALUES: usize = 500;
const MAX_DEPTH: usize = 12;
/// Bytes in a long text.
const LONG: usize = 20_000;

pub(super) struct Generator {
    random: Rng,
    files: Vec<(String, String)>,
    urls: Vec<String>,
    commands: Vec<Vec<String>>,
    /// The percentage of this call's values that are awkward. At 0 a tool gets past its own checks.
    spice: u8,
    values_left: usize,
}

impl Generator {
    pub(super) fn new(seed: u64, entry: &ToolConfig, files: &[(String, Vec<u8>)]) -> Self {
        let url = |rule: &toolmoat_policy::http::Rule| rule.url().replace("*.", "www.").replace('*', "example.com");
        Self {
            random: Rng::with_seed(seed),
            files: files
                .iter()
                .map(|(path, bytes)| (path.clone(), String::from_utf8_lossy(bytes).into_owned()))
                .collect(),
            urls: entry.http.rules.iter().map(url).collect(),
            commands: entry.commands.rules.iter().map(|rule| rule.words.clone()).collect(),
            spice: 0,
            values_left: 0,
        }
    }

    pub(super) fn case(&mut self, tools: &[Tool], most: u64) -> Case {
        let count = self.random.u64(1..=MAX_CALLS).min(most) as usize;
        let mut case = Case::new((0..count).map(|_| self.call(tools)).collect());
        for _ in 0..self.random.usize(..3) {
            let (path, original) = self.files[self.random.usize(..self.files.len())].clone();
            case.files.insert(path, self.contents(&original));
        }
        if !self.urls.is_empty() {
            case.replies = (0..self.random.usize(..=count)).map(|_| self.response()).collect();
        }
        if !self.commands.is_empty() {
            case.outputs = (0..self.random.usize(..=count)).map(|_| self.output()).collect();
        }
        case
    }

    fn call(&mut self, tools: &[Tool]) -> Call {
        let tool = &tools[self.random.usize(..tools.len())];
        (self.spice, self.values_left) = (self.pick(&[0, 25, 50, 100]), MAX_VALUES);
        Call { tool: tool.name().to_owned(), arguments: self.value(tool.input_schema(), tool.input_schema(), "", 0) }
    }

    fn value(&mut self, root: &Value, schema: &Value, name: &str, depth: usize) -> Value {
        self.values_left = self.values_left.saturating_sub(1);
        if depth > MAX_DEPTH || self.values_left == 0 {
            return Value::Null;
        }
        if depth > 0 && self.awkward() && self.one_in(25) {
            return self.pick(&[json!(null), json!(true), json!(-1.5), json!("x"), json!([[]]), json!({ "": {} })]);
        }
        let referred = schema["$ref"].as_str().and_then(|it| root.pointer(it.strip_prefix('#')?));
        let branch = ["anyOf", "oneOf", "allOf"].iter().find_map(|key| self.element(&schema[key]));
        if let Some(other) = referred.or(branch.filter(|_| schema["properties"].is_null())) {
            return self.value(root, other, name, depth + 1);
        }
        let suggested = self.element(&schema["examples"]).or(schema.get("default")).filter(|_| self.one_in(4));
        if let Some(given) = schema.get("const").or(self.element(&schema["enum"])).or(suggested) {
            return given.clone();
        }
        match self.element(&schema["type"]).unwrap_or(&schema["type"]).as_str().unwrap_or("string") {
            "object" => self.object(root, schema, depth),
            "array" => self.array(root, schema, name, depth),
            "integer" => self.integer(schema),
            "number" if self.random.bool() => self.pick(FLOATS).into(),
            "number" => self.integer(schema),
            "boolean" => self.random.bool().into(),
            "null" => Value::Null,
            _ => {
                self.string(&format!("{name} {}", schema["format"].as_str().unwrap_or_default()).to_lowercase()).into()
            }
        }
    }

    fn object(&mut self, root: &Value, schema: &Value, depth: usize) -> Value {
        let mut fields = Map::new();
        for (name, own) in schema["properties"].as_object().into_iter().flatten() {
            let required = schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
            if if required { !(self.awkward() && self.one_in(25)) } else { self.one_in(3) } {
                fields.insert(name.clone(), self.value(root, own, name, depth + 1));
            }
        }
        let open = &schema["additionalProperties"];
        if self.one_in(if open.is_object() { 2 } else { 50 }) {
            fields.insert(self.string(""), self.value(root, open, "", depth + 1));
        }
        Value::Object(fields)
    }

    fn array(&mut self, root: &Value, schema: &Value, name: &str, depth: usize) -> Value {
        let mut items = Vec::new();
        if ["argv", "command", "cmd"].contains(&name) && !self.commands.is_empty() && !self.one_in(5) {
            items.extend(self.commands[self.random.usize(..self.commands.len())].iter().map(|word| json!(word)));
        }
        let least = schema["minItems"].as_u64().unwrap_or(0).min(MAX_VALUES as u64) as usize;
        let extra = if self.awkward() { self.pick(&[0, 0, 1, 40]) } else { self.random.usize(1..3) };
        let most = schema["maxItems"].as_u64().filter(|_| !self.awkward()).map_or(usize::MAX, |most| most as usize);
        for index in 0..(least + extra).min(most) {
            items.push(self.value(root, schema["prefixItems"].get(index).unwrap_or(&schema["items"]), name, depth + 1));
        }
        Value::Array(items)
    }

    fn integer(&mut self, schema: &Value) -> Value {
        let (least, most) = (schema["minimum"].as_i64(), schema["maximum"].as_i64());
        if !self.awkward() {
            return json!(self.random.i64(0..10).max(least.unwrap_or(0)).min(most.unwrap_or(i64::MAX)));
        }
        match (self.random.u8(..8), self.pick(&[least, most])) {
            (0, _) => json!(u64::MAX),
            (1, _) => json!(self.pick(INTEGERS).to_string()),
            (2..5, Some(bound)) => json!(bound.saturating_add(self.random.i64(-1..=1))),
            _ => json!(self.pick(INTEGERS)),
        }
    }

    /// `hint` is the field's name and format, which mostly say what kind of text it wants.
    fn string(&mut self, hint: &str) -> String {
        let hint = if self.awkward() && self.one_in(4) { self.pick(&["path", "url", ""]) } else { hint };
        let suggests = |words: &[&str]| words.iter().any(|word| hint.contains(word));
        if suggests(&["url", "uri", "link", "endpoint"]) {
            self.url()
        } else if suggests(&["path", "file", "dir", "folder", "source", "destination", "cwd"]) {
            if self.awkward() {
                self.pick(PATHS).into()
            } else {
                self.files[self.random.usize(..self.files.len())].0.clone()
            }
        } else if suggests(&["method"]) {
            self.pick(METHODS).into()
        } else if self.awkward() {
            self.text()
        } else {
            self.pick(WORDS).into()
        }
    }

    fn url(&mut self) -> String {
        if self.urls.is_empty() || (self.awkward() && self.random.bool()) {
            return self.pick(URLS).into();
        }
        let end = if self.awkward() { self.pick(URL_ENDS) } else { "/a" };
        self.urls[self.random.usize(..self.urls.len())].clone() + end
    }

    fn text(&mut self) -> String {
        let piece = self.pick(TEXTS);
        match self.random.u8(..40) {
            0 => piece.repeat(LONG / piece.len().max(1)),
            1..8 => [self.pick(WORDS), piece, self.pick(TEXTS)].concat(),
            8..11 => piece.repeat(self.random.usize(..300)),
            _ => piece.into(),
        }
    }

    /// A variation on `original`, or something else altogether.
    fn contents(&mut self, original: &str) -> Contents {
        let mut text = if self.one_in(4) { self.pick(DOCUMENTS) } else { original }.to_owned();
        let at = text.floor_char_boundary(self.random.usize(..=text.len()));
        match self.random.u8(..8) {
            0 => text.clear(),
            1 | 2 => text = self.text(),
            3 => text.truncate(at),
            4..7 => text.insert_str(at, &self.text()),
            _ => {}
        }
        Contents { text, encoding: self.pick(&[None, None, None, None, Some(Encoding::Latin1), Some(Encoding::Utf16)]) }
    }

    fn response(&mut self) -> Response {
        let (status, document) = (self.pick(STATUSES), self.pick(DOCUMENTS));
        let mut headers = vec![("Content-Type".to_owned(), self.pick(CONTENT_TYPES).to_owned())];
        if (300..400).contains(&status) {
            headers.push(("Location".to_owned(), self.url()));
        }
        if self.one_in(30) {
            headers.push(("Content-Encoding".to_owned(), "gzip".to_owned()));
        }
        Response { status: Some(status), headers: headers.into_iter().collect(), body: self.contents(document) }
    }

    fn output(&mut self) -> Output {
        let (exit_code, document) = (self.pick(&[0, 0, 0, 1, 128, 137]), self.pick(DOCUMENTS));
        let stderr = if self.one_in(3) { self.text() } else { String::new() };
        Output { exit_code, stdout: self.contents(document).text, stderr }
    }

    fn awkward(&mut self) -> bool {
        self.random.u8(..100) < self.spice
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())].clone()
    }

    fn element<'a>(&mut self, list: &'a Value) -> Option<&'a Value> {
        self.random.choice(list.as_array()?)
    }
}
