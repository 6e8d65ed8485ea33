//! `builtin:files`, through the real component.

mod change;
mod edit;
mod grep;
mod list;
mod patterns;
mod read;

use serde_json::Value;
use toolmoat::{Content, Host, Outcome, Status};
use toolmoat_tests::World;

const GRANT: &str = "[tools.files]\ncomponent = \"builtin:files\"\nread = [\".\"]\nwrite = [\".\"]\n";

/// A workspace, and the file tools on it.
struct Files {
    world: World,
    host: Host,
}

impl Files {
    fn new() -> Self {
        Self::under(GRANT)
    }

    /// With the `output` limit at 2 KiB.
    fn narrow() -> Self {
        Self::under(&format!("{GRANT}[tools.files.limits]\noutput = \"2KiB\"\n"))
    }

    fn under(policy: &str) -> Self {
        let world = World::new();
        Self { host: world.host(policy), world }
    }

    fn put(&self, path: &str, contents: impl AsRef<[u8]>) {
        self.world.put(path, contents);
    }

    fn link(&self, path: &str, target: &str) {
        std::os::unix::fs::symlink(target, self.world.ws.join(path)).unwrap();
    }

    fn bytes(&self, path: &str) -> Vec<u8> {
        std::fs::read(self.world.ws.join(path)).unwrap()
    }

    fn has(&self, path: &str) -> bool {
        self.world.ws.join(path).symlink_metadata().is_ok()
    }

    #[track_caller]
    fn call(&self, status: Status, tool: &str, arguments: Value) -> Outcome {
        let outcome = self.host.call_blocking(tool, arguments.clone());
        assert_eq!(outcome.status, status, "{tool} {arguments}: {}", outcome.text());
        assert_eq!(outcome.denials.is_empty(), status != Status::Denied, "{tool} {arguments}: {:?}", outcome.denials);
        outcome
    }

    /// The text and the note of a call that succeeds. The note is empty if there is none.
    #[track_caller]
    fn page(&self, tool: &str, arguments: Value) -> (String, String) {
        match &self.call(Status::Ok, tool, arguments).content[..] {
            [Content::Text(text)] => (text.clone(), String::new()),
            [Content::Text(text), Content::Text(note)] => (text.clone(), note.clone()),
            other => panic!("{other:?}"),
        }
    }

    /// The text of a call that succeeds and leaves nothing out.
    #[track_caller]
    fn text(&self, tool: &str, arguments: Value) -> String {
        let (text, note) = self.page(tool, arguments);
        assert_eq!(note, "");
        text
    }

    /// Follows the notes from page to page. Returns the whole text, and the number of pages.
    #[track_caller]
    fn all_pages(&self, tool: &str, arguments: &Value) -> (String, usize) {
        let (mut whole, mut next) = (String::new(), arguments.clone());
        for pages in 1..1000 {
            let (text, note) = self.page(tool, next);
            whole += &text;
            if note.is_empty() {
                return (whole, pages);
            }
            next = arguments.clone();
            for (name, number) in note.trim_end_matches(".]").split(' ').filter_map(|word| word.split_once('=')) {
                next[name] = number.parse::<u64>().unwrap().into();
            }
        }
        panic!("paging does not advance");
    }

    #[track_caller]
    fn fails(&self, tool: &str, arguments: Value, words: &str) {
        let text = self.call(Status::Error, tool, arguments).text();
        assert!(text.contains(words), "{text}");
    }
}

/// An AWS key id that ends in `end`, which has four characters.
fn key(end: &str) -> String {
    ["AKIA", "Q7ZP3M5XK2W6", end].concat()
}

const KEY_LINE: &str = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj";

fn private_key() -> String {
    let label = ["PRIVATE", "KEY"].join(" ");
    format!("-----BEGIN {label}-----\n{KEY_LINE}\n{KEY_LINE}\n-----END {label}-----\n")
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

fn legacy(text: &str, label: &str) -> Vec<u8> {
    encoding_rs::Encoding::for_label(label.as_bytes()).unwrap().encode(text).0.into_owned()
}
