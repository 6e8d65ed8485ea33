//! Carries out one batch, and words the answer.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, getpid, kill_process};

use crate::files::Files;
use crate::network::Network;

/// What an operation got hold of.
pub type Outcome = io::Result<Vec<u8>>;

#[derive(Default)]
pub struct Runner {
    files: Files,
    network: Network,
}

/// The error of an operation that lacks its handle or its proxy.
pub fn not_tried() -> io::Error {
    io::Error::other(NotTried)
}

#[derive(Debug)]
struct NotTried;

impl std::error::Error for NotTried {}

impl std::fmt::Display for NotTried {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("not tried")
    }
}

pub fn number<T: std::str::FromStr>(field: &str) -> T {
    field.parse().unwrap_or_else(|_| panic!("{field:?} is not a number"))
}

impl Runner {
    /// A line that starts with `=` is expected to succeed, and its error is reported among the texts.
    pub fn run(&mut self, batch: &str) -> String {
        let (mut signs, mut texts) = (String::new(), BTreeSet::new());
        for line in batch.lines() {
            let fields: Vec<&str> = line.strip_prefix('=').unwrap_or(line).split('\t').collect();
            let outcome = self.perform(&fields);
            signs.push(outcome.as_ref().map_or_else(sign, |_| '+'));
            match outcome {
                Ok(text) if !text.is_empty() => _ = texts.insert(text),
                Err(error) if line.starts_with('=') => _ = texts.insert(format!("{line}: {error}").into_bytes()),
                _ => {}
            }
        }
        texts.into_iter().fold(signs, |answer, mut text| {
            text.reverse();
            answer + "\n" + &hex::encode(text)
        })
    }

    fn perform(&mut self, fields: &[&str]) -> Outcome {
        match *fields {
            ["environment"] => return Ok(std::env::var("HOST_NOTE").unwrap_or_default().into_bytes()),
            ["kill", pid] => kill_process(Pid::from_raw(number(pid)).ok_or_else(not_tried)?, Signal::KILL)?,
            ["crash", micros] => {
                let pause = Duration::from_micros(number(micros));
                thread::spawn(move || {
                    thread::sleep(pause);
                    kill_process(getpid(), Signal::KILL)
                });
            }
            ["stall"] => thread::sleep(Duration::from_secs(120)),
            ["net", ref rest @ ..] => return self.network.perform(rest),
            _ => return self.files.perform(fields),
        }
        Ok(Vec::new())
    }
}

fn sign(error: &io::Error) -> char {
    match error.kind() {
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem | ErrorKind::ConnectionRefused => '!',
        _ if error.get_ref().is_some_and(|inner| inner.is::<NotTried>()) => '.',
        _ => '?',
    }
}
