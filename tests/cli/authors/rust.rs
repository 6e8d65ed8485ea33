//! A project in Rust, and the git example.

use super::*;

const FETCH: &str = r#"
/// Saves a page.
#[derive(Deserialize, JsonSchema)]
struct Fetch {
    url: String,
}

fn fetch(args: Fetch) -> Result<String> {
    std::fs::write("page.txt", toolmoat_sdk::http::Request::get(&args.url)?.send()?.text()?)?;
    Ok("saved".into())
}
"#;

#[test]
fn a_rust_project_builds_and_stays_inside_its_grant() {
    let project = Project::new("rust");
    project.build();
    counts_words_only_inside_its_grant(&project);
    holds(&project.test(), &["2 passed"]);

    let site = Site::start();
    let wants = json!({ "write": ["."], "commands": ["ls"], "http": [{ "url": site.url }] });
    project.edit(|text| text.replace(r#"{ "read": ["."] }"#, &wants.to_string()));
    project.edit(|text| text.replace("tools: [", r#"tools: [Tool::new("fetch", fetch), "#) + FETCH);
    dev::reaches_only_what_the_author_allows(&project, &site);
    dev::serves_the_last_good_build(&project);
}

#[test]
fn the_git_example_reads_a_repository_and_passes_no_option_on() {
    let w = World::new();
    let run_git = |line: &str| {
        let mut git = Command::new("git");
        git.args(line.split(' ')).env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(&w.ws);
        assert!(git.output().unwrap().status.success());
    };
    ["init -b trunk", "add .", "-c user.name=Zoë -c user.email=z@example.com commit -m Begin"]
        .into_iter()
        .for_each(run_git);
    w.put("notes.md", "new notes\n");
    let host = |rules: &str| {
        w.host(&format!("[tools.git]\ncomponent = \"guest:git-tools\"\nread = ['.']\ncommands = {rules}"))
    };
    let git = host("['git status', 'git diff', 'git log']");
    git.call_blocking("git_status", json!({})).says("## trunk\n M notes.md");
    git.call_blocking("git_diff", json!({ "path": "notes.md" })).says("-plain notes\n+new notes");
    git.call_blocking("git_diff", json!({ "staged": true })).says("no changes");
    let log = git.call_blocking("git_log", json!({ "revision": "trunk" }));
    assert_eq!(["author", "subject"].map(|key| &log.data()["commits"][0][key]), ["Zoë", "Begin"]);
    run_git("mv notes.md café.md");
    git.call_blocking("git_status", json!({})).says("## trunk\nRM notes.md -> café.md\n");
    git.call_blocking("git_diff", json!({ "path": "café.md" })).says("+new notes");
    git.call_blocking("git_log", json!({ "revision": "--output=out/x" })).is(Status::Error).says("not a revision");
    git.call_blocking("git_log", json!({ "revision": "absent" })).is(Status::Error).says("absent");
    host("['git status']").call_blocking("git_log", json!({})).is(Status::Denied);
}
