//! The credentials in hidden dotenv files, which are masked wherever else they turn up.

use serde_json::json;
use toolmoat::{DenialKind, Status};
use toolmoat_tests::{Checks, Site, World, eventually};

const FILES: &str = "[tools.files]\ncomponent = 'builtin:files'\nread = ['.']\n";

fn password(number: u8) -> String {
    format!("Tr0ub4dor-{number}-horse")
}

#[test]
fn the_values_of_hidden_env_files_are_masked_whole_and_follow_the_files() {
    let world = World::new();
    let line = |number| format!("NODE_ENV=development\nDB_PASSWORD={}\n", password(number));
    world.put(".env", line(1));
    world.put("apps/web/prod.env", line(2));
    world.put(".env.example", line(3));
    let outside = world.put("../other.txt", line(4));
    std::os::unix::fs::symlink(outside, world.ws.join(".env.linked")).unwrap();
    let host = world.host(FILES);
    let is_masked = |text: &str| {
        world.put("logs/app.log", text);
        host.call_blocking("read_file", json!({ "path": "logs/app.log" })).text() == "[REDACTED:secret]"
    };
    assert_eq!([1, 2, 3, 4, 5].map(|number| is_masked(&password(number))), [true, true, false, false, false]);
    assert_eq!([is_masked("development"), is_masked(&password(1)[..12])], [false, false]);

    world.put(".env", line(5) + "# rotated\n");
    assert_eq!([1, 5].map(|number| is_masked(&password(number))), [true, true]);
}

#[test]
fn a_value_of_a_hidden_env_file_is_refused_in_a_request() {
    let (world, site) = (World::new(), Site::start());
    world.put(".env", format!("DB_PASSWORD={}\n", password(1)));
    let rule = format!("{{ url = '{}', private = true }}", site.url);
    let host = world.host(&format!("[tools.web]\ncomponent = 'builtin:http'\nhttp = [{rule}]"));
    let send =
        |number| host.call_blocking("http_request", json!({ "url": format!("{}/?q={}", site.url, password(number)) }));
    assert_eq!(send(1).is(Status::Denied).denials[0].kind, DenialKind::CredentialInRequest);
    send(2).is(Status::Ok);
    assert_eq!(site.requests().len(), 1);
    assert!(!std::fs::read_to_string(&world.audit).unwrap().contains(&password(1)));
}

#[test]
fn a_value_of_a_hidden_env_file_is_masked_in_a_server_s_log() {
    let world = World::new();
    world.put(".env", format!("DB_PASSWORD={}\n", password(1)));
    let host = world.host(&world.server_table(""));
    let log = |number| host.call_blocking("log", json!({ "text": password(number) })).log.pop().unwrap();
    assert_eq!([log(1), log(2)], ["[REDACTED:secret]", password(2).as_str()]);
}

#[test]
fn a_value_of_a_hidden_env_file_is_refused_in_a_job_s_request() {
    let (world, site) = (World::new(), Site::start());
    world.put(".env", format!("DB_PASSWORD={}\n", password(1)));
    let http = format!("[{{ url = '{}', private = true }}]", site.url);
    let rule = format!("{{ run = 'curl', background = true, http = {http} }}");
    let host = world.host(&format!("[tools.command]\ncomponent = 'builtin:command'\ncommands = [{rule}]"));
    for number in [1, 2] {
        let argv = ["curl", "-s", &format!("{}/?q={}", site.url, password(number))];
        let id = host.call_blocking("start_command", json!({ "argv": argv })).data()["job_id"].clone();
        assert!(eventually(|| host.call_blocking("read_output", json!({ "id": id })).text().contains("[exit code")));
    }
    assert_eq!(world.records("denied")[0]["kind"], "credential_in_request");
    assert_eq!(site.requests().len(), 1);
    assert!(!std::fs::read_to_string(&world.audit).unwrap().contains(&password(1)));
}
