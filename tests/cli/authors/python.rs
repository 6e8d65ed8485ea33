//! A project in Python, whose interpreter and library look around more than a Rust program does.

use std::os::unix::fs::symlink;

use super::*;

#[test]
fn a_python_project_builds_and_stays_inside_its_grant() {
    let project = Project::new("python");
    project.copy("guest-tools/examples/csv-summary/app.py", "example.py");
    project.copy("tests/cli/authors/probes.py", "probes.py").append("import example, libraries, probes\n");
    project.copy("tests/cli/authors/libraries.py", "libraries.py");
    fs::remove_file(project.dir.join(".venv")).unwrap();
    project.put("requirements.txt", "\u{feff}componentize-py\r\nhttpx\r\nmarkdown\r\npypdf\r\n");
    project.append("Tools = export(wants={'read': ['.'], 'writes': ['.']})\n").build();
    holds(&project.test(), &["Ran 2 tests"]);
    ordinary_work_logs_no_denial(&project);
    counts_words_only_inside_its_grant(&project);
    assert!(
        String::from_utf8(project.on_build("inspect my-tool.wasm").stderr)
            .unwrap()
            .contains(r#"its wish for "writes" is ignored"#)
    );
    each_capability_stops_at_its_grant(&project);
    a_redirect_takes_no_header_of_the_tools_own_to_another_origin(&project);
    let host = project.host("read = ['.']\ncommands = ['cat']");
    assert!(host.tools().iter().all(|tool| tool.name() != "follow"), "it needs `http`");
    host.call_blocking("loosely", json!({})).says("plain notes\nplain notes\n");
    host.call_blocking("loosely", json!({ "count": 5 })).is(Status::Error).says("5 must be a string").lacks("crashed");
    annotations_give_the_schema(&project.host(""));
    the_example_summarises_a_file_however_it_was_saved(&project);
    packages_work_with_their_late_imports(&project);
    httpx_stops_at_the_grant(&project);
    fuzzing_finds_the_planted_exception(&project, "libraries.py", "ZeroDivisionError");

    let packages = fs::read_dir(project.dir.join(".venv/lib")).unwrap().next().unwrap().unwrap().path();
    fs::create_dir(packages.join("site-packages/fast")).unwrap();
    fs::write(packages.join("site-packages/fast/__init__.py"), "from . import _core").unwrap();
    fs::write(packages.join("site-packages/fast/_core.cpython-311-x86_64-linux-gnu.so"), "").unwrap();
    let edits: [(_, _, &[_]); _] = [
        (
            "    words = ",
            "    import fast\n    words = ",
            &["app.py:21 imports fast", "fast._core is a native extension"],
        ),
        ("import fast", "import absent", &["provides absent to requirements.txt"]),
        ("import absent", "import", &["SyntaxError", "app.py\", line 21"]),
        ("    import\n", "    import statistics\n    return Counts(0, statistics.mode([77]))\n", &["\"words\":77"]),
    ];
    dev::follows_edits_without_the_toolchain(&project, "", &edits);
}

fn packages_work_with_their_late_imports(project: &Project) {
    let host = project.host("read = ['data']");
    let denied = project.world.records("denied").len();
    let html = host.call_blocking("render", json!({ "text": "# Sums\n\na | b\n- | -\n1 | 2" }));
    html.says("<h1 id=\"sums\">").says("<td>2</td>");
    project.world.put("data/a.pdf", pdf("Hello, reader"));
    host.call_blocking("last_page", json!({ "path": "data/a.pdf" })).is(Status::Ok).says("Hello, reader");
    let import = |module: &str| host.call_blocking("import_late", json!({ "module": module }));
    import("xml.dom.minidom").says("1/2 d6 7.4.2 True");
    // The build mounted the project at /0.
    project.world.put("0/planted.py", "");
    let host = project.host("read = ['.']");
    host.call_blocking("import_late", json!({ "module": "planted" })).says("ModuleNotFoundError");
    assert_eq!(project.world.records("denied").len(), denied);
}

/// One page that shows `text`.
fn pdf(text: &str) -> String {
    let drawing = format!("BT /F 12 Tf ({text}) Tj ET");
    let objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents 4 0 R/Resources<</Font<</F 5 0 R>>>>>>",
        &format!("<</Length {}>>\nstream\n{drawing}\nendstream", drawing.len()),
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ];
    let (mut file, mut table) = ("%PDF-1.4\n".to_owned(), "xref\n0 6\n0000000000 65535 f \n".to_owned());
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{table}trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n{}\n%%EOF\n", file.len())
}

fn httpx_stops_at_the_grant(project: &Project) {
    let site = Site::start();
    let host = project.host(&format!("http = [{{ url = '{}/open', methods = ['GET', 'POST'] }}]", site.url));
    sends_only_where_it_may(&host, &site, "send_by_httpx");
    let get = |path: &str| host.call_blocking("send_by_httpx", json!({ "url": format!("{}{path}", site.url) }));
    holds(&get("/closed").log.join("\n"), &["TransportError: GET", "/closed: the policy denied this request"]);
    site.page("/open/gone", Page::new(404, ""));
    get("/open/gone").failed(FailureKind::ToolFailed).says("404");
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
    let host = project.builder("read = ['notes.md']").quick_compiler().build().unwrap();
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
