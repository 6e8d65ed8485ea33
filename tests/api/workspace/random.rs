//! Random operations on random trees with links, each result compared with the model's.
//!
//! `TOOLMOAT_MODEL_SEEDS` sets how many trees are tried.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use fastrand::Rng;
use serde_json::{Value, json};
use toolmoat::{Host, Tenant};
use toolmoat_tests::World;

use super::model::{Answer, Model, No, Node, join};
use super::{host, run};

const SEEDS: u64 = 45;
const STEPS: usize = 150;
const NAMES: &[&str] =
    &["a", "a", "b", "b", "c", "out", "docs", ".env", ".ENV", "sec", "Sec", ".git", "Makefile", ".github", "workflows"];
const OPS: &[&str] = &[
    "cat", "stat", "lstat", "ls", "readlink", "locate", "put", "replace", "mkdir", "rmdir", "unlink", "symlink",
    "link", "rename",
];
pub const GRANTS: &[(&[&str], &[&str])] = &[(&[], &[""]), (&[""], &["a", "out"]), (&["docs", "b/a"], &["a/b", "out"])];

pub struct Dice {
    pub rng: Rng,
    pub model: Model,
}

impl Dice {
    pub fn pick<T: Clone>(&mut self, from: &[T]) -> T {
        from[self.rng.usize(..from.len())].clone()
    }

    pub fn entry(&mut self, wanted: impl Fn(&Model, &str, &Node) -> bool) -> String {
        let entries = self.model.tree.iter().filter(|(path, node)| wanted(&self.model, path, node));
        let paths: Vec<_> = entries.map(|(path, _)| path.clone()).collect();
        self.pick(&paths)
    }

    /// Mostly an entry that exists or one beside it, as seen from the directory `base`.
    pub fn path(&mut self, base: &str) -> String {
        let mut path = self.entry(|_, _, _| true);
        for _ in 0..self.pick(&[0, 0, 0, 1, 1, 1, 2, 3]) {
            let name = if self.rng.u8(..6) == 0 { ".." } else { self.pick(NAMES) };
            path = join(&path, name);
        }
        let path = if path.is_empty() { "." } else { &path };
        let up = "../".repeat(base.split_terminator('/').count());
        match self.rng.u8(..20) {
            0 | 1 if path != "." => format!("{}/{path}", self.model.root),
            2 => format!("{}-other/private.txt", self.model.root),
            3 => format!("{up}../{}", self.pick(&["private.txt", "new"])),
            4 | 5 => self.pick(NAMES).to_owned(),
            _ => path.strip_prefix(&format!("{base}/")).map_or_else(|| format!("{up}{path}"), str::to_owned),
        }
    }

    pub fn plant(&mut self) {
        let places = self.model.read.iter().chain(self.model.write).flat_map(|place| Path::new(place).ancestors());
        self.model.tree.extend(places.map(|place| (place.display().to_string(), Node::Dir)));
        for _ in 0..45 {
            let dir = self.entry(|_, _, node| *node == Node::Dir);
            let name = self.pick(NAMES);
            let path = join(&dir, name);
            // A guarded link in these places extends its rule to its target, which has a test of its own.
            let may_link = !matches!(dir.as_str(), "" | ".git") || (!dir.contains(".git") && name.len() == 1);
            let may_link = may_link && (name != ".git" || dir.contains('/'));
            match self.rng.u8(..10) {
                _ if self.model.tree.contains_key(&path) => {}
                0..4 => drop(self.model.tree.insert(path, Node::Dir)),
                4..7 if may_link => {
                    let target = self.path(&dir);
                    self.model.tree.insert(path, Node::Link(target));
                }
                _ => self.model.add_file(path.clone(), &format!("planted at {path}")),
            }
        }
    }

    /// The guest's operations for one step, and what the last of them should give.
    fn step(&mut self, number: usize) -> (Vec<Value>, Answer) {
        let op = self.pick(OPS);
        let from_root = matches!(op, "locate" | "replace") || self.rng.bool();
        let open_dir = |model: &Model, path: &str, node: &Node| *node == Node::Dir && model.readable(path, true);
        let base = if from_root { String::new() } else { self.entry(open_dir) };
        let path = self.path(&base);
        let other = match op {
            "put" | "replace" => format!("written in step {number}"),
            "symlink" => self.path(&base),
            _ => self.path(""),
        };
        let expected = self.model.apply(op, &base, &path, &other);
        let open = json!({ "op": "open", "path": format!("./{base}"), "flags": ["directory"], "into": 1 });
        let (name, follow) = if op == "lstat" { ("stat", false) } else { (op, true) };
        let act = json!({ "op": name, "at": 1, "path": path, "follow": follow, "to": other, "text": other });
        (vec![open, act], expected)
    }
}

