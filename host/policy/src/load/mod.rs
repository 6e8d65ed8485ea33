//! From the text of a policy to a [`Policy`]. Each capability reads its own rules, through [`Node`].

mod decode;
mod entry;
mod error;
pub(crate) mod keys;
mod node;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub use decode::decode;
pub use error::LoadError;
pub(crate) use error::nearest;
pub(crate) use node::{Node, Table, tidy};

use crate::limits::{MAX_SIZE, Unit};
use crate::{Audit, Limits, Policy, Redact, Secret, http, testing, workspace};

/// The version of the policy format that this crate reads.
pub const VERSION: u64 = 1;
/// The most bytes in a policy file.
pub const MAX_BYTES: usize = 4 << 20;
/// The most entries in one list or table.
pub const MAX_ITEMS: usize = 10_000;
/// The most bytes in one string.
pub const MAX_STRING: usize = 32 << 10;
/// The most `[tools.NAME]` entries.
pub const MAX_TOOLS: usize = 1000;

/// The values of `[secrets]`, by name.
pub(crate) type Secrets = BTreeMap<String, Secret>;

/// Where the text of a policy came from.
#[derive(Clone, Debug)]
pub struct Origin {
    /// What to call it in messages.
    pub name: String,
    /// The absolute directory that its relative paths start from.
    pub dir: PathBuf,
    /// What `~` stands for.
    pub home: Option<PathBuf>,
}

impl Policy {
    /// Reads a policy. The first fault is returned, with its line and a hint.
    pub fn parse(text: &str, origin: &Origin) -> Result<Self, LoadError> {
        decode::check_size(text.len(), &origin.name)?;
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        // A lone CR among line feeds stays an error: a reviewer's tool may not show the line that it would start.
        let text = if text.contains('\n') { text } else { text.replace('\r', "\n") };
        let table = DeTable::parse(&text).map_err(|error| syntax(&error, &text, &origin.name))?;
        let document = Spanned::new(0..0, DeValue::Table(table.into_inner()));
        let root = Node { text: &text, origin, key: "", value: &document };
        // The version comes first, since a newer file is expected to have keys that are unknown here.
        if let Some(value) = document.get_ref().get("version") {
            check_version(Node { key: "version", value, ..root })?;
        }
        policy(&root.table(keys::TOP)?, origin)
    }
}

fn policy(top: &Table<'_>, origin: &Origin) -> Result<Policy, LoadError> {
    top.need("version", "1").map_err(|error| error.hint("start the file with `version = 1`"))?;
    let limits = Limits::default().overridden(top.get("limits"))?;
    let secrets = top.map("secrets", secret)?.into_iter().collect();
    let tools = top.map("tools", |node| entry::entry(node, limits, &secrets).map(Arc::new))?;
    if let Some(node) = top.get("tools").filter(|_| tools.len() > MAX_TOOLS) {
        return Err(node.error(format!("a policy may name at most {MAX_TOOLS} components"), "split it into several"));
    }
    Ok(Policy {
        dir: origin.dir.clone(),
        ceiling: top.optional("ceiling", Node::path)?,
        workspace: top.optional("workspace", workspace::load::settings)?.unwrap_or_default(),
        limits,
        audit: top.optional("audit", audit)?.unwrap_or_default(),
        network: top.optional("network", |node| http::load::network(node, &secrets))?.unwrap_or_default(),
        secrets,
        redact: top.optional("redact", redact)?.unwrap_or_default(),
        tests: top.list("test", |node| testing::load(node, &tools))?,
        tools,
    })
}

fn syntax(error: &toml::de::Error, text: &str, name: &str) -> LoadError {
    let offset = text.floor_char_boundary(error.span().map_or(0, |span| span.start));
    if let Some(open) = unclosed_quote(&text[..offset]) {
        return LoadError::new(name, "this quote is not closed on its line")
            .at(text, open)
            .hint("add the closing quote");
    }
    let start = text[..offset].rfind('\n').map_or(0, |at| at + 1);
    let line = text[start..].lines().next().unwrap_or_default();
    let hint = if line.contains(['“', '”', '‘', '’']) {
        "this line has curly quotes; TOML needs straight ones"
    } else if line.contains(|c: char| !c.is_ascii() && (c.is_whitespace() || toolmoat_text::is_invisible(c))) {
        "this line has a no-break space or an invisible character; type it again"
    } else if error.message().contains("duplicate") {
        "a key or a [heading] may appear only once; merge the two"
    } else if line.contains('\\') {
        "in double quotes a backslash starts an escape; put patterns and paths in single quotes"
    } else {
        "a policy is TOML: `key = \"value\"`, lists in [ ], and a comma between entries"
    };
    let message: String = error.message().chars().take(300).map(|c| if c.is_control() { ' ' } else { c }).collect();
    LoadError::new(name, message).at(text, offset).hint(hint)
}

