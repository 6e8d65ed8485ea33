//! What hosted registries do beyond a password: token logins, the referrers API, and uploads in one piece.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use serde_json::{Value, json};
use toolmoat_lock::Digest;
use toolmoat_tests::supply::{GREETS, Publisher, foreign};
use toolmoat_tests::{Page, Request, Site};

use super::Operator;
use super::registry::{BUNDLE, INDEX, LOGIN, MANIFEST, Registry, bundle};

/// A real registry behind a login service that lets anyone pull `acme/public`, and `LOGIN` do anything.
fn with_tokens() -> (Registry, Site) {
    let (site, key) = (Site::start(), rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap());
    let issuer = rcgen::CertificateParams::default().self_signed(&key).unwrap();
    let registry = Registry::with_tokens(&format!("{}/token", site.url), &issuer.pem());
    let header = json!({ "alg": "ES256", "x5c": [STANDARD.encode(issuer.der())] });
    let (key, random) = (key.serialize_der(), SystemRandom::new());
    let key = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, &key, &random).unwrap();
    site.answer("/token", move |request| {
        let Some(access) = access(request) else { return Page::new(401, "wrong password") };
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
        let claims = json!({ "iss": "tests", "aud": "tests", "nbf": now - 60, "exp": now + 600, "access": [access] });
        let signed = [&header, &claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let signature = URL_SAFE_NO_PAD.encode(key.sign(&random, signed.as_bytes()).unwrap());
        Page::new(200, json!({ "token": format!("{signed}.{signature}") }).to_string())
    });
    (registry, site)
}

fn access(request: &Request) -> Option<Value> {
    let query: HashMap<_, _> = url::form_urlencoded::parse(request.path.split_once('?')?.1.as_bytes()).collect();
    let (name, asked) = query["scope"].strip_prefix("repository:")?.split_once(':')?;
    let actions = match request.headers.get("authorization") {
        Some(login) if *login == format!("Basic {}", STANDARD.encode(LOGIN)) => asked.split(',').collect(),
        Some(_) => return None,
        None if name == "acme/public" => vec!["pull"],
        None => Vec::new(),
    };
    Some(json!({ "type": "repository", "name": name, "actions": actions }))
}

#[test]
fn a_token_login_reaches_what_the_login_service_allows() {
    let ((registry, _site), operator) = (with_tokens(), Operator::new());
    let [public, private] = ["public", "private"].map(|name| format!("oci://{}/acme/{name}:1", registry.address));
    operator.put("greeter.wasm", foreign(GREETS));
    operator.run(&format!("push greeter.wasm {public}")).exits(1).says("wants a login");
    operator.put("docker/config.json", registry.config("tester:wrong"));
    operator.run(&format!("push greeter.wasm {public}")).exits(1).says("refused your login");
    operator.put("docker/config.json", registry.config(LOGIN));
    for reference in [&public, &private] {
        operator.run(&format!("push greeter.wasm {reference}")).exits(0);
    }
    operator.run(&format!("inspect {private}")).exits(0).says(GREETS);

    let stranger = Operator::new();
    stranger.run(&format!("add {private} --yes")).exits(1).says("wants a login");
    stranger.run(&format!("add {public} --yes")).exits(0);
    stranger.can_greet();
}

