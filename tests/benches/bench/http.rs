//! A warm loopback GET through the host, beside the same hyper client with no host around it.

use bytes::Bytes;
use http_body_util::{BodyExt, Empty};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use serde_json::json;
use toolmoat_tests::{Checks, Site, World};

use crate::measure::Timing;

const RUNS: usize = 5000;

pub fn run() {
    let (world, site) = (World::new(), Site::start());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    let client = Client::builder(TokioExecutor::new()).build::<_, Empty<Bytes>>(connector);
    let get = async || client.get(site.url.parse().unwrap()).await.unwrap().collect().await.unwrap().to_bytes();
    let bare = Timing::of(RUNS, || assert_eq!(runtime.block_on(get()), "hello")).print("GET, hyper alone").median();

    let secret = world.put("../desk.secret", "a value for the benchmark");
    for (label, more) in [("", ""), (", with a credential", "headers = { Authorization = 'Bearer ${desk}' }")] {
        let secrets = if more.is_empty() { String::new() } else { format!("secrets.desk.file = {secret:?}") };
        let tool = format!("component = 'builtin:http'\nhttp = [{{ url = '{}', {more} }}]", site.url);
        let host = world.host(&format!("{secrets}\n[tools.http]\n{tool}"));
        let get = || assert_eq!(host.call_blocking("http_request", json!({ "url": site.url })).data()["body"], "hello");
        let hosted = Timing::of(RUNS, get).print(&format!("GET, http_request in process{label}")).median();
        println!("the host adds {:.1?} (target: 300µs)", hosted.saturating_sub(bare));
    }
}
