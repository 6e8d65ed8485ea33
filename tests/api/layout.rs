//! The layout that ARCHITECTURE.md promises: no cycle among a crate's modules, and no wasmtime in the trusted core.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use toolmoat_tests::repository;

type Module = Vec<String>;

/// The source of each module beneath `dir`, without its tests and its comments.
fn read_modules(dir: &Path, parent: &Module, into: &mut BTreeMap<Module, String>) {
    for entry in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        let name = entry.file_stem().unwrap().to_str().unwrap().to_owned();
        let module =
            if ["mod", "lib"].contains(&&*name) { parent.clone() } else { [parent.clone(), vec![name]].concat() };
        if module.last().is_some_and(|name| name == "tests" || name == "main") {
            continue;
        } else if entry.is_dir() {
            read_modules(&entry, &module, into);
        } else if entry.extension().is_some_and(|extension| extension == "rs") {
            let source = fs::read_to_string(&entry).unwrap();
            let shipped = source.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            into.insert(
                module,
                shipped.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n"),
            );
        }
    }
}

/// The absolute paths, within its crate, that `module` names.
fn paths(module: &Module, source: &str, modules: &BTreeMap<Module, String>) -> Vec<Module> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"([:.]?)\b((?:\w+::)+)(\w+|\{[^;]*\})").unwrap());
    let mut found = Vec::new();
    for path in PATH.captures_iter(source).filter(|path| path[1].is_empty()) {
        for last in path[3].trim_matches(['{', '}']).split(',').filter_map(|item| item.split_whitespace().next()) {
            let (whole, mut absolute) = (format!("{}{last}", &path[2]), module.clone());
            let first = whole.split("::").next().unwrap().to_owned();
            if !["crate", "super", "self"].contains(&&*first)
                && !modules.contains_key(&[module.clone(), vec![first]].concat())
            {
                continue;
            }
            for name in whole.split("::") {
                match name {
                    "crate" => absolute.clear(),
                    "super" => drop(absolute.pop()),
                    "self" => {}
                    name => absolute.push(name.to_owned()),
                }
            }
            found.push(absolute);
        }
    }
    found
}

/// The module that defines what `path` names, past any module that only passes it on.
fn definer(path: &Module, modules: &BTreeMap<Module, String>, depth: usize) -> Module {
    let length = (0..=path.len()).rev().find(|length| modules.contains_key(&path[..*length])).unwrap();
    let (module, item) = (path[..length].to_vec(), path.get(length));
    let origin = paths(&module, &modules[&module], modules).into_iter().find(|it| it.last() == item && it != path);
    origin.filter(|_| depth < 4).map_or(module, |origin| definer(&origin, modules, depth + 1))
}

/// Each pair of files, and each pair of sibling directories, that import each other.
fn cycles(modules: &BTreeMap<Module, String>) -> Vec<String> {
    let mut edges = BTreeSet::new();
    for (from, source) in modules {
        for to in paths(from, source, modules).iter().map(|path| definer(path, modules, 0)) {
            let common = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
            if common < from.len().min(to.len()) {
                edges.insert((from[..=common].join("::"), to[..=common].join("::")));
            }
            edges.insert((from.join("::"), to.join("::")));
        }
    }
    let mutual = edges.iter().filter(|(a, b)| a < b && edges.contains(&(b.clone(), a.clone())));
    mutual.map(|(a, b)| format!("crate::{a} and crate::{b}")).collect()
}

#[test]
fn no_two_modules_of_a_crate_import_each_other() {
    let mut found = Vec::new();
    for member in fs::read_dir(repository().join("host")).unwrap().map(|entry| entry.unwrap().path()) {
        let mut modules = BTreeMap::new();
        read_modules(&member.join("src"), &Vec::new(), &mut modules);
        found.extend(cycles(&modules).into_iter().map(|pair| format!("{}: {pair}", member.display())));
    }
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn a_cycle_is_found_through_a_re_export() {
    let check = |b: &str| {
        let sources = [("", "pub use a::A;"), ("a", "use crate::b::B;"), ("b", b), ("c", "")];
        let module = |name: &str| name.split_terminator("::").map(str::to_owned).collect();
        cycles(&sources.into_iter().map(|(name, source)| (module(name), source.to_owned())).collect())
    };
    assert_eq!(check("use crate::{A, c};"), ["crate::a and crate::b"]);
    assert_eq!(check("use crate::c;"), [""; 0]);
}

#[test]
fn the_trusted_core_depends_on_no_wasmtime() {
    let lock = fs::read_to_string(repository().join("Cargo.lock")).unwrap();
    let needs_wasmtime = |name: &str| {
        let (mut pending, mut seen) = (vec![name], BTreeSet::new());
        while let Some(name) = pending.pop() {
            let packages = lock.split("[[package]]").filter(|it| it.contains(&format!("\nname = \"{name}\"\n")));
            let listed =
                packages.flat_map(str::lines).filter_map(|line| line.strip_prefix(" \"")?.split(['"', ' ']).next());
            pending.extend(listed.filter(|name| seen.insert(*name)));
        }
        seen.contains("wasmtime")
    };
    assert_eq!(["toolmoat-core", "toolmoat-component"].map(needs_wasmtime), [false, true]);
}
