//! Egress with a resolver and a connector of the test's own. Nothing here opens a socket.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use futures::future::BoxFuture;
use http::Request;
use http_body_util::BodyExt;
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use toolmoat_policy::DenialKind;

use super::{Body, Connector, Egress, HttpClient, HttpError, Network, Origin, Stream};
use crate::ambient;
use crate::rates::{TableId, TableRates};
use crate::testing::Fixture;

/// Answers each request in memory, and keeps its first line.
#[derive(Default)]
struct InMemory(Arc<Mutex<Vec<String>>>);

impl Connector for InMemory {
    fn connect(&self, _: Origin) -> BoxFuture<'static, Result<Stream, HttpError>> {
        let ((client, mut server), seen) = (tokio::io::duplex(4096), self.0.clone());
        tokio::spawn(async move {
            let mut head = [0; 4096];
            let length = server.read(&mut head).await.unwrap();
            seen.lock().extend(String::from_utf8_lossy(&head[..length]).lines().next().map(str::to_owned));
            server.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nhello").await.unwrap();
        });
        Box::pin(async { Ok(Stream::new(client)) })
    }
}

#[test]
fn only_a_request_that_passed_the_gate_is_connected() {
    let (fixture, connector) =
        (Fixture::new("http = [{ url = 'http://*.docs.test/a' }]"), Arc::new(InMemory::default()));
    let resolver = |name: &str| {
        Ok(vec![IpAddr::from(if name == "www.docs.test" { Ipv4Addr::new(1, 0, 0, 0) } else { Ipv4Addr::LOCALHOST })])
    };
    let network = Network::new(&fixture.policy.rules.network, Arc::new(resolver), connector.clone()).unwrap();
    let rates = TableRates::new(&Arc::default(), TableId { tenant: None, table: "test".into() });
    let egress = Arc::new(Egress::new(network, Arc::default(), rates, Arc::default()));
    for (url, expected) in [
        ("http://www.docs.test/b/../a", Ok("hello".into())),
        ("http://www.docs.test/a/../b", Err(DenialKind::NotGranted)),
        ("http://inner.docs.test/a", Err(DenialKind::PrivateAddress)),
    ] {
        let gate = fixture.gate();
        let client = HttpClient::new(gate.clone(), egress.clone());
        let fetch = async {
            let response = client.send(Request::get(url).body(Body::default()).unwrap())?.await?;
            response.into_body().collect().await.map(|body| body.to_bytes())
        };
        assert_eq!(ambient::background().unwrap().block_on(fetch).map_err(|_| gate.denials()[0].kind), expected);
    }
    assert_eq!(*connector.0.lock(), ["GET /a HTTP/1.1"]);
    assert_eq!(fixture.records()[..2], ["effect look up www.docs.test", "effect GET http://www.docs.test/a"]);
}
