//! The test kit's stand-ins for name look-ups, connections and commands. The host decides everything as ever.

use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use futures::future::BoxFuture;
use tokio::net::TcpStream;
use toolmoat_confine::{self as confine, Ending, Observer, Report};
use toolmoat_core::command::{CommandError, Launch, Process, Runnable, Spawner};
use toolmoat_core::egress::{Connector, HttpError, Origin, Stream};
use toolmoat_core::handles::System;
use toolmoat_core::workspace::Denials;
use toolmoat_policy::http::is_localhost;

/// The address of every name but `localhost`. It only has to count as public: nothing is ever sent to it.
const PUBLIC: Ipv4Addr = Ipv4Addr::new(1, 0, 0, 0);

/// A command's exit code, stdout and stderr.
pub(crate) type Printed = (i32, String, String);

/// The loopback ports that take the requests of each scheme, both as plain HTTP.
#[derive(Clone, Copy)]
pub(crate) struct Ports {
    pub(crate) http: u16,
    pub(crate) https: u16,
}

/// `script` may answer a command in place of running it.
pub(crate) fn scripted(ports: Ports, script: impl Fn(&[String]) -> Option<Printed> + Send + Sync + 'static) -> System {
    System { resolver: Arc::new(resolve), connector: Arc::new(ports), spawner: Arc::new(Script(script)) }
}

fn resolve(name: &str) -> io::Result<Vec<IpAddr>> {
    Ok(vec![if is_localhost(name) { Ipv4Addr::LOCALHOST } else { PUBLIC }.into()])
}

impl Connector for Ports {
    fn connect(&self, origin: Origin) -> BoxFuture<'static, Result<Stream, HttpError>> {
        let port = if origin.uses_tls() { self.https } else { self.http };
        Box::pin(async move {
            let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await;
            let stream = stream.and_then(|stream| stream.set_nodelay(true).map(|()| stream));
            stream.map(Stream::new).map_err(|error| HttpError::of(&error))
        })
    }
}

struct Script<F>(F);

impl<F: Fn(&[String]) -> Option<Printed> + Send + Sync + 'static> Spawner for Script<F> {
    fn prepare<'a>(&self, launch: Launch<'a>) -> Process<'a> {
        match self.0(launch.argv()) {
            Some((exit_code, stdout, stderr)) => Process::new(Scripted { exit_code, stdout, stderr }),
            None => launch.on_kernel(),
        }
    }
}

/// Answers for a command, and starts no process.
struct Scripted {
    exit_code: i32,
    stdout: String,
    stderr: String,
}

impl Runnable for Scripted {
    fn layers(&self) -> Vec<&'static str> {
        vec!["scripted"]
    }

    fn run(self: Box<Self>, _: &Arc<Denials>, observer: &mut dyn Observer) -> Result<Report, CommandError> {
        observer.output(confine::Stream::Stdout, self.stdout.as_bytes());
        observer.output(confine::Stream::Stderr, self.stderr.as_bytes());
        Ok(Report { ending: Ending::Exited(self.exit_code) })
    }
}
