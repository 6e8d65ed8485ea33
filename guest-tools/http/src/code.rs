//! Code on a page, with its lines as a reader sees them and without its line numbers.

use crate::flow::Flow;
use crate::html::{Element, Node, among};

/// Highlighters that give each line an element, and leave the line end to a style sheet.
const LINES: &str = "line code-line token-line cm-line ec-line";

/// Whether `element` keeps its white space and holds several lines.
pub fn is_block(element: &Element) -> bool {
    let keeps_space = element.attribute("style").is_some_and(|it| it.replace(' ', "").contains("white-space:pre"));
    element.name == "pre" || (element.name == "code" && keeps_space && text(element).trim().contains('\n'))
}

pub fn inline(element: &Element, out: &mut Flow) {
    let mut inner = Flow::default();
    inner.words(&element.text());
    let (open, close) = if inner.text.contains('`') { ("`` ", " ``") } else { ("`", "`") };
    out.wrap(inner, open, close);
}

pub fn fenced(block: &Element) -> String {
    let text = text(block);
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    let labelled = block.find(&|element| element.name == "code").into_iter().chain([block]);
    let mut classes = labelled.filter_map(|element| element.attribute("class")).flat_map(str::split_ascii_whitespace);
    let language = classes.find_map(|class| class.strip_prefix("language-")).unwrap_or_default();
    format!("{fence}{language}\n{}\n{fence}", text.trim_matches('\n'))
}

fn text(block: &Element) -> String {
    let mut text = String::new();
    append(block, &mut text, &mut false);
    text
}

/// `owes_line_end` says that a line's element has ended, and no line feed has followed it yet.
fn append(parent: &Element, text: &mut String, owes_line_end: &mut bool) {
    for child in &parent.children {
        match child {
            Node::Text(piece) => {
                if std::mem::take(owes_line_end) && !piece.starts_with(['\r', '\n']) {
                    text.push('\n');
                }
                text.extend(piece.chars().map(|character| if character == '\u{a0}' { ' ' } else { character }));
            }
            Node::Element(element)
                if element.collapsed || element.is_decoration() || among(&element.name, "button svg") => {}
            Node::Element(element) if element.name == "br" => {
                *owes_line_end = false;
                text.push('\n');
            }
            Node::Element(element) if among(&element.name, "div p li tr") || element.has_class(LINES) => {
                if std::mem::take(owes_line_end) || !(text.is_empty() || text.ends_with('\n')) {
                    text.push('\n');
                }
                let start = text.len();
                append(element, text, owes_line_end);
                *owes_line_end = text.len() == start || !text.ends_with('\n');
            }
            Node::Element(element) => append(element, text, owes_line_end),
        }
    }
}
