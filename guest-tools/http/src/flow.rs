//! [`Flow`]: Markdown text as it is put together, with the gaps between its pieces.

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn indent(text: &str, first: &str, others: &str) -> String {
    let lines = text.lines().enumerate().map(|(index, line)| {
        let margin = if index == 0 { first } else { others };
        [if line.is_empty() { margin.trim_end() } else { margin }, line].concat()
    });
    lines.collect::<Vec<_>>().join("\n")
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    #[default]
    None,
    Space,
    Line,
    Paragraph,
}

/// Text with the white space at its ends held apart, so that neighbouring gaps merge into the widest of them.
#[derive(Default)]
pub struct Flow {
    before: Gap,
    pub text: String,
    after: Gap,
    pub in_item: bool,
}

impl Flow {
    pub fn item() -> Self {
        Self { in_item: true, ..Self::default() }
    }

    pub fn gap(&mut self, gap: Gap) {
        let end = if self.text.is_empty() { &mut self.before } else { &mut self.after };
        *end = gap.max(*end);
    }

    pub fn put(&mut self, text: &str) {
        if !text.is_empty() {
            self.text.push_str(["", " ", "\n", "\n\n"][std::mem::take(&mut self.after) as usize]);
            self.text.push_str(text);
        }
    }

    pub fn words(&mut self, text: &str) {
        for (index, word) in text.split([' ', '\t', '\n', '\r', '\x0c', '\u{a0}']).enumerate() {
            if index > 0 {
                self.gap(Gap::Space);
            }
            self.put(word);
        }
    }

    pub fn block(&mut self, text: &str) {
        self.gap(Gap::Paragraph);
        self.put(text);
        self.gap(Gap::Paragraph);
    }

    /// Adds `inner` between two marks. No mark spans paragraphs, so a link's text is joined and other marks dropped.
    pub fn wrap(&mut self, inner: Self, open: &str, close: &str) {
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
