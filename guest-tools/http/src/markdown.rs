//! The main content of a page as Markdown, for a model to read. Text is not escaped, so it can be quoted as it stands.
//!
//! `htmd` and `html2text` both need the full tree builder of `html5ever`, which `html.rs` avoids for its size. Choosing
//! the main content, dropping hidden text and bounding the depth would still be written here.

use toolmoat_sdk::http::Url;

use crate::html::{BLOCKS, Element, Node, among};

/// Parts of a page that lead around its site.
const NAVIGATION: &str = "nav button title";
const NAVIGATION_ROLES: &str = "navigation banner contentinfo search";
/// The most columns that one cell spans.
const MAX_SPAN: usize = 32;

pub fn render(page: &Element, url: &Url) -> String {
    let first = |name: &str| page.find(&|element| element.name == name).first().copied();
    let base = first("base").and_then(|base| url.join(base.attribute("href")?).ok()).unwrap_or_else(|| url.clone());
    let style = Style { base, whole_page: false };

    let is_main = |element: &Element| element.name == "main" || element.attribute("role") == Some("main");
    let marked = !page.find(&is_main).is_empty();
    let mains = page.find(&|element| is_main(element) || marked && element.streamed);
    let mut text = mains.iter().map(|main| style.inside(main)).collect::<Vec<_>>().join("\n\n");
    if text.trim().is_empty() {
        text = Style { whole_page: true, ..style }.inside(page);
    }
    match first("title").map(|title| one_line(&title.text())) {
        Some(title) if !title.is_empty() && !text.lines().any(|line| line.starts_with("# ")) => {
            format!("# {title}\n\n{text}").trim_end().to_owned()
        }
        _ => text,
    }
}

struct Style {
    base: Url,
    /// The page does not say where its main content is, so its side bars and footers have to be left out by name.
    whole_page: bool,
}

impl Style {
    fn inside(&self, element: &Element) -> String {
        self.flow(element).text
    }

    fn flow(&self, element: &Element) -> Flow {
        let mut flow = Flow::default();
        self.children(element, &mut flow);
        flow
    }

    fn children(&self, element: &Element, out: &mut Flow) {
        for child in &element.children {
            match child {
                Node::Text(text) => out.words(text),
                Node::Element(element) if self.is_navigation(element) => {}
                Node::Element(element) => self.element(element, out),
            }
        }
    }

    fn is_navigation(&self, element: &Element) -> bool {
        among(&element.name, NAVIGATION)
            || self.whole_page && among(&element.name, "aside footer")
            || element.attribute("role").is_some_and(|role| among(role, NAVIGATION_ROLES))
    }

    fn element(&self, element: &Element, out: &mut Flow) {
        match element.name.as_str() {
            "br" => out.gap(Gap::Line),
            "hr" => out.block("---"),
            "pre" => out.block(&fenced(element)),
            "ul" | "ol" => self.list(element, out),
            "table" => self.table(element, out),
            "blockquote" => out.block(&indent(&self.inside(element), "> ", "> ")),
            "strong" | "b" => out.wrap(self.flow(element), "**", "**"),
            "em" | "i" => out.wrap(self.flow(element), "*", "*"),
            "del" | "s" => out.wrap(self.flow(element), "~~", "~~"),
            "sup" => out.wrap(self.flow(element), "^", ""),
            "code" | "kbd" | "samp" | "tt" => code(element, out),
            "a" => match self.address(element, "href") {
                Some(address) => out.wrap(self.flow(element), "[", &format!("]({address})")),
                None => self.children(element, out),
            },
            "img" => match (one_line(element.attribute("alt").unwrap_or_default()), self.address(element, "src")) {
                (alt, Some(address)) if !alt.is_empty() => out.put(&format!("![{alt}]({address})")),
                (alt, _) => out.words(&alt),
            },
            name @ ("h1" | "h2" | "h3" | "h4" | "h5" | "h6") => {
                let marks = "#".repeat(name[1..].parse().unwrap_or(1)) + " ";
                out.block(&indent(&one_line(&self.inside(element)), &marks, ""));
            }
            name if among(name, BLOCKS) => self.paragraph(element, out),
            _ => self.children(element, out),
        }
    }

    fn paragraph(&self, element: &Element, out: &mut Flow) {
        out.gap(Gap::Paragraph);
        self.children(element, out);
        out.gap(Gap::Paragraph);
    }

