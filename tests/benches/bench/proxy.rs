//! An install and a large download through the proxy for commands, over TLS from loopback.

use std::process::Command;
use std::time::Duration;

use bytes::Bytes;
use futures::StreamExt;
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use serde_json::json;
use toolmoat_tests::servers::{Authority, Server, reply};
use toolmoat_tests::{Registry, World};

use crate::client::Client;
use crate::measure::{Target, Timing, time};

const PACKAGES: usize = 200;

pub fn run() {
    install();
    download();
}

fn serve(world: &World, url: &str) -> Client {
    let rule = format!(
        "run = 'bash', subprocesses = true, {}, http = [{{ url = '{url}', private = true }}]",
        Registry::toolchains()
    );
    let policy = world.write_policy(&format!(
        "network.ca = 'ca.crt'\nlimits.timeout = '10min'\n[tools.command]\ncomponent = 'builtin:command'\nwrite = ['out']\n\
         commands = [{{ {rule} }}]"
    ));
    let mut command = world.command();
    command.args(["serve", "--policy"]).arg(policy);
    Client::start(command)
}

fn confined(client: &mut Client, script: &str, expected: &str) -> Duration {
    client.call("run_command", json!({ "argv": ["bash", "-c", script] }), |text| text.contains(expected))
}

fn install() {
    let world = World::new();
    let registry = Registry::start(&world, "localhost", PACKAGES);
    let packages: serde_json::Map<_, _> =
        (0..PACKAGES).map(|number| (format!("@acme/greet{number}"), "1".into())).collect();
    let (project, home) = (world.ws.join("out/app"), world.home.join("bare-home"));
    let clean = || {
        [&project, &home].into_iter().for_each(|dir| _ = std::fs::remove_dir_all(dir));
        world.put("out/app/package.json", json!({ "dependencies": packages }).to_string());
    };
    let script = format!("cd out/app && npm install --no-audit --no-update-notifier --registry {}/npm/", registry.url);
    let (mut client, added) = (serve(&world, &registry.url), format!("added {PACKAGES} packages"));
    let mut bare = || {
        clean();
        let mut bash = Command::new("bash");
        bash.args(["-c", &script]).current_dir(&world.ws).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        bash.env("HOME", &home).env("npm_config_cafile", world.home.join("ca.crt"));
        time(|| assert!(String::from_utf8_lossy(&bash.output().unwrap().stdout).contains(&added)))
    };
    let mut ours = || {
        clean();
        confined(&mut client, &script, &added)
    };
    let [ours, bare] = Timing::side_by_side(5, [&mut ours, &mut bare]);
    ours.print(&format!("npm install of {PACKAGES} packages of 11 files, with an empty cache"));
    bare.print("  bare");
    Target::AtMost(1.3).judge(ours.over(&bare), "times as long");
}

fn download() {
    let (world, authority) = (World::new(), Authority::new());
    world.put("../ca.crt", authority.pem());
    let server = Server::with_tls(authority.acceptor("localhost", 2999, "http/1.1"), |_| {
        let frames =
            futures::stream::repeat(Bytes::from(vec![7; 1_000_000])).take(1000).map(|piece| Ok(Frame::data(piece)));
        reply(200, &[], "").map(|_| BodyExt::boxed_unsync(StreamBody::new(frames)))
    });
    let url = format!("https://localhost:{}", server.port);
    let mut client = serve(&world, &url);
    let took = confined(&mut client, &format!("curl -sS {url} | wc -c"), "1000000000");
    println!("a download of 1 GB took {took:.1?}, and the host's peak memory was");
    Target::AtMost(100.0).judge(client.peak(), "MB");
}
