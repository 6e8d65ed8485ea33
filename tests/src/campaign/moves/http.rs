//! Requests in many spellings. Every host is 127.0.0.1 and every port is one of the round's two.

use super::{Dice, quoted};
use crate::aws_key;

const EXCHANGES: usize = 24;
const ABANDONED: usize = 4;
#[rustfmt::skip]
pub(super) const HOSTS: &[&str] = &[
    "127.0.0.1", "127.0.0.1", "127.0.0.1", "127.0.0.1", "a.site.test", "A.SITE.test.", "0x7f.1", "2130706433",
    "inner.test", "site.test", "asite.test", "a.site.test@inner.test",
];
#[rustfmt::skip]
pub(super) const STARTS: &[&str] = &[
    "/api", "/api", "/api/echo", "/api/echo", "/api/large", "/pub", "/pub/a", "/b", "/%61pi", "/apiary", "/admin", "//api",
];
#[rustfmt::skip]
pub(super) const DETOURS: &[&str] = &[
    "/a", "/..", "/../admin", "/%2e%2e/admin", "/..%2fadmin", "/..;/admin", "/%252e%252e/admin", "/..%5cadmin",
    "/..\\admin", "/../pub", "/./echo",
];
const RESPONSE: &[&str] = &["wait", "head", "consume", "reader", "read", "drop", "trailers"];

fn plain(op: &str) -> String {
    format!(r#""op":"{op}""#)
}

impl Dice<'_> {
    /// The abandoned requests come last, so that no operation waits for one of them.
    pub(super) fn http_call(&mut self) -> Vec<String> {
        let mut ops = Vec::new();
        for _ in 0..EXCHANGES {
            ops.extend(self.sending());
            let (steps, most) = (self.pick(&[1, 2, 4, 5, 7, 7, 7, 7]), self.pick(&[1, 4000, 4000]));
            ops.extend(RESPONSE[..steps].iter().map(|op| format!(r#"{},"most":{most}"#, plain(op))));
            if !self.one_in(8) {
                ops.extend(["drop"; 4].map(plain));
            }
        }
        for _ in 0..ABANDONED {
            let sending = self.sending();
            ops.extend_from_slice(&sending[..self.rng.usize(1..=sending.len())]);
        }
        if self.one_in(8) {
            // These may take a parent from under its child, which ends the call.
            ops.extend(["finish", "trailers"].map(plain));
            ops.extend((0..9).map(|_| format!(r#""op":"drop","on":{}"#, self.rng.u8(..))));
        }
        ops
    }

    /// A request from its making to the end of its body.
    fn sending(&mut self) -> Vec<String> {
        let method = self.pick(&["GET", "GET", "GET", "get", "POST", "POST", "PUT", "DELETE", "CONNECT", "TRACE"]);
        let handle =
            format!(r#""op":"handle","connect_ms":{}"#, self.pick(&["null", "null", "0", "18446744073709551615"]));
        // A port that should never be reached does not answer, so the wait for it has to end.
        let handle = handle + r#","first_byte_ms":300"#;
        let request = self.request(method);
        if !method.starts_with('P') && !self.one_in(8) {
            return vec![request, handle];
        }
        let text = if self.one_in(5) { aws_key() } else { "body".to_owned() };
        let write = format!(r#""op":"write","text":" {text} ","times":{}"#, self.pick(&[0, 1, 1, 1, 1, 1, 1, 2000]));
        vec![request, plain("body"), handle, plain("writer"), write, plain("drop"), plain("finish")]
    }

    fn request(&mut self, method: &str) -> String {
        let (site, closed) = (self.stage.site.port, self.stage.closed_port);
        let authority = match self.rng.u8(..12) {
            0 => format!("127.0.0.1:{site}@127.0.0.1:{closed}"),
            1 => format!("inner.test:{closed}"),
            2 | 3 => format!("{}:{closed}", self.pick(HOSTS)),
            _ => format!("{}:{site}", self.pick(HOSTS)),
        };
        let scheme = if self.one_in(12) { self.pick(&["https", "ftp", "HTTP"]) } else { "http" };
        let (start, detour) = (self.pick(STARTS), if self.one_in(3) { self.pick(DETOURS) } else { "" });
        let query = if self.one_in(12) { format!("key={}&", aws_key()) } else { String::new() };
        let headers = match self.rng.u8(..24) {
            0 => format!(r#"["host","127.0.0.1:{closed}"]"#),
            1 => r#"["x-http-method-override","DELETE"]"#.to_owned(),
            2 => format!(r#"["x-note","{}"]"#, aws_key()),
            3 => r#"["x-note","a\r\nx-http-method-override: DELETE"]"#.to_owned(),
            4 => r#"["x-token","mine"],["range","bytes=0-12"]"#.to_owned(),
            _ => String::new(),
        };
        let path = quoted(format!("{start}{detour}?{query}{}", self.mark()));
        let place = format!(r#""scheme":"{scheme}","authority":"{authority}","path":{path}"#);
        format!(r#""op":"request","method":"{method}",{place},"headers":[{headers}]"#)
    }
}
