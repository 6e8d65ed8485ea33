//! An [`Explanation`] as text for a terminal, and as Markdown for a pull request.

use toolmoat_text::{Notation, escape, is_invisible};

use super::explanation::{Explanation, Powers, Route};
use crate::denial::quote;

const ROUTES: &str = "Routes by which data could leave";
const REPLIES: &str = "Whatever a tool reads also reaches the model, and anyone who reads its replies.";

impl Explanation {
    /// Plain text.
    pub fn to_text(&self) -> String {
        let rows = |indent: &str, rows: Vec<(&str, Vec<String>)>| -> Vec<String> {
            let labelled = rows.into_iter().flat_map(|(label, values)| {
                values.into_iter().enumerate().map(move |(index, value)| (if index == 0 { label } else { "" }, value))
            });
            labelled.map(|(label, value)| format!("{indent}{label:<12} {}", visible(&value))).collect()
        };
        let mut lines = rows("", self.rows());
        for tool in &self.tools {
            lines.push(format!("\n[tools.{}] {}", tool.name, visible(&tool.component)));
            lines.extend(rows("  ", tool.rows()));
        }
        lines.push(format!("\n{ROUTES}"));
        lines.extend(self.routes.iter().map(|route| format!("  {:<12} {}", route.label(), visible(&route.summary))));
        lines.push(format!("  {REPLIES}\n"));
        lines.join("\n")
    }

    /// Markdown, in which no text of the policy's can act as markup.
    pub fn to_markdown(&self) -> String {
        let table = |rows: Vec<(&str, Vec<String>)>| -> String {
            let cell =
                |values: Vec<String>| values.iter().map(|value| markdown(value)).collect::<Vec<_>>().join("<br>");
            let rows: String = rows
                .into_iter()
                .filter(|(_, values)| !values.is_empty())
                .map(|(label, values)| format!("\n| {label} | {} |", cell(values)))
                .collect();
            format!("| | |\n|---|---|{rows}")
        };
        let mut blocks = vec!["# What this policy allows".to_owned(), table(self.rows())];
        for tool in &self.tools {
            blocks.push(format!("## {} ({})", markdown(&tool.name), markdown(&tool.component)));
            blocks.push(table(tool.rows()));
        }
        blocks.push(format!("## {ROUTES}"));
        blocks.extend(self.routes.iter().map(|route| format!("- **{}**: {}", route.label(), markdown(&route.summary))));
        blocks.push(format!("{REPLIES}\n"));
        blocks.join("\n\n")
    }

    fn rows(&self) -> Vec<(&str, Vec<String>)> {
        let list = |builtin: &str, own: &[String]| {
            vec![own.iter().fold(builtin.to_owned(), |all, pattern| format!("{all}, {}", quote(pattern)))]
        };
        vec![
            ("workspace", vec![self.workspace.clone()]),
            ("hidden", list("the built-in list of credential files", &self.hide)),
            ("protected", list("the built-in list of files that run later", &self.protect)),
            ("asks before", self.ask.iter().map(|pattern| format!("changing {}", quote(pattern))).collect()),
            ("variables", self.vars.clone()),
            ("flow", self.flow.clone()),
        ]
    }
}

impl Powers {
    fn rows(&self) -> Vec<(&str, Vec<String>)> {
        let or =
            |values: &[String], none: &str| if values.is_empty() { vec![none.to_owned()] } else { values.to_vec() };
        vec![
            ("at worst", vec![self.worst.clone()]),
            ("reads", or(&self.reads, "nothing")),
            ("changes", or(&self.changes, "nothing")),
            ("runs", or(&self.runs, "nothing")),
            ("reaches", or(&self.reaches, "nothing")),
            ("calls", self.calls.clone()),
            ("also has", self.data.clone()),
            ("credentials", or(&self.credentials, "none")),
            ("limits", vec![self.limits.clone()]),
        ]
    }
}

impl Route {
    fn label(&self) -> &'static str {
        match (self.closed, self.open) {
            (true, _) => "closed",
            (_, true) => "open",
            _ => "limited",
        }
    }
}

fn visible(text: &str) -> String {
    escape(text, |c| c.is_control() || is_invisible(c), Notation::Rust).into_owned()
}

fn markdown(text: &str) -> String {
    visible(text).chars().flat_map(|c| "\\`*_[]<>|&~$".contains(c).then_some('\\').into_iter().chain([c])).collect()
}
