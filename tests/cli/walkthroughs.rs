//! The manual's walk-throughs, run from the text of their pages.
//!
//! One shell runs the `$ ` lines of a page's `console` blocks, in order. Each must print what the page shows beneath it,
//! or succeed if the page shows nothing. A `toml` block that starts with `# toolmoat.toml` is saved under that name.

use std::net::TcpListener;
use std::process::Command;
use std::{env, fs};

use regex::Regex;
use toolmoat_tests::{World, binary, repository};

use crate::supply::registry::{LOGIN, Registry};

struct Step {
    command: String,
    shown: String,
}

fn page(name: &str) -> String {
    fs::read_to_string(repository().join("docs").join(name)).unwrap()
}

fn steps(page: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    for block in page.split("```").skip(1).step_by(2) {
        if let Some(policy) = block.strip_prefix("toml\n# toolmoat.toml\n") {
            steps.push(Step { command: format!("cat >toolmoat.toml <<'END'\n{policy}END"), shown: String::new() });
        }
        for text in block.strip_prefix("console").unwrap_or_default().split("\n$ ").skip(1) {
            let end = text.match_indices('\n').map(|(at, _)| at).find(|at| !text[..*at].ends_with('\\'));
            let (command, shown) = text.split_at(end.unwrap_or(text.len()));
            steps.push(Step { command: command.to_owned(), shown: shown.trim().to_owned() });
        }
    }
    steps
}

/// In `shown`, `…` stands for any text, and lines may be broken anywhere between words.
fn is_shown(printed: &str, shown: &str) -> bool {
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let parts: Vec<_> = shown.split('…').map(|part| regex::escape(&words(part))).collect();
    Regex::new(&format!("^{}$", parts.join(".*"))).unwrap().is_match(&words(printed))
}

/// A reader's shell in an empty directory, with the built `toolmoat` first on `PATH`.
fn shell(world: &World) -> Command {
    let mut shell = Command::new("bash");
    shell.envs(world.command().get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.env("PATH", format!("{}:{}", binary().parent().unwrap().display(), env::var("PATH").unwrap()));
    fs::create_dir(world.home.join("reader")).unwrap();
    shell.env("no_proxy", "127.0.0.1").env_remove("TOOLMOAT_CEILING").current_dir(world.home.join("reader"));
    shell
}

#[track_caller]
fn follow(page: &str, shell: &mut Command) {
    let (steps, printed) = (steps(page), tempfile::tempdir().unwrap());
    assert!(steps.iter().any(|step| !step.shown.is_empty()), "the page shows no output");
    let mut script = "trap 'kill $(jobs -p); wait' EXIT\n".to_owned();
    for (number, step) in steps.iter().enumerate() {
        script += &format!("{{ {}\n}} >\"$PRINTED/{number}\" 2>&1; echo $?\n", step.command);
    }
    let done = shell.env("PRINTED", printed.path()).args(["-c", &script]).output().unwrap();
    let codes = String::from_utf8_lossy(&done.stdout);
    assert_eq!(codes.lines().count(), steps.len(), "{done:?}");
    for ((number, Step { command, shown }), code) in steps.iter().enumerate().zip(codes.lines()) {
        let printed = fs::read_to_string(printed.path().join(number.to_string())).unwrap();
        let agrees = if shown.is_empty() { code == "0" } else { is_shown(&printed, shown) };
        assert!(agrees, "$ {command}\nexited with {code}, and printed:\n{printed}\nThe page shows:\n{shown}");
    }
}

#[test]
fn only_an_ellipsis_stands_for_output_that_a_page_leaves_out() {
    let printed = "denied: it is (hidden)\nask again\n";
    for shown in ["denied: it is\n  (hidden) ask again", "denied: …", "…(hidden)…"] {
        assert!(is_shown(printed, shown), "{shown}");
    }
    for shown in ["denied: it is (hidden)", "ask again", "…again…denied…", "denied. …"] {
        assert!(!is_shown(printed, shown), "{shown}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_walk_through_secures_a_coding_agent() {
    let world = World::new();
    let settings = world.put("../home/.gitconfig", "[user]\nname = Ann\nemail = ann@example.com\n");
    let mut shell = shell(&world);
    shell.env("HOME", settings.parent().unwrap()).env_remove("XDG_CONFIG_HOME").env_remove("GIT_CONFIG_GLOBAL");
    follow(&page("coding-agent.md"), &mut shell);
}

#[test]
fn the_walk_through_secures_a_support_service() {
    let world = World::new();
    let free = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [service, site] = free.map(|listener| listener.local_addr().unwrap().port().to_string());
    let ports = Regex::new(r"\b(8080|9000)\b").unwrap();
    let text = page("support-service.md");
    let text = ports.replace_all(&text, |port: &regex::Captures| if &port[0] == "8080" { &service } else { &site });
    follow(&text, &mut shell(&world));
}

#[test]
fn the_walk_through_ships_a_tool() {
    let (world, registry) = (World::new(), Registry::start());
    let login = world.put("../docker/config.json", registry.config(LOGIN));
    let mut shell = shell(&world);
    shell.env("DOCKER_CONFIG", login.parent().unwrap()).env("XDG_CACHE_HOME", world.home.join("cache"));
    // With the versions and the profile of the other guests, the project's dependencies are built already.
    let guests = repository().join("guest-tools");
    shell.env("GUESTS", &guests).env("CARGO_TARGET_DIR", guests.join("target"));
    shell.env("CARGO_PROFILE_DEV_OPT_LEVEL", "1").env("CARGO_PROFILE_DEV_DEBUG", "false");
    let text = page("ship-a-tool.md")
        .replace("&& cd word-count", r#"&& cd word-count && cp "$GUESTS/Cargo.lock" ."#)
        .replace("$ toolmoat build", "$ toolmoat build --debug")
        .replace("ghcr.io", &registry.address);
    follow(&text, &mut shell);
}
