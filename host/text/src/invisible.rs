//! Characters that a model or a terminal reads and a person does not see.

use unicode_general_category::{GeneralCategory, get_general_category};

/// Whether `c` shows as nothing, or changes how the text around it shows. Line feeds, tabs and spaces do not count.
pub fn is_invisible(c: char) -> bool {
    use GeneralCategory::{Control, Format, LineSeparator, ParagraphSeparator, PrivateUse};
    match c {
        '\n' | '\t' | ' '..='~' => false,
        // Unicode files these as letters, marks, symbols or unassigned: joiners, fillers, selectors and tags.
        '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{180b}'..='\u{180f}' | '\u{2065}' => true,
        '\u{2800}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{ffa0}' | '\u{fff0}'..='\u{fff8}' => true,
        '\u{e0000}'..='\u{e0fff}' => true,
        _ => matches!(get_general_category(c), Control | Format | LineSeparator | ParagraphSeparator | PrivateUse),
    }
}

/// Whether `c` is [invisible](is_invisible) and has no place in running text. Emoji and scripts such as Persian need
/// the two joiners and the two selectors of presentation.
pub fn is_unprintable(c: char) -> bool {
    is_invisible(c) && !matches!(c, '\u{200c}' | '\u{200d}' | '\u{fe0e}' | '\u{fe0f}')
}
