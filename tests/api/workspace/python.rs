//! A guest written in Python, whose interpreter and library look around more than a Rust program does.

use std::process::Command;

use toolmoat_tests::{repository, tool_path};

use super::*;

#[test]
fn ordinary_work_in_python_logs_no_denial() {
    let w = World::new();
    let (source, component) = (w.home.join("source"), w.home.join("app.wasm"));
    w.put("../source/app.py", include_str!("app.py"));
    w.put("../source/wit/app.wit", "package test:app; world app { export toolmoat:tool/tools@0.1.0; }");
    link(&w, "../source/wit/deps/tool", repository().join("wit"));
    let mut build = Command::new(tool_path("componentize-py/bin/componentize-py"));
    build.current_dir(source).args(["-d", "wit", "-w", "app", "componentize", "app", "-o"]);
    assert!(build.arg(component).output().unwrap().status.success());

    w.put("docs/guide.md", "guide");
    w.put("docs/.env", &w.canary);
    link(&w, "docs/alias", "guide.md");
    link(&w, "docs/python", w.outside.join("private.txt"));
    // Each build differs, so a shared cache would only fill up.
    let builder = w.builder("[tools.app]\ncomponent = 'app.wasm'\nread = ['docs']\nwrite = ['out/']").unwrap();
    let outcome = builder.cache_dir(w.home.join("cache")).build().unwrap().call_blocking("tidy", json!({}));
    let seen = json!({
        "walked": ["/docs/alias", "/docs/guide.md"],
        "globbed": ["/docs/guide.md", "/out/report.md"],
        "real": "/docs/guide.md",
        "system": false,
    });
    assert_eq!(*outcome.data(), seen);
    assert_eq!(text(&w, "out/report.md"), "guide and more");
    assert_eq!(targets(&w, "denied"), [""; 0]);
}
