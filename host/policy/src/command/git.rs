//! What git needs to write in its directory in order to stage, commit, branch, merge and stash.
//!
//! Git runs or obeys much of what else it finds there, and each version adds to that. So this is a list of what may be
//! written, and not of what is dangerous. Every name is in lower case, as paths are folded.

/// Files that hold data only. Git writes each by way of `NAME.lock`.
#[rustfmt::skip]
const FILES: &[&str] = &[
    "head", "orig_head", "fetch_head", "merge_head", "cherry_pick_head", "revert_head", "rebase_head", "auto_merge",
    "merge_msg", "merge_mode", "merge_rr", "merge_autostash", "squash_msg", "commit_editmsg", "tag_editmsg",
    "notes_editmsg", "index", "packed-refs", "packed-refs.new", "shallow", "gc.pid", "gc.log",
];
/// How the names of temporary and split indexes and of other temporary files start.
const PREFIXES: &[&str] = &["index.", "next-index-", "sharedindex", "shallow_"];
/// Directories that hold data only, but for [`ALTERNATES`].
const DIRS: &[&str] = &["objects", "refs", "logs", "reftable", "rr-cache", "lfs"];
/// These send git to another repository's objects.
const ALTERNATES: &[&str] = &["alternates", "http-alternates"];
/// What git runs, or what sends it elsewhere, in the directory of a submodule.
const CONTROLS: &[&str] =
    &["config", "config.worktree", "hooks", "commondir", "gitdir", "rebase-merge", "rebase-apply", "sequencer"];

/// Whether git needs to write the file or directory with these names beneath `.git`.
pub(super) fn needs(inside: &[&str], is_dir: bool) -> bool {
    match inside {
        [] | ["modules" | "worktrees"] => is_dir,
        ["worktrees", _, rest @ ..] => needs(rest, is_dir),
        ["modules", rest @ ..] => {
            // A submodule's name may hold slashes, so its directory can start at any depth, even among another's refs.
            !rest[1..].iter().any(|name| CONTROLS.contains(name) || ALTERNATES.contains(name))
                && (is_dir || (1..rest.len()).any(|start| is_data(&rest[start..], is_dir)))
        }
        _ => is_data(inside, is_dir),
    }
}

fn is_data(inside: &[&str], is_dir: bool) -> bool {
    match inside {
        ["objects", "info", name, ..] if ALTERNATES.contains(name) => false,
        [dir, ..] if DIRS.contains(dir) => is_dir || inside.len() > 1,
        [name] if !is_dir => {
            let name = name.strip_suffix(".lock").unwrap_or(name);
            FILES.contains(&name) || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        }
        // `git gc` lists the refs for clients that fetch over plain HTTP.
        ["info", name] => !is_dir && name.starts_with("refs"),
        _ => false,
    }
}
