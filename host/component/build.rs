//! Works out the digests of the built-in components, so that no process has to hash them when it starts.
#![expect(clippy::disallowed_methods, reason = "a build script reads its own package")]

use std::fmt::Write;
use std::{env, fs};

use sha2::{Digest, Sha256};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=builtin");
    let (mut source, out) = (String::new(), env::var("OUT_DIR")?);
    for name in ["files", "command", "http"] {
        let path = format!("{}/builtin/{name}.wasm", env::var("CARGO_MANIFEST_DIR")?);
        let bytes = fs::read(&path).map_err(|error| format!("cannot read {path}: {error}; run guest-tools/build"))?;
        // A copy is embedded, so that the digest is always that of the bytes, even after the checkout has moved.
        fs::write(format!("{out}/{name}.wasm"), &bytes)?;
        let (digest, bytes) = (hex::encode(Sha256::digest(bytes)), format!("include_bytes!(\"{name}.wasm\")"));
        writeln!(source, "static {}: (&str, &[u8]) = (\"sha256:{digest}\", {bytes});", name.to_uppercase())?;
    }
    Ok(fs::write(format!("{out}/builtin.rs"), source)?)
}
