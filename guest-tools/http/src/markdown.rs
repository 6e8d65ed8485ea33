//! The main content of a page as Markdown, for a model to read. Text is not escaped, so it can be quoted as it stands.
//!
//! `htmd` and `html2text` both need the full tree builder of `html5ever`, which `html.rs` avoids for its size. Choosing
//! the main content, dropping hidden text and bounding the depth would still be written here.

use std::collections::{HashMap, HashSet};

use toolmoat_sdk::http::Url;

use crate::flow::{Flow, Gap, indent, one_line};
use crate::html::{BLOCKS, Element, Node, among};
use crate::{code, math, table};

/// Parts of a page that lead around its site.
const NAVIGATION: &str = "nav title";
const NAVIGATION_ROLES: &str = "navigation banner contentinfo search";
/// The classes of a tab's panel or a collapsed answer, on pages that give it no role.
const PANELS: &str = "tab-pane tab-panel tabpanel tab-content tabbed-block accordion-collapse accordion-content \
    accordion-body accordion-panel faq-answer";

pub fn render(page: &Element, url: &Url) -> String {
    let first = |name: &str| page.find(&|element| element.name == name).first().copied();
    let base = first("base").and_then(|base| url.join(base.attribute("href")?).ok()).unwrap_or_else(|| url.clone());
    let (mut tabs, mut controlled) = (HashMap::new(), HashSet::new());
    for control in page.find(&|it| it.attribute("aria-controls").is_some() || it.attribute("role") == Some("tab")) {
        controlled.extend(control.attribute("aria-controls").into_iter().flat_map(str::split_ascii_whitespace));
        let name = one_line(&control.text());
        if control.attribute("role") == Some("tab") && (1..=200).contains(&name.len()) {
            let ids = [control.attribute("id"), control.attribute("aria-controls")].into_iter().flatten();
            tabs.extend(ids.map(|id| (id, name.clone())));
        }
    }
    let style = Style { base, whole_page: false, tabs, controlled };

    let is_main = |element: &Element| element.name == "main" || element.attribute("role") == Some("main");
    // The search stops at what is collapsed, so that it finds no main content inside that.
    let shown = |test: &dyn Fn(&Element) -> bool| {
        page.find(&|element| element.collapsed || test(element))
            .into_iter()
            .filter(|it| !it.collapsed)
            .collect::<Vec<_>>()
    };
    let marked = !shown(&is_main).is_empty();
    let mains = shown(&|element| is_main(element) || marked && element.streamed);
    let mut text = mains.iter().map(|main| style.inside(main)).collect::<Vec<_>>().join("\n\n");
    if text.trim().is_empty() {
        text = Style { whole_page: true, ..style }.inside(page);
    }
    let title = page.find(&|element| among(&element.name, "title svg")).into_iter().find(|it| it.name == "title");
    match title.map(|title| one_line(&title.text())) {
        Some(title) if !title.is_empty() && !text.lines().any(|line| line.starts_with("# ")) => {
            format!("# {title}\n\n{text}").trim_end().to_owned()
        }
        _ => text,
    }
}

struct Style<'a> {
    base: Url,
    /// The page does not say where its main content is, so its side bars and footers have to be left out by name.
    whole_page: bool,
    /// The name of each tab, by its own id and by that of its panel.
    tabs: HashMap<&'a str, String>,
    /// The ids of what a tab or a button reveals.
    controlled: HashSet<&'a str>,
}

