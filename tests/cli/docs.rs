//! The manual is true: its commands run, its links lead somewhere, and the tests that it names exist.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use toolmoat_tests::{World, binary, repository};

fn files(dir: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap());
    let inside = |entry: fs::DirEntry| match entry.file_type().unwrap().is_dir() {
        true if entry.file_name() != "target" => files(&entry.path(), extension),
        _ => Vec::from_iter(Some(entry.path()).filter(|path| path.extension().is_some_and(|it| it == extension))),
    };
    entries.flat_map(inside).collect()
}

fn pages() -> Vec<(PathBuf, String)> {
    let top = ["README.md", "ARCHITECTURE.md", "CONTRIBUTING.md", "SECURITY.md"].map(|name| repository().join(name));
    let all = files(&repository().join("docs"), "md").into_iter().chain(top);
    all.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

fn commands(page: &str) -> impl Iterator<Item = &str> {
    let lines = blocks(page, "sh").chain(blocks(page, "console")).flat_map(str::lines);
    lines.map(|line| line.trim_start_matches("$ ")).filter(|line| line.starts_with("toolmoat "))
}

fn shell(world: &World, script: &str) -> Output {
    let mut command = Command::new("bash");
    command.envs(world.command().get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.env("BINARY", binary()).args(["-c", script]).current_dir(&world.ws).output().unwrap()
}

#[test]
fn the_readme_s_first_steps_work_in_a_real_repository() {
    let (world, readme) = (World::new(), fs::read_to_string(repository().join("README.md")).unwrap());
    world.put("README.md", "A project.\n");
    assert!(
        shell(&world, "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm first")
            .status
            .success()
    );
    let run = |line: &str| shell(&world, &line.replacen("toolmoat", "\"$BINARY\"", 1));
    assert_eq!(commands(&readme).count(), 6);
    for line in commands(&readme) {
        let done = run(line);
        assert_eq!(done.status.code(), Some(if line.contains("# denied") { 3 } else { 0 }), "{line}: {done:?}");
    }

    let policy = blocks(&readme, "toml").next().unwrap();
    world.put("toolmoat.toml", policy);
    let advice = String::from_utf8(run("toolmoat call run_command argv=date").stderr).unwrap();
    let rule = advice.split_once("commands = [").unwrap().1.split_once("]\n").unwrap().0;
    world.put("toolmoat.toml", policy.replace("commands = [", &format!("commands = [{rule}, ")));
    assert!(run("toolmoat call run_command argv=date").status.success(), "the line in {advice:?} allows it");
}

/// `--help` comes last, so everything before it has to parse.
#[test]
fn every_command_that_a_page_shows_parses() {
    let (world, mut count) = (World::new(), 0);
    for (path, page) in pages() {
        for line in commands(&page).filter(|line| !line.contains("$(")) {
            let words =
                [" #", " |", " >", " <", " \\", " &"].iter().fold(line, |line, end| line.split(end).next().unwrap());
            let done = shell(&world, &format!("{} --help", words.replacen("toolmoat", "\"$BINARY\"", 1)));
            assert!(done.status.success(), "{path:?}: {line}: {}", String::from_utf8_lossy(&done.stderr));
            count += 1;
        }
    }
    assert!(count > 20);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        heading
            .trim_start_matches(['#', ' '])
            .to_lowercase()
            .replace(' ', "-")
            .replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    for (path, page) in pages() {
        let prose: String = page.split("```").step_by(2).collect();
        for link in
            prose.split("](").skip(1).filter_map(|rest| rest.split(')').next()).filter(|link| !link.contains(':'))
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading =
                || fs::read_to_string(&target).unwrap().lines().any(|it| it.starts_with('#') && anchor(it) == heading);
            assert!(target.exists() && (heading.is_empty() || has_heading()), "{path:?} links to {link}");
        }
    }
}

#[test]
fn every_test_that_a_page_names_exists() {
    let sources = ["host", "tests"].iter().flat_map(|dir| files(&repository().join(dir), "rs"));
    let code: String = sources.map(|path| fs::read_to_string(path).unwrap()).collect();
    let test_name = regex::Regex::new("^[a-z0-9]+(_[a-z0-9]+){4,}$").unwrap();
    let is_test = |word: &&str| test_name.is_match(word);
    let pages = pages();
    let names: Vec<_> = pages.iter().flat_map(|(_, page)| page.split('`')).filter(is_test).collect();
    let missing: Vec<_> = names.iter().filter(|name| !code.contains(&format!("fn {name}("))).collect();
    assert!(names.len() > 30 && missing.is_empty(), "{missing:?}");
}
