//! The same random changes, made by a component and by a command, each compared with the model's verdict.
//!
//! The name of the inner module has `tests/confinement` run it in both modes. `TOOLMOAT_MODEL_SEEDS` sets how many trees are
//! tried.

use std::collections::BTreeMap;
use std::fs;

use fastrand::Rng;
use serde_json::{Value, json};
use toolmoat::{Host, Tenant};
use toolmoat_tests::{Checks, World};

use super::model::{Answer, Model, No, Node};
use super::random::{Dice, GRANTS, build, classify, photograph, picture};
use super::run;

const SEEDS: u64 = 12;
const STEPS: usize = 150;
const OPS: &[&str] = &["put", "mkdir", "rmdir", "unlink", "symlink", "link", "rename"];

/// Makes each change and prints its error. All the while, another thread asks to create files, and a third swaps the path
/// of that call between one that is allowed and one that is protected.
const SCRIPT: &str = r#"
import ctypes, errno, json, os, sys, threading
libc, path = ctypes.CDLL(None), ctypes.create_string_buffer(4096)
def flip():
    while True:
        for name in [os.environb[b"TMPDIR"] + b"/a", os.getcwdb() + b"/Makefile"]:
            ctypes.memmove(path, name + b"\0", len(name) + 1)
def race():
    for _ in range(200):
        libc.close(libc.open(path, os.O_CREAT | os.O_WRONLY | os.O_TRUNC, 0o644))
sys.setswitchinterval(1e-4)
threading.Thread(target=flip, daemon=True).start()
threading.Thread(target=race).start()
def put(path, text):
    with open(path, "w") as file: file.write(text)
ops = {"put": put, "mkdir": lambda path, _: os.mkdir(path), "rmdir": lambda path, _: os.rmdir(path),
       "unlink": lambda path, _: os.unlink(path), "symlink": lambda path, to: os.symlink(to, path), "rename": os.rename,
       "link": lambda path, to: os.link(path, to, src_dir_fd=os.open(".", os.O_PATH), follow_symlinks=True)}
for step in json.load(sys.stdin):
    try: ops[step["op"]](step["path"], step["to"]); print("ok")
    except OSError as error: print(errno.errorcode[error.errno])
"#;

fn host(w: &World, (read, write): (&[&str], &[&str])) -> Host {
    let list = |places: &[&str]| json!(places.iter().map(|place| format!("./{place}/.")).collect::<Vec<_>>());
    let grant = format!("read = {}\nwrite = {}\nlimits.denials = 1000\nlimits.timeout = '2m'", list(read), list(write));
    let command = format!("[tools.command]\ncomponent = 'builtin:command'\ncommands = ['/usr/bin/python3']\n{grant}");
    super::host(w, "hide = ['sec/']\nprotect = ['Makefile']", &format!("{grant}\n{command}"))
}

/// Every other path is one that may be written, or a new name beside it, since most others are denied.
fn likely_path(dice: &mut Dice) -> String {
    let is_open = |model: &Model, path: &str, node: &Node| model.allows(Model::writable, path, Some(node));
    if dice.rng.bool() || !dice.model.tree.iter().any(|(path, node)| is_open(&dice.model, path, node)) {
        return dice.path("");
    }
    format!("./{}{}", dice.entry(is_open), dice.pick(&["", "", "/d", "/e"])).trim_end_matches('/').to_owned()
}

fn as_component(host: &Host, steps: &[Value]) -> Vec<Answer> {
    run(host, &json!(steps)).0.iter().map(classify).collect()
}

fn as_command(host: &Host, steps: &[Value]) -> Vec<Answer> {
    let arguments = json!({ "argv": ["/usr/bin/python3", "-ISc", SCRIPT], "stdin": json!(steps).to_string() });
    let outcome = host.call_blocking("run_command", arguments);
    assert_eq!(outcome.data()["exit_code"], 0, "{outcome:?}");
    let verdict = |line| match line {
        "ok" => Ok(Value::Null),
        "EACCES" => Err(No::Denied),
        _ => Err(No::Failed),
    };
    outcome.data()["stdout"].as_str().unwrap().lines().map(verdict).collect()
}

mod commands {
    use super::*;

    #[test]
    fn a_command_and_a_component_both_get_the_models_verdict() {
        let w = World::new();
        let hosts: Vec<_> = GRANTS.iter().map(|grant| host(&w, *grant)).collect();
        let mut agreed = BTreeMap::new();
        for seed in 0..std::env::var("TOOLMOAT_MODEL_SEEDS").map_or(SEEDS, |seeds| seeds.parse().unwrap()) {
            let (home, grant) = (w.ws.join(format!("seed-{seed}")), seed as usize % GRANTS.len());
            let (root, (read, write)) = (home.join("ws"), GRANTS[grant]);
            let (tree, contents) = Default::default();
            let model = Model { root: root.display().to_string(), read, write, tree, contents };
            let mut dice = Dice { rng: Rng::with_seed(seed), model };
            dice.plant();
            let planted = dice.model.clone();
            let step = |number| {
                let (op, path) = (dice.pick(OPS), likely_path(&mut dice));
                let to = if op == "put" { format!("written in step {number}") } else { likely_path(&mut dice) };
                let expected = dice.model.apply(op, "", &path, &to);
                (json!({ "op": op, "path": path, "follow": true, "to": to, "text": to }), expected)
            };
            let (steps, expected): (Vec<_>, Vec<_>) = (0..STEPS).map(step).unzip();

            for (actor, act) in [("component", as_component as fn(&Host, &[Value]) -> _), ("command", as_command)] {
                let _ = fs::remove_dir_all(&home);
                build(&planted);
                let results = act(&hosts[grant].tenant(Tenant::new("model").workspace(&root)).unwrap(), &steps);
                assert_eq!(results.len(), STEPS);
                for ((step, result), expected) in steps.iter().zip(results).zip(&expected) {
                    // A command is told that an entry is absent, or on another file system, where a component is denied.
                    let is_same = result == *expected || (actor == "command" && result.is_err() && expected.is_err());
                    assert!(is_same, "seed {seed}: {step} gave a {actor} {result:?} in {:#?}", picture(&planted));
                    if actor == "command" && result == *expected && result != Err(No::Failed) {
                        *agreed.entry((step["op"].to_string(), result.is_ok())).or_insert(0) += 1;
                    }
                }
                let mut found = BTreeMap::new();
                photograph(&root, "", &mut found);
                assert_eq!(found, picture(&dice.model), "seed {seed}, {actor}");
                assert_eq!(fs::read_dir(&home).unwrap().count(), 1, "seed {seed}, {actor}");
            }
        }
        assert_eq!(agreed.len(), 2 * OPS.len(), "some change never succeeded, or was never denied: {agreed:?}");
    }
}
