//! Formulas as TeX between dollar signs, which models read well.

use crate::flow::one_line;
use crate::html::{Element, Node};

/// A `math` element of MathML, or the `script` in which MathJax keeps a formula.
pub fn formula(element: &Element) -> String {
    let is_tex =
        |inner: &Element| inner.name == "annotation" && inner.attribute("encoding") == Some("application/x-tex");
    let source = element.find(&is_tex).first().map(|annotation| annotation.text());
    let source = source.or_else(|| element.attribute("alttext").map(str::to_owned)).unwrap_or_else(|| tex(element));
    let source = one_line(&source);
    if source.is_empty() { source } else { format!("${source}$") }
}

/// MathML that comes without its source.
fn tex(element: &Element) -> String {
    let part = |child: &Node| match child {
        Node::Element(inner) => Some(tex(inner)),
        Node::Text(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
    };
    let parts: Vec<String> = element.children.iter().filter_map(part).collect();
    match (element.name.as_str(), &parts[..]) {
        ("annotation" | "annotation-xml" | "mphantom", _) => String::new(),
        ("mfrac", [above, below]) => format!("\\frac{{{above}}}{{{below}}}"),
        ("msup" | "mover", [base, above]) => format!("{base}^{{{above}}}"),
        ("msub" | "munder", [base, below]) => format!("{base}_{{{below}}}"),
        ("msubsup" | "munderover", [base, below, above]) => format!("{base}_{{{below}}}^{{{above}}}"),
        ("mroot", [base, index]) => format!("\\sqrt[{index}]{{{base}}}"),
        ("msqrt", _) => format!("\\sqrt{{{}}}", parts.join(" ")),
        ("mtable", _) => format!("\\begin{{matrix}} {} \\end{{matrix}}", parts.join(" \\\\ ")),
        ("mtr", _) => parts.join(" & "),
        _ => parts.join(" "),
    }
}
