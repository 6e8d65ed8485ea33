//! The credentials that `docker login` left for a registry.

use std::io::ErrorKind;
use std::path::PathBuf;

use docker_credential::{CredentialRetrievalError, DockerCredential};

use crate::supply::files;
use crate::{Failure, output};

/// Docker files its own registry under an address that it no longer uses.
const DOCKER_HUB: (&str, &str) = ("docker.io", "https://index.docker.io/v1/");

#[derive(Clone)]
pub enum Login {
    Anonymous,
    Password(String, String),
    /// A refresh token of OAuth 2, as `az acr login` leaves it.
    IdentityToken(String),
}

/// Reads Docker's `config.json`, and runs the credential helper that it names.
pub fn of(registry: &str) -> Result<Login, Failure> {
    let Some(path) = config_file() else { return Ok(Login::Anonymous) };
    let text = match files::read(&path) {
        Ok(bytes) => toolmoat_lock::text(&bytes).into_owned(),
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        Err(error) => {
            return Err(Failure::usage(format!("cannot read {path:?}: {error}; fix it, or set DOCKER_CONFIG")));
        }
    };
    if text.trim().is_empty() {
        return Ok(Login::Anonymous);
    }
    let server = if registry == DOCKER_HUB.0 { DOCKER_HUB.1 } else { registry };
    // A helper's output may hold a credential, so no message quotes it.
    let trouble = match docker_credential::get_credential_from_reader(text.as_bytes(), server) {
        Ok(DockerCredential::UsernamePassword(user, password)) => return Ok(Login::Password(user, password)),
        Err(CredentialRetrievalError::NoCredentialConfigured) => return Ok(Login::Anonymous),
        Err(CredentialRetrievalError::HelperFailure { stdout, .. }) if stdout.contains("credentials not found") => {
            return Ok(Login::Anonymous);
        }
        Ok(DockerCredential::IdentityToken(token)) => return Ok(Login::IdentityToken(token)),
        Err(CredentialRetrievalError::HelperFailure { helper, .. }) => format!("its helper {helper:?} failed"),
        Err(CredentialRetrievalError::HelperCommunicationError) => "the helper that it names does not run".to_owned(),
        Err(CredentialRetrievalError::ConfigReadError) => "it is not a valid Docker configuration".to_owned(),
        Err(other) => other.to_string(),
    };
    output::warning(format!("{path:?} has no usable login for {registry}: {trouble}; going on without one"));
    Ok(Login::Anonymous)
}

fn config_file() -> Option<PathBuf> {
    let chosen = std::env::var_os("DOCKER_CONFIG").filter(|dir| !dir.is_empty()).map(PathBuf::from);
    Some(chosen.or_else(|| Some(std::env::home_dir()?.join(".docker")))?.join("config.json"))
}
