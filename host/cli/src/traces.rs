//! Exports the spans of calls over OTLP/HTTP, if the standard variables name a collector. There is no default address.
//!
//! The Python and Node packages call [`start`] before they make a host, and [`flush`] before their process ends.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use opentelemetry::KeyValue;
use opentelemetry_otlp::WithExportConfig;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::{OTelSdkError, OTelSdkResult};
use opentelemetry_sdk::resource::EnvResourceDetector;
use opentelemetry_sdk::trace::{SdkTracerProvider, SpanData, SpanExporter};
use url::Url;

use crate::output;

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
const TRACES_ENDPOINT: &str = "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT";

static PROVIDER: OnceLock<Option<SdkTracerProvider>> = OnceLock::new();

/// Sets the global tracer provider, if the environment names a collector, and says whether spans are exported.
///
/// Only the first call does anything. A setting that cannot be used is reported on stderr, and nothing is exported.
pub fn start() -> bool {
    let install = || {
        let provider = provider().inspect_err(|cause| output::warning(format!("traces are not exported: {cause}")));
        provider.ok()?.inspect(|provider| opentelemetry::global::set_tracer_provider(provider.clone()))
    };
    PROVIDER.get_or_init(install).is_some()
}

/// Sends the spans that are still queued, and waits for that for at most five seconds.
pub fn flush() {
    if let Some(Some(provider)) = PROVIDER.get()
        && provider.force_flush().is_err()
    {
        report_failure("the collector did not answer in time");
    }
}

/// Does `work` between [`start`] and [`flush`].
pub(crate) fn exporting<T>(work: impl FnOnce() -> T) -> T {
    start();
    let result = work();
    flush();
    result
}

fn provider() -> Result<Option<SdkTracerProvider>, String> {
    let is = |name, value: &str| variable(name).is_some_and(|it| it.eq_ignore_ascii_case(value));
    if is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none") {
        return Ok(None);
    }
    let Some(endpoint) = endpoint()? else { return Ok(None) };
    let protocol = variable("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL").or_else(|| variable("OTEL_EXPORTER_OTLP_PROTOCOL"));
    if let Some(other) = protocol.filter(|protocol| protocol != "http/protobuf") {
        return Err(format!(
            "the protocol {other:?} is not supported; set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL to http/protobuf, and \
             {TRACES_ENDPOINT} to the collector's HTTP address"
        ));
    }
    #[expect(deprecated, reason = "its successor needs a C toolchain and minutes to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().with_endpoint(endpoint).build();
    let exporter = Reporting(exporter.map_err(|error| error.to_string())?);
    // Each step overrides the one before it.
    let resource = Resource::builder()
        .with_service_name("toolmoat")
        .with_attribute(KeyValue::new("toolmoat.version", env!("CARGO_PKG_VERSION")))
        .with_detector(Box::new(EnvResourceDetector::new()))
        .with_attributes(variable("OTEL_SERVICE_NAME").map(|name| KeyValue::new("service.name", name)));
    Ok(Some(SdkTracerProvider::builder().with_resource(resource.build()).with_batch_exporter(exporter).build()))
}

/// The URL to post to. It is worked out here because the exporter would fall back to a default address.
fn endpoint() -> Result<Option<String>, String> {
    let (name, text) = match (variable(TRACES_ENDPOINT), variable(ENDPOINT)) {
        (Some(whole), _) => (TRACES_ENDPOINT, whole),
        (None, Some(base)) => (ENDPOINT, format!("{}/v1/traces", base.strip_suffix('/').unwrap_or(&base))),
        (None, None) => return Ok(None),
    };
    // The value may hold a credential, so the message leaves it out.
    let has_host = text.split_once("://").is_some_and(|(_, rest)| !rest.starts_with('/'));
    let url = Url::parse(&text).ok().filter(|url| has_host && ["http", "https"].contains(&url.scheme()));
    url.map(|url| Some(url.into())).ok_or_else(|| format!("{name} is not a URL such as http://collector:4318"))
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?;
    Some(value.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

/// The SDK drops a failed export in silence. This says so, once.
#[derive(Debug)]
struct Reporting(opentelemetry_otlp::SpanExporter);

impl SpanExporter for Reporting {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        self.0.export(batch).await.inspect_err(|error| match error {
            OTelSdkError::InternalFailure(cause) => report_failure(cause),
            other => report_failure(&other.to_string()),
        })
    }

    fn shutdown_with_timeout(&self, timeout: Duration) -> OTelSdkResult {
        self.0.shutdown_with_timeout(timeout)
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.0.set_resource(resource);
    }
}

fn report_failure(cause: &str) {
    static REPORTED: AtomicBool = AtomicBool::new(false);
    if !REPORTED.swap(true, Ordering::Relaxed) {
        output::warning(format!("some traces were lost ({cause}); check the collector and {ENDPOINT}"));
    }
}
