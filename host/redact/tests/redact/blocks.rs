//! Private-key blocks.

use fastrand::Rng;
use toolmoat_redact::Redactor;

use crate::samples::sample;
use crate::{check, unchanged};

const MARKER: &str = "[REDACTED:private-key]";

fn edge(word: &str, label: &str) -> String {
    format!("-----{word} {}-----", label.replace('*', concat!("PRIVATE", " KEY")))
}

/// The lines of a block, with `*` in `label` for the words that make it private.
pub fn block(rng: &mut Rng, label: &str) -> Vec<String> {
    let body = ["MII{b61}", "{b64}", "{b64}", "{b64}", "Zq{b20}=="].map(|line| sample(rng, line));
    [&[edge("BEGIN", label)], &body[..], &[edge("END", label)]].concat()
}

#[test]
fn a_block_keeps_its_lines_and_its_neighbours() {
    let mut rng = Rng::with_seed(1);
    for label in ["*", "RSA *", "EC *", "OPENSSH *", "ENCRYPTED *", "PGP * BLOCK"] {
        for end in ["\n", "\r\n"] {
            let text = format!("before{end}{}{end}after", block(&mut rng, label).join(end));
            check(&Redactor::builtin(), &[(&text, &format!("before{end}{}{end}after", [MARKER; 7].join(end)))]);
            assert_eq!(Redactor::builtin().redact(text).count(), 1);
        }
    }
}

#[test]
fn no_line_of_a_block_shows_however_it_is_joined_or_cut() {
    let mut rng = Rng::with_seed(2);
    let joins =
        ["\n    ", "\\n", "\\r\\n", "\\\\n", " ", "", "\n# ", "\n+", "\\n\" +\n  \"", "\n12:00:01 INFO app: ", "<br>"];
    for join in joins.repeat(20) {
        let lines = block(&mut rng, "RSA *");
        for kept in 2..=lines.len() {
            let text = format!("key: \"{}\"\nthanks\n", lines[..kept].join(join));
            let redacted = Redactor::builtin().redact(&text).into_string();
            assert!(lines[1..6].iter().all(|line| !redacted.contains(&line[8..20])), "{text}\n{redacted}");
            assert!(redacted.starts_with("key: \"") && redacted.ends_with("\"\nthanks\n"), "{redacted}");
            assert_eq!(redacted.lines().count(), text.lines().count());
        }
    }
}

#[test]
fn a_block_in_a_json_string_leaves_valid_json() {
    let key = block(&mut Rng::with_seed(3), "*").join("\n") + "\n";
    let text = serde_json::json!({ "private_key": key, "id": 1 }).to_string();
    let masked = format!(r#"{{"private_key":"{MARKER}\n","id":1}}"#);
    check(&Redactor::builtin(), &[(&text, &masked), (&text.replace('/', "\\/"), &masked)]);
}

#[test]
fn armour_headers_short_bodies_and_lost_headers_hide_no_key() {
    let mut rng = Rng::with_seed(4);
    let mut encrypted = block(&mut rng, "RSA *");
    encrypted.insert(1, sample(&mut rng, "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,{h32}"));
    let short = format!("{}\nabc123\n{}", edge("BEGIN", "*"), edge("END", "*"));
    let putty = sample(&mut rng, "Private-Lines: 1\n{b48}");
    for text in [encrypted.join("\n"), short, block(&mut rng, "*")[2..].join("\n"), putty] {
        check(&Redactor::builtin(), &[(&text, &vec![MARKER; text.lines().count()].join("\n"))]);
    }
}

#[test]
fn public_blocks_and_code_that_names_a_header_are_left_alone() {
    let mut rng = Rng::with_seed(5);
    let (begin, end) = (edge("BEGIN", "*"), edge("END", "*"));
    unchanged(
        &Redactor::builtin(),
        &[
            &block(&mut rng, "CERTIFICATE").join("\n"),
            &block(&mut rng, "PUBLIC KEY").join("\n"),
            &format!("const START = \"{begin}\";\nconst STOP = \"{end}\";"),
            &format!("{begin}\n...\n{end}"),
            &format!("{begin}\npaste your key here\n{end}"),
            &format!("A file that starts with {begin} holds a key.\nSee the manual."),
        ],
    );
}