#[test]
fn a_signature_is_found_through_the_referrers_api() {
    let (site, operator, acme) = (Site::start(), Operator::new(), Publisher::default());
    let store = |route: &str, media_type: &str, bytes: &[u8]| {
        site.page(&format!("/v2/a/{route}/{}", Digest::of(bytes)), Page::new(200, bytes));
        json!({ "mediaType": media_type, "digest": Digest::of(bytes), "size": bytes.len() })
    };
    let image = |media_type: &str, bytes: &[u8]| {
        let (config, layer) = (store("blobs", "application/json", b"{}"), store("blobs", media_type, bytes));
        json!({ "schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": [layer] }).to_string()
    };
    let manifest = image("application/wasm", &foreign(GREETS));
    let digest = Digest::of(manifest.as_bytes());
    site.page("/v2/a/manifests/1", Page::new(200, manifest));
    let absent = json!({ "errors": [{ "code": "MANIFEST_UNKNOWN", "message": "" }] }).to_string();
    site.page(&format!("/v2/a/manifests/sha256-{}.sig", digest.hex()), Page::new(404, absent));
    operator.put("acme.pub", acme.public_key());

    let add = |signers: &[&Publisher]| {
        let refer = |signer| store("manifests", MANIFEST, image(BUNDLE, bundle(signer, &digest).as_bytes()).as_bytes());
        let holders: Vec<_> = signers.iter().copied().map(refer).collect();
        let index = json!({ "schemaVersion": 2, "mediaType": INDEX, "manifests": holders });
        let first = Page::new(200, json!({ "manifests": [] }).to_string());
        site.page(&format!("/v2/a/referrers/{digest}"), first.header("Link", "</v2/a/page-2>; rel=\"next\""));
        site.page("/v2/a/page-2", Page::new(200, index.to_string()));
        operator.run(&format!("add oci://127.0.0.1:{}/a:1 --plain-http --yes --signed-by acme.pub", site.port))
    };
    add(&[]).exits(2).says("has no signature");
    add(&[&Publisher::default()]).exits(2).says("has no valid signature");
    add(&[&Publisher::default(), &acme]).exits(0).says("signed by");
    operator.can_greet();
}

#[test]
fn a_registry_that_takes_no_chunks_gets_one_request_and_a_slow_push_shows_progress() {
    let (operator, site, component) = (Operator::new(), Site::start(), foreign(GREETS));
    operator.put("greeter.wasm", &component);
    site.page("/v2/a/blobs/uploads/", Page::new(202, "").header("Location", "/upload"));
    let stored = || Page::new(201, "").header("Location", "/stored");
    site.answer("/upload", move |request| if request.method == "PUT" { stored() } else { Page::new(405, "no chunks") });
    let manifest = Mutex::new(Vec::new());
    site.answer("/v2/a/manifests/1", move |request| {
        if request.method != "PUT" {
            return Page::new(200, manifest.lock().unwrap().clone());
        }
        *manifest.lock().unwrap() = request.body.clone();
        std::thread::sleep(Duration::from_secs(3));
        stored()
    });
    let ran = operator.run(&format!("push greeter.wasm oci://127.0.0.1:{}/a:1 --plain-http", site.port));
    ran.exits(0).says("/a@sha256:").says(" s] pushing 127.0.0.1");
    assert!(site.requests().iter().any(|request| request.method == "PUT" && request.body == component));
}

#[test]
fn a_token_or_an_address_that_cannot_be_sent_is_an_error() {
    const MALFORMED: &str = "a token or an address that cannot be sent";
    let (operator, site) = (Operator::new(), Site::start());
    operator.put("greeter.wasm", foreign(GREETS));
    site.page("/v2/", Page::new(401, "").header("WWW-Authenticate", &format!("Bearer realm=\"{}/login\"", site.url)));
    site.page("/v2/a/manifests/1", Page::new(200, "{}"));
    site.page("/upload", Page::new(500, "the disk is full"));
    for (command, pull, push, upload, says) in [
        ("inspect", "one\ntwo", "one", "/upload", MALFORMED),
        ("inspect", "one", "one", "/upload", "not a WebAssembly artifact"),
        ("push greeter.wasm", "one", "one\ntwo", "/upload", MALFORMED),
        ("push greeter.wasm", "one", "one", "nowhere", MALFORMED),
        ("push greeter.wasm", "one", "one", "/upload", "the disk is full"),
    ] {
        let token = move |request: &Request| if request.path.contains("push") { push } else { pull };
        site.answer("/login", move |request| Page::new(200, json!({ "token": token(request) }).to_string()));
        // A wrong status makes the client start again with a whole upload, whose address it parses.
        let again = AtomicBool::new(false);
        let status = move || if again.swap(true, Ordering::SeqCst) { 202 } else { 201 };
        site.answer("/v2/a/blobs/uploads/", move |_| Page::new(status(), "").header("Location", upload));
        let ran = operator.run(&format!("{command} oci://127.0.0.1:{}/a:1 --plain-http", site.port));
        assert!(!ran.exits(1).says(says).stderr.contains("panicked"), "{}", ran.stderr);
    }
}

