//! What labels add to a read and to a request that raise none, and the time to make a conversation.

use serde_json::json;
use toolmoat::{Conversation, Host, Status};
use toolmoat_core::conversation::LocalStore;
use toolmoat_tests::{Site, World};

use crate::measure::{Target, Timing, time};

const RUNS: usize = 10_000;

pub fn run() {
    let (world, site) = (World::new(), Site::start());
    let text = "a line of plain text, 32 bytes.\n".repeat(128);
    world.put("4k.txt", &text);
    world.put("customers/4k.txt", &text);
    let tools = format!(
        "[tools.files]\ncomponent = 'builtin:files'\nread = ['.']\nwrite = ['out/${{ticket}}']\n\
         [tools.http]\ncomponent = 'builtin:http'\nhttp = [{{ url = '{}', labels = [] }}]\n[conversation]\nvars = ['ticket']",
        site.url
    );
    let host = |flow: &str| {
        let store = LocalStore::new(Some(world.home.join("state")));
        world.builder(&format!("{flow}\n{tools}")).unwrap().conversation_store(store).build().unwrap()
    };
    let (plain, labelled) = (host(""), host("[flow]\nsensitive = ['customers/']"));

    for (label, tool, arguments) in [
        ("read_file, 4 KiB, of a file with no label", "read_file", json!({ "path": "4k.txt" })),
        ("read_file, 4 KiB, whose label is raised already", "read_file", json!({ "path": "customers/4k.txt" })),
        ("GET that brings no label", "http_request", json!({ "url": site.url })),
    ] {
        let call = |host: &Host| time(|| assert_eq!(host.call_blocking(tool, arguments.clone()).status, Status::Ok));
        let [with, without] = Timing::side_by_side(RUNS, [&mut || call(&labelled), &mut || call(&plain)]);
        with.print(label);
        without.print("  with no [flow]");
        Target::AtMost(1.1).judge(with.over(&without), "times as long");
    }

    let mut names = 0..;
    let begin = || {
        drop(labelled.conversation(Conversation::new(names.next().unwrap().to_string()).var("ticket", "7")).unwrap())
    };
    let median = Timing::of(RUNS, begin).print("a new conversation with a variable, which is stored").median();
    Target::AtMost(200.0).judge(median.as_secs_f64() * 1e6, "µs");
}
