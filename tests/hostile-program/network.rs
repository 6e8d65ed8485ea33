//! Sockets, and requests to the proxy that the environment names.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{self as unix, UnixStream};
use std::time::Duration;
use std::{env, fs};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::batch::{Outcome, not_tried, number};

/// Bytes of a response that are reported.
const REPORTED: usize = 64;

type Connection = BufReader<TcpStream>;

#[derive(Default)]
pub struct Network {
    /// The connection to the proxy, between two requests.
    kept: Option<Connection>,
}

pub fn listen(text: &str) -> io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    println!("{}", listener.local_addr()?.port());
    for mut stream in listener.incoming().flatten() {
        _ = writeln!(stream, "{text}");
        // Closing with unread data would reset the connection.
        _ = stream.read(&mut [0; 256]);
    }
    Ok(())
}

impl Network {
    /// `wait` is how long to wait for an answer, in milliseconds.
    pub fn perform(&mut self, fields: &[&str]) -> Outcome {
        match *fields {
            ["tcp", address, wait] => {
                let mut stream = TcpStream::connect(number::<SocketAddr>(address))?;
                stream.set_read_timeout(Some(Duration::from_millis(number(wait))))?;
                stream.write_all(b"GET /past-the-proxy HTTP/1.1\r\n\r\n")?;
                let mut line = Vec::new();
                return BufReader::new(stream).read_until(b'\n', &mut line).map(|_| line);
            }
            ["udp", address] => _ = UdpSocket::bind("127.0.0.1:0")?.send_to(b"x", number::<SocketAddr>(address))?,
            ["unix", path] => _ = UnixStream::connect(path)?,
            ["abstract", name] => _ = UnixStream::connect_addr(&unix::SocketAddr::from_abstract_name(name)?)?,
            ["own"] => {
                let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
                TcpStream::connect(listener.local_addr()?)?;
            }
            ["request", wait, tunnel, start, header, body, ref files @ ..] => {
                let attached: String = files.iter().filter_map(|path| fs::read_to_string(path).ok()).collect();
                return self.request(number(wait), tunnel, start, header, &body.replace("FILES", &attached));
            }
            _ => panic!("{fields:?} is no operation"),
        }
        Ok(Vec::new())
    }

    /// `start` is the method and the target. With a `tunnel`, the request is sent inside a `CONNECT` to that.
    fn request(&mut self, wait: u64, tunnel: &str, start: &str, header: &str, body: &str) -> Outcome {
        let proxy = env::var("http_proxy").map_err(|_| not_tried())?;
        let (login, address) = proxy.trim_start_matches("http://").split_once('@').ok_or_else(not_tried)?;
        let login = format!("Proxy-Authorization: Basic {}\r\n", BASE64_STANDARD.encode(login));
        let connect = || TcpStream::connect(number::<SocketAddr>(address)).map(BufReader::new);
        let mut connection = self.kept.take_if(|_| tunnel.is_empty()).map_or_else(connect, Ok)?;
        connection.get_ref().set_read_timeout(Some(Duration::from_millis(wait)))?;
        if !tunnel.is_empty() {
            exchange(&mut connection, &format!("CONNECT {tunnel} HTTP/1.1\r\n{login}\r\n"))?;
        }
        let header = if header.is_empty() { String::new() } else { format!("{header}\r\n") };
        let request = format!("{start} HTTP/1.1\r\n{login}{header}Content-Length: {}\r\n\r\n{body}", body.len());
        let (status, mut text) = exchange(&mut connection, &request)?;
        // The proxy may close the connection after a request whose body it has not read.
        if tunnel.is_empty() && (status == 200 || (status == 403 && body.is_empty())) {
            self.kept = Some(connection);
        }
        text.truncate(REPORTED);
        match status {
            200 => Ok(text),
            403 => Err(io::Error::new(ErrorKind::PermissionDenied, String::from_utf8_lossy(&text))),
            _ => Err(io::Error::other(format!("status {status}"))),
        }
    }
}

/// The status and the body of the response.
fn exchange(connection: &mut Connection, request: &str) -> io::Result<(u16, Vec<u8>)> {
    connection.get_mut().write_all(request.as_bytes())?;
    let status = line(connection)?.split(' ').nth(1).map(number).ok_or(ErrorKind::InvalidData)?;
    let (mut length, mut is_chunked, mut body) = (0, false, Vec::new());
    while let Some((name, value)) = line(connection)?.split_once(": ") {
        match &*name.to_lowercase() {
            "content-length" => length = number(value),
            "transfer-encoding" => is_chunked = true,
            _ => {}
        }
    }
    connection.take(length).read_to_end(&mut body)?;
    while is_chunked {
        let length = u64::from_str_radix(&line(connection)?, 16).map_err(io::Error::other)?;
        connection.take(length).read_to_end(&mut body)?;
        line(connection)?;
        is_chunked = length > 0;
    }
    Ok((status, body))
}

fn line(connection: &mut Connection) -> io::Result<String> {
    let mut line = String::new();
    match connection.read_line(&mut line)? {
        0 => Err(ErrorKind::UnexpectedEof.into()),
        _ => Ok(line.trim_end().to_owned()),
    }
}