/// Where a string starts that runs into the end of its line. It swallows brackets, so the parser trips on a later line.
fn unclosed_quote(text: &str) -> Option<usize> {
    let before_long_strings = text.split("\"\"\"").next()?.split("'''").next()?;
    let (mut chars, mut open) = (before_long_strings.char_indices(), None);
    while let Some((at, c)) = chars.next() {
        match (open, c) {
            (Some((start, _)), '\n') => return Some(start),
            (Some((_, '"')), '\\') => _ = chars.next(),
            (Some((_, quote)), c) if c == quote => open = None,
            (None, '"' | '\'') => open = Some((at, c)),
            (None, '#') => _ = chars.find(|(_, c)| *c == '\n'),
            _ => {}
        }
    }
    None
}

fn check_version(node: Node<'_>) -> Result<(), LoadError> {
    match node.integer() {
        Some(VERSION) => Ok(()),
        Some(newer) if newer > VERSION => Err(node.error(
            format!("this policy has version {newer}, which is newer than this toolmoat reads (version {VERSION})"),
            "upgrade toolmoat",
        )),
        _ => Err(node.error("`version` is not a known version", "write `version = 1`, without quotes")),
    }
}

/// Checks the name of a `[tools.NAME]` or of a secret.
fn name(node: Node<'_>) -> Result<String, LoadError> {
    let fits = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if !(1..=64).contains(&node.key.len()) || !node.key.chars().all(fits) {
        let message = format!("{:?} cannot be used as a name", node.key.chars().take(80).collect::<String>());
        return Err(node.error(message, "use 1 to 64 ASCII letters, digits, `_` and `-`"));
    }
    Ok(node.key.to_owned())
}

fn secret(node: Node<'_>) -> Result<(String, Secret), LoadError> {
    let name = name(node)?;
    let wrong = || {
        let hint = format!(r#"write `{name} = {{ env = "VARIABLE" }}` or `{name} = {{ file = "path" }}`"#);
        node.error(format!("the secret `{name}` must name the one place where its value is kept"), hint)
    };
    if !node.is_table() {
        return Err(wrong());
    }
    let table = node.table(keys::SECRET)?;
    let secret = match (table.get("env"), table.get("file")) {
        (Some(env), None) => Secret::Env(env.variable(env.word()?)?),
        (None, Some(file)) => Secret::File(file.path()?),
        _ => return Err(wrong()),
    };
    Ok((name, secret))
}

fn audit(node: Node<'_>) -> Result<Audit, LoadError> {
    let table = node.table(keys::AUDIT)?;
    let rotate = table.optional("rotate", |node| node.amount(Unit::Size, MAX_SIZE))?;
    Ok(Audit { path: table.optional("path", Node::path)?, rotate })
}

fn redact(node: Node<'_>) -> Result<Redact, LoadError> {
    Ok(Redact { patterns: node.table(keys::REDACT)?.list("patterns", pattern)? })
}

fn pattern(node: Node<'_>) -> Result<String, LoadError> {
    let text = node.string()?;
    if text.contains('\u{8}') {
        return Err(node.error(r"in double quotes `\b` is a backspace", "put the pattern in single quotes"));
    }
    let parsed = regex_syntax::ParserBuilder::new().utf8(false).build().parse(text).map_err(|error| {
        let cause = match error {
            regex_syntax::Error::Parse(error) => error.kind().to_string(),
            regex_syntax::Error::Translate(error) => error.kind().to_string(),
            _ => "it is not understood".to_owned(),
        };
        let hint = "patterns have the syntax of Rust's `regex` crate, with no look-around or back-references";
        node.error(format!("this pattern is not a valid regular expression: {cause}"), hint)
    })?;
    if parsed.properties().minimum_len() == Some(0) {
        return Err(
            node.error("this pattern matches empty text", "make it need a character, as with `+` in place of `*`")
        );
    }
    Ok(text.to_owned())
}
