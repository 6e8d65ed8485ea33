//! The package registries that the operator's own configuration names: [`Registries`].
//!
//! The project's files are not asked. A rule for a registry lets data out, and a checkout may come from anyone.

use std::path::PathBuf;

use toml_edit::{DocumentMut, Item};
use toolmoat_policy::quote;
use toolmoat_redact::Redactor;
use url::Url;

use super::installation::home_dir;
use super::project::read;
use crate::policy::survey::home;

/// Where a toolchain downloads from, and how a command is told so.
#[derive(Clone, Default)]
pub(super) struct Registries {
    /// Scheme, host and port. Registries serve their files from other paths than their indexes.
    pub(super) origins: Vec<String>,
    pub(super) env: Vec<(String, String)>,
    /// What could not be set up.
    pub(super) gaps: Vec<String>,
}

impl Registries {
    pub(super) fn npm(for_yarn: bool) -> Self {
        let mut found = Self::default();
        let file =
            variable(&["NPM_CONFIG_USERCONFIG", "npm_config_userconfig"]).map(PathBuf::from).or(in_home(".npmrc"));
        let texts = [file, Some("/usr/etc/npmrc".into()), Some("/etc/npmrc".into())].map(text_of).join("\n");
        let settings = settings(&texts, '=');
        let of_yarn = || {
            let (new, old) = (text_of(in_home(".yarnrc.yml")), text_of(in_home(".yarnrc")));
            value(&self::settings(&new, ':'), "npmRegistryServer").or(value(&self::settings(&old, ' '), "registry"))
        };
        let named = variable(&["NPM_CONFIG_REGISTRY", "npm_config_registry"])
            .or_else(|| for_yarn.then(of_yarn).flatten())
            .or(value(&settings, "registry"));
        match named.and_then(|url| found.add(&url)).filter(|url| url != "https://registry.npmjs.org/") {
            Some(url) => {
                let of_yarn = for_yarn.then_some("YARN_NPM_REGISTRY_SERVER");
                let names = ["NPM_CONFIG_REGISTRY", "COREPACK_NPM_REGISTRY"].into_iter().chain(of_yarn);
                names.for_each(|name| found.set(name, url.trim_end_matches('/')));
            }
            None => {
                found.add("https://registry.npmjs.org");
                ["https://registry.yarnpkg.com", "https://repo.yarnpkg.com"]
                    .iter()
                    .filter(|_| for_yarn)
                    .for_each(|url| _ = found.add(url));
            }
        }
        for (key, url) in settings.iter().filter(|(key, _)| key.starts_with('@') && key.ends_with(":registry")) {
            found.add(url).into_iter().for_each(|url| found.set(&format!("npm_config_{key}"), &url));
        }
        let logins = settings.iter().filter_map(|(key, _)| key.strip_prefix("//")?.split('/').next());
        for host in logins.filter(|host| *host != "registry.npmjs.org").collect::<std::collections::BTreeSet<_>>() {
            if found.origins.iter().any(|origin| origin.ends_with(&format!("//{host}"))) {
                found.gaps.push(needs_login(host));
            }
        }
        found
    }

    pub(super) fn python() -> Self {
        let mut found = Self::default();
        let config = home_dir("XDG_CONFIG_HOME", ".config");
        let in_config = |name| config.as_ref().map(|dir| dir.join(name));
        let files =
            [variable(&["PIP_CONFIG_FILE"]).map(PathBuf::from), in_config("pip/pip.conf"), in_home(".pip/pip.conf")];
        let texts = files.into_iter().chain([Some("/etc/pip.conf".into())]).map(text_of).collect::<Vec<_>>().join("\n");
        let (pip, uv) = (settings(&texts, '='), toml(in_config("uv/uv.toml")));
        let uv_indexes = uv.get("index").and_then(Item::as_array_of_tables).into_iter().flatten();
        let (default, extra): (Vec<_>, Vec<_>) =
            uv_indexes.partition(|index| index.get("default").and_then(Item::as_bool) == Some(true));
        let url_of = |index: &&toml_edit::Table| index.get("url")?.as_str().map(str::to_owned);
        let main = variable(&["PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"])
            .or(value(&pip, "index-url"))
            .or(uv.get("index-url").and_then(Item::as_str).map(str::to_owned))
            .or(default.iter().find_map(url_of));
        match main.and_then(|url| found.add(&url)).filter(|url| !url.starts_with("https://pypi.org/")) {
            Some(url) => ["PIP_INDEX_URL", "UV_DEFAULT_INDEX"].iter().for_each(|name| found.set(name, &url)),
            None => ["https://pypi.org", "https://files.pythonhosted.org"].iter().for_each(|url| _ = found.add(url)),
        }
        let named = variable(&["PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL"])
            .or(value(&pip, "extra-index-url"))
            .unwrap_or_default();
        let extra = named.split_whitespace().map(str::to_owned).chain(extra.iter().filter_map(url_of));
        let extra = extra.filter_map(|url| found.add(&url)).collect::<Vec<_>>().join(" ");
        ["PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL"]
            .iter()
            .filter(|_| !extra.is_empty())
            .for_each(|name| found.set(name, &extra));
        found
    }

