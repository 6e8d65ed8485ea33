//! Typed reading of TOML values that remember their place, so that every error can point at its line.

use std::path::{Path, PathBuf};

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::error::{LoadError, nearest};
use super::file::{MAX_ITEMS, MAX_STRING, Origin};
use super::keys;
use crate::limits::{Limits, Unit};
use crate::workspace::path::normalize;

type Result<T> = std::result::Result<T, LoadError>;

/// One value of the file.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    pub(super) text: &'a str,
    pub(super) origin: &'a Origin,
    /// The variables that the policy declares.
    pub(super) vars: &'a [String],
    /// The key that holds this value, or holds the list that it is in.
    pub(super) key: &'a str,
    pub(super) value: &'a Spanned<DeValue<'a>>,
}

/// A table whose keys are all known.
pub(super) struct Table<'a> {
    node: Node<'a>,
    entries: &'a DeTable<'a>,
}

impl<'a> Table<'a> {
    pub(super) fn get(&self, key: &str) -> Option<Node<'a>> {
        self.entries.get_key_value(key).map(|(key, value)| Node { key: key.get_ref(), value, ..self.node })
    }

    /// The value of a key that must be there. `example` shows how to write it.
    pub(super) fn need(&self, key: &str, example: &str) -> Result<Node<'a>> {
        self.get(key).ok_or_else(|| self.node.error(format!("`{key}` is missing"), format!("add `{key} = {example}`")))
    }

    pub(super) fn optional<T>(&self, key: &str, read: impl FnOnce(Node<'a>) -> Result<T>) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// An absent flag is off.
    pub(super) fn flag(&self, key: &str) -> Result<bool> {
        let read = |node: Node<'_>| node.value.get_ref().as_bool().ok_or_else(|| node.not_a("true or false"));
        Ok(self.optional(key, read)?.unwrap_or(false))
    }

    /// An absent list is empty.
    pub(super) fn list<T>(&self, key: &str, read: impl FnMut(Node<'a>) -> Result<T>) -> Result<Vec<T>> {
        Ok(self.optional(key, |node| node.list(read))?.unwrap_or_default())
    }

    /// A table of the operator's own names. An absent one is empty.
    pub(super) fn map<T>(&self, key: &str, read: impl FnMut(Node<'a>) -> Result<T>) -> Result<Vec<T>> {
        let Some(node) = self.get(key) else { return Ok(Vec::new()) };
        let entries = node.entries()?;
        node.check_count(entries.len())?;
        entries.iter().map(|(key, value)| Node { key: key.get_ref(), value, ..node }).map(read).collect()
    }

    /// `base`, with the limits that the `limits` table sets in their place.
    pub(super) fn limits(&self, base: Limits) -> Result<Limits> {
        let Some(table) = self.optional("limits", |node| node.table(Limits::KEYS))? else { return Ok(base) };
        base.overridden(|name, unit, most| table.optional(name, |node| node.amount(unit, most)))
    }

    /// The `env` table, sorted by name.
    pub(super) fn env(&self, value: impl Fn(Node<'a>) -> Result<String>) -> Result<Vec<(String, String)>> {
        let mut env = self.map("env", |node| Ok((node.variable(node.key)?, value(node)?)))?;
        env.sort();
        Ok(env)
    }
}

impl<'a> Node<'a> {
    pub(super) fn error(self, message: impl Into<String>, hint: impl Into<String>) -> LoadError {
        LoadError::new(&self.origin.name, message).at(self.text, self.value.span().start).hint(hint)
    }

    fn not_a(self, wanted: &str) -> LoadError {
        let (key, value) = (self.key.escape_debug(), self.value.get_ref());
        let hint = match (wanted, value) {
            ("a list", DeValue::Table(_)) if self.key == "test" => "start each test with `[[test]]`".to_owned(),
            ("a list", _) => format!("put the value in brackets: `{key} = [...]`"),
            ("a string", DeValue::Array(_) | DeValue::Table(_)) => "give one value, in quotes".to_owned(),
            ("a string", _) => "put the value in quotes".to_owned(),
            ("a table", _) => "write it as `{ key = value }`, or under a heading in single brackets".to_owned(),
            _ => format!("write {wanted}, without quotes"),
        };
        self.error(format!("`{key}` needs {wanted} here, but has a value of type {}", value.type_str()), hint)
    }

    fn check_count(self, count: usize) -> Result<()> {
        if count <= MAX_ITEMS {
            return Ok(());
        }
        let message = format!("`{}` has {count} entries, and at most {MAX_ITEMS} are allowed", self.key.escape_debug());
        Err(self.error(message, "use fewer, broader entries"))
    }

    fn entries(self) -> Result<&'a DeTable<'a>> {
        self.value.get_ref().as_table().ok_or_else(|| self.not_a("a table"))
    }

    pub(super) fn is_table(self) -> bool {
        self.value.get_ref().is_table()
    }

    pub(super) fn is_list(self) -> bool {
        self.value.get_ref().is_array()
    }

    /// The line that the value starts on.
    pub(super) fn line(self) -> usize {
        self.text.bytes().take(self.value.span().start).filter(|byte| *byte == b'\n').count() + 1
    }

    /// This value as a table with no key but those `known`.
    pub(super) fn table(self, known: &[&str]) -> Result<Table<'a>> {
        let entries = self.entries()?;
        let Some(key) = entries.keys().find(|key| !known.contains(&key.get_ref().as_ref())) else {
            return Ok(Table { node: self, entries });
        };
        let name: String = key.get_ref().chars().take(80).collect();
        let hint = match (keys::home_of(&name), nearest(&name, known.iter().copied())) {
            (Some(home), None) => format!("`{name}` belongs {home}"),
            (_, Some(near)) => format!("did you mean `{near}`?"),
            (None, None) => format!("the keys here are: {}", known.join(", ")),
        };
        let error = LoadError::new(&self.origin.name, format!("unknown key `{}`", name.escape_debug()));
        Err(error.at(self.text, key.span().start).hint(hint))
    }

    pub(super) fn list<T>(self, read: impl FnMut(Node<'a>) -> Result<T>) -> Result<Vec<T>> {
        let items = self.value.get_ref().as_array().ok_or_else(|| self.not_a("a list"))?;
        self.check_count(items.len())?;
        items.iter().map(|value| Node { value, ..self }).map(read).collect()
    }

    /// A string, which may be empty or span lines.
    pub(super) fn string(self) -> Result<&'a str> {
        let text = self.value.get_ref().as_str().ok_or_else(|| self.not_a("a string"))?;
        if text.len() > MAX_STRING {
            return Err(self.error(format!("a string may hold at most {MAX_STRING} bytes"), "shorten it"));
        }
        if text.contains('\0') {
            return Err(self.error("this string holds a NUL character", "remove it"));
        }
        Ok(text)
    }

    /// A string that is not blank and has no control character.
    pub(super) fn word(self) -> Result<&'a str> {
        let text = self.string()?;
        if text.trim().is_empty() {
            let message = format!("`{}` has an empty string", self.key.escape_debug());
            return Err(self.error(message, "fill it in or remove it"));
        }
        if let Some(control) = text.chars().find(|c| c.is_control()) {
            let hint = "in double quotes a backslash starts an escape: write `/` in paths, or use single quotes";
            return Err(self.error(format!("this string holds the control character {control:?}"), hint));
        }
        Ok(text)
    }

    /// The key of this value, if it can name a `[tools.NAME]` or a secret.
    pub(super) fn name(self) -> Result<String> {
        let fits = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        if !(1..=64).contains(&self.key.len()) || !self.key.chars().all(fits) {
            let message = format!("{:?} cannot be used as a name", self.key.chars().take(80).collect::<String>());
            return Err(self.error(message, "use 1 to 64 ASCII letters, digits, `_` and `-`"));
        }
        Ok(self.key.to_owned())
    }

    /// `name`, if it can name an environment variable. The error leaves it out, as it may be the value by mistake.
    pub(super) fn variable(self, name: &str) -> Result<String> {
        if name.is_empty() || name.contains(|c: char| !c.is_ascii_graphic() || "=${}".contains(c)) {
            return Err(
                self.error("this is not the name of an environment variable", "write a bare name, as in API_TOKEN")
            );
        }
        Ok(name.to_owned())
    }

    /// `text` with the home directory in place of a leading `~`.
    pub(super) fn with_home(self, text: &str) -> Result<String> {
        if text != "~" && !text.starts_with("~/") {
            return Ok(text.to_owned());
        }
        let home = self.origin.home.as_deref().and_then(Path::to_str);
        let home = home.ok_or_else(|| {
            self.error("`~` is used, but there is no home directory", "set HOME, or write the full path")
        })?;
        Ok(Path::new(home).join(text[1..].trim_start_matches('/')).components().as_path().display().to_string())
    }

    /// A path outside the workspace, made absolute.
    pub(super) fn path(self) -> Result<PathBuf> {
        let text = self.with_home(self.word()?)?;
        if text.starts_with(['~', '$']) || text.contains("${") {
            let hint = "only a leading `~/` is expanded; put `./` before a name that really starts this way";
            return Err(self.error(format!("the path {text:?} would not be expanded"), hint));
        }
        Ok(normalize(&self.origin.dir.join(text)))
    }

    pub(super) fn integer(self) -> Option<u64> {
        let number = self.value.get_ref().as_integer()?;
        u64::from_str_radix(number.as_str(), number.radix()).ok()
    }

    /// Milliseconds, bytes or a count, from 1 to `most`.
    pub(super) fn amount(self, unit: Unit, most: u64) -> Result<u64> {
        let text = self.value.get_ref().as_str().map(str::trim);
        let (amount, form) = match unit {
            Unit::Time => (
                text.and_then(|text| humantime::parse_duration(text).ok()?.as_millis().try_into().ok()),
                r#"a time with its unit, such as "500ms", "30s" or "10m""#,
            ),
            Unit::Size => (
                self.integer().or_else(|| Some(text?.parse::<bytesize::ByteSize>().ok()?.as_u64())),
                r#"a size such as "512KiB", "256MiB" or "2GB", or a number of bytes"#,
            ),
            Unit::Count => (self.integer(), "a whole number, without quotes"),
        };
        match amount {
            Some(amount) if (1..=most).contains(&amount) => Ok(amount),
            Some(_) => Err(self.error(
                format!("`{}` is out of range", self.key),
                format!("it must be from {} to {}", unit.show(1), unit.show(most)),
            )),
            None => Err(self.error(format!("the value of `{}` is not understood", self.key), format!("write {form}"))),
        }
    }
}
