//! Finds the values of a policy's secrets, and the redactor that keeps them in.

use std::collections::BTreeMap;
use std::io;

use toolmoat_policy::{Policy, Secret};
use toolmoat_redact::Redactor;

use crate::ambient;
use crate::error::{Error, ErrorKind};

const MAX_FILE: u64 = 64 << 10;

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

/// The values of a policy's `[secrets]`. Only egress can read one, to put it in a request or to sign one.
#[derive(Clone, Default, PartialEq)]
pub struct Secrets(BTreeMap<String, String>);

impl Secrets {
    /// The host's values: those that `source` has, and else the variables and files that the policy names.
    pub fn of_host(policy: &Policy, source: Option<&dyn SecretSource>) -> Result<Self, Error> {
        let find = |(name, secret): (&String, &Secret)| {
            let stored = || read(secret).map_err(|cause| error(name, cause));
            Ok((name.clone(), ask(source, None, name)?.map_or_else(stored, Ok)?))
        };
        policy.secrets.iter().map(find).collect::<Result<_, _>>().map(Self)
    }

    /// The values in which a tenant differs from its host: those `given`, and those that `source` has for it.
    pub fn of_tenant(
        policy: &Policy,
        source: Option<&dyn SecretSource>,
        tenant: &str,
        mut given: BTreeMap<String, String>,
    ) -> Result<Self, Error> {
        if let Some(name) = given.keys().find(|name| !policy.secrets.contains_key(*name)) {
            return Err(error(name, "the host's policy does not declare it; add it to `[secrets]`"));
        }
        for name in policy.secrets.keys() {
            if !given.contains_key(name) {
                given.extend(ask(source, Some(tenant), name)?.map(|value| (name.clone(), value)));
            }
        }
        Ok(Self(given))
    }

    /// These values, with those of `own` in their place.
    #[must_use]
    pub fn overridden_by(&self, own: Self) -> Self {
        Self(self.0.clone().into_iter().chain(own.0).collect())
    }

    /// A redactor for the built-in shapes, the patterns of `policy` and these values.
    pub fn redactor(&self, policy: &Policy) -> Result<Redactor, Error> {
        let patterns = Redactor::builtin().with_patterns(&policy.redact.patterns);
        self.added_to(&patterns.map_err(|error| Error::new(ErrorKind::Policy, error))?)
    }

    /// A redactor that masks these values as well as what `redactor` does.
    pub fn added_to(&self, redactor: &Redactor) -> Result<Redactor, Error> {
        redactor.with_secrets(&self.0).map_err(|error| Error::new(ErrorKind::Secret, error))
    }

    pub(crate) fn value(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }
}

fn ask(source: Option<&dyn SecretSource>, tenant: Option<&str>, name: &str) -> Result<Option<String>, Error> {
    source.map_or(Ok(None), |source| source.secret(tenant, name)).map_err(|cause| error(name, cause))
}

/// Reads one value. White space at either end is the editor's or the shell's, not the secret's.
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
