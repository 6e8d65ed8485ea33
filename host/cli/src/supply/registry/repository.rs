//! [`Repository`]: logs in to one repository, and pulls from it or pushes to it.

use std::net::Ipv4Addr;
use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;

use futures::StreamExt;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::OciDistributionError;
use oci_client::manifest::{OCI_IMAGE_INDEX_MEDIA_TYPE, OciDescriptor, OciImageManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use oci_wasm::{WASM_LAYER_MEDIA_TYPE, WASM_MANIFEST_MEDIA_TYPE, WasmClient};
use tokio::runtime::Runtime;
use tokio::time::timeout;
use toolmoat_component::MAX_SIZE as MAX_COMPONENT;
use toolmoat_lock::Digest;

use super::fault::Fault;
use super::{credentials, layout};
use crate::Failure;
use crate::supply::progress::{self, Meter};

pub const SCHEME: &str = "oci://";
/// How long a download may stall, and how long any exchange but the component's own may take.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);
/// How long the component itself may take to move.
const TRANSFER: Duration = Duration::from_secs(30 * 60);
/// Bytes in a manifest. The distribution specification asks clients to take this much.
const MAX_MANIFEST: usize = 4 << 20;
/// The last is asked for only so that a container image is refused as one, and not reported missing.
const MANIFESTS: [&str; 3] =
    [WASM_MANIFEST_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE, oci_client::manifest::IMAGE_MANIFEST_MEDIA_TYPE];

/// How registries are reached.
#[derive(clap::Args)]
pub struct Access {
    /// Reach the registry over plain HTTP, which shows your login to the network. One on loopback needs no flag
    #[arg(long)]
    plain_http: bool,
}

pub struct Repository {
    pub(super) reference: Reference,
    auth: RegistryAuth,
    plain: bool,
    pub(super) client: WasmClient,
    runtime: Runtime,
}

/// A manifest whose only layer is a component.
pub struct Artifact {
    pub manifest: String,
    pub manifest_digest: Digest,
    pub digest: Digest,
    layer: OciDescriptor,
}

impl Repository {
    /// Reaches the repository of `reference`, which has no scheme, and logs in.
    pub fn open(reference: &str, access: &Access) -> Result<Self, Failure> {
        let reference = parse(reference)?;
        let auth = credentials::of(reference.registry())?;
        // It may have been installed already.
        #[expect(deprecated, reason = "its successor needs a C toolchain and minutes to build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let plain = access.plain_http;
        let mut this = Self { client: client(config(&reference, plain))?, reference, auth, plain, runtime };
        let mut greeting = this.log_in();
        if is_loopback(this.reference.registry()) && greeting.as_ref().is_err_and(Fault::is_unreachable) {
            (this.client, this.plain) = (client(config(&this.reference, true))?, true);
            greeting = this.log_in();
        }
        greeting.map_err(|fault| this.explain("reach", fault))?;
        Ok(this)
    }

    fn log_in(&self) -> Result<(), Fault> {
        progress::during(&format!("reaching {}", self.reference.registry()), |_| {
            self.wait(PATIENCE, self.client.auth(&self.reference, &self.auth, RegistryOperation::Pull)).map(drop)
        })
    }

    /// What the reference names now, or else the manifest with the digest `pinned`.
    pub fn resolve(&self, pinned: Option<&Digest>) -> Result<Artifact, Failure> {
        let reference = pinned.map_or_else(|| self.reference.clone(), |digest| self.at(digest));
        self.manifest(&reference).and_then(artifact).map_err(|fault| self.explain("pull", fault))
    }

    pub fn pull(&self, artifact: &Artifact) -> Result<Vec<u8>, Failure> {
        progress::during(&format!("pulling {}", self.reference), |meter| {
            self.wait(TRANSFER, self.blob(&artifact.layer, MAX_COMPONENT, meter))
        })
        .map_err(|fault| self.explain("pull", fault))
    }

    /// Returns the reference by digest.
    pub fn push(&self, component: &[u8], imports: &[String]) -> Result<Reference, Failure> {
        let push = async |client: &WasmClient| {
            let (config, layer) = layout::of(component, imports);
            let pushed = client.push(&self.reference, &self.auth, layer, config, None).await;
            pushed.map_err(|error| error.downcast().map_or_else(|other| Fault::Bad(other.to_string()), Fault::Client))
        };
        // Some registries take no upload in chunks, and some proxies no large request.
        let either_way = |_: &Meter| match self.wait(TRANSFER, push(&self.client)) {
            Err(fault) if fault.may_be_about_chunks() => {
                let whole = ClientConfig { use_monolithic_push: true, ..config(&self.reference, self.plain) };
                self.wait(TRANSFER, push(&client(whole)?))
            }
            other => other,
        };
        progress::during(&format!("pushing {}", self.reference), either_way)
            .map_err(|fault| self.explain("push", fault))?;
        let stored = self.resolve(None)?;
        if stored.digest != Digest::of(component) {
            return Err(self.explain("push", Fault::Bad("the tag names another component already; push again".into())));
        }
        Ok(self.at(&stored.manifest_digest))
    }

    pub(super) fn at(&self, digest: &Digest) -> Reference {
        self.reference.clone_with_digest(digest.to_string())
    }

    pub(super) fn manifest(&self, reference: &Reference) -> Result<String, Fault> {
        let (bytes, _) = self.wait(PATIENCE, self.client.pull_manifest_raw(reference, &self.auth, &MANIFESTS))?;
        if bytes.len() > MAX_MANIFEST {
            return Err(Fault::Bad(format!("its manifest is larger than {MAX_MANIFEST} bytes")));
        }
        if reference.digest().is_some_and(|named| named != Digest::of(&bytes).as_str()) {
            return Err(Fault::Corrupt);
        }
        String::from_utf8(bytes.into()).map_err(|_| Fault::Bad("its manifest is not text".into()))
    }

    pub(super) async fn blob(&self, layer: &OciDescriptor, most: u64, meter: &Meter) -> Result<Vec<u8>, Fault> {
        let (digest, size) = (digest(&layer.digest)?, layer.size);
        if !(0..=most.cast_signed()).contains(&size) {
            return Err(Fault::Bad(format!("it is too large: {size} bytes, and the limit is {most}")));
        }
        // By digest alone: a descriptor's `urls` would let a manifest send this machine anywhere.
        let start = self.client.pull_blob_stream(&self.reference, digest.as_str());
        let mut stream = timeout(PATIENCE, start).await.map_err(|_| Fault::Slow(PATIENCE))??;
        let mut bytes = Vec::new();
        while let Some(chunk) = timeout(PATIENCE, stream.next()).await.map_err(|_| Fault::Slow(PATIENCE))? {
            bytes.extend_from_slice(&chunk?);
            if bytes.len() > size as usize {
                return Err(Fault::Corrupt);
            }
            meter.set(bytes.len(), size as usize);
        }
        if Digest::of(&bytes) == digest { Ok(bytes) } else { Err(Fault::Corrupt) }
    }

    pub(super) fn wait<T, E: Into<Fault>>(
        &self,
        most: Duration,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, Fault> {
        let ended = unless_it_panics(|| self.runtime.block_on(async { timeout(most, work).await }));
        let malformed =
            || Fault::Bad("it answered with a token or an address that cannot be sent; tell its operator".into());
        ended.ok_or_else(malformed)?.map_err(|_| Fault::Slow(most))?.map_err(Into::into)
    }

    pub(super) fn explain(&self, verb: &str, fault: Fault) -> Failure {
        let cause = fault.explain(self.reference.registry(), self.auth != RegistryAuth::Anonymous);
        Failure::failed(format!("cannot {verb} {SCHEME}{}: {cause}", self.reference))
    }
}

/// A reference must name its registry, so that a slip of the hand cannot reach a public one.
pub fn parse(reference: &str) -> Result<Reference, Failure> {
    let named = reference.split_once('/').is_some_and(|(host, _)| host.contains(['.', ':']) || host == "localhost");
    let parsed = if named { reference.parse().map_err(|error| format!("{error}")) } else { Err("no registry".into()) };
    parsed.map_err(|cause| {
        let typed = format!("{SCHEME}{reference}");
        Failure::usage(format!("{typed:?} is no reference ({cause}); write one as {SCHEME}ghcr.io/owner/name:1.0"))
    })
}

/// The client panics on a token that no header can hold, and on an upload address that is no URL. It fetches both
/// inside its own calls, where they cannot be checked first.
fn unless_it_panics<T>(work: impl FnOnce() -> T) -> Option<T> {
    let report = panic::take_hook();
    panic::set_hook(Box::new(|_| ()));
    let ended = panic::catch_unwind(AssertUnwindSafe(work));
    panic::set_hook(report);
    ended.ok()
}

fn is_loopback(registry: &str) -> bool {
    let host = registry.split_once(':').map_or(registry, |(host, _)| host);
    host == "localhost" || host.parse().is_ok_and(|address: Ipv4Addr| address.is_loopback())
}

fn config(reference: &Reference, plain: bool) -> ClientConfig {
    let mut config = ClientConfig {
        protocol: if plain { ClientProtocol::Http } else { ClientProtocol::Https },
        connect_timeout: Some(PATIENCE),
        user_agent: concat!("toolmoat/", env!("CARGO_PKG_VERSION")),
        ..ClientConfig::default()
    };
    if is_loopback(reference.registry()) {
        // Naming a proxy that applies to nothing is the only way to turn off those of the environment.
        config.http_proxy = Some(format!("http://{}", reference.registry()));
        config.no_proxy = Some("*,0.0.0.0/0,::/0".to_owned());
    }
    config
}

fn client(config: ClientConfig) -> Result<WasmClient, OciDistributionError> {
    Client::try_from(config).map(WasmClient::new)
}

pub(super) fn digest(text: &str) -> Result<Digest, Fault> {
    Digest::try_from(text.to_owned()).map_err(|rule| Fault::Bad(format!("it names the digest {text:?}, but {rule}")))
}

fn artifact(manifest: String) -> Result<Artifact, Fault> {
    let layers = serde_json::from_str::<OciImageManifest>(&manifest).map(|parsed| parsed.layers).unwrap_or_default();
    match <[_; 1]>::try_from(layers) {
        Ok([layer]) if layer.media_type == WASM_LAYER_MEDIA_TYPE => {
            let (digest, manifest_digest) = (digest(&layer.digest)?, Digest::of(manifest.as_bytes()));
            Ok(Artifact { manifest, manifest_digest, digest, layer })
        }
        _ => Err(Fault::Bad(format!(
            "it is not a WebAssembly artifact, which has one layer of type {WASM_LAYER_MEDIA_TYPE}; a container image \
             cannot be a tool"
        ))),
    }
}
