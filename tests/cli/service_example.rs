//! The example service, driven as its own documentation shows.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use toolmoat_tests::{Checks, World, binary, cache_dir};

struct Service(Child);

impl Drop for Service {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[test]
fn each_user_of_the_example_service_reaches_only_their_own_files() {
    let world = World::new();
    world.put("../users/ann/notes.md", "for ann");
    world.put("../users/bob/notes.md", &world.canary);
    let mut command = Command::new(binary().with_file_name("agent-service"));
    command.arg(world.write_policy("[tools.files]\ncomponent = 'builtin:files'\nread = ['.']"));
    command.arg(world.home.join("users")).arg("127.0.0.1:0").env("XDG_CACHE_HOME", cache_dir());
    let mut service = Service(command.stdout(Stdio::piped()).spawn().unwrap());
    let url = BufReader::new(service.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();

    let client = World::new();
    let rule = format!("{{ url = '{url}', methods = ['GET', 'POST'] }}");
    let http = client.host(&format!("[tools.http]\ncomponent = 'builtin:http'\nhttp = [{rule}]"));
    let send = |request: Value| http.call_blocking("http_request", request).lacks(&world.canary).data().clone();
    let read = |user: &str, path: &str| {
        let (url, body) = (format!("{url}/users/{user}/tools/read_file"), json!({ "path": path }).to_string());
        send(json!({ "url": url, "method": "POST", "headers": { "content-type": "application/json" }, "body": body }))
    };
    let body = |response: Value| response["body"].as_str().unwrap().parse::<Value>().unwrap();

    assert_eq!(body(send(json!({ "url": format!("{url}/users/ann/tools") })))[0]["name"], "read_file");
    assert_eq!(body(read("ann", "notes.md"))["content"][0]["text"], "for ann");
    assert_eq!(body(read("ann", "../bob/notes.md"))["status"], "denied");
    assert_eq!(read("eve", "notes.md")["status"], 404);
}