    /// `reads_config` says that a command will find the operator's `config.toml` above the project.
    pub(super) fn cargo(reads_config: bool) -> Self {
        let mut found = Self::default();
        ["https://index.crates.io", "https://static.crates.io"].iter().for_each(|url| _ = found.add(url));
        let config = toml(home_dir("CARGO_HOME", ".cargo").map(|dir| dir.join("config.toml")));
        for (table, key) in [("registries", "index"), ("source", "registry")] {
            let entries = config.get(table).and_then(Item::as_table_like).into_iter().flat_map(|table| table.iter());
            for (name, index) in entries.filter_map(|(name, entry)| Some((name, entry.get(key)?.as_str()?))) {
                match index.strip_prefix("sparse+").and_then(|url| found.add(url)) {
                    Some(url) if table == "registries" => {
                        found.set(
                            &format!("CARGO_REGISTRIES_{}_INDEX", name.to_uppercase().replace('-', "_")),
                            &format!("sparse+{url}"),
                        );
                    }
                    Some(_) => {}
                    None => found
                        .gaps
                        .push(format!("Cargo's registry {name:?} is left out: only a sparse index is read by GET")),
                }
            }
        }
        if config.contains_key("source") && !reads_config {
            let gap = "a command does not read the `[source]` tables of your Cargo settings; copy them to the project's .cargo/config.toml";
            found.gaps.push(gap.to_owned());
        }
        found
    }

    pub(super) fn go() -> Self {
        let mut found = Self::default();
        let text = text_of(home_dir("XDG_CONFIG_HOME", ".config").map(|dir| dir.join("go/env")));
        let setting = |name| variable(&[name]).or(value(&settings(&text, '='), name));
        let named = setting("GOPROXY").unwrap_or_default();
        let mut proxies: Vec<_> = named.split([',', '|']).filter_map(|url| found.add(url)).collect();
        if proxies.is_empty() {
            proxies.extend(found.add("https://proxy.golang.org"));
        }
        found.set("GOPROXY", &proxies.join(","));
        match setting("GOSUMDB") {
            Some(database) => found.set("GOSUMDB", &database),
            None => _ = found.add("https://sum.golang.org"),
        }
        setting("GONOSUMDB").into_iter().for_each(|modules| found.set("GONOSUMDB", &modules));
        found
    }

    /// Grants the origin of `text`, and returns the URL with no login in it.
    fn add(&mut self, text: &str) -> Option<String> {
        let mut url =
            Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && !text.contains('*'))?;
        let (origin, host) = (url.origin().ascii_serialization(), url.host_str()?.to_owned());
        let has_login = !url.username().is_empty() || url.password().is_some() || url.query().is_some();
        url.set_username("").and(url.set_password(None)).ok()?;
        url.set_query(None);
        if url.as_str().contains('$') || !Redactor::builtin().find(url.as_str().as_bytes()).is_empty() {
            self.gaps.push(format!("the registry at {host:?} is left out, since its URL may hold a credential"));
            return None;
        }
        self.gaps.extend(has_login.then(|| needs_login(&host)));
        if !self.origins.contains(&origin) {
            self.origins.push(origin);
        }
        Some(url.into())
    }

    fn set(&mut self, name: &str, value: &str) {
        self.env.push((name.to_owned(), value.to_owned()));
    }
}

/// The rule for a registry. `private` lets a company's mirror answer for the name, which TLS still has to prove.
pub(super) fn http_rule(origin: &str) -> String {
    format!(r#"{{ url = {}, private = true, when_tainted = "allow" }}"#, quote(origin))
}

/// The operator's own HTTP proxy, if it needs no login.
pub(super) fn proxy(gaps: &mut Vec<String>) -> Option<(String, Vec<String>)> {
    let url = Url::parse(&variable(&["https_proxy", "HTTPS_PROXY"])?).ok();
    let url = url.filter(|url| {
        matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none()
    });
    gaps.extend(
        url.is_none()
            .then(|| "your HTTPS_PROXY is left out; set `proxy` and `proxy_authorization` under [network]".into()),
    );
    let is_name = |name: &&str| {
        name.split('.').all(|label| !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'))
    };
    let direct = variable(&["no_proxy", "NO_PROXY"]).unwrap_or_default();
    let direct =
        direct.split(',').map(|name| name.trim().trim_start_matches(['*', '.'])).filter(is_name).flat_map(|name| {
            let subdomains = name.ends_with(char::is_alphabetic).then(|| format!("*.{name}"));
            url::Host::parse(name)
                .is_ok()
                .then(|| [name.to_owned()].into_iter().chain(subdomains))
                .into_iter()
                .flatten()
        });
    Some((url?.origin().ascii_serialization(), direct.collect()))
}

fn needs_login(host: &str) -> String {
    format!("the login for {host:?} was not copied; declare it under [secrets], and add `headers` to that rule")
}

/// The first of these variables that is set.
fn variable(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
}

fn in_home(name: &str) -> Option<PathBuf> {
    home().map(|home| home.join(name))
}

fn text_of(file: Option<PathBuf>) -> String {
    file.map(|file| read(&file)).unwrap_or_default()
}

fn toml(file: Option<PathBuf>) -> DocumentMut {
    text_of(file).parse().unwrap_or_default()
}

/// The `key = value` lines of a settings file. Sections do not matter for the few keys that are read.
fn settings(text: &str, separator: char) -> Vec<(&str, &str)> {
    let pairs = text.lines().filter_map(|line| line.trim().split_once(separator));
    pairs.map(|(key, value)| (key.trim(), value.trim().trim_matches(['"', '\'']))).collect()
}

fn value(settings: &[(&str, &str)], key: &str) -> Option<String> {
    settings.iter().find(|(name, _)| name.replace('_', "-") == key).map(|(_, value)| (*value).to_owned())
}
