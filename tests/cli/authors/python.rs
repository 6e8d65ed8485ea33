//! A project in Python, whose interpreter and library look around more than a Rust program does.

use std::os::unix::fs::symlink;

use super::*;

#[test]
fn a_python_project_builds_and_stays_inside_its_grant() {
    let project = Project::new("python");
    project.copy("guest-tools/examples/csv-summary/app.py", "example.py");
    project.copy("tests/cli/authors/probes.py", "probes.py").append("import example, probes\n").build();
    ordinary_work_logs_no_denial(&project);
    counts_words_only_inside_its_grant(&project);
    each_capability_stops_at_its_grant(&project);
    annotations_give_the_schema(&project.host(""));
    the_example_summarises_a_file_however_it_was_saved(&project);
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
    summarise(Vec::new()).is(Status::Error).says("is empty");
    host.call_blocking("csv_summary", json!({ "path": "notes.md" })).is(Status::Denied);
}
