//! What `toolmoat build` installs, and what it refuses. None of these gets as far as a component.

use super::*;

#[test]
fn what_the_javascript_engine_cannot_run_fails_the_build_at_the_authors_line() {
    let project = Project::new("javascript");
    project.put("my-tool.wasm", "the last good build").append("import './more.js';\n");
    for (line, words) in [
        ("import 'node:fs';", "\"node:fs\" is a module of Node"),
        ("import 'path';", "\"path\" is a module of Node"),
        ("import 'absent';", "Could not resolve \"absent\"; add it to the dependencies"),
        (r"console.log(/\p{L}/u);", r"the engine has no \p{…}"),
        (r"console.log(/[-\p{L}]/u);", r"the engine has no \p{…}"),
        ("console.log(new Intl.NumberFormat());", "the engine has no Intl"),
    ] {
        project.put("more.js", &format!("\u{feff}// More.\r\n{line}\r\n"));
        holds(&fails(&mut project.toolmoat("build --no-install")), &[&format!("more.js:2: {words}")]);
    }
    assert_eq!(fs::read_to_string(project.dir.join("my-tool.wasm")).unwrap(), "the last good build");
}

#[test]
fn npm_installs_again_only_when_the_manifest_changes() {
    let project = Project::new("javascript");
    fs::remove_file(project.dir.join("node_modules")).unwrap();
    let declare = |name: &str| {
        project.put(&format!("../{name}/package.json"), &json!({ "name": name, "version": "1.0.0" }).to_string());
        project.put("package.json", &json!({ "dependencies": { name: format!("file:../{name}") } }).to_string());
    };
    let installs = || {
        let said = fails(project.toolmoat("build").env("npm_config_offline", "true"));
        holds(&said, &["esbuild is not installed"]);
        said.contains("installing")
    };
    declare("first");
    assert_eq!([installs(), installs()], [true, false]);
    declare("second");
    assert!(installs() && project.dir.join("node_modules/second").exists());
    fs::remove_dir_all(project.dir.join("node_modules")).unwrap();
    assert!(installs());
}

#[test]
fn a_missing_toolchain_or_project_is_named() {
    for (language, link, words) in [
        ("rust", "Cargo.lock", "\"cargo\" is not installed; get Rust"),
        ("python", ".venv", "\"python3\" is not installed; install Python"),
        ("javascript", "node_modules", "\"npm\" is not installed; install Node"),
    ] {
        let project = Project::new(language);
        fs::remove_file(project.dir.join(link)).unwrap();
        holds(&fails(project.toolmoat("build").env("PATH", &project.world.ws)), &[words]);
    }
    let world = World::new();
    for command in ["build", "dev"] {
        let done = world.cli(&[command, "./ws"]);
        assert_eq!(done.status.code(), Some(2));
        holds(&String::from_utf8_lossy(&done.stderr), &["has no app.py, app.js or Cargo.toml"]);
    }
}
