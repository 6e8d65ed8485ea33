//! In a native test a tool is a plain function, and `std::fs` reaches the real files.

use toolmoat_sdk::ErrorKind;

use super::*;

#[test]
fn it_counts_lines_and_words() {
    let file = std::env::temp_dir().join(format!("count-words-{}.md", std::process::id()));
    std::fs::write(&file, "one two\nthree\n").unwrap();
    let counted = count_words(CountWords { path: file.display().to_string() });
    std::fs::remove_file(file).unwrap();
    let counts = counted.unwrap().into_value();
    assert_eq!((counts.lines, counts.words), (2, 3));
}

#[test]
fn a_missing_file_is_an_error_for_the_model_to_read() {
    let counted = count_words(CountWords { path: "absent.md".into() });
    assert_eq!(counted.err().map(|error| error.kind()), Some(ErrorKind::NotFound));
}
