//! The HTTP capability, through the built-in tools and through a guest that calls `wasi:http` itself.
//!
//! Every name here is resolved by a stub, and to loopback.

mod budgets;
mod credentials;
mod network;
mod raw;
mod rules;
mod sites;
mod tools;

use std::io::Write;
use std::net::{IpAddr, Ipv4Addr};

use serde_json::{Value, json};
use toolmoat::{Builder, Host, Outcome, Status};
use toolmoat_tests::{Checks, World, aws_key, guest, servers};

/// The value of the secret `desk`. No pattern would find it.
const TOKEN: &str = "correct horse 4471 staple";
const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

/// A host that gives the same rules to the built-in tools and to the hostile guest.
struct Web {
    world: World,
    host: Host,
}

impl Web {
    fn new(rules: &str) -> Self {
        Self::with(rules, "")
    }

    /// `tables` is more of the policy.
    fn with(rules: &str, tables: &str) -> Self {
        Self::build(World::new(), rules, tables, |builder| builder)
    }

    fn build(world: World, rules: &str, tables: &str, adjust: impl FnOnce(Builder) -> Builder) -> Self {
        let host = adjust(builder(&world, rules, tables)).build().unwrap();
        Self { world, host }
    }

    fn get(&self, url: &str) -> Outcome {
        self.request(json!({ "url": url }))
    }

    fn request(&self, arguments: Value) -> Outcome {
        self.host.call_blocking("http_request", arguments)
    }
}

fn builder(world: &World, rules: &str, tables: &str) -> Builder {
    let (hostile, secret) = (guest("hostile"), world.put("../desk.secret", TOKEN));
    let text = format!(
        "{tables}\n[secrets]\ndesk = {{ file = {secret:?} }}\n\
         [tools.web]\ncomponent = 'builtin:http'\nhttp = [{rules}]\n\
         [tools.raw]\ncomponent = {hostile:?}\nonly = ['http']\nhttp = [{rules}]\n"
    );
    toolmoat_tests::resolve_with(world.builder(&text).unwrap(), |_| Ok(vec![LOOPBACK]))
}

/// A rule for `url` that allows the usual methods, with `more` keys.
fn rule(url: &str, more: &str) -> String {
    format!("{{ url = '{url}', methods = ['GET', 'HEAD', 'POST', 'PUT'], private = true, {more} }}")
}

/// The structured result of a call that succeeded.
#[track_caller]
fn data(outcome: Outcome) -> Value {
    outcome.data().clone()
}

#[track_caller]
fn ends(outcome: &Outcome, status: Status, words: &str) {
    outcome.is(status).says(words);
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}