impl Style<'_> {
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
            || self.whole_page && (element.name == "footer" || element.name == "aside" && is_mostly_links(element))
            || element.name == "button"
                && !["aria-expanded", "aria-controls", "role"].iter().any(|it| element.attribute(it).is_some())
            || element.attribute("role").is_some_and(|role| among(role, NAVIGATION_ROLES))
    }

    /// Whether a reader can bring a collapsed element into view. Other hidden text is not for readers.
    fn can_be_revealed(&self, element: &Element) -> bool {
        element.attribute("role").is_some_and(|role| among(role, "tabpanel region"))
            || element.attribute("id").is_some_and(|id| self.controlled.contains(id))
            || element.has_class(PANELS)
    }

    fn element(&self, element: &Element, out: &mut Flow) {
        let is_labelled = ["aria-label", "title"].iter().any(|name| element.attribute(name).is_some());
        match element.name.as_str() {
            _ if element.is_decoration() => {}
            "math" | "script" => out.put(&math::formula(element)),
            // Wikipedia hides the source of a formula behind a picture of it.
            _ if element.collapsed && !self.can_be_revealed(element) => {
                for child in &element.children {
                    match child {
                        Node::Element(inner) if inner.name == "math" => self.element(inner, out),
                        _ => {}
                    }
                }
            }
            _ if element.attribute("role") == Some("tabpanel") => self.panel(element, out),
            _ if code::is_block(element) => out.block(&code::fenced(element)),
            "svg" => self.icon(element, out),
            "i" | "span" if is_labelled && element.children.is_empty() => self.icon(element, out),
            "button" => {
                out.gap(Gap::Space);
                self.children(element, out);
                out.gap(Gap::Space);
            }
            "br" => out.gap(Gap::Line),
            "hr" => out.block("---"),
            "ul" | "ol" => self.list(element, out),
            "table" => self.table(element, out),
            "blockquote" => out.block(&indent(&self.inside(element), "> ", "> ")),
            "strong" | "b" => out.wrap(self.flow(element), "**", "**"),
            "em" | "i" => out.wrap(self.flow(element), "*", "*"),
            "del" | "s" => out.wrap(self.flow(element), "~~", "~~"),
            name @ ("sup" | "sub") => {
                let (inner, sign) = (self.flow(element), if name == "sup" { "^" } else { "_" });
                let is_one_term = inner.text.chars().all(char::is_alphanumeric) || inner.text.starts_with('[');
                // Without braces, the `O` of `H_2O` would seem to be low too.
                let is_bare = is_one_term && name == "sup";
                out.wrap(inner, &format!("{sign}{}", if is_bare { "" } else { "{" }), if is_bare { "" } else { "}" });
            }
            "code" | "kbd" | "samp" | "tt" => code::inline(element, out),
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
            let mut item = Flow::item();
            let mut marker = "  ".to_owned();
            match child {
                Node::Element(element) if element.name == "li" && !element.collapsed => {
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
        // Code with its line numbers in a column of their own.
        if table.find(&|element| element.name == "td").first().is_some_and(|cell| cell.is_decoration())
            && table.find(&|element| element.name == "pre").is_empty()
        {
            return out.block(&code::fenced(table));
        }
        // A table that holds these lays out a page, and its cells do not fit on one line.
        if !table.find(&|element| among(&element.name, "table pre h1 h2")).is_empty() {
            return self.paragraph(table, out);
        }
        let rows = table::grid(table, |cell| one_line(&self.inside(cell)).replace('|', "\\|"));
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

    /// What an icon stands for, if its author says.
    fn icon(&self, element: &Element, out: &mut Flow) {
        let title = || element.find(&|inner| inner.name == "title").first().map(|title| title.text());
        let label = element.attribute("aria-label").or(element.attribute("title")).map(str::to_owned).or_else(title);
        if let Some(label) = label.map(|label| one_line(&label)).filter(|label| !label.is_empty()) {
            out.put(&format!("({label})"));
        }
    }

    /// A tab's panel, under the name of its tab.
    fn panel(&self, element: &Element, out: &mut Flow) {
        let by_tab = || element.attribute("aria-labelledby").and_then(|id| self.tabs.get(id));
        if let Some(name) = element.attribute("id").and_then(|id| self.tabs.get(id)).or_else(by_tab) {
            out.block(&format!("**{name}**"));
        }
        self.paragraph(element, out);
    }
}

/// A side bar leads elsewhere, where a note or a warning has words of its own.
fn is_mostly_links(element: &Element) -> bool {
    let length = |element: &Element| element.text().split_whitespace().map(str::len).sum::<usize>();
    element.find(&|inner| inner.name == "a").into_iter().map(length).sum::<usize>() * 2 > length(element)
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
    fn cells_stay_under_their_headings() {
        check(&[
            (
                "<table><tr><th>a<th>b<tr><td rowspan=2>c<td>d<tr><td>e</table>",
                "| a | b |\n| --- | --- |\n| c | d |\n| c | e |",
            ),
            (
                "<table><tr><td>a<td>b<td rowspan=2>c<tr><td>d</table>",
                "| a | b | c |\n| --- | --- | --- |\n| d |  | c |",
            ),
        ]);
    }

    #[test]
    fn code_keeps_its_lines_and_loses_their_numbers() {
        for html in [
            "<pre><div>a</div><div></div><div> b</div></pre>",
            "<pre><span class=line>a</span>\n<span class=line></span>\n<span class=line> b</span></pre>",
            "<pre><span class=token-line>a<br></span><span class=token-line><br></span><span class=token-line> b</span></pre>",
            "<pre><span class=linenos>1</span>a\n<span class=linenos>2</span>\n<span class=linenos>3</span> b</pre>",
            "<table><tr><td class=linenos><pre>1\n2\n3</pre><td><pre>a\n\n b</pre></table>",
            "<table><tr><td class=blob-num>1<td>a<tr><td class=blob-num>2<td><tr><td class=blob-num>3<td> b</table>",
            "<code style='white-space: pre'>a\n\n b</code>",
        ] {
            check(&[(html, "```\na\n\n b\n```")]);
        }
    }

    #[test]
    fn formulas_and_icons_keep_their_meaning() {
        let source = "<math><mi>x</mi><annotation encoding=application/x-tex>x^2</annotation></math>";
        check(&[
            (&format!("<span style=display:none>{source}</span><img aria-hidden=true alt=x>"), "$x^2$"),
            (&format!("{source}<span class=katex-html>x2</span>"), "$x^2$"),
            ("<math><mfrac><mn>1</mn><mn>2</mn></mfrac><mspace/></math>", "$\\frac{1}{2}$"),
            ("<script type=math/tex>a<b</script>", "$a<b$"),
            ("H<sub>2</sub>O m<sup>2</sup> e<sup>a+b</sup>", "H_{2}O m^2 e^{a+b}"),
            ("<svg aria-label=Yes><path/></svg> <svg><title>No</title></svg> <i title=Soon></i>", "(Yes) (No) (Soon)"),
        ]);
    }

    #[test]
    fn what_a_reader_can_reveal_is_kept() {
        check(&[
            (
                "<button role=tab id=t>Linux</button><div role=tabpanel aria-labelledby=t hidden>apt</div>",
                "Linux\n\n**Linux**\n\napt",
            ),
            ("<h3><button aria-controls=a>Why?</button></h3><p id=a hidden>So.<p id=b hidden>No.", "### Why?\n\nSo."),
            ("<button>Copy</button><aside>Back up first.</aside><aside><a href=/a>More</a></aside>", "Back up first."),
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
