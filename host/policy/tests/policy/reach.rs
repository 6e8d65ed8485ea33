//! What a command rule may touch, and that `diff` agrees.

use std::path::Path;

use toolmoat_policy::command::{EntryKind, Protection, Reach, protection};
use toolmoat_policy::workspace::{Access, Rules};
use toolmoat_policy::{HostPaths, Policy, diff};

use crate::{load, tool};

fn policy(protect: &str, write: &str) -> Policy {
    let keys = format!("write = ['.']\ncommands = [{{ run = 'git', write = [{write}] }}]");
    load(&format!("[workspace]\nprotect = [{protect}]\n{}", tool(&keys)))
}

fn can_write(policy: &Policy, path: &str) -> bool {
    let (tool, rules) = (&policy.tools[0], Rules::new(&policy.workspace, &HostPaths::default()));
    Reach::new(&tool.paths, &tool.commands.rules[0]).allows(&rules, Path::new(path), EntryKind::File, Access::Write)
}

#[test]
fn only_a_rule_that_names_a_git_directory_writes_in_it() {
    for (protect, write, allowed, denied) in [
        ("", "'.'", "a", ".git/HEAD"),
        ("", "'.git'", ".git/HEAD", "sub/.git/HEAD"),
        ("", "'sub/.git'", "sub/.git/HEAD", "sub/.git/config"),
        ("", "'.git/refs'", ".git/refs/heads/config", ".git/HEAD"),
        ("", "'.git', '.git/hooks'", ".git/index.lock", ".git/Hooks/pre-commit"),
        ("", "'.git'", ".git/modules/a/refs/heads/main", ".git/modules/a/hooks/pre-commit"),
        ("", "'.git'", ".git/refs/heads/config", ".git/modules/a/refs/heads/config"),
        ("", "'.git'", ".git/worktrees/a/HEAD", ".git/worktrees/a/gitdir"),
        ("", "'.git'", ".git/refs/a", ".git/refs/a.pem"),
        ("", "'.git'", ".git/refs/a.toml", ".git/refs/toolmoat.toml"),
        ("", "'.git', '.vscode'", ".git/index", ".vscode/a"),
        ("", "'.git'", ".git/MERGE_MSG", ".git/rebase-merge/git-rebase-todo"),
        ("", "'.git'", ".git/ORIG_HEAD.lock", ".git/a-file-of-a-later-git"),
        ("", "'.git'", ".git/objects/info/packs", ".git/objects/info/alternates"),
        ("", "'.git'", ".git/info/refs", ".git/info/attributes"),
        ("", "'.git'", ".git/modules/a/logs/index", ".git/modules/a/logs/config"),
        ("", "'.git'", ".git/modules/a/objects/ab/cd", ".git/modules/a/objects/info/alternates"),
        ("", "'.git'", ".git/worktrees/a/index", ".git/worktrees/a/rebase-merge/head"),
        ("", "'.git'", ".git/logs/HEAD", "HEAD"),
        ("", "'.git'", "docs/head/a.html", "docs/HEAD"),
        ("'.git/refs/tags'", "'.git'", ".git/refs/heads/main", ".git/refs/tags/v1"),
        ("'vendor'", "'.git', 'vendor/a/.git'", ".git/HEAD", "vendor/a/.git/HEAD"),
    ] {
        let policy = policy(protect, write);
        assert!(can_write(&policy, allowed), "{write} {allowed}");
        assert!(!can_write(&policy, denied), "{write} {denied}");
    }
}

#[test]
fn an_entry_that_sends_git_elsewhere_is_firm() {
    let rules = Rules::new(&Default::default(), &HostPaths::default());
    for path in [".git", ".git/modules", ".git/modules/a"] {
        assert_eq!(protection(&rules, Path::new(path), EntryKind::Dir), Protection::Unlockable, "{path}");
        assert_eq!(protection(&rules, Path::new(path), EntryKind::Link), Protection::Firm, "{path}");
    }
    assert_eq!(protection(&rules, Path::new("sub/.git"), EntryKind::File), Protection::Firm);
}

#[test]
fn dropping_a_protected_path_inside_git_is_wider_where_a_rule_writes_there() {
    let wider = |write| diff(&policy("'.git/refs/tags'", write), &policy("", write)).wider.len();
    assert_eq!((wider("'.git'"), wider("'.'")), (1, 0));
}
