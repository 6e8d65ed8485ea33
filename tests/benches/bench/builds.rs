//! What confinement adds to a C build, a pytest run and an eslint run, in both modes, beside sandbox-runtime.
//!
//! The tools are installed in the workspace, whose root the command may write and which holds a `.env`. So every change
//! goes through the broker, and so does every read.

use std::process::Command;

use serde_json::json;
use toolmoat_tests::{Checks, World, tool_path};

use crate::measure::{Target, Timing, time};
use crate::sandbox_runtime::SandboxRuntime;

const POLICY: &str = "[tools.command]\ncomponent = 'builtin:command'\nwrite = ['.']\nlimits.timeout = '2m'
    commands = [{ run = 'sh -c', subprocesses = true, hidden = 'empty' }]";
const RUNS: usize = 15;
const WORK: [(&str, &str); 3] = [
    ("C build of 20 files", "rm -f src/*.o app; make -s -j2 && ./app"),
    ("pytest of 200 tests", "tools/bin/python -m pytest -q tests"),
    ("eslint of 20 files", "node tools/node_modules/eslint/bin/eslint.js web"),
];

pub fn run() {
    let (world, is_base) = (project(), std::env::var_os("TOOLMOAT_NAMESPACES").is_some());
    let (host, mut runtime) = (world.host(POLICY), SandboxRuntime::start(&world));
    for (label, script) in WORK {
        let mut bare = || {
            let mut command = Command::new("sh");
            time(|| assert!(command.args(["-c", script]).current_dir(&world.ws).output().unwrap().status.success()))
        };
        let call = || host.call_blocking("run_command", json!({ "argv": ["sh", "-c", script] }));
        let mut confined = || time(|| assert_eq!(call().data()["exit_code"], 0));
        let mut peer = || time(|| runtime.run(script));
        let [bare, confined, peer] = Timing::side_by_side(RUNS, [&mut bare, &mut confined, &mut peer]);
        bare.print(&format!("{label}, bare"));
        confined.print(&format!("{label}, confined"));
        Target::AtMost(1.15).judge(confined.over(&bare), "times as long as bare");
        peer.print(&format!("{label}, sandbox-runtime"));
        Target::AtMost(1.0).judge(confined.over(&peer), "times as long as sandbox-runtime");
    }
    println!("layers: {}", world.records("effect")[0]["layers"]);
    // A process keeps the mode that it first found.
    if !is_base {
        let mut again = Command::new(std::env::current_exe().unwrap());
        assert!(again.arg("builds").env("TOOLMOAT_NAMESPACES", "off").status().unwrap().success());
    }
}

fn project() -> World {
    let world = World::new();
    world.put(".env", "");
    assert!(
        Command::new("cp").arg("-a").arg(tool_path("builds")).arg(world.ws.join("tools")).status().unwrap().success()
    );
    world.put("Makefile", "app: $(patsubst %.c,%.o,$(wildcard src/*.c))\n\tcc -o $@ $^\nCFLAGS = -O2\n");
    world.put("src/main.c", "int main(void) { return 0; }\n");
    world.put("eslint.config.js", "module.exports = [{ rules: { 'no-unused-vars': 'error', eqeqeq: 'error' } }];\n");
    for file in 0..20 {
        let each = |line: &dyn Fn(usize) -> String| (0..10).map(line).collect::<String>();
        let c =
            each(&|n| format!("int f{file}_{n}(char *s) {{ return printf(\"%zu\", strlen(s) + (size_t)atoi(s)); }}\n"));
        world.put(
            &format!("src/f{file}.c"),
            format!("#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n{c}"),
        );
        world.put(
            &format!("tests/test_{file}.py"),
            each(&|n| format!("def test_{n}():\n    assert sum(range({n})) >= 0\n")),
        );
        world.put(&format!("web/f{file}.js"), each(&|n| format!("export function f{n}(a) {{ return a === {n}; }}\n")));
    }
    world
}
