//! A project in JavaScript.

use super::*;

#[test]
fn a_javascript_project_builds_and_stays_inside_its_grant() {
    let project = Project::new("javascript");
    project.copy("guest-tools/examples/check-links/app.js", "example.js");
    project.copy("tests/cli/authors/probes.js", "probes.js");
    project.append("import './example.js';\nimport './probes.js';\n").build();
    counts_words_only_inside_its_grant(&project);
    each_capability_stops_at_its_grant(&project);
    the_example_finds_broken_links(&project);
}

fn the_example_finds_broken_links(project: &Project) {
    let (site, other) = (Site::start(), Site::start());
    let url = &site.url;
    site.page("/gone", Page::new(404, ""));
    site.page("/moved", Page::new(301, "").header("Location", "/gone"));
    site.answer("/shy", |request| Page::new(if request.method == "HEAD" { 405 } else { 200 }, ""));
    project.world.put("links.md", format!("[a]({url}/a_(b)#c), {url}/shy.\n<{url}/moved>\n{}/x\n", other.url));
    let host = project.host(&format!("read = ['.']\nhttp = [{{ url = '{url}' }}]"));
    let outcome = host.call_blocking("check_links", json!({ "path": "links.md" }));
    let [moved, denied] = &outcome.data()["broken"].as_array().unwrap()[..] else { panic!("{outcome:?}") };
    assert_eq!(*moved, json!({ "url": format!("{url}/moved"), "line": 2, "problem": "status 404" }));
    assert_eq!([&outcome.data()["checked"], &denied["line"]], [4, 3]);
    assert_eq!((outcome.denials.len(), other.requests().len()), (1, 0));
}