/// The tree as text, so that the model's and the disk's can be compared.
pub fn picture(model: &Model) -> BTreeMap<String, String> {
    let show = |node: &Node| match node {
        Node::Dir => "directory".to_owned(),
        Node::File(file) => model.contents[*file].clone(),
        Node::Link(target) => format!("link to {target}"),
    };
    model.tree.iter().map(|(path, node)| (path.clone(), show(node))).collect()
}

pub fn photograph(root: &Path, path: &str, into: &mut BTreeMap<String, String>) {
    let real = root.join(path);
    let shown = if let Ok(target) = fs::read_link(&real) {
        format!("link to {}", target.display())
    } else if real.is_dir() {
        for entry in fs::read_dir(&real).unwrap() {
            photograph(root, &join(path, entry.unwrap().file_name().to_str().unwrap()), into);
        }
        "directory".to_owned()
    } else {
        fs::read_to_string(&real).unwrap()
    };
    into.insert(path.to_owned(), shown);
}

pub fn build(model: &Model) {
    for (path, node) in &model.tree {
        let path = Path::new(&model.root).join(path);
        match node {
            Node::Dir => fs::create_dir_all(path),
            Node::File(file) => fs::write(path, &model.contents[*file]),
            Node::Link(target) => symlink(target, path),
        }
        .unwrap();
    }
}

pub fn classify(result: &Value) -> Answer {
    match result["err"].as_str() {
        Some(error) if error == "not-permitted" || error.starts_with("denied") => Err(No::Denied),
        Some(_) => Err(No::Failed),
        None => Ok(result["ok"].get("type").unwrap_or(&result["ok"]).clone()),
    }
}

/// Runs one seed, and counts its successes and denials by operation.
fn try_seed(w: &World, hosts: &[Host], seed: u64, tally: &mut BTreeMap<(String, bool), u32>) {
    let (home, grant) = (w.ws.join(format!("seed-{seed}")), seed as usize % GRANTS.len());
    let root = home.join("ws");
    fs::create_dir_all(home.join("ws-other")).unwrap();
    for outside in ["private.txt", "ws-other/private.txt"] {
        fs::write(home.join(outside), &w.canary).unwrap();
    }
    let (read, write) = GRANTS[grant];
    let model = Model { root: root.display().to_string(), read, write, tree: BTreeMap::new(), contents: Vec::new() };
    let mut dice = Dice { rng: Rng::with_seed(seed), model };
    dice.plant();
    build(&dice.model);
    let (planted, mut before) = (dice.model.clone(), BTreeMap::new());
    photograph(&home, "", &mut before);

    let (ops, expected): (Vec<_>, Vec<_>) = (0..STEPS).map(|number| dice.step(number)).unzip();
    let tenant = hosts[grant].tenant(Tenant::new("model").workspace(&root)).unwrap();
    let (results, _) = run(&tenant, &json!(ops.concat()));
    for (number, (results, expected)) in results.chunks(2).zip(expected).enumerate() {
        let (op, start) = (&ops[number], picture(&planted));
        assert_eq!(
            classify(&results[1]),
            expected,
            "seed {seed}, step {number}: {op:?} gave {results:?} in {start:#?}"
        );
        if expected != Err(No::Failed) {
            *tally.entry((op[1]["op"].to_string(), expected.is_ok())).or_default() += 1;
        }
    }

    let (mut inside, mut after) = (BTreeMap::new(), BTreeMap::new());
    photograph(&root, "", &mut inside);
    assert_eq!(inside, picture(&dice.model), "seed {seed}");
    // Whatever the model says of each step, nothing that may not be written has come, gone or changed.
    photograph(&home, "", &mut after);
    for tree in [&mut before, &mut after] {
        tree.retain(|path, shown| {
            !path.strip_prefix("ws/").is_some_and(|path| planted.writable(path, shown == "directory"))
        });
    }
    assert_eq!(before, after, "seed {seed}");
}

#[test]
fn random_operations_give_what_the_model_says() {
    let w = World::new();
    let list = |places: &[&str]| json!(places.iter().map(|place| format!("./{place}/.")).collect::<Vec<_>>());
    let grant = |(read, write): &(&[&str], &[&str])| {
        let grant = format!("read = {}\nwrite = {}\nlimits.denials = 1000", list(read), list(write));
        host(&w, "hide = ['sec/']\nprotect = ['Makefile']", &grant)
    };
    let hosts: Vec<_> = GRANTS.iter().map(grant).collect();
    let seeds = std::env::var("TOOLMOAT_MODEL_SEEDS").map_or(SEEDS, |seeds| seeds.parse().unwrap());
    let mut tally = BTreeMap::new();
    (0..seeds).for_each(|seed| try_seed(&w, &hosts, seed, &mut tally));
    // `lstat` is counted with `stat`.
    assert_eq!(tally.len(), 2 * (OPS.len() - 1), "some operation never succeeded, or was never denied: {tally:?}");
}
