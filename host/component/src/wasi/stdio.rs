//! Keeps the start of what a guest prints or logs. None of it reaches the host's own streams.

use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::io::AsyncWrite;
use toolmoat_core::context::Abort;
use toolmoat_core::outcome::LimitKind;
use toolmoat_policy::format_size;
use toolmoat_redact::Redactor;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError};

/// Bytes kept of each of stdout, stderr and the log.
const KEPT: usize = 64 << 10;
/// Bytes that are stored for that: the redactor has to see what follows before it lets any through.
const STORED: usize = KEPT + (256 << 10);
/// Bytes in all after which the guest is taken to be flooding.
const FLOOD: u64 = 64 << 20;

/// What one guest has logged and printed. Its clones are the same transcript.
#[derive(Clone, Default)]
pub(crate) struct Transcript(Arc<Mutex<Tracks>>);

#[derive(Default)]
struct Tracks {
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
    pub(super) fn log(&self, level: &str, message: &str) -> Result<(), Abort> {
        let mut tracks = self.0.lock();
        [level, ": ", message, "\n"].iter().for_each(|part| tracks.log.push(part.as_bytes()));
        tracks.count(message.len())
    }

    pub(crate) fn stderr(&self, redactor: &Redactor) -> String {
        self.0.lock().stderr.text(redactor)
    }

    pub(crate) fn lines(&self, redactor: &Redactor) -> Vec<String> {
        let tracks = self.0.lock();
        let texts = [&tracks.log, &tracks.stdout, &tracks.stderr].map(|track| track.text(redactor));
        texts.iter().flat_map(|text| text.lines()).map(str::to_owned).collect()
    }
}

impl Tracks {
    fn count(&mut self, bytes: usize) -> Result<(), Abort> {
        self.total += bytes as u64;
        if self.total > FLOOD {
            return Err(Abort::limit(LimitKind::Output, format!("the tool printed more than {}", format_size(FLOOD))));
        }
        Ok(())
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
pub(crate) struct Capture {
    transcript: Transcript,
    track: fn(&mut Tracks) -> &mut Track,
}

impl Capture {
    pub(crate) fn stdout(transcript: &Transcript) -> Self {
        Self { transcript: transcript.clone(), track: |tracks| &mut tracks.stdout }
    }

    pub(crate) fn stderr(transcript: &Transcript) -> Self {
        Self { transcript: transcript.clone(), track: |tracks| &mut tracks.stderr }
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
        let mut tracks = self.transcript.0.lock();
        (self.track)(&mut tracks).push(&bytes);
        tracks.count(bytes.len()).map_err(|abort| StreamError::Trap(abort.into()))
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
