//! `toolmoat inspect`: what a component offers and asks for, before anyone trusts it.

use std::path::PathBuf;

use crate::supply::registry::Access;
use crate::supply::{self, Loader, report};
use crate::{Exit, Failure, Global, output};

/// Show a component's tools, imports, wanted capabilities and digest
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat inspect weather.wasm
  toolmoat inspect oci://ghcr.io/acme/weather:1.0 --signed-by acme.pub")]
pub struct Args {
    /// A .wasm file, oci://REGISTRY/NAME:TAG or builtin:NAME
    component: PathBuf,
    /// Refuse the component unless this cosign public key has signed it
    #[arg(long, value_name = "KEY")]
    signed_by: Option<PathBuf>,
    #[command(flatten)]
    access: Access,
}

pub fn run(args: Args, global: &Global) -> Result<Exit, Failure> {
    let candidate =
        Loader::new(args.access).load(&supply::source(&args.component)?, args.signed_by.as_deref(), None)?;
    if global.json {
        output::json(&report::json(&candidate)?)?;
    } else {
        report::print(&candidate)?;
    }
    Ok(Exit::Ok)
}
