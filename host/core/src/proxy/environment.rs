//! The variables by which programs find the proxy and trust its certificate.

use toolmoat_policy::http::Grant;
use url::Host;

/// Programs disagree about the letter case. Yarn has names of its own.
const PROXY: [&str; 6] =
    ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"];

/// Each is set to a file that holds the certificate. The first serves OpenSSL, Go and uv.
pub(super) const TRUST: [&str; 9] = [
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "NODE_EXTRA_CA_CERTS",
    // A `cafile` in an npmrc would take the place of the variable above.
    "npm_config_cafile",
    "CARGO_HTTP_CAINFO",
    "DENO_CERT",
];

/// The variables for the proxy at `url`, whose rules are `grant`.
pub(super) fn variables(url: &str, grant: &Grant) -> Vec<(&'static str, String)> {
    // A command reaches its own servers directly, unless a rule needs that same host to go through the proxy.
    let is_direct = |host: &&str| {
        let names = [Host::parse(host), Host::parse(&format!("[{host}]"))];
        !names.iter().flatten().any(|host| grant.rules.iter().any(|rule| rule.may_reach_loopback_as(host)))
    };
    let direct = ["localhost", "127.0.0.1", "::1"].into_iter().filter(is_direct).collect::<Vec<_>>().join(",");
    let fixed = [("NODE_USE_ENV_PROXY", "1".to_owned()), ("no_proxy", direct.clone()), ("NO_PROXY", direct)];
    PROXY.into_iter().map(|name| (name, url.to_owned())).chain(fixed).collect()
}
