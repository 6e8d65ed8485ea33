//! Names that `check` and `explain` know to be risky.

use std::path::{Path, PathBuf};

use crate::http::syntax::is_subdomain;

/// Programs that run whatever text they are given. A version at the end of a name is left out.
#[rustfmt::skip]
const INTERPRETERS: &[&str] = &[
    "sh", "bash", "dash", "ash", "zsh", "ksh", "csh", "tcsh", "fish", "nu", "pwsh", "powershell", "cmd", "busybox",
    "python", "pypy", "ipython", "node", "nodejs", "deno", "bun", "tsx", "ts-node", "perl", "ruby", "irb", "php", "lua",
    "luajit", "tclsh", "expect", "rscript", "r", "julia", "java", "jshell", "osascript", "awk", "gawk", "mawk", "gdb",
    "vi", "vim", "nvim", "emacs",
];

/// Leading words after which the caller names the program.
#[rustfmt::skip]
const LAUNCHERS: &[&str] = &[
    "env", "xargs", "sudo", "doas", "su", "nohup", "nice", "time", "timeout", "watch", "setsid", "strace", "ssh",
    "docker", "podman", "npx", "pnpx", "bunx", "uvx", "npm exec", "pnpm exec", "pnpm dlx", "yarn dlx", "uv run",
    "poetry run", "pipx run", "bundle exec", "deno run", "deno eval", "bun run", "docker run", "docker exec",
];

/// Domains under which anyone can have a name.
#[rustfmt::skip]
const SHARED_HOSTING: &[&str] = &[
    "github.io", "githubusercontent.com", "github.dev", "gitlab.io", "bitbucket.io", "codeberg.page", "readthedocs.io",
    "pages.dev", "workers.dev", "r2.dev", "trycloudflare.com", "vercel.app", "netlify.app", "herokuapp.com", "fly.dev",
    "onrender.com", "railway.app", "deno.dev", "glitch.me", "repl.co", "replit.app", "replit.dev", "surge.sh",
    "amazonaws.com", "cloudfront.net", "amplifyapp.com", "elasticbeanstalk.com", "on.aws", "awsapprunner.com",
    "azurewebsites.net", "azurestaticapps.net", "azureedge.net", "cloudapp.azure.com", "core.windows.net",
    "appspot.com", "run.app", "web.app", "firebaseapp.com", "firebaseio.com", "cloudfunctions.net", "googleapis.com",
    "googleusercontent.com", "digitaloceanspaces.com", "ondigitalocean.app", "supabase.co", "hf.space", "streamlit.app",
    "pythonanywhere.com", "ngrok.io", "ngrok.app", "ngrok.dev", "ngrok-free.app", "ngrok-free.dev", "loca.lt",
    "duckdns.org", "nip.io", "sslip.io", "ts.net", "blogspot.com", "wordpress.com", "substack.com", "notion.site",
    "myshopify.com", "atlassian.net", "zendesk.com", "sharepoint.com", "pipedream.net",
];

/// Providers that put a region or a service between their domain and the customer's name.
const SHARED_AT_ANY_DEPTH: &[&str] = &["amazonaws.com", "googleapis.com", "core.windows.net", "on.aws", "run.app"];

/// Directories beneath a home directory that hold credentials.
#[rustfmt::skip]
const CREDENTIAL_DIRS: &[&str] = &[
    ".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker", ".config/gcloud", ".config/gh", ".cargo/credentials.toml",
    ".npmrc", ".netrc", ".pypirc", ".git-credentials", ".password-store", ".local/share/keyrings",
];

/// A program's name, without its directory.
pub(crate) fn program(words: &[String]) -> &str {
    words.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default()
}

/// Whether a caller who may run `words` chooses what code runs. A script or a module that the rule names settles it.
pub(crate) fn runs_any_code(words: &[String]) -> bool {
    let is_in = |list: &[&str], words: &[String]| list.contains(&gist(words).as_str());
    let launches = |at: usize| is_in(LAUNCHERS, &words[..at]) && is_in(INTERPRETERS, &words[at..]);
    words.last().is_some_and(|last| last != "--version")
        && (is_in(INTERPRETERS, words) || is_in(LAUNCHERS, words) || (1..words.len().min(8)).any(launches))
}

/// A command line without its options, and without the directory and the version of its program.
fn gist(words: &[String]) -> String {
    let name = program(words).to_ascii_lowercase();
    let name = name.trim_end_matches(".exe").trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let named = words.iter().skip(1).map(String::as_str).filter(|word| !word.starts_with('-'));
    [name].into_iter().chain(named).collect::<Vec<_>>().join(" ")
}

/// Whether strangers can have a name beneath `domain`.
pub(crate) fn is_shared(domain: &str) -> bool {
    let is_registry = match domain.split('.').collect::<Vec<_>>()[..] {
        [top] => !matches!(top, "internal" | "local" | "localhost" | "test" | "example" | "lan" | "corp"),
        [second, country] => country.len() == 2 && matches!(second, "co" | "com" | "org" | "net" | "ac" | "ne" | "or"),
        _ => false,
    };
    is_registry
        || SHARED_HOSTING.iter().any(|shared| *shared == domain || is_subdomain(shared, domain))
        || SHARED_AT_ANY_DEPTH.iter().any(|shared| is_subdomain(domain, shared))
}

/// Whether a file's name alone says that it holds credentials.
pub fn is_credential_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let (stem, extension) = name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty()).unwrap_or((&name, ""));
    let stem = stem.trim_start_matches('.').replace('-', "_");
    let is_data =
        matches!(extension, "" | "json" | "yml" | "yaml" | "toml" | "ini" | "txt" | "cfg" | "properties" | "csv");
    let whole =
        ["secret", "secrets", "credentials", "passwords", "token", "api_key", "apikey", "api_keys", "kubeconfig"];
    let leading = ["service_account_key", "serviceaccountkey", "client_secret"];
    let is_sample = ["example", "sample", "template"].iter().any(|word| name.contains(word));
    let is_key = matches!(extension, "env" | "secret" | "secrets" | "ovpn") || name == ".env";
    !is_sample
        && (is_key
            || name == "service-account.json"
            || (is_data && (whole.contains(&stem.as_str()) || leading.iter().any(|start| stem.starts_with(start)))))
}

/// The place for credentials under `home` that `path` holds or lies in, if there is one.
pub fn credential_dir(path: &Path, home: &Path) -> Option<PathBuf> {
    CREDENTIAL_DIRS.iter().map(|dir| home.join(dir)).find(|dir| dir.starts_with(path) || path.starts_with(dir))
}
