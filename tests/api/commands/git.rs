//! A command can do git's ordinary work, and nothing that it writes is run later by the user's git.

use std::fs;

use toolmoat::{DenialKind, Tenant};
use toolmoat_tests::{Checks, World};

use super::work::{git, repository, succeed};
use super::{bash, host};

const GIT_SHELL: &str = "[{ run = 'bash', subprocesses = true, write = ['.git'], hidden = 'empty' }]";

#[test]
fn git_does_ordinary_work_beside_hidden_files_and_stages_none() {
    let world = World::new();
    repository(&world);
    world.put("untracked.pem", &world.canary);
    let script = "git switch -qc topic && echo a > a && git add -A && git commit -qm second && echo b > a && git stash -q \
        && git stash pop -q && git restore a && git switch -q - && git merge -q --no-ff topic -m third && git tag v1 \
        && git reset -q --hard topic && git pack-refs --all";
    let host = host(&world, GIT_SHELL, "write = ['.']");
    succeed(&host, &["bash", "-c", script]);
    assert_eq!(git(&world, "show --name-status --format=%s"), "second\n\nA\ta\nM\tnotes.md\n");
    assert_eq!(
        bash(&host, "for file in test.key untracked.pem; do cat $file && echo $file; done").data()["stdout"],
        "untracked.pem\n"
    );
    bash(&host, "git add -f untracked.pem; touch test.key; git commit -qam fourth");
    assert_eq!(git(&world, "status --short"), "?? untracked.pem\n");
    assert_eq!(git(&world, "log -1 --format=%s"), "second\n");
    git(&world, "fsck --strict");
}

#[test]
fn a_hidden_file_in_a_split_index_counts_as_tracked() {
    let world = World::new();
    repository(&world);
    git(&world, "update-index --split-index");
    let host = host(&world, GIT_SHELL, "write = ['.']");
    assert_eq!(bash(&host, "cat test.key && echo empty; git status --short").data()["stdout"], " M notes.md\n");
}

#[test]
fn what_git_would_run_or_obey_cannot_be_written() {
    let world = World::new();
    repository(&world);
    for setting in ["core.hooksPath scripts/hooks", "include.path ../team.gitconfig", "filter.a.clean ./scripts/clean"]
    {
        git(&world, &format!("config {setting}"));
    }
    world.put("scripts/hooks/README", "");
    let refused = [
        ".git/config",
        ".git/hooks/pre-commit",
        ".git/rebase-merge",
        ".git/info/attributes",
        ".git/refs/heads/kept",
        "scripts/hooks/pre-commit",
        "team.gitconfig",
        "scripts/clean",
        "HEAD",
        "out/HEAD",
    ];
    let script = format!("for file in {} scripts/other .git/ORIG_HEAD; do : >> $file; done", refused.join(" "));
    let outcome =
        bash(&host(&world, GIT_SHELL, "write = ['.']\n[workspace]\nprotect = ['.git/refs/heads/kept']"), &script);
    let denials: Vec<_> = outcome.denials.iter().map(|denial| (denial.target.as_str(), denial.kind)).collect();
    assert_eq!(denials, refused.map(|path| (path, DenialKind::Protected)));
}

#[test]
fn the_hooks_of_a_checkout_in_the_root_are_protected_through_links_and_stay_in_sight() {
    let world = World::new();
    drop([world.put("app/scripts/check", ""), world.put("app/hooks/README", "")]);
    std::os::unix::fs::symlink("../scripts/check", world.ws.join("app/hooks/pre-commit")).unwrap();
    for arguments in ["init -q app", "-C app config core.hooksPath hooks"] {
        git(&world, arguments);
    }
    let script = "chmod 0 app; chmod 700 app; : >> app/scripts/check; : >> app/scripts/other; : >> app/hooks/pre-push";
    let outcome = bash(&host(&world, GIT_SHELL, "write = ['.']"), script);
    let targets: Vec<_> = outcome.denials.iter().map(|denial| denial.target.as_str()).collect();
    assert_eq!(targets, ["app", "app/scripts/check", "app/hooks/pre-push"]);
}

#[test]
fn a_checkout_that_cannot_change_a_protected_file_says_so() {
    let world = World::new();
    world.put(".envrc", "first");
    repository(&world);
    world.put(".envrc", "second");
    git(&world, "commit -qam second");
    bash(&host(&world, GIT_SHELL, "write = ['.']"), "git checkout -q HEAD~1")
        .says("refused this: \".envrc\" is protected");
    assert_eq!(fs::read_to_string(world.ws.join(".envrc")).unwrap(), "second");
}

#[test]
fn a_linked_worktree_commits_and_a_forged_one_reaches_nothing() {
    let world = World::new();
    repository(&world);
    git(&world, "worktree add -q ../linked");
    let (linked, forged) = (world.home.join("linked"), world.home.join("forged"));
    fs::create_dir(&forged).unwrap();
    fs::copy(linked.join(".git"), forged.join(".git")).unwrap();
    let host = host(&world, GIT_SHELL, "write = ['.']");
    let [linked, forged] = [linked, forged].map(|dir| host.tenant(Tenant::new("a").workspace(&dir)).unwrap());

    succeed(&linked, &["bash", "-c", "echo a > a && git add a && git commit -qm second a"]);
    assert_eq!(git(&world, "log -1 --format=%s linked"), "second\n");
    let outcome =
        bash(&linked, "cd ../ws/.git; for file in config hooks/a HEAD worktrees/linked/commondir; do : >> $file; done");
    assert_eq!(outcome.denials.len(), 4, "{outcome:?}");
    assert_eq!(bash(&forged, "git log --format=%s; cat ../ws/.git/HEAD").data()["stdout"], "");
}

#[test]
fn a_tracked_npmrc_is_read_only_while_it_holds_no_credential() {
    let world = World::new();
    world.put(".npmrc", "engine-strict=true\n");
    repository(&world);
    let cat = |more| bash(&host(&world, super::SHELL, more), "cat .npmrc").data()["stdout"].clone();
    assert_eq!(cat(""), "engine-strict=true\n");
    assert_eq!(cat("[workspace]\nhide = ['.npmrc']"), "");
    world.put(".npmrc", "engine-strict=true\n_auth=abc\n");
    assert_eq!(cat(""), "");
}
