//! Hints for a file that is not valid TOML.

use super::error::LoadError;

/// The parser's `error` in `text`, with its likely cause.
pub(super) fn syntax_error(error: &toml::de::Error, text: &str, name: &str) -> LoadError {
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
