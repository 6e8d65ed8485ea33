//! From a saved edit to the result of a call: `toolmoat dev`, against the steps that it replaces.

use std::process::Command;
use std::time::Duration;

use toolmoat_tests::Project;

use crate::measure::Target::AtMost;
use crate::measure::time;

const EDITS: usize = 3;
const CALL: &str = "count_words path=README.md";
/// Each language, and the commands with which release 0.1.0 built it. Today's SDK also imports from `wasi:`.
const LANGUAGES: [(&str, &str); 2] = [
    ("python", ". .venv/bin/activate && componentize-py -d wit -w component componentize app -o my-tool.wasm"),
    (
        "javascript",
        "PATH=node_modules/.bin:$PATH && esbuild app.js --bundle --format=esm '--external:toolmoat:*' \
         '--external:wasi:*' --outfile=build/app.js && jco componentize build/app.js --wit wit --world-name tool \
         --disable fetch-event --out my-tool.wasm",
    ),
];

pub fn run() {
    for (language, componentize) in LANGUAGES {
        let project = Project::new(language);
        project.put("toolmoat.toml", "version = 1\n[tools.mine]\ncomponent = 'my-tool.wasm'\nread = ['.']\n");
        let toolmoat =
            |words: &str| timed(project.toolmoat(words).env("XDG_CACHE_HOME", project.world.home.join("cache")));
        let dev = || toolmoat(&format!("dev --once --no-install {CALL}"));
        // Both sides are measured with whatever their toolchain caches.
        println!("{language}: the first `dev`, which builds the base, takes {:.1?}", dev().0);
        timed(&mut project.shell(componentize));
        let mut ratios = Vec::new();
        for edit in 1..=EDITS {
            project.edit(|text| text.replacen("Counts the", &format!("Edit {edit}. Counts the"), 1));
            let (built, _) = timed(&mut project.shell(componentize));
            let [locked, called] = ["lock --yes", &format!("call {CALL}")].map(|words| toolmoat(words).0);
            let (steps, (ours, split)) = (built + locked + called, dev());
            println!("  steps {steps:>5.1?}: componentize {built:.2?}, lock {locked:.2?}, call {called:.2?}");
            println!("  dev   {ours:>5.1?}: {}", split.rsplit("in all: ").next().unwrap().trim());
            ratios.push(ours.div_duration_f64(steps));
        }
        ratios.sort_by(f64::total_cmp);
        AtMost(0.33).judge(ratios[EDITS / 2], "times as long as the steps");
    }
}

/// How long a command took to succeed, and its stderr.
fn timed(command: &mut Command) -> (Duration, String) {
    let mut printed = String::new();
    let took = time(|| {
        let done = command.output().unwrap();
        printed = String::from_utf8_lossy(&done.stderr).into_owned();
        assert!(done.status.success(), "{command:?}: {printed}");
    });
    (took, printed)
}
