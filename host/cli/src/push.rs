//! `toolmoat push`: publishes a component to an OCI registry.

use std::path::PathBuf;

use serde_json::json;
use toolmoat_component::verify;
use toolmoat_policy::Source;

use crate::supply::registry::{self, Access, Repository, SCHEME};
use crate::supply::{Loader, report};
use crate::{Exit, Failure, Global, output};

/// Publish a component to an OCI registry, and print its reference by digest
#[derive(clap::Args)]
#[command(after_help = "The login is the one that `docker login` saved.

Examples:
  toolmoat push weather.wasm oci://ghcr.io/acme/weather:1.0")]
pub struct Args {
    /// The .wasm file
    file: PathBuf,
    /// oci://REGISTRY/NAME:TAG
    reference: String,
    #[command(flatten)]
    access: Access,
}

pub fn run(args: Args, global: &Global) -> Result<Exit, Failure> {
    let reference = args.reference.strip_prefix(SCHEME).unwrap_or(&args.reference);
    if registry::parse(reference)?.digest().is_some() {
        return Err(Failure::usage("a push makes its own digest; name a tag, such as :1.0"));
    }
    let loader = Loader::new(args.access);
    // What no host could load is not published.
    let candidate = loader.load(&Source::File(args.file), None, None)?;
    report::warn_of_invisible(&verify::tools(candidate.component.manifest()));
    let (bytes, imports) = (candidate.binary.bytes()?, &candidate.component.manifest().imports);
    let pushed = Repository::open(reference, loader.access())?.push(&bytes, imports)?;
    let by_digest = format!("{SCHEME}{pushed}");
    if global.json {
        output::json(
            &json!({ "reference": by_digest, "manifest": pushed.digest(), "digest": candidate.binary.digest() }),
        )?;
    } else {
        output::line(output::cell(&by_digest))?;
    }
    Ok(Exit::Ok)
}
