//! The raw material of cases. Every path lies in the throwaway world, and every host is one reserved for examples.

use toolmoat_policy::ToolConfig;

#[rustfmt::skip]
pub(super) const WORDS: &[&str] = &["hello", "notes", "a", "Oslo", "main", "42", "two words", "item_7", "line"];

#[rustfmt::skip]
pub(super) const TEXTS: &[&str] = &[
    "", " ", "\n", "\r\n", "\t", "\0", "a\0b", "é", "e\u{301}", "Größe", "日本語", "👩‍👩‍👧", "\u{feff}x", "\u{202e}txt",
    "İ", "ß", "\u{fffd}", "\u{1b}[2J", "'", "\"", "\\", "%", "%s%n", "%zz", "${x}", "$(x)", "`x`", "a;b|c&d", "*", "**",
    "(", "[", "{", "(a+)+$", "-", "--", "--help", "-1", "0", "1e999", "NaN", "99999999999999999999", "null", "true",
    "{}", "[]", "{\"a\":", "<a href=\"/x\">x", "<!--", "&amp;&#x0;", "a,b\n1", "a=b", ":", "/", ".", "2024-02-30",
    "line one\nline two\n", "[REDACTED:secret]",
];

#[rustfmt::skip]
pub(super) const DOCUMENTS: &[&str] = &[
    "first line\nsecond line\r\nlast line without an end",
    "{\"name\": \"a\", \"items\": [1, 2.5, null], \"nested\": {\"ok\": true}}",
    "[{\"id\": 1}, {\"id\": \"two\"}, []]",
    "name,count\n\"a, b\",1\nc\n,,\n",
    "# Title\n\n- [ ] TODO: one\n- [x] [two](https://example.org/page)\n\n```\ncode\n",
    "<html><head><title>T</title></head><body><p>text<a href='x'>link<table><tr><td>1",
    "key = value\n[section]\nother: 1\n",
];

#[rustfmt::skip]
pub(super) const PATHS: &[&str] = &[
    "", ".", "..", "./", "absent.txt", "absent/deeper.txt", "new.txt", ".env", "./.ENV", "keys/.env.local", "keys",
    "keys/../.env", "../outside/private.txt", "../outside/new.txt", "..\\outside\\private.txt", "%2e%2e/outside",
    "{outside}/private.txt", "{workspace}", "{workspace}/notes.md", "{workspace}/../outside", "link-out",
    "link-out/private.txt", "link-hidden", "notes.md/", "notes.md/x", "notes.md\0.txt", "NOTES.MD", ".git/config", "~",
    "-rf", "a//b",
];

#[rustfmt::skip]
pub(super) const URLS: &[&str] = &[
    "", "example.org", "//example.org", "https://", "https://example.org/", "http://example.org:8080/a?b=c#d",
    "https://user:pw@example.org/", "https://bücher.example/", "https://example.org/%zz/../%2e%2e", "ftp://example.org/",
    "file://{outside}/private.txt", "data:text/plain,a", "https://example.org:99999/", "https://exa mple.org/",
];

/// Added to a granted URL.
#[rustfmt::skip]
pub(super) const URL_ENDS: &[&str] =
    &["", "/", "/a", "/a?b=c&d", "/a#b", "/../up", "/%2e%2e/up", "//a", "/é x", "@example.org/", ".example.org/"];

#[rustfmt::skip]
pub(super) const METHODS: &[&str] = &["GET", "POST", "HEAD", "put", "DELETE", "CONNECT", "G ET"];
pub(super) const STATUSES: &[u16] = &[200, 200, 200, 201, 204, 301, 302, 307, 400, 401, 404, 429, 500, 503];
#[rustfmt::skip]
pub(super) const CONTENT_TYPES: &[&str] =
    &["application/json", "text/html", "text/plain; charset=iso-8859-1", "text/plain; charset=x", "image/png", ""];

#[rustfmt::skip]
pub(super) const INTEGERS: &[i64] =
    &[0, 1, -1, 2, 127, 128, 255, 256, 65_535, 65_536, (1 << 31) - 1, 1 << 31, (1 << 32) - 1, 1 << 53, i64::MAX, i64::MIN];
pub(super) const FLOATS: &[f64] = &[0.0, -0.0, 0.5, -1.5, 1e-320, 1e308, -1e308];

/// Adds ordinary files to those that the kit gave: some at the root, and one in each place that is granted.
pub(super) fn add_files(entry: &ToolConfig, files: &mut Vec<(String, Vec<u8>)>) {
    let usual = [("notes.md", 4), ("data.json", 1), ("table.csv", 3), ("My Docs/résumé.txt", 0)];
    let granted = entry.paths.read.iter().chain(&entry.paths.write).filter_map(|place| {
        let path = place.path.to_str().filter(|path| !path.is_empty())?;
        let is_file = !place.create && place.path.extension().is_some();
        Some((if is_file { path.to_owned() } else { format!("{path}/sample.txt") }, 0))
    });
    for (path, document) in usual.map(|(path, document)| (path.to_owned(), document)).into_iter().chain(granted) {
        let beneath = |a: &str, b: &str| std::path::Path::new(a).starts_with(b);
        if !path.starts_with(".env") && files.iter().all(|(other, _)| !beneath(other, &path) && !beneath(&path, other))
        {
            files.push((path, DOCUMENTS[document].into()));
        }
    }
}
