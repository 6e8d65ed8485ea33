//! Components in a registry.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use toolmoat_lock::Digest;
use toolmoat_tests::supply::{GREETS, Publisher, foreign};

use super::Operator;
use super::registry::{BUNDLE, INDEX, LOGIN, Registry, bundle};

/// A registry, and the reference of its one component.
struct Published {
    registry: Registry,
    reference: String,
    manifest: Digest,
}

impl Published {
    fn new() -> Self {
        let registry = Registry::start();
        let reference = format!("oci://{}/acme/greeter:1", registry.address);
        let mut published = Self { registry, reference, manifest: Digest::of(b"") };
        published.push(GREETS);
        published
    }

    fn operator(&self) -> Operator {
        let operator = Operator::new();
        operator.put("docker/config.json", self.registry.config(LOGIN));
        operator
    }

    fn push(&mut self, greets: &str) {
        let author = self.operator();
        author.put("greeter.wasm", foreign(greets));
        let pushed = author.run(&format!("push greeter.wasm {} --json", self.reference)).exits(0).json();
        self.manifest = serde_json::from_value(pushed["manifest"].clone()).unwrap();
    }

    fn add(&self) -> String {
        format!("add {} --yes", self.reference)
    }

    /// Attaches a signature of `manifest` to the current one, as cosign 3 does.
    fn attach_bundle(&self, publisher: &Publisher, manifest: &Digest) {
        let holder = self.registry.image("bundle", self.registry.blob(BUNDLE, bundle(publisher, manifest).as_bytes()));
        let referrers = json!({ "schemaVersion": 2, "mediaType": INDEX, "manifests": [holder] });
        self.registry.tag(&format!("sha256-{}", self.manifest.hex()), &referrers);
    }

    /// The same, as cosign 2 does.
    fn attach_claim(&self, publisher: &Publisher, manifest: &Digest) {
        let critical =
            json!({ "type": "cosign container image signature", "image": { "docker-manifest-digest": manifest } });
        let claim = json!({ "critical": critical }).to_string();
        let mut layer = self.registry.blob("application/vnd.dev.cosign.simplesigning.v1+json", claim.as_bytes());
        layer["annotations"] = json!({ "dev.cosignproject.cosign/signature": publisher.sign(claim.as_bytes()) });
        self.registry.image(&format!("sha256-{}.sig", self.manifest.hex()), layer);
    }
}

#[test]
fn a_pushed_component_is_added_and_then_runs_with_no_registry() {
    let mut published = Published::new();
    let first = published.manifest.clone();
    published.push(GREETS);
    assert_eq!(published.manifest, first);
    let manifest: Value = fs::read_to_string(published.registry.file(&first)).unwrap().parse().unwrap();
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    assert_eq!(manifest["layers"][0]["mediaType"], "application/wasm");
    assert_eq!(manifest["layers"][0]["digest"], json!(Digest::of(&foreign(GREETS))));

    let operator = published.operator();
    operator.run(&format!("inspect {}", published.reference)).exits(0).says(first.as_str());
    operator.run(&format!("inspect oci://{}/acme/greeter@{first}", published.registry.address)).exits(0).says(GREETS);
    operator.run(&published.add()).exits(0);
    drop(published);
    operator.can_greet();
    operator.run("lock --fetch").exits(0);
}

#[test]
fn the_registry_needs_the_right_login() {
    let published = Published::new();
    let operator = Operator::new();
    operator.put("greeter.wasm", foreign(GREETS));
    let (push, before) = (format!("push greeter.wasm {}", published.reference), operator.state());
    for line in [&push, &published.add()] {
        operator.put("docker/config.json", "{}");
        operator.run(line).exits(1).says("wants a login").says("docker login 127.0.0.1:");
        operator.put("docker/config.json", published.registry.config("tester:wrong"));
        operator.run(line).exits(1).says("refused your login");
        operator.put("docker/config.json", "{ nonsense");
        operator.run(line).exits(1).says("not a valid Docker configuration");
    }
    assert_eq!(operator.state(), before);
    operator.put("docker/config.json", format!("\u{feff}{}", published.registry.config(LOGIN)));
    operator.run(&push).exits(0).says(&format!("/acme/greeter@{}", published.manifest));
}

