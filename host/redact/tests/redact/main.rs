//! Redaction through its public interface. Credential-shaped strings are built from pieces or drawn from a seed.

mod blocks;
mod declared;
mod dotenv;
mod named;
mod patterns;
mod samples;
mod shapes;
mod streams;
mod values;

use fastrand::Rng;
use toolmoat_redact::Redactor;

const ALNUM: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

fn drawn(rng: &mut Rng, alphabet: &str, length: usize) -> String {
    (0..length).map(|_| char::from(alphabet.as_bytes()[rng.usize(..alphabet.len())])).collect()
}

fn aws_key() -> String {
    ["AKIA", "Q7ZP3M5XK2W6R4TB"].concat()
}

/// Each row is an input and its output. A second pass must change nothing.
#[track_caller]
fn check(redactor: &Redactor, rows: &[(&str, &str)]) {
    for (input, output) in rows {
        assert_eq!(redactor.redact(*input).as_str(), *output, "for {input:?}");
        assert_eq!(redactor.redact(*output).as_str(), *output, "a second pass");
    }
}

#[track_caller]
fn unchanged(redactor: &Redactor, texts: &[&str]) {
    check(redactor, &texts.iter().map(|text| (*text, *text)).collect::<Vec<_>>());
}