    /// Where a link or picture leads, unless that is a script, inline data or a place on the same page.
    fn address(&self, element: &Element, attribute: &str) -> Option<String> {
        let url = self.base.join(element.attribute(attribute).filter(|value| !value.starts_with('#'))?).ok()?;
        among(url.scheme(), "http https mailto").then(|| url.as_str().replace('(', "%28").replace(')', "%29"))
    }

    fn list(&self, list: &Element, out: &mut Flow) {
        let mut number = list.attribute("start").and_then(|start| start.trim().parse().ok()).unwrap_or(1i64);
        let mut lines = Vec::new();
        for child in &list.children {
            let mut item = Flow { in_item: true, ..Flow::default() };
            let mut marker = "  ".to_owned();
            match child {
                Node::Element(element) if element.name == "li" => {
                    marker = if list.name == "ol" { format!("{number}. ") } else { "- ".to_owned() };
                    number = number.saturating_add(1);
                    self.children(element, &mut item);
                }
                Node::Element(element) => self.element(element, &mut item),
                Node::Text(text) => item.words(text),
            }
            if !item.text.is_empty() {
                lines.push(indent(&item.text, &marker, &" ".repeat(marker.len())));
            }
        }
        out.gap(if out.in_item { Gap::Line } else { Gap::Paragraph });
        out.put(&lines.join("\n"));
        out.gap(Gap::Paragraph);
    }

    fn table(&self, table: &Element, out: &mut Flow) {
        // A table that holds these lays out a page, and its cells do not fit on one line.
        if !table.find(&|element| among(&element.name, "table pre h1 h2")).is_empty() {
            return self.paragraph(table, out);
        }
        let rows: Vec<_> = table.find(&|element| element.name == "tr").into_iter().map(|row| self.cells(row)).collect();
        let width = rows.iter().map(Vec::len).max().unwrap_or(0);
        if width < 2 {
            return self.paragraph(table, out);
        }
        for caption in table.find(&|element| element.name == "caption") {
            self.paragraph(caption, out);
        }
        let mut lines = Vec::new();
        for mut cells in rows.into_iter().filter(|cells| !cells.is_empty()) {
            if lines.is_empty() {
                cells.resize(width, String::new());
                lines.push(format!("| {} |\n|{}", cells.join(" | "), " --- |".repeat(width)));
            } else {
                lines.push(format!("| {} |", cells.join(" | ")));
            }
        }
        out.block(&lines.join("\n"));
    }

    fn cells(&self, row: &Element) -> Vec<String> {
        let mut cells = Vec::new();
        for cell in row.find(&|element| among(&element.name, "td th")) {
            let span = cell.attribute("colspan").and_then(|span| span.trim().parse().ok()).unwrap_or(1usize);
            cells.push(one_line(&self.inside(cell)).replace('|', "\\|"));
            cells.resize(cells.len() + span.clamp(1, MAX_SPAN) - 1, String::new());
        }
        cells
    }
}

fn code(element: &Element, out: &mut Flow) {
    let mut inner = Flow::default();
    inner.words(&element.text());
    let (open, close) = if inner.text.contains('`') { ("`` ", " ``") } else { ("`", "`") };
    out.wrap(inner, open, close);
}

