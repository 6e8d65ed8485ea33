//! HTML as a tree of the elements that a reader would see.
//!
//! html5gum finds the tags. They are nested here by the few rules that matter to text, in place of the standard's full
//! tree builder, which would double the size of a component that is compiled at first start.

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};

/// Elements that lie deeper than this count as part of the one that holds them.
const MAX_DEPTH: usize = 200;

const VOID: &str = "area base br col embed hr img input link meta param source track wbr";
const HIDDEN: &str = "script style noscript template canvas iframe object select textarea dialog";
/// Each of these starts a new paragraph.
pub const BLOCKS: &str = "address article aside blockquote caption center dd details div dl dt fieldset figcaption \
    figure footer form h1 h2 h3 h4 h5 h6 header hr li main nav ol p pre section summary table td th tr ul";
const KEPT_ATTRIBUTES: &str = "href src alt class role start colspan rowspan id title style type encoding alttext display \
    content http-equiv aria-label aria-labelledby aria-controls aria-expanded";
/// The classes that highlighters give to the line numbers of code.
const LINE_NUMBERS: &str = "linenos lineno linenodiv line-numbers-rows line-number linenumber gutter rouge-gutter lnt ln \
    hljs-ln-numbers blob-num react-syntax-highlighter-line-number";
/// The classes of a formula as it is drawn, beside its source.
const DRAWN_FORMULA: &str = "katex-html MathJax_Preview mwe-math-fallback-image-inline mwe-math-fallback-image-display";

pub enum Node {
    Text(String),
    Element(Element),
}

#[derive(Default)]
pub struct Element {
    pub name: String,
    attributes: Vec<(String, String)>,
    pub children: Vec<Node>,
    /// React sends the slow parts of a page last, hidden, for a script to move into place.
    pub streamed: bool,
    /// An attribute hides it until the reader asks for it, if ever.
    pub collapsed: bool,
    /// It is never text for a reader.
    hidden: bool,
}

/// Whether `name` is one of the words of `names`.
pub fn among(name: &str, names: &str) -> bool {
    names.split_ascii_whitespace().any(|known| known == name)
}

impl Element {
    fn new(tag: &StartTag<()>) -> Self {
        let mut element = Self { name: string(&tag.name), ..Self::default() };
        element.hidden = among(&element.name, HIDDEN);
        element.streamed = tag.attributes.iter().any(|(name, id)| name.as_slice() == b"id" && id.starts_with(b"S:"));
        for (name, value) in &tag.attributes {
            let (name, value) = (string(name), string(value));
            element.collapsed |= match name.as_str() {
                "hidden" => value != "until-found" && !element.streamed,
                "aria-hidden" => value == "true",
                "style" => value.replace(' ', "").contains("display:none"),
                _ => false,
            } && !among(&element.name, "html body");
            if among(&name, KEPT_ATTRIBUTES) {
                element.attributes.push((name, value));
            }
        }
        if element.name == "script" && element.attribute("type").is_some_and(|it| it.starts_with("math/tex")) {
            element.hidden = false;
        }
        element
    }

    pub fn has_class(&self, classes: &str) -> bool {
        self.attribute("class").is_some_and(|own| own.split_ascii_whitespace().any(|class| among(class, classes)))
    }

    /// Whether it is a line number, or the drawing of a formula whose source is there too.
    pub fn is_decoration(&self) -> bool {
        // `gutter` is also a class of page layouts, whose columns hold more than numbers.
        let is_numbers = || self.text().chars().all(|c| c.is_ascii_digit() || c.is_whitespace());
        self.has_class(DRAWN_FORMULA) || self.has_class(LINE_NUMBERS) && is_numbers()
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// The outermost elements inside this one that pass `test`.
    pub fn find(&self, test: &dyn Fn(&Self) -> bool) -> Vec<&Self> {
        let mut found = Vec::new();
        for child in &self.children {
            match child {
                Node::Element(element) if test(element) => found.push(element),
                Node::Element(element) => found.append(&mut element.find(test)),
                Node::Text(_) => {}
            }
        }
        found
    }

    /// The text inside, with its white space as written.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for child in &self.children {
            match child {
                Node::Text(piece) => text.push_str(piece),
                Node::Element(element) if element.collapsed => {}
                Node::Element(element) if element.name == "br" => text.push('\n'),
                Node::Element(element) => text.push_str(&element.text()),
            }
        }
        text
    }
}

pub fn parse(html: &str) -> Element {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let mut tree = Tree { root: Element::default(), open: Vec::new() };
    for token in Tokenizer::new_with_emitter(html, emitter).flatten() {
        match token {
            Token::StartTag(tag) => tree.start(Element::new(&tag), tag.self_closing),
            Token::EndTag(tag) => tree.end(&string(&tag.name)),
            Token::String(text) => tree.add(Node::Text(string(&text))),
            _ => {}
        }
    }
    tree.close_to(0);
    tree.root
}

fn string(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

struct Tree {
    root: Element,
    open: Vec<Element>,
}

impl Tree {
    fn start(&mut self, element: Element, self_closing: bool) {
        if among(&element.name, BLOCKS) {
            self.close("p", "td th button");
        }
        match element.name.as_str() {
            "li" => self.close("li", "ul ol"),
            "dt" | "dd" => self.close("dt dd", "dl"),
            "td" | "th" => self.close("td th", "table"),
            "tr" => self.close("tr", "table"),
            "a" => self.close("a", "td th"),
            _ => {}
        }
        // HTML ignores the slash in `<div/>`. In SVG and MathML, it ends the element.
        let is_foreign = || self.open.iter().chain([&element]).any(|open| among(&open.name, "svg math"));
        let empty = among(&element.name, VOID) || self_closing && is_foreign();
        // These hold only text, which must not pass for the page's own however deep they lie.
        let deepest = MAX_DEPTH + usize::from(among(&element.name, "script style"));
        self.open.push(element);
        if empty || self.open.len() > deepest {
            self.close_to(self.open.len() - 1);
        }
    }

    fn end(&mut self, name: &str) {
        if among(name, "h1 h2 h3 h4 h5 h6") {
            self.close("h1 h2 h3 h4 h5 h6", "table");
        } else if !among(name, "body html") {
            self.close(name, "table");
        }
    }

    /// Closes the innermost open element out of `names`, unless one out of `barriers` lies inside it.
    fn close(&mut self, names: &str, barriers: &str) {
        let found = self.open.iter().rposition(|open| among(&open.name, names) || among(&open.name, barriers));
        if let Some(depth) = found.filter(|depth| among(&self.open[*depth].name, names)) {
            self.close_to(depth);
        }
    }

    fn close_to(&mut self, depth: usize) {
        while self.open.len() > depth {
            if let Some(element) = self.open.pop().filter(|element| !element.hidden) {
                self.add(Node::Element(element));
            }
        }
    }

    fn add(&mut self, node: Node) {
        self.open.last_mut().unwrap_or(&mut self.root).children.push(node);
    }
}