#[test]
fn a_credential_helper_gives_the_login_and_is_never_quoted() {
    let (published, operator) = (Published::new(), Operator::new());
    let (user, password) = LOGIN.split_once(':').unwrap();
    let helper = |code: u8| {
        let answer = json!({ "Username": user, "Secret": password });
        operator
            .put("bin/docker-credential-test", format!("#!/bin/sh\ncat >/dev/null\necho '{answer}'\nexit {code}\n"));
        let path = operator.world.home.join("bin/docker-credential-test");
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        operator.run(&published.add())
    };
    operator.put("docker/config.json", r#"{ "credsStore": "test" }"#);
    assert!(!helper(1).exits(1).says("its helper").stderr.contains(password));
    helper(0).exits(0);
}

#[test]
fn a_moved_tag_changes_nothing_until_it_is_accepted() {
    let mut published = Published::new();
    let operator = published.operator();
    operator.run(&published.add()).exits(0);
    let before = operator.state();
    published.push("Greets anyone.");

    operator.run("lock").exits(1).says("its tag has moved").says("+ Greets anyone.");
    operator.run("lock --check").exits(1);
    assert_eq!(operator.state(), before);
    operator.run("tools").exits(0).says(GREETS);

    let colleague = published.operator();
    ["toolmoat.toml", "toolmoat.lock"].iter().for_each(|name| colleague.put(name, operator.text(name)));
    colleague.run("tools").exits(2).says("run `toolmoat lock --fetch`");
    colleague.run("lock --fetch").exits(0);
    colleague.run("tools").exits(0).says(GREETS);

    operator.run("lock --yes").exits(0);
    operator.run("tools").exits(0).says("Greets anyone.");
}

#[test]
fn corrupt_data_is_refused_in_the_registry_and_in_the_store() {
    let (published, good) = (Published::new(), foreign(GREETS));
    let (operator, digest) = (published.operator(), Digest::of(&good));
    let (before, blob) = (operator.state(), published.registry.file(&digest));
    for bad in [foreign("Greets SOMEONE."), [&good[..], b"more"].concat(), good[..1000].to_vec()] {
        fs::write(&blob, bad).unwrap();
        operator.run(&published.add()).exits(1).says("corrupt data");
        assert_eq!(operator.state(), before);
    }
    fs::write(&blob, &good).unwrap();
    operator.run(&published.add()).exits(0);

    operator.put(&format!("cache/toolmoat/pulled/{}.wasm", digest.hex()), foreign("Greets anyone."));
    operator.run("tools").exits(2).says("no intact copy");
    let manifest = published.registry.file(&published.manifest);
    let text = fs::read_to_string(&manifest).unwrap();
    fs::write(&manifest, format!("{text} ")).unwrap();
    operator.run("lock --fetch").exits(1).says("corrupt data");
    fs::write(&manifest, text).unwrap();
    operator.run("lock --fetch").exits(0);
    operator.can_greet();
}

#[test]
fn only_a_signature_by_the_named_key_of_this_manifest_will_do() {
    for attach in [Published::attach_bundle, Published::attach_claim] {
        let (published, acme) = (Published::new(), Publisher::default());
        let (operator, add) = (published.operator(), format!("{} --signed-by acme.pub", published.add()));
        operator.put("acme.pub", acme.public_key());
        let before = operator.state();
        operator.run(&add).exits(2).says("has no signature");
        attach(&published, &Publisher::default(), &published.manifest);
        operator.run(&add).exits(2).says("has no valid signature");
        attach(&published, &acme, &Digest::of(b"another manifest"));
        operator.run(&add).exits(2).says("has no valid signature");
        assert_eq!(operator.state(), before);

        attach(&published, &acme, &published.manifest);
        operator.run(&add).exits(0).says("signed by");
        drop(published);
        operator.can_greet();
        operator.put("acme.pub", Publisher::default().public_key());
        operator.run("tools").exits(2).says("has no valid signature");
    }
}

#[test]
fn what_is_no_component_is_neither_pulled_nor_pushed() {
    let published = Published::new();
    let (operator, registry) = (published.operator(), &published.registry);
    let at = |tag: &str| format!("oci://{}/acme/greeter:{tag}", registry.address);
    registry.image("image", registry.blob("application/vnd.oci.image.layer.v1.tar+gzip", b"a layer"));
    registry.image("module", registry.blob("application/wasm", b"\0asm\x01\0\0\0"));
    let mut huge = registry.blob("application/wasm", b"said to be huge");
    huge["size"] = json!(1u64 << 40);
    registry.image("huge", huge);
    operator.run(&format!("inspect {}", at("image"))).exits(1).says("not a WebAssembly artifact");
    operator.run(&format!("inspect {}", at("module"))).exits(2).says(":module\": it is a core module");
    operator.run(&format!("inspect {}", at("huge"))).exits(1).says("too large");
    operator.run(&format!("push toolmoat.toml {}", at("text"))).exits(2).says("not WebAssembly");
    operator.run(&format!("inspect {}", at("text"))).exits(1).says("does not have it");
}
