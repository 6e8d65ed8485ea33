//! What can go wrong with a registry, and what to do about it.

use std::time::Duration;

use oci_client::errors::{DigestError, OciDistributionError as ClientError, OciErrorCode};
use toolmoat_redact::Redactor;

use crate::exit::with_causes;

/// Bytes shown of what a registry said.
const SHOWN: usize = 500;

pub enum Fault {
    Client(ClientError),
    /// The bytes do not have the digest that named them.
    Corrupt,
    Slow(Duration),
    /// The registry asks for a longer wait than is heeded.
    Busy(Duration),
    /// What is wrong with the registry's answer.
    Bad(String),
}

impl From<ClientError> for Fault {
    fn from(error: ClientError) -> Self {
        match error {
            ClientError::DigestError(DigestError::VerificationError { .. }) => Self::Corrupt,
            other => Self::Client(other),
        }
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        Self::Client(error.into())
    }
}

impl Fault {
    pub fn unsendable() -> Self {
        Self::Bad("it answered with a token or an address that cannot be sent; tell its operator".into())
    }

    pub fn is_unreachable(&self) -> bool {
        matches!(self, Self::Client(ClientError::RequestError(error)) if error.is_connect())
    }

    pub fn is_missing(&self) -> bool {
        self.status() == Some(404)
    }

    /// Some registries answer a route that they lack with another status than 404.
    pub fn is_unsupported(&self) -> bool {
        matches!(self.status(), Some(400 | 404..=406 | 501))
    }

    /// A registry that takes no chunks may say so with any status, or hang up. A refused login is not about them.
    pub fn may_be_about_chunks(&self) -> bool {
        matches!(self, Self::Client(_)) && !self.is_unreachable() && !matches!(self.status(), Some(401 | 403))
    }

    /// The HTTP status that the client's error stands for.
    fn status(&self) -> Option<u16> {
        use OciErrorCode::{BlobUnknown, Denied, ManifestUnknown, NameUnknown, NotFound, Unauthorized, Unsupported};
        let Self::Client(error) = self else { return None };
        match error {
            ClientError::ServerError { code, .. } => Some(*code),
            ClientError::RequestError(error) => error.status().map(|status| status.as_u16()),
            ClientError::ImageManifestNotFoundError(_) => Some(404),
            ClientError::UnauthorizedError { .. } | ClientError::AuthenticationFailure(_) => Some(401),
            ClientError::RegistryError { envelope, .. } => match envelope.errors.first()?.code {
                BlobUnknown | ManifestUnknown | NameUnknown | NotFound => Some(404),
                Unauthorized | Denied => Some(401),
                Unsupported => Some(405),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn explain(&self, registry: &str, logged_in: bool) -> String {
        let login = format!("run `docker login {registry}`");
        match (self, self.status()) {
            (_, Some(401 | 403)) if logged_in => format!("the registry refused your login; check the name, or {login}"),
            (_, Some(401 | 403)) => format!("the registry wants a login; check the name, or {login}"),
            (_, Some(404)) => "the registry does not have it; check the name and the tag".to_owned(),
            (Self::Corrupt, _) => {
                "the registry sent corrupt data, which does not match its digest; ask the publisher to push again"
                    .into()
            }
            (Self::Slow(most), _) => format!("the registry did not finish in {} s; try again later", most.as_secs()),
            (Self::Busy(wait), _) => format!("the registry is busy; try again in {} s", wait.as_secs()),
            (Self::Bad(what), _) => shown(what.clone()),
            (Self::Client(error), _) if self.is_unreachable() => format!(
                "{}; check the address and HTTPS_PROXY; a private CA needs SSL_CERT_FILE, and no TLS --plain-http",
                shown(with_causes(error))
            ),
            (Self::Client(error), _) => shown(with_causes(error)),
        }
    }
}

/// A registry's words may be a whole web page, or hold a token.
fn shown(text: String) -> String {
    Redactor::builtin().redact(text).cut(SHOWN).into_string()
}