fn fenced(pre: &Element) -> String {
    let text = pre.text();
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    let labelled = pre.find(&|element| element.name == "code").into_iter().chain([pre]);
    let mut classes = labelled.filter_map(|element| element.attribute("class")).flat_map(str::split_ascii_whitespace);
    let language = classes.find_map(|class| class.strip_prefix("language-")).unwrap_or_default();
    format!("{fence}{language}\n{}\n{fence}", text.trim_matches('\n'))
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn indent(text: &str, first: &str, others: &str) -> String {
    let lines = text.lines().enumerate().map(|(index, line)| {
        let margin = if index == 0 { first } else { others };
        [if line.is_empty() { margin.trim_end() } else { margin }, line].concat()
    });
    lines.collect::<Vec<_>>().join("\n")
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Gap {
    #[default]
    None,
    Space,
    Line,
    Paragraph,
}

/// Text with the white space at its ends held apart, so that neighbouring gaps merge into the widest of them.
#[derive(Default)]
struct Flow {
    before: Gap,
    text: String,
    after: Gap,
    in_item: bool,
}

impl Flow {
    fn gap(&mut self, gap: Gap) {
        let end = if self.text.is_empty() { &mut self.before } else { &mut self.after };
        *end = gap.max(*end);
    }

    fn put(&mut self, text: &str) {
        if !text.is_empty() {
            self.text.push_str(["", " ", "\n", "\n\n"][std::mem::take(&mut self.after) as usize]);
            self.text.push_str(text);
        }
    }

    fn words(&mut self, text: &str) {
        for (index, word) in text.split([' ', '\t', '\n', '\r', '\x0c', '\u{a0}']).enumerate() {
            if index > 0 {
                self.gap(Gap::Space);
            }
            self.put(word);
        }
    }

    fn block(&mut self, text: &str) {
        self.gap(Gap::Paragraph);
        self.put(text);
        self.gap(Gap::Paragraph);
    }

    /// Adds `inner` between two marks. No mark spans paragraphs, so a link's text is joined and other marks dropped.
    fn wrap(&mut self, inner: Self, open: &str, close: &str) {
        self.gap(inner.before);
        match inner.text.contains("\n\n") {
            _ if inner.text.is_empty() => {}
            false => self.put(&[open, &inner.text, close].concat()),
            true if open == "[" => self.put(&[open, &one_line(&inner.text), close].concat()),
            true => self.put(&inner.text),
        }
        self.gap(inner.after);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(cases: &[(&str, &str)]) {
        let url = Url::parse("https://site.test/docs/page").unwrap();
        for (html, expected) in cases {
            assert_eq!(render(&crate::html::parse(html), &url), *expected, "{html}");
        }
    }

    #[test]
    fn structure_becomes_markdown() {
        check(&[
            ("<h2>A\n b</h2><p>one<p>two<br>three", "## A b\n\none\n\ntwo\nthree"),
            ("a<b> bold </b>b<i></i>c &amp; &eacute;&#x41;", "a **bold** bc & éA"),
            ("<ul><li>a<ol start=9><li>b<li>c</ol><li>d</ul>", "- a\n  9. b\n  10. c\n- d"),
            ("<blockquote><p>a<p>b</blockquote>", "> a\n>\n> b"),
            (
                "<pre><code class='x language-rs'>\nif a &lt; b {\n  ```\n}</code></pre>",
                "````rs\nif a < b {\n  ```\n}\n````",
            ),
            ("use <code>a_b</code> or <code>`</code>", "use `a_b` or `` ` ``"),
            ("<table><tr><th>a<th>b|c<tr><td colspan=2>d</table>", "| a | b\\|c |\n| --- | --- |\n| d |  |"),
            ("<table><tr><td><h1>a</h1><td>b</table>", "# a\n\nb"),
        ]);
    }

    #[test]
    fn links_are_absolute_and_lead_somewhere() {
        check(&[
            ("<a href='../a b'>x</a>", "[x](https://site.test/a%20b)"),
            ("<base href=/v2/><a href=a>x</a>", "[x](https://site.test/v2/a)"),
            ("<a href='javascript:go()'>x</a> <a href=#top>y</a>", "x y"),
            ("<img src=a.png alt=A><img src=b.png><img src='data:,x' alt=' C'>", "![A](https://site.test/docs/a.png)C"),
        ]);
    }

    #[test]
    fn only_what_a_reader_came_for_is_kept() {
        check(&[
            ("<script>if (a<b) '</p>'</script><style>p{}</style><!-- c -->text", "text"),
            ("<p hidden>a<p>b<div style='display: none'>c</div><svg/>d", "b\n\nd"),
            ("<title>T</title><nav>menu</nav>text<footer>legal</footer>", "# T\n\ntext"),
            ("<title>T</title>ad<main><h1>H</h1><aside>note</aside></main>ad", "# H\n\nnote"),
            ("<main></main>text", "text"),
            ("ad<main>Loading</main><div hidden id=S:0>story</div><div hidden id=s>x</div>", "Loading\n\nstory"),
            ("shell<div hidden id=S:0>story</div>", "shell\n\nstory"),
        ]);
    }

    #[test]
    fn nesting_of_any_depth_keeps_its_text() {
        check(&[(&("<div><span>".repeat(2000) + "<script>x()</script>deep"), "deep")]);
    }
}
