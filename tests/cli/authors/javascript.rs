//! A project in JavaScript.

use super::*;

#[test]
fn a_javascript_project_builds_and_stays_inside_its_grant() {
    let project = Project::new("javascript");
    project.copy("guest-tools/examples/check-links/app.js", "example.js");
    project.copy("tests/cli/authors/probes.js", "probes.js");
    project.copy("tests/cli/authors/libraries.js", "libraries.js");
    project.append("import './example.js';\nimport './probes.js';\nimport './libraries.js';\n").build();
    holds(&project.test(), &["pass 2"]);
    project.host("").call_blocking("newest", json!({ "yaml": "versions: [1.10.0, 1.9.2]" })).says("1.10.0");
    fuzzing_finds_the_planted_exception(&project, "libraries.js", "RangeError: BigInt division by zero");
    counts_words_only_inside_its_grant(&project);
    each_capability_stops_at_its_grant(&project);
    assert_eq!(*project.host("").call_blocking("ticket", json!({})).data(), json!({ "id": 7, "state": "open" }));
    the_example_finds_broken_links(&project);
    the_example_outlasts_many_dead_links_and_silent_ones(&project);
    let edits: [(_, _, &[_]); _] = [
        ("const text =", "const = text =", &["app.js:16: Expected identifier"]),
        ("const = text =", "null.x;\n    const text =", &["TypeError", "@app.js:16"]),
        ("null.x;", "return { lines: 0, words: 77 };", &["\"words\":77"]),
        ("export const tools", "undefined.y;\nexport const tools", &["does not load", "@app.js:23"]),
    ];
    dev::follows_edits_without_the_toolchain(&project, " --no-install", &edits);
}

fn the_example_finds_broken_links(project: &Project) {
    let (site, other) = (Site::start(), Site::start());
    let url = &site.url;
    site.page("/gone", Page::new(404, ""));
    site.page("/moved", Page::new(301, "").header("Location", "/gone"));
    site.answer("/shy", |request| Page::new(if request.method == "HEAD" { 405 } else { 200 }, ""));
    project.world.put(
        "links.md",
        format!("[a]({url}/a_(b)#c), {url}/shy.\n<{url}/moved>\n{}/x\n|{url}/shy|“{url}/shy”", other.url),
    );
    let host = project.host(&format!("read = ['.']\nhttp = [{{ url = '{url}' }}]"));
    let outcome = host.call_blocking("check_links", json!({ "path": "links.md" }));
    let [moved, denied] = &outcome.data()["broken"].as_array().unwrap()[..] else { panic!("{outcome:?}") };
    assert_eq!(*moved, json!({ "url": format!("{url}/moved"), "line": 2, "problem": "status 404" }));
    assert_eq!([&outcome.data()["checked"], &denied["line"]], [4, 3]);
    assert_eq!((outcome.denials.len(), other.requests().len()), (1, 0));
}

fn the_example_outlasts_many_dead_links_and_silent_ones(project: &Project) {
    let (site, silent) = (Site::start(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    site.page("/gone", Page::new(404, "a page that says so"));
    site.page("/moved", Page::new(301, "a page that says so").header("Location", "/gone"));
    let check = |url: &str, path: &str, timeout: &str| {
        project.world.put("links.md", (0..25).map(|n| format!("{url}/{path}?a&amp;n={n}\n")).collect::<String>());
        let host = project.host(&format!("read = ['.']\nhttp = [{{ url = '{url}' }}]\nlimits.timeout = '{timeout}'"));
        host.call_blocking("check_links", json!({ "path": "links.md" })).data().clone()
    };
    let last = json!({ "url": format!("{}/moved?a&n=24", site.url), "line": 25, "problem": "status 404" });
    assert_eq!(check(&site.url, "moved", "2m")["broken"][24], last);
    let cut = check(&format!("http://{}", silent.local_addr().unwrap()), "page", "9s");
    assert!(cut["next"] == cut["checked"] && cut["broken"][0]["problem"].to_string().contains("no answer"), "{cut}");
}
