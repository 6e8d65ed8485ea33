//! [`Pool`]: the connections to one server, with their timeouts, and errors that hold no password.

use std::io;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use redis::{Client, Cmd, Connection, FromRedisValue, IntoConnectionInfo, RedisError, RedisResult};

/// For connecting, and for each read and write.
const TIMEOUT: Duration = Duration::from_secs(5);
/// For this long after a timeout every command fails at once, so that callers do not queue behind a silent server.
const PAUSE: Duration = Duration::from_secs(1);
/// Connections that are kept open between commands.
const MAX_IDLE: usize = 64;

/// It repeats no part of the URL, since a mistyped one can have its password anywhere.
const BAD_URL: &str = "its URL must be redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], or rediss://… for TLS; \
                       percent-encode any / ? or # in the password";

pub struct Pool {
    client: Client,
    idle: Mutex<Vec<Connection>>,
    timed_out: Mutex<Option<Instant>>,
}

impl Pool {
    /// No connection is made yet.
    pub fn new(url: &str) -> Result<Self, &'static str> {
        let url = redis::parse_redis_url(url).ok_or(BAD_URL)?;
        // The start of such a password would be taken for the server's address.
        if url.has_host() && [Some(url.path()), url.query(), url.fragment()].iter().flatten().any(|it| it.contains('@'))
        {
            return Err(BAD_URL);
        }
        let info = url.as_str().into_connection_info().map_err(|_| BAD_URL)?;
        if matches!(info.addr(), redis::ConnectionAddr::TcpTls { .. }) {
            // This fails if the program has chosen a provider already, which then serves.
            #[expect(deprecated, reason = "its successor needs a C toolchain and minutes to build")]
            let _ = rustls::crypto::ring::default_provider().install_default();
        }
        let tcp = info.tcp_settings().clone().set_nodelay(true);
        let client = Client::open(info.set_tcp_settings(tcp)).map_err(|_| BAD_URL)?;
        Ok(Self { client, idle: Mutex::default(), timed_out: Mutex::default() })
    }

    /// The server's host and port.
    pub fn address(&self) -> String {
        self.client.get_connection_info().addr().to_string()
    }

    /// Runs a command that changes nothing. A kept connection may have been closed meanwhile, so it gets a second try.
    pub fn read<T: FromRedisValue>(&self, command: &Cmd) -> io::Result<T> {
        self.check_pause()?;
        let result = match self.run(command) {
            Err(error) if error.is_io_error() && !error.is_timeout() => self.run(command),
            result => result,
        };
        result.map_err(|error| self.describe(&error))
    }

    /// Runs a command once. After an error it may or may not have taken effect.
    pub fn write<T: FromRedisValue>(&self, command: &Cmd) -> io::Result<T> {
        self.check_pause()?;
        self.run(command).map_err(|error| self.describe(&error))
    }

    /// After any error all kept connections go: the server has restarted or failed over, or a late reply is on its way.
    fn run<T: FromRedisValue>(&self, command: &Cmd) -> RedisResult<T> {
        let kept = self.idle.lock().pop();
        let result = kept.map_or_else(|| self.connect(), Ok).and_then(|mut connection| {
            let reply = command.query(&mut connection)?;
            let mut idle = self.idle.lock();
            if idle.len() < MAX_IDLE {
                idle.push(connection);
            }
            Ok(reply)
        });
        result.inspect_err(|error| {
            self.idle.lock().clear();
            if error.is_timeout() {
                *self.timed_out.lock() = Some(Instant::now());
            }
        })
    }

    fn connect(&self) -> RedisResult<Connection> {
        let connection = self.client.get_connection_with_timeout(TIMEOUT)?;
        connection.set_read_timeout(Some(TIMEOUT))?;
        connection.set_write_timeout(Some(TIMEOUT))?;
        Ok(connection)
    }

    fn check_pause(&self) -> io::Result<()> {
        if self.timed_out.lock().is_some_and(|at| at.elapsed() < PAUSE) { Err(self.silent()) } else { Ok(()) }
    }

    fn silent(&self) -> io::Error {
        io::Error::new(io::ErrorKind::TimedOut, format!("Redis at {} did not answer in {TIMEOUT:?}", self.address()))
    }

    fn describe(&self, error: &RedisError) -> io::Error {
        if error.is_timeout() {
            return self.silent();
        }
        // A server may quote the command that it refuses.
        let password = self.client.get_connection_info().redis_settings().password().filter(|it| !it.is_empty());
        let cause = password.map_or_else(|| error.to_string(), |it| error.to_string().replace(it, "[password]"));
        io::Error::other(format!("Redis at {}: {cause}; check the server and the store's URL", self.address()))
    }
}
