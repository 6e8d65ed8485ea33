//! `toolmoat doctor`, and what only a host in a process of its own can show about commands.

use std::process::{Output, Stdio};

use serde_json::Value;
use toolmoat_tests::World;

const TOOL: &str = "[tools.command]\ncomponent = 'builtin:command'\nread = ['.']\n";

fn with(world: &World, variable: (&str, &str), arguments: &[&str]) -> Output {
    world.command().env(variable.0, variable.1).args(arguments).output().unwrap()
}

#[test]
fn doctor_says_which_rules_cannot_run_and_how_to_get_more() {
    let world = World::new();
    world.put(".git/config", "");
    world
        .write_policy(&format!("{TOOL}commands = ['ls', {{ run = 'git commit', write = ['.git'] }}, 'not-installed']"));
    let output = with(&world, ("TOOLMOAT_NAMESPACES", "off"), &["doctor", "--json"]);
    let findings: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), &findings["mode"]), (Some(1), &Value::from("base")));
    assert_eq!([0, 1, 2].map(|index| findings["commands"][index]["runs"].clone()), [true, true, false]);
    assert!(findings["commands"][2]["reason"].as_str().unwrap().contains("not installed"));
    assert!(findings["advice"][0].is_string() && world.records("effect").is_empty());

    world.write_policy(&format!("{TOOL}commands = ['ls']"));
    let output = world.cli(&["doctor"]);
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(
        output.status.success() && text.contains("mode: in use") && text.contains("[tools.command] ls: /"),
        "{text}"
    );
}

#[test]
fn doctor_needs_no_policy() {
    assert!(World::new().cli(&["doctor"]).status.success());
}

#[test]
fn a_misspelt_mode_runs_nothing() {
    let world = World::new();
    world.write_policy(&format!("{TOOL}commands = ['ls']"));
    for (arguments, code) in [(&["doctor"][..], 2), (&["call", "run_command", r#"{"argv":["ls"]}"#], 3)] {
        let output = with(&world, ("TOOLMOAT_NAMESPACES", "of"), arguments);
        assert_eq!(output.status.code(), Some(code), "{output:?}");
        assert!(format!("{output:?}").contains("TOOLMOAT_NAMESPACES"));
    }
}

#[test]
fn neither_the_hosts_path_nor_its_environment_leads_a_command_astray() {
    let world = World::new();
    world.write_policy(&format!("{TOOL}commands = ['env']"));
    for dir in [&world.ws, &world.home] {
        std::fs::copy("/bin/false", dir.join("env")).unwrap();
    }
    std::os::unix::fs::symlink("ws", world.home.join("alias")).unwrap();
    let path = format!(".::ws:{0}/ws:{0}/alias:/usr/bin", world.home.display());
    let output = with(&world, ("PATH", &path), &["call", "run_command", r#"{"argv":["env"]}"#]);
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(text.contains("\nPATH=/usr/bin:/usr/local/bin:/bin\n") && !text.contains(&world.canary), "{text}");
}

#[test]
fn a_kept_home_lasts_between_commands_of_one_workspace() {
    let [world, other] = [World::new(), World::new()];
    let state = world.home.join("state");
    let shell = |world: &World, shell: &str| {
        world.write_policy(&format!("{TOOL}commands = ['bash', {{ run = 'sh', keep_home = true }}]"));
        let call =
            serde_json::json!({ "argv": [shell, "-c", "echo x >> ~/a; while read -r it; do printf $it; done < ~/a"] });
        let output =
            with(world, ("XDG_STATE_HOME", state.to_str().unwrap()), &["call", "run_command", &call.to_string()]);
        String::from_utf8(output.stdout).unwrap()
    };
    let printed =
        [(&world, "sh"), (&world, "sh"), (&world, "bash"), (&other, "sh")].map(|(world, name)| shell(world, name));
    assert_eq!(printed, ["x\n", "xx\n", "x\n", "x\n"]);
}

#[test]
fn a_hang_up_ends_a_call_and_leaves_its_record() {
    let world = World::new();
    world.write_policy(&format!("{TOOL}write = ['out']\ncommands = [{{ run = 'sh', subprocesses = true }}]"));
    let call = r#"{"argv":["sh","-c",": > out/up; sleep 60"]}"#;
    let mut process = world.command().args(["call", "run_command", call]).stdout(Stdio::null()).spawn().unwrap();
    while !world.ws.join("out/up").exists() && process.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    rustix::process::kill_process(rustix::process::Pid::from_child(&process), rustix::process::Signal::HUP).unwrap();
    assert!(process.wait().unwrap().code().is_some());
    assert_eq!(world.records("call")[0]["status"], "error");
}

#[test]
fn git_follows_the_operators_name_ignore_file_and_filters() {
    let world = World::new();
    let settings =
        "[user]\nname = Ann\nemail = a@example.com\n[filter \"sum\"]\nclean = cksum\n[alias]\nsecret = !echo no";
    world.put("../home/.gitconfig", settings);
    world.put("../home/.config/git/ignore", "\u{feff}*.swp\n");
    for (path, text) in [(".gitattributes", "*.bin filter=sum\n"), ("a.swp", ""), ("a.bin", "weights")] {
        world.put(path, text);
    }
    assert!(std::process::Command::new("git").args(["init", "-q"]).current_dir(&world.ws).status().unwrap().success());
    let shell = "{ run = 'sh', write = ['.git'], subprocesses = true, hidden = 'empty' }";
    world.write_policy(&format!("{TOOL}commands = [{{ run = 'git', write = ['.git'] }}, {shell}]"));
    let run = |argv: &[&str]| {
        let mut command = world.command();
        command.env("HOME", world.home.join("home")).env_remove("XDG_CONFIG_HOME").env_remove("GIT_CONFIG_GLOBAL");
        let call = serde_json::json!({ "argv": argv }).to_string();
        String::from_utf8(command.args(["call", "run_command", &call]).output().unwrap().stdout).unwrap()
    };
    // This rule cannot start the filter, so git refuses the file.
    assert!(run(&["git", "add", "a.bin"]).contains("[exit code 128]"));
    let script = "git add -A; git commit -qm a; git log --format=%an; git ls-files; git show :a.bin | wc -w; git config alias.secret; true";
    assert_eq!(run(&["sh", "-c", script]), "Ann\n.gitattributes\na.bin\nnotes.md\n2\n");
}