/// Puts the component on `site` as `a`, and returns its manifest.
fn hosted_manifest(site: &Site) -> String {
    let component = foreign(GREETS);
    let layer = json!({ "mediaType": "application/wasm", "digest": Digest::of(&component), "size": component.len() });
    site.page(&format!("/v2/a/blobs/{}", Digest::of(&component)), Page::new(200, component));
    json!({ "schemaVersion": 2, "mediaType": MANIFEST, "config": layer, "layers": [layer] }).to_string()
}

#[test]
fn an_identity_token_answers_a_challenge_that_comes_only_with_the_manifest() {
    let (site, operator) = (Site::start(), Operator::new());
    let (manifest, challenge) = (hosted_manifest(&site), format!("Bearer realm=\"{}/login\",service=\"s\"", site.url));
    site.answer("/v2/a/manifests/1", move |request| match request.headers.get("authorization") {
        Some(token) if token == "Bearer short" => Page::new(200, manifest.clone()),
        _ => Page::new(401, "").header("WWW-Authenticate", &challenge),
    });
    site.answer("/login", |request| match request.body.ends_with(b"&refresh_token=right") {
        true => Page::new(200, json!({ "access_token": "short" }).to_string()),
        false => Page::new(401, ""),
    });
    let registry = format!("127.0.0.1:{}", site.port);
    for (token, code, says) in [("wrong", 1, "refused your login"), ("right", 0, GREETS)] {
        operator.put("docker/config.json", json!({ "auths": { &registry: { "identitytoken": token } } }).to_string());
        operator.run(&format!("inspect oci://{registry}/a:1 --plain-http")).exits(code).says(says);
    }
}

#[test]
fn a_busy_registry_is_waited_for_and_an_index_over_one_component_is_opened() {
    let (site, operator) = (Site::start(), Operator::new());
    let manifest = hosted_manifest(&site);
    let entry = json!({ "mediaType": MANIFEST, "digest": Digest::of(manifest.as_bytes()), "size": manifest.len() });
    site.page(&format!("/v2/a/manifests/{}", Digest::of(manifest.as_bytes())), Page::new(200, manifest));
    let index = |entries: Value| json!({ "schemaVersion": 2, "mediaType": INDEX, "manifests": entries }).to_string();
    site.page("/v2/a/manifests/two", Page::new(200, index(json!([entry, entry]))));
    site.page("/v2/a/manifests/later", Page::new(429, "").header("Retry-After", "3600"));
    let (one, asked) = (index(json!([entry])), AtomicBool::new(false));
    site.answer("/v2/a/manifests/one", move |_| match asked.swap(true, Ordering::SeqCst) {
        true => Page::new(200, one.clone()),
        false => Page::new(429, "").header("Retry-After", "0"),
    });
    for (tag, code, says) in [("one", 0, GREETS), ("two", 1, "not a WebAssembly"), ("later", 1, "again in 3600 s")] {
        operator.run(&format!("inspect oci://127.0.0.1:{}/a:{tag} --plain-http", site.port)).exits(code).says(says);
    }
}

#[test]
fn a_registry_on_loopback_needs_no_system_roots() {
    let (site, operator) = (Site::start(), Operator::new());
    site.page("/v2/a/manifests/1", Page::new(200, hosted_manifest(&site)));
    operator.put("no-roots/empty.pem", "");
    let (mut command, home) = (operator.world.command(), &operator.world.home);
    command.env("SSL_CERT_FILE", home.join("no-roots/empty.pem")).env("SSL_CERT_DIR", home.join("no-roots"));
    command.env("XDG_CACHE_HOME", home.join("cache")).env("DOCKER_CONFIG", home.join("docker"));
    let output =
        command.args(["inspect", &format!("oci://127.0.0.1:{}/a:1", site.port), "--plain-http"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}
