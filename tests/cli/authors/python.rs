//! A project in Python, whose interpreter and library look around more than a Rust program does.

use std::os::unix::fs::symlink;

use super::*;

#[test]
fn a_python_project_builds_and_stays_inside_its_grant() {
    let project = Project::new("python");
    project.copy("guest-tools/examples/csv-summary/app.py", "example.py");
    project.copy("tests/cli/authors/probes.py", "probes.py").append("import example, probes\n");
    project.append("Tools = export(wants={'read': ['.'], 'writes': ['.']})\n").build();
    ordinary_work_logs_no_denial(&project);
    counts_words_only_inside_its_grant(&project);
    assert!(String::from_utf8(project.inspect().stderr).unwrap().contains(r#"its wish for "writes" is ignored"#));
    each_capability_stops_at_its_grant(&project);
    a_redirect_takes_no_header_of_the_tools_own_to_another_origin(&project);
    let host = project.host("read = ['.']\ncommands = ['cat']");
    assert!(host.tools().iter().all(|tool| tool.name() != "follow"), "it needs `http`");
    host.call_blocking("loosely", json!({})).says("plain notes\nplain notes\n");
    host.call_blocking("loosely", json!({ "count": 5 })).is(Status::Error).says("5 must be a string").lacks("crashed");
    annotations_give_the_schema(&project.host(""));
    the_example_summarises_a_file_however_it_was_saved(&project);
}

#[test]
fn a_python_component_that_never_heard_of_toolmoat_runs_too() {
    let project = Project::new("python");
    project.replace(
        "wit",
        "wit/world.wit",
        "package acme:notes; world component { export first: func(path: string) -> result<string, string>; }",
    );
    let source = "import wit_world\nfrom componentize_py_types import Err\n\
        class WitWorld(wit_world.WitWorld):\n def first(self, path):\n  try: return open(path).readline()\n  \
        except OSError as error: raise Err(str(error))\n";
    project.replace("toolmoat_sdk", "app.py", source).build();
    let host = project.host("read = ['notes.md']");
    assert_eq!(host.tools().iter().map(|tool| tool.name()).collect::<Vec<_>>(), ["first"], "and no build hook");
    host.call_blocking("first", json!({ "path": "notes.md" })).is(Status::Ok).says("plain notes");
    project.world.put("other.md", "other");
    host.call_blocking("first", json!({ "path": "other.md" })).is(Status::Denied);
}

fn ordinary_work_logs_no_denial(project: &Project) {
    let w = &project.world;
    w.put("docs/guide.md", "guide");
    w.put("docs/.env", &w.canary);
    symlink("guide.md", w.ws.join("docs/alias")).unwrap();
    symlink(w.outside.join("private.txt"), w.ws.join("docs/python")).unwrap();
    let seen = json!({
        "walked": ["/docs/alias", "/docs/guide.md"],
        "globbed": ["/docs/guide.md", "/out/report.md"],
        "real": "/docs/guide.md",
        "system": false,
    });
    assert_eq!(*project.host("read = ['docs']\nwrite = ['out/']").call_blocking("tidy", json!({})).data(), seen);
    assert_eq!(fs::read_to_string(w.ws.join("out/report.md")).unwrap(), "guide and more");
    assert!(w.records("denied").is_empty());
}

fn a_redirect_takes_no_header_of_the_tools_own_to_another_origin(project: &Project) {
    let (site, other) = (Site::start(), Site::start());
    let rule = |site: &Site| format!("{{ url = '{}', methods = ['GET', 'POST'] }}", site.url);
    let host = project.host(&format!("http = [{}, {}]", rule(&site), rule(&other)));
    for (status, to, method, body, note) in [
        (302, &site, "GET", "", Some("private")),
        (302, &other, "GET", "", None),
        (307, &site, "POST", "a body", Some("private")),
        (307, &other, "POST", "a body", None),
    ] {
        site.page("/from", Page::new(status, "").header("Location", &format!("{}/to", to.url)));
        host.call_blocking("follow", json!({ "url": format!("{}/from", site.url) })).says("text/plain none");
        let hop = to.requests().pop().unwrap();
        let header = |name: &str| hop.headers.get(name).map(String::as_str);
        assert_eq!((&*hop.path, &*hop.method, &*hop.body, header("x-note")), ("/to", method, body.as_bytes(), note));
        assert_eq!((header("accept"), header("content-type").is_some()), (Some("text/plain"), method == "POST"));
    }
}

fn annotations_give_the_schema(host: &Host) {
    let pack = host.tools().iter().find(|tool| tool.name() == "pack").unwrap();
    let (schema, count) =
        (pack.input_schema(), json!({ "type": "integer", "minimum": 1, "description": "How often.", "default": 1 }));
    assert_eq!(pack.description(), "Packs boxes.");
    assert_eq!((&schema["required"], &schema["properties"]["count"]), (&json!(["boxes"]), &count));
    assert_eq!(schema["properties"]["boxes"]["description"], "What to pack: all of it.");
    let packed =
        host.call_blocking("pack", json!({ "boxes": [{ "size": "small", "weights": { "a": 1 } }], "count": 2.0 }));
    packed.says("[Box(size=<Size.SMALL: 'small'>, label=None, weights={'a': 1.0})] 2 sea");
    host.call_blocking("pack", json!({ "boxes": [{ "size": "huge" }] })).is(Status::Error).says("size");
}

fn the_example_summarises_a_file_however_it_was_saved(project: &Project) {
    let host = project.host("read = ['data']");
    let summarise = |contents: Vec<u8>| {
        project.world.put("data/a.csv", contents);
        host.call_blocking("csv_summary", json!({ "path": "data/a.csv", "top": 1 }))
    };
    let expected = json!({ "rows": 3, "columns": [
        { "name": "city", "empty": 0, "distinct": 2, "commonest": ["Zürich"], "numbers": null },
        { "name": "n", "empty": 1, "distinct": 2, "commonest": ["1"],
          "numbers": { "minimum": 1.0, "maximum": 3.0, "mean": 2.0 } },
    ] });
    let clean = "city,n\nZürich,1\n\"Two\nlines\",\nZürich,3";
    let excel = format!("\u{feff}{}\r\n\r\n", clean.replace(',', ";").replace('\n', "\r\n"));
    for contents in [clean.into(), excel.encode_utf16().flat_map(u16::to_le_bytes).collect(), excel.into()] {
        assert_eq!(*summarise(contents).data(), expected);
    }
    for other in [clean.replace('\n', "\r"), format!("sep=|\n{}", clean.replace(',', "|")), clean.replace(',', ", ")] {
        assert_eq!(*summarise(other.into()).data(), expected);
    }
    assert_eq!(*summarise(format!("{clean}\n  \n,,\n").into()).data(), expected);
    summarise(format!("A title\n{clean}").into()).is(Status::Error).says("remove any title");
    let quoted = summarise(b"\"Name, first\";\"Sum, net\"\n1; \"x; y\" ".into());
    assert_eq!(quoted.data()["columns"][1]["commonest"], json!(["x; y"]));
    summarise(b"a,b\n1,\"open\n2,3\n".into()).is(Status::Error).says("a quote is never closed");
    summarise(Vec::new()).is(Status::Error).says("is empty");
    host.call_blocking("csv_summary", json!({ "path": "notes.md" })).is(Status::Denied);
}
