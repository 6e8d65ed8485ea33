//! `hide` patterns mean what they mean to the `ignore` crate, which reads `.gitignore` files for ripgrep.

use std::path::Path;

use fastrand::Rng;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use toolmoat_policy::workspace::{HostPaths, Pattern, Rules, Settings};

// No negated class such as `[!a]`: `ignore` lets one match a `/`, and git does not.
const GLOBS: &[&str] = &["a", "b", "ab", "A", "*", "**", "a*", "*b", "*.x", "?", "?b", "[ab]", "[a-c]b", "a.x", r"\*"];
const NAMES: &[&str] = &["a", "b", "c", "ab", "Ab", "cb", "a.x", "b.x", "*"];

fn joined(rng: &mut Rng, parts: &[&str], most: usize) -> String {
    (0..rng.usize(1..=most)).map(|_| parts[rng.usize(..parts.len())]).collect::<Vec<_>>().join("/")
}

fn pattern(rng: &mut Rng) -> String {
    let [negated, anchored, dir_only] = ["!", "/", "/"].map(|text| if rng.u8(..4) == 0 { text } else { "" });
    format!("{negated}{anchored}{}{dir_only}", joined(rng, GLOBS, 3))
}

/// Git does not look inside an ignored directory, so nothing comes back from one.
fn is_ignored(theirs: &Gitignore, path: &Path, is_dir: bool) -> bool {
    let mut steps = path.ancestors().filter(|step| !step.as_os_str().is_empty());
    steps.any(|step| theirs.matched(step, is_dir || step != path).is_ignore())
}

#[test]
fn patterns_match_what_the_ignore_crate_matches() {
    let (mut rng, mut verdicts) = (Rng::with_seed(15), [0; 2]);
    for _ in 0..1500 {
        let texts: Vec<_> = (0..rng.usize(1..=3)).map(|_| pattern(&mut rng)).collect();
        let hide = texts.iter().map(|text| Pattern::new(text).unwrap()).collect();
        let ours = Rules::new(&Settings { hide, ..Settings::default() }, &HostPaths::default());
        let mut theirs = GitignoreBuilder::new("");
        theirs.case_insensitive(true).unwrap();
        for text in &texts {
            theirs.add_line(None, text).unwrap();
        }
        let theirs = theirs.build().unwrap();
        for _ in 0..40 {
            let (path, is_dir) = (joined(&mut rng, NAMES, 4), rng.bool());
            let hidden = ours.is_hidden(Path::new(&path), is_dir);
            assert_eq!(hidden, is_ignored(&theirs, Path::new(&path), is_dir), "{texts:?} on {path:?}, dir: {is_dir}");
            verdicts[usize::from(hidden)] += 1;
        }
    }
    assert!(verdicts.iter().all(|count| *count > 5000), "one verdict is rare: {verdicts:?}");
}
