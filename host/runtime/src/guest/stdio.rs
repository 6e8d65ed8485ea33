//! Keeps the start of what a guest prints or logs. None of it reaches the host's own streams.

use std::sync::Arc;

use bytes::Bytes;
use tokio::io::AsyncWrite;
use toolmoat_redact::Redactor;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError};

use crate::call::{Scope, Stop, size};

/// Bytes kept of each of stdout, stderr and the log.
const KEPT: usize = 64 << 10;
/// Bytes that are stored for that: the redactor has to see what follows before it lets any through.
const STORED: usize = KEPT + (256 << 10);
/// Bytes in all after which the guest is taken to be flooding.
const FLOOD: u64 = 64 << 20;

#[derive(Default)]
pub(crate) struct Transcript {
    log: Track,
    stdout: Track,
    stderr: Track,
    total: u64,
}

#[derive(Default)]
struct Track {
    bytes: Vec<u8>,
    cut: bool,
}

impl Transcript {
    pub(super) fn log(&mut self, level: &str, message: &str) -> Result<(), Stop> {
        [level, ": ", message, "\n"].iter().for_each(|part| self.log.push(part.as_bytes()));
        self.count(message.len())
    }

    fn count(&mut self, bytes: usize) -> Result<(), Stop> {
        self.total += bytes as u64;
        if self.total > FLOOD {
            Err(Stop::Limit(format!("the tool printed more than {}", size(FLOOD))))
        } else {
            Ok(())
        }
    }

    pub(crate) fn stderr(&self, redactor: &Redactor) -> String {
        self.stderr.text(redactor)
    }

    pub(crate) fn lines(&self, redactor: &Redactor) -> Vec<String> {
        let texts = [&self.log, &self.stdout, &self.stderr].map(|track| track.text(redactor));
        texts.iter().flat_map(|text| text.lines()).map(str::to_owned).collect()
    }
}

impl Track {
    fn push(&mut self, bytes: &[u8]) {
        let room = STORED - self.bytes.len();
        self.bytes.extend_from_slice(&bytes[..bytes.len().min(room)]);
        self.cut |= bytes.len() > room;
    }

    fn text(&self, redactor: &Redactor) -> String {
        if self.bytes.is_empty() {
            return String::new();
        }
        let (mut stream, mut text) = (redactor.stream(), Vec::new());
        stream.push(&self.bytes, &mut text);
        // After a cut, what the stream still holds back may be the start of a credential.
        if !self.cut {
            stream.finish(&mut text);
        }
        if self.cut || text.len() > KEPT {
            text.truncate(KEPT);
            text.extend_from_slice(b"\n[the rest was left out]");
        }
        String::from_utf8_lossy(&text).into_owned()
    }
}

#[derive(Clone)]
pub(super) struct Capture {
    scope: Arc<Scope>,
    track: fn(&mut Transcript) -> &mut Track,
}

impl Capture {
    pub(super) fn stdout(scope: &Arc<Scope>) -> Self {
        Self { scope: scope.clone(), track: |transcript| &mut transcript.stdout }
    }

    pub(super) fn stderr(scope: &Arc<Scope>) -> Self {
        Self { scope: scope.clone(), track: |transcript| &mut transcript.stderr }
    }
}

impl IsTerminal for Capture {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Capture {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only later versions of WASI, which are not linked, write this way.
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

impl OutputStream for Capture {
    fn write(&mut self, bytes: Bytes) -> Result<(), StreamError> {
        let mut transcript = self.scope.transcript();
        (self.track)(&mut transcript).push(&bytes);
        transcript.count(bytes.len()).map_err(|stop| StreamError::Trap(stop.into()))
    }

    fn flush(&mut self) -> Result<(), StreamError> {
        Ok(())
    }

    fn check_write(&mut self) -> Result<usize, StreamError> {
        Ok(KEPT)
    }
}

#[async_trait::async_trait]
impl Pollable for Capture {
    async fn ready(&mut self) {}
}
