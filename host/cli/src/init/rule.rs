//! A command rule of a new policy, and its TOML.

use toolmoat_policy::quote;

/// Lines are kept within this where their values allow.
const WIDTH: usize = 100;

#[derive(Clone, Default)]
pub(super) struct Rule {
    /// A line to go above it, or nothing.
    pub(super) comment: &'static str,
    pub(super) run: String,
    pub(super) subprocesses: bool,
    /// Further keys, as TOML.
    pub(super) keys: Vec<&'static str>,
    pub(super) write: Vec<String>,
    pub(super) uses: Vec<String>,
    pub(super) env: Vec<(String, String)>,
    /// Each as TOML.
    pub(super) http: Vec<String>,
}

impl Rule {
    /// This rule for another command, with no comment.
    pub(super) fn running(&self, run: impl Into<String>) -> Self {
        Self { run: run.into(), comment: "", ..self.clone() }
    }

    pub(super) fn set(&mut self, name: &str, value: impl Into<String>) {
        self.env.retain(|(other, _)| other != name);
        self.env.push((name.to_owned(), value.into()));
    }

    /// The rule as an item of `commands`.
    pub(super) fn to_toml(&self) -> String {
        let Self { comment, run, subprocesses, keys, write, uses, env, http } = self;
        let bare = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let variable = |(name, value): &(String, String)| {
            format!("{} = {}", if bare(name) { name.clone() } else { quote(name) }, quote(value))
        };
        let (variables, uses): (Vec<_>, Vec<_>) =
            (env.iter().map(variable).collect(), uses.iter().map(|it| quote(it)).collect());
        let lists = [
            (!write.is_empty()).then(|| format!("write = {}", list(write))),
            (!uses.is_empty()).then(|| format!("uses = [{}]", wrapped(&uses, "            "))),
            (!env.is_empty()).then(|| format!("env = {{ {} }}", wrapped(&variables, "            "))),
            (!http.is_empty()).then(|| format!("http = [\n      {},\n    ]", http.join(",\n      "))),
        ];
        let flags = subprocesses.then_some("subprocesses = true").into_iter().chain(keys.iter().copied());
        let keys: Vec<_> = [format!("run = {}", quote(run))]
            .into_iter()
            .chain(flags.map(str::to_owned))
            .chain(lists.into_iter().flatten())
            .collect();
        let comment = if comment.is_empty() { String::new() } else { format!("  # {comment}\n") };
        match keys.len() {
            1 => format!("{comment}  {},\n", quote(run)),
            _ => format!("{comment}  {{ {} }},\n", wrapped(&keys, "    ")),
        }
    }
}

/// A TOML list of strings: on one line if it fits, and else one to a line.
pub(super) fn list(items: &[String]) -> String {
    let items: Vec<_> = items.iter().map(|item| quote(item)).collect();
    let one_each = || format!("[\n  {},\n]", items.join(",\n  "));
    Some(format!("[{}]", items.join(", "))).filter(|line| line.len() < WIDTH).unwrap_or_else(one_each)
}

/// `items` with commas between them, and a new line wherever the next one would not fit.
fn wrapped(items: &[String], indent: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut().filter(|line| indent.len() + line.len() + item.len() < WIDTH) {
            Some(line) => line.extend([", ", item]),
            None => lines.push(item.clone()),
        }
    }
    lines.join(&format!(",\n{indent}"))
}
