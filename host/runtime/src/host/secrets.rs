//! Finds the values of a policy's secrets, and the redactor that keeps them in.

use std::collections::BTreeMap;
use std::io;

use toolmoat_policy::Secret;
use toolmoat_redact::Redactor;

use crate::{Error, ErrorKind, Policy, ambient};

const MAX_FILE: u64 = 64 << 10;

type Values = BTreeMap<String, String>;

/// Supplies the values of a policy's `[secrets]`, from a vault for instance. It is asked when a host or a tenant is
/// made, never during a call. A closure with the signature of [`secret`](Self::secret) is a source.
pub trait SecretSource: Send + Sync + 'static {
    /// The value of `name` for `tenant`, or for the host itself if `tenant` is `None`.
    ///
    /// `Ok(None)` leaves a tenant with the host's value, and the host with the variable or file that the policy names.
    fn secret(&self, tenant: Option<&str>, name: &str) -> io::Result<Option<String>>;
}

impl<F: Fn(Option<&str>, &str) -> io::Result<Option<String>> + Send + Sync + 'static> SecretSource for F {
    fn secret(&self, tenant: Option<&str>, name: &str) -> io::Result<Option<String>> {
        self(tenant, name)
    }
}

pub(super) fn of_host(policy: &Policy, source: Option<&dyn SecretSource>) -> Result<Values, Error> {
    let find = |(name, secret): (&String, &Secret)| {
        let value = ask(source, None, name)?.map_or_else(|| read(secret).map_err(|cause| error(name, cause)), Ok)?;
        Ok((name.clone(), value))
    };
    policy.rules.secrets.iter().map(find).collect()
}

/// The values in which a tenant differs from its host.
pub(super) fn of_tenant(
    policy: &Policy,
    source: Option<&dyn SecretSource>,
    tenant: &str,
    mut given: Values,
) -> Result<Values, Error> {
    let declared = &policy.rules.secrets;
    if let Some(name) = given.keys().find(|name| !declared.contains_key(*name)) {
        return Err(error(name, "the host's policy does not declare it; add it to `[secrets]`"));
    }
    for name in declared.keys() {
        if !given.contains_key(name) {
            given.extend(ask(source, Some(tenant), name)?.map(|value| (name.clone(), value)));
        }
    }
    Ok(given)
}

pub(super) fn redactor<'a>(
    policy: &Policy,
    secrets: impl IntoIterator<Item = (&'a String, &'a String)>,
) -> Result<Redactor, Error> {
    Redactor::builtin()
        .with_patterns(&policy.rules.redact.patterns)
        .map_err(|error| Error::new(ErrorKind::Policy, error))?
        .with_secrets(secrets.into_iter().map(|(name, value)| (name.as_str(), value.as_str())))
        .map_err(|error| Error::new(ErrorKind::Secret, error))
}

fn ask(source: Option<&dyn SecretSource>, tenant: Option<&str>, name: &str) -> Result<Option<String>, Error> {
    source.map_or(Ok(None), |source| source.secret(tenant, name)).map_err(|cause| error(name, cause))
}

/// White space at either end is the editor's or the shell's, not the secret's.
fn read(secret: &Secret) -> Result<String, String> {
    let (place, value) = match secret {
        Secret::Env(name) => {
            let value = ambient::variable(name).ok_or_else(|| format!("the variable {name} is not set; set it"))?;
            (format!("the variable {name}"), value.into_string().ok())
        }
        Secret::File(path) => {
            let bytes = ambient::read(path, MAX_FILE).map_err(|cause| format!("cannot read {path:?}: {cause}"))?;
            (format!("{path:?}"), toolmoat_policy::decode(&bytes, "").ok())
        }
    };
    match value.as_deref().map(str::trim) {
        None => Err(format!("{place} is not text; save it as UTF-8")),
        Some("") => Err(format!("{place} is empty; put the value there")),
        Some(value) => Ok(value.to_owned()),
    }
}

fn error(name: &str, cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Secret, format!("the secret {name:?} cannot be used: {cause}"))
}
