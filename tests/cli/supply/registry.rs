//! A real registry on loopback, which asks for a password or a token.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use tempfile::TempDir;
use toolmoat_lock::Digest;
use toolmoat_tests::supply::Publisher;
use toolmoat_tests::{eventually, tool_path};

pub const LOGIN: &str = "tester:letmein";
/// That password under bcrypt at its lowest cost, as `htpasswd` writes it.
const HTPASSWD: [&str; 2] = ["tester:$2b$04$", "/LijOzRG5GoOokBVvBCwXeHEjVGaqeE8VaDkXyXXWI2YdegvANMKC\n"];
const CONFIG: &str = "\
version: 0.1
storage: { filesystem: { rootdirectory: data } }
http: { addr: '127.0.0.1:0' }
";
pub const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
pub const INDEX: &str = "application/vnd.oci.image.index.v1+json";
pub const BUNDLE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";

/// A signature of `manifest`, as cosign 3 writes it.
pub fn bundle(publisher: &Publisher, manifest: &Digest) -> String {
    let subject = json!([{ "digest": { "sha256": manifest.hex() } }]);
    let statement = json!({ "subject": subject, "predicateType": "https://sigstore.dev/cosign/sign/v1" }).to_string();
    let signed = format!("DSSEv1 28 application/vnd.in-toto+json {} {statement}", statement.len());
    let signatures = json!([{ "sig": publisher.sign(signed.as_bytes()) }]);
    json!({ "dsseEnvelope": { "payload": STANDARD.encode(statement), "signatures": signatures } }).to_string()
}

/// Stops when it is dropped.
pub struct Registry {
    pub address: String,
    process: Child,
    dir: TempDir,
}

impl Registry {
    pub fn start() -> Self {
        Self::with("htpasswd: { realm: tests, path: trusted }", &HTPASSWD.concat())
    }

    /// One that sends clients to the login service at `realm`, whose tokens carry `certificate`.
    pub fn with_tokens(realm: &str, certificate: &str) -> Self {
        Self::with(
            &format!("token: {{ realm: '{realm}', service: tests, issuer: tests, rootcertbundle: trusted }}"),
            certificate,
        )
    }

    fn with(auth: &str, trusted: &str) -> Self {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join("config.yml"), format!("{CONFIG}auth: {{ {auth} }}\n")).unwrap();
        fs::write(dir.path().join("trusted"), trusted).unwrap();
        let log = File::create(dir.path().join("log")).unwrap();
        let mut command = Command::new(tool_path("docker-registry"));
        command
            .args(["serve", "config.yml"])
            .env_clear()
            .current_dir(&dir)
            .stdout(log.try_clone().unwrap())
            .stderr(log);
        let mut registry = Self { address: String::new(), process: command.spawn().unwrap(), dir };
        let log = || fs::read_to_string(registry.dir.path().join("log")).unwrap();
        let address = || Some(log().split_once("listening on ")?.1.split_once('"')?.0.to_owned());
        assert!(eventually(|| address().is_some()), "{}", log());
        registry.address = address().unwrap();
        registry
    }

    /// Docker's `config.json` after a login.
    pub fn config(&self, login: &str) -> String {
        json!({ "auths": { &self.address: { "auth": STANDARD.encode(login) } } }).to_string()
    }

    /// Where the registry keeps a blob or a manifest.
    pub fn file(&self, digest: &Digest) -> PathBuf {
        let hex = digest.hex();
        self.dir.path().join(format!("data/docker/registry/v2/blobs/sha256/{}/{hex}/data", &hex[..2]))
    }

    /// Stores a blob in the repository `acme/greeter`, and returns its descriptor.
    pub fn blob(&self, media_type: &str, bytes: &[u8]) -> Value {
        let (started, digest) = (self.send("POST", "blobs/uploads/", "text/plain", b""), Digest::of(bytes));
        let upload = started.split_once("/greeter/").unwrap().1.lines().next().unwrap();
        self.send("PUT", &format!("{upload}&digest={digest}"), "application/octet-stream", bytes);
        json!({ "mediaType": media_type, "digest": digest, "size": bytes.len() })
    }

    /// Tags a manifest with one layer, and returns its descriptor.
    pub fn image(&self, tag: &str, layer: Value) -> Value {
        let config = self.blob("application/vnd.oci.empty.v1+json", b"{}");
        self.tag(tag, &json!({ "schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": [layer] }))
    }

    pub fn tag(&self, tag: &str, manifest: &Value) -> Value {
        let (text, media_type) = (manifest.to_string(), manifest["mediaType"].as_str().unwrap());
        self.send("PUT", &format!("manifests/{tag}"), media_type, text.as_bytes());
        json!({ "mediaType": media_type, "digest": Digest::of(text.as_bytes()), "size": text.len() })
    }

    fn send(&self, method: &str, path: &str, media_type: &str, body: &[u8]) -> String {
        let (address, login, length) = (&self.address, STANDARD.encode(LOGIN), body.len());
        let head = format!(
            "{method} /v2/acme/greeter/{path} HTTP/1.0\r\nHost: {address}\r\nAuthorization: Basic {login}\r\n\
             Content-Type: {media_type}\r\nContent-Length: {length}\r\n\r\n"
        );
        let (mut stream, mut response) = (TcpStream::connect(address).unwrap(), String::new());
        stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        stream.read_to_string(&mut response).unwrap();
        assert!(response.starts_with("HTTP/1.0 20"), "{response}");
        response
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
