//! The manifests that ship beside the built-in components. `TOOLMOAT_BLESS=1` writes them anew.

use std::{env, fs};

use serde_json::{Value, json};
use toolmoat_component::{Binary, Cache, Component};
use toolmoat_tests::{cache_dir, repository};

#[test]
fn each_shipped_manifest_is_what_its_component_says() {
    let cache = Cache::open(Some(cache_dir().join("toolmoat")));
    for name in ["files", "command", "http"] {
        let path = repository().join(format!("host/component/builtin/{name}.json"));
        let binary = Binary::file(&path.with_extension("wasm"), &cache).unwrap();
        let said = json!({ "digest": binary.digest(), "manifest": Component::describe(&binary, &cache).unwrap() });
        if env::var_os("TOOLMOAT_BLESS").is_some() {
            fs::write(&path, format!("{said:#}\n")).unwrap();
        }
        let shipped: Value = fs::read_to_string(&path).unwrap().parse().unwrap();
        assert!(shipped == said, "{path:?} is out of date; run this test with TOOLMOAT_BLESS=1, and commit the file");
    }
}
