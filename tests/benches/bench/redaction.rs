//! Redaction: its alarms and its speed over real source code, its speed on hostile text, and what it costs to set up.
//!
//! The corpus is every UTF-8 file under `TOOLMOAT_CORPUS`, by default the sources that cargo has unpacked.
//! `TOOLMOAT_ALARMS=1` lists each alarm, since only a reader can tell a false one from a sample key.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{env, fs};

use toolmoat_redact::Redactor;

use crate::measure::Timing;

const SECRET: [(&str, &str); 1] = [("desk", "correct horse 4471 staple")];

pub fn run() {
    let cargo_home = env::var_os("CARGO_HOME").map_or_else(|| env::home_dir().unwrap().join(".cargo"), PathBuf::from);
    let root = env::var_os("TOOLMOAT_CORPUS").map_or_else(|| cargo_home.join("registry/src"), PathBuf::from);
    let mut corpus = Vec::new();
    gather(&root, &mut corpus);
    let builtin = Redactor::builtin();
    let clean = alarms(&builtin, &root, &corpus);
    speed("clean files, built-in shapes", &builtin, &clean);
    speed("  and a declared secret", &builtin.with_secrets(SECRET).unwrap(), &clean);
    speed("  and a pattern", &builtin.with_patterns(&["acme_[a-z0-9]{32}".into()]).unwrap(), &clean);
    hostile(&builtin);
    Timing::of(1000, || drop(black_box(Redactor::builtin()).redact("first text"))).print("build, and first use");
    Timing::of(1000, || drop(builtin.with_secrets(SECRET).unwrap().redact("first text"))).print("  with a secret");
}

fn gather(dir: &Path, corpus: &mut Vec<(PathBuf, String)>) {
    for entry in fs::read_dir(dir).unwrap_or_else(|error| panic!("{dir:?}: {error}")).map(Result::unwrap) {
        if entry.file_type().unwrap().is_dir() {
            gather(&entry.path(), corpus);
        } else if let Ok(text) = fs::read_to_string(entry.path()) {
            corpus.push((entry.path(), text));
        }
    }
}

/// Prints the alarms by kind, and returns the files that have none.
fn alarms<'a>(redactor: &Redactor, root: &Path, corpus: &'a [(PathBuf, String)]) -> Vec<&'a str> {
    let (mut kinds, mut clean) = (BTreeMap::<_, usize>::new(), Vec::new());
    for (path, text) in corpus {
        let mut last_end = None;
        for found in redactor.find(text.as_bytes()) {
            // The lines of one block are one alarm.
            if last_end.replace(found.range.end).is_some_and(|end| text[end..found.range.start].trim().is_empty()) {
                continue;
            }
            *kinds.entry(found.kind).or_default() += 1;
            if env::var_os("TOOLMOAT_ALARMS").is_some() {
                let (start, end) = (found.range.start, found.range.end.min(found.range.start + 60));
                let excerpt =
                    &text[text.floor_char_boundary(start.saturating_sub(30))..text.floor_char_boundary(end + 20)];
                println!("{} {} {excerpt:?}", found.kind, path.strip_prefix(root).unwrap().display());
            }
        }
        clean.extend(last_end.is_none().then_some(text.as_str()));
    }
    let megabytes = corpus.iter().map(|(_, text)| text.len()).sum::<usize>() as f64 / 1e6;
    println!("{} files, {megabytes:.0} MB; alarms, sample keys included: {kinds:?}", corpus.len());
    clean
}

/// Each text is made of the start of some shape, over and over. A linear scan is as fast on the larger one.
fn hostile(redactor: &Redactor) {
    let with_pattern = redactor.with_patterns(&["a(.*z)?".into()]).unwrap();
    let header = concat!("-----BEGIN PRIVATE", " KEY-----");
    let cases = ["sk-", "-eyJ", "://a:", "api_key=", "Bearer ", "AKIA ", header].map(|unit| (unit, redactor));
    for (unit, redactor) in cases.into_iter().chain([("a ", &with_pattern)]) {
        for megabytes in [1, 8] {
            let text = unit.repeat(megabytes * 1_000_000 / unit.len());
            speed(&format!("{megabytes} MB of {unit:?}"), redactor, &[&text]);
        }
    }
}

/// Takes the best of three passes over each text, so the text is in the cache, as it is when a tool has just made it.
fn speed(label: &str, redactor: &Redactor, texts: &[&str]) {
    let time = |text: &&str| {
        let pass = |_| {
            let started = Instant::now();
            black_box(redactor.find(text.as_bytes()));
            started.elapsed()
        };
        (0..3).map(pass).min().unwrap().as_secs_f64()
    };
    let bytes: usize = texts.iter().map(|text| text.len()).sum();
    println!("{label:<56} {:>10.0} MB/s", bytes as f64 / 1e6 / texts.iter().map(time).sum::<f64>());
}
