//! The view's rules: patterns match as a plain reading of them says, in any spelling, and grants cover only themselves.
#![no_main]

use std::path::Path;

use arbitrary::{Result, Unstructured};
use toolmoat_fuzz::{granting, list, some, text};
use toolmoat_policy::workspace::{Access, Pattern, Request, Rules, Settings, decide, is_visible};
use toolmoat_policy::{HostPaths, Policy, diff};
use unicode_normalization::UnicodeNormalization;

const NAMES: &[&str] =
    &["a", "b", "B", ".env", ".git", ".pem", ".", " ", "é", "ß", "\u{301}", "\u{200c}", "*", "\\", "~"];
const GLOBS: &[&str] = &["a", "b", "B", "/", "*", "**", "?", "!", "[a-b]", "[!a]", "[", "\\", ".env", "é", " "];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _exhausted = run(&mut Unstructured::new(bytes));
});

fn path(input: &mut Unstructured<'_>) -> Result<String> {
    let mut names = some(input, 4, |input| text(input, 3, NAMES))?;
    names.retain(|name| !matches!(name.as_str(), "" | "." | "..") && !name.contains(['/', '\0']));
    Ok(if names.is_empty() { "a".to_owned() } else { names.join("/") })
}

fn policy(input: &mut Unstructured<'_>) -> Result<Option<Policy>> {
    let mut patterns = || some(input, 3, |input| text(input, 6, GLOBS)).map(|patterns| list(&patterns));
    let workspace = format!("hide = {}\nprotect = {}", patterns()?, patterns()?);
    let mut places = || some(input, 2, |input| if input.arbitrary()? { Ok(".".to_owned()) } else { path(input) });
    Ok(granting(&workspace, &format!("read = {}\nwrite = {}", list(&places()?), list(&places()?))).ok())
}

fn rules(policy: &Policy) -> Rules {
    Rules::new(&policy.workspace, &HostPaths::default())
}

fn allows(policy: &Policy, request: Request<'_>) -> bool {
    decide(&policy.tools[0].paths, &rules(policy), request).is_ok()
}

fn run(input: &mut Unstructured<'_>) -> Result<()> {
    let (name, is_dir, access) = (path(input)?, input.arbitrary()?, *input.choose(&[Access::Read, Access::Write])?);
    let request = Request { path: Path::new(&name), is_dir, access };
    matches_as_it_reads(&text(input, 6, GLOBS)?, &name, is_dir);
    assert!(hiding(&Pattern::exactly(request.path)).unwrap().is_hidden(request.path, is_dir), "{name:?}");
    let Some(new) = policy(input)? else { return Ok(()) };
    holds_in_any_spelling(&rules(&new), &name, is_dir);
    follows_the_grant(&new, request);
    if let Some(old) = policy(input)?.filter(|old| allows(&new, request) && diff(old, &new).wider.is_empty()) {
        assert!(allows(&old, request), "diff misses {request:?} in {new:?} beside {old:?}");
    }
    Ok(())
}

fn hiding(pattern: &str) -> Option<Rules> {
    Some(Rules::new(
        &Settings { hide: vec![Pattern::new(pattern).ok()?], ..Settings::default() },
        &HostPaths::default(),
    ))
}

fn follows_the_grant(policy: &Policy, request: Request<'_>) {
    let (grant, rules, Request { path, is_dir, access }) = (&policy.tools[0].paths, rules(policy), request);
    let reading = access == Access::Read;
    let mut places = grant.write.iter().chain(grant.read.iter().filter(|_| reading)).map(|place| &place.path);
    let granted = places.any(|place| path.starts_with(place) || (reading && is_dir && place.starts_with(path)));
    let barred = rules.is_hidden(path, is_dir) || (!reading && rules.is_protected(path, is_dir));
    let verdict = decide(grant, &rules, request);
    assert_eq!(verdict.is_ok(), granted && !barred);
    assert!(!reading || is_visible(grant, &rules, path, is_dir) == verdict.is_ok());
    if let Some(fix) = verdict.err().and_then(|refusal| refusal.fix) {
        let fixed = granting("", &fix).unwrap_or_else(|error| panic!("{fix}: {error}"));
        assert!(!barred && decide(&fixed.tools[0].paths, &rules, request).is_ok(), "{fix}");
    }
    let climbing = Path::new("..").join(path);
    assert!(!allows(policy, Request { path: &climbing, ..request }));
}

fn holds_in_any_spelling(rules: &Rules, name: &str, is_dir: bool) {
    let held = |name: &str| (rules.is_hidden(name.as_ref(), is_dir), rules.is_protected(name.as_ref(), is_dir));
    for spelling in [name.to_ascii_uppercase(), name.nfd().collect(), name.nfc().collect()] {
        assert_eq!(held(&spelling), held(name), "{name:?} as {spelling:?}");
    }
    assert!(!held(name).0 || rules.is_hidden(&Path::new(name).join("beneath"), false));
}

/// Compares with a matcher that tries every way, on the patterns and names that need no escapes or folding.
fn matches_as_it_reads(pattern: &str, path: &str, is_dir: bool) {
    let Some(rules) = hiding(pattern) else { return };
    if !pattern.chars().chain(path.chars()).all(|c| "abB/*?".contains(c)) {
        return;
    }
    let (body, lower) = (pattern.trim_end_matches('/').to_lowercase(), path.to_lowercase());
    let mut parts: Vec<_> = body.split('/').filter(|part| !part.is_empty()).collect();
    if parts.last() == Some(&"**") {
        parts.push("*");
    }
    if !body.contains('/') {
        parts.insert(0, "**");
    }
    let names: Vec<_> = lower.split('/').collect();
    let deepest = names.len() - usize::from(pattern.ends_with('/') && !is_dir);
    let expected = (1..=deepest).any(|depth| path_fits(&parts, &names[..depth]));
    assert_eq!(rules.is_hidden(path.as_ref(), is_dir), expected, "{pattern:?} on {path:?}");
}

fn path_fits(parts: &[&str], names: &[&str]) -> bool {
    match (parts, names) {
        (["**", rest @ ..], _) => (0..=names.len()).any(|skipped| path_fits(rest, &names[skipped..])),
        ([part, parts @ ..], [name, names @ ..]) => fits(part.as_bytes(), name.as_bytes()) && path_fits(parts, names),
        _ => parts.is_empty() && names.is_empty(),
    }
}

fn fits(glob: &[u8], name: &[u8]) -> bool {
    match (glob, name) {
        ([b'*', rest @ ..], _) => (0..=name.len()).any(|skipped| fits(rest, &name[skipped..])),
        ([own, glob @ ..], [byte, name @ ..]) => (own == byte || *own == b'?') && fits(glob, name),
        _ => glob.is_empty() && name.is_empty(),
    }
}
