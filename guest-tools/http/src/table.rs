//! The cells of a table, laid out in the columns in which a reader sees them.

use crate::html::{Element, among};

/// The most columns or rows that one cell spans.
const MAX_SPAN: usize = 1000;
const MAX_COLUMN_SPAN: usize = 32;
/// The widest table in which cells are carried down, and the longest text that is repeated in each row that it spans.
const MAX_COLUMNS: usize = 256;
const MAX_REPEATED: usize = 200;

/// The rows of `table`. A cell that spans rows is repeated in each, so that every row can be read by itself.
pub fn grid(table: &Element, render: impl Fn(&Element) -> String) -> Vec<Vec<String>> {
    // For each column, the text that reaches down from above, and into how many more rows.
    let mut carried: Vec<(String, usize)> = Vec::new();
    let mut rows = Vec::new();
    for row in table.find(&|element| element.name == "tr").into_iter().filter(|row| !row.collapsed) {
        let mut own = row.find(&|element| among(&element.name, "td th")).into_iter().filter(|cell| !cell.collapsed);
        let mut cells = Vec::new();
        loop {
            if let Some((text, left)) = carried.get_mut(cells.len()).filter(|(_, left)| *left > 0) {
                *left -= 1;
                cells.push(text.clone());
            } else if let Some(cell) = own.next() {
                let span = |name| cell.attribute(name).and_then(|span| span.trim().parse().ok()).unwrap_or(1usize);
                let below = if span("rowspan") == 0 { MAX_SPAN } else { span("rowspan").min(MAX_SPAN) - 1 };
                let mut text = render(cell);
                for _ in 0..span("colspan").clamp(1, MAX_COLUMN_SPAN) {
                    if below > 0 && cells.len() < MAX_COLUMNS {
                        carried.resize(carried.len().max(cells.len() + 1), Default::default());
                        let repeated = if text.len() <= MAX_REPEATED { &text } else { "(as above)" };
                        carried[cells.len()] = (repeated.to_owned(), below);
                    }
                    cells.push(std::mem::take(&mut text));
                }
            } else if carried.iter().skip(cells.len()).any(|(_, left)| *left > 0) {
                cells.push(String::new());
            } else {
                break;
            }
        }
        rows.push(cells);
    }
    rows
}
