//! [`Repository`]: logs in to one repository, and pulls from it or pushes to it.

use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;

use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::manifest::{OCI_IMAGE_INDEX_MEDIA_TYPE, OciDescriptor, OciImageIndex, OciImageManifest};
use oci_client::{Client, Reference};
use oci_wasm::{WASM_LAYER_MEDIA_TYPE, WASM_MANIFEST_MEDIA_TYPE, WasmClient};
use tokio::runtime::Runtime;
use tokio::time::timeout;
use toolmoat_component::MAX_SIZE as MAX_COMPONENT;
use toolmoat_lock::Digest;

use super::credentials::{self, Login};
use super::fault::Fault;
use super::layout;
use super::session::{self, AGENT, STALL, Session, is_loopback};
use crate::Failure;
use crate::supply::progress::{self, Meter};

pub const SCHEME: &str = "oci://";
/// How long any exchange but the component's own may take, with the waits that a busy registry asks for.
pub(super) const EXCHANGE: Duration = Duration::from_secs(120);
/// How long the component itself may take to move.
const TRANSFER: Duration = Duration::from_secs(30 * 60);
/// Bytes in a manifest. The distribution specification asks clients to take this much.
pub(super) const MAX_MANIFEST: usize = 4 << 20;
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
    reference: Reference,
    logged_in: bool,
    plain: bool,
    pub(super) session: Session,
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
        let login = credentials::of(reference.registry())?;
        // It may have been installed already.
        #[expect(deprecated, reason = "its successor needs a C toolchain and minutes to build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (plain, logged_in) = (access.plain_http, !matches!(login, Login::Anonymous));
        let session = Session::new(&reference, login.clone(), plain).map_err(|fault| {
            Failure::failed(format!(
                "cannot reach {SCHEME}{reference}: {}",
                fault.explain(reference.registry(), logged_in)
            ))
        })?;
        let mut this = Self { reference, logged_in, plain, session, runtime };
        let mut greeting = this.greet();
        if is_loopback(this.reference.registry()) && greeting.as_ref().is_err_and(Fault::is_unreachable) {
            greeting = Session::new(&this.reference, login, true).and_then(|session| {
                (this.session, this.plain) = (session, true);
                this.greet()
            });
        }
        greeting.map_err(|fault| this.explain("reach", fault))?;
        Ok(this)
    }

    fn greet(&self) -> Result<(), Fault> {
        progress::during(&format!("reaching {}", self.reference.registry()), |_| {
            self.wait(EXCHANGE, self.session.greet())
        })
    }

    /// What the reference names now, or else the manifest with the digest `pinned`.
    pub fn resolve(&self, pinned: Option<&Digest>) -> Result<Artifact, Failure> {
        let name = pinned.map(Digest::as_str).or(self.reference.digest()).or(self.reference.tag()).unwrap_or("latest");
        let unwrap = |manifest: String| match only_image(&manifest) {
            Some(inner) => self.manifest(digest(&inner)?.as_str()),
            None => Ok(manifest),
        };
        self.manifest(name).and_then(unwrap).and_then(artifact).map_err(|fault| self.explain("pull", fault))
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
            let pushed = client.push(&self.reference, &self.session.push_auth().await?, layer, config, None).await;
            pushed.map_err(|error| error.downcast().map_or_else(|other| Fault::Bad(other.to_string()), Fault::Client))
        };
        // Some registries take no upload in chunks, and some proxies no large request.
        let either_way = |_: &Meter| match self.wait(TRANSFER, push(&client(config(&self.reference, self.plain))?)) {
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
        Ok(self.reference.clone_with_digest(stored.manifest_digest.to_string()))
    }

    /// The manifest with this tag or digest.
    pub(super) fn manifest(&self, name: &str) -> Result<String, Fault> {
        let url = self.session.url(&format!("manifests/{name}"));
        let read = async { session::body(self.session.get(url, &MANIFESTS.join(", ")).await?, MAX_MANIFEST).await };
        let bytes = self.wait(EXCHANGE, read)?;
        if name.contains(':') && name != Digest::of(&bytes).as_str() {
            return Err(Fault::Corrupt);
        }
        String::from_utf8(bytes).map_err(|_| Fault::Bad("its manifest is not text".into()))
    }

    pub(super) async fn blob(&self, layer: &OciDescriptor, most: u64, meter: &Meter) -> Result<Vec<u8>, Fault> {
        let (digest, size) = (digest(&layer.digest)?, layer.size);
        if !(0..=most.cast_signed()).contains(&size) {
            return Err(Fault::Bad(format!("it is too large: {size} bytes, and the limit is {most}")));
        }
        // By digest alone: a descriptor's `urls` would let a manifest send this machine anywhere.
        let mut response = self.session.get(self.session.url(&format!("blobs/{digest}")), "*/*").await?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            bytes.extend_from_slice(&chunk);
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
        ended.ok_or_else(Fault::unsendable)?.map_err(|_| Fault::Slow(most))?.map_err(Into::into)
    }

    pub(super) fn explain(&self, verb: &str, fault: Fault) -> Failure {
        let cause = fault.explain(self.reference.registry(), self.logged_in);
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

fn config(reference: &Reference, plain: bool) -> ClientConfig {
    let mut config = ClientConfig {
        protocol: if plain { ClientProtocol::Http } else { ClientProtocol::Https },
        connect_timeout: Some(STALL),
        user_agent: AGENT,
        ..ClientConfig::default()
    };
    if is_loopback(reference.registry()) {
        // Naming a proxy that applies to nothing is the only way to turn off those of the environment.
        config.http_proxy = Some(format!("http://{}", reference.registry()));
        config.no_proxy = Some("*,0.0.0.0/0,::/0".to_owned());
    }
    config
}

/// The client that pushes. It cannot be made on a machine with no TLS roots, even for plain HTTP.
fn client(config: ClientConfig) -> Result<WasmClient, Fault> {
    let client = unless_it_panics(|| Client::try_from(config).ok()).flatten();
    let no_roots = || Fault::Bad("this machine has no TLS roots; install them, or set SSL_CERT_FILE".into());
    client.map(WasmClient::new).ok_or_else(no_roots)
}

/// The digest of the one image in an index, as `docker buildx` wraps it. Attestations are for the platform `unknown`.
fn only_image(manifest: &str) -> Option<String> {
    let mut entries = serde_json::from_str::<OciImageIndex>(manifest).ok()?.manifests;
    entries.retain(|entry| entry.platform.as_ref().is_none_or(|platform| platform.os.to_string() != "unknown"));
    <[_; 1]>::try_from(entries).ok().map(|[entry]| entry.digest)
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
