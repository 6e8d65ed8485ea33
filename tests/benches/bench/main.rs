//! The benchmarks. `cargo bench -p toolmoat-tests -- NAME...` runs those named, and no name runs them all.

mod audit;
mod author;
mod bare;
mod builds;
mod call;
#[cfg(target_os = "linux")]
mod campaign;
mod client;
mod command;
mod flow;
mod fuzzing;
mod http;
mod installed;
mod large;
mod load;
mod measure;
mod peers;
mod proxy;
mod python;
mod redaction;
mod sandbox_runtime;
mod server;

const BENCHMARKS: &[(&str, fn())] = &[
    // One line each.
    ("peers", peers::run),
    ("baseline", peers::baseline::run),
    ("first-start", peers::first_start),
    ("tenfold", peers::tenfold),
    ("audit", audit::run),
    ("author", author::run),
    ("call", call::run),
    ("flow", flow::run),
    ("fuzzing", fuzzing::run),
    ("load", load::run),
    ("command", command::run),
    ("builds", builds::run),
    #[cfg(target_os = "linux")]
    ("campaign", campaign::run),
    ("installed", installed::run),
    ("http", http::run),
    ("proxy", proxy::run),
    ("python", python::run),
    ("redaction", redaction::run),
    ("server", server::run),
    ("large-log", large::log),
    ("large-directory", large::directory),
];

fn main() {
    let chosen: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if let Some(unknown) = chosen.iter().find(|name| BENCHMARKS.iter().all(|(known, _)| known != name)) {
        let names: Vec<_> = BENCHMARKS.iter().map(|(name, _)| *name).collect();
        eprintln!("no benchmark is called {unknown:?}; there are: {}", names.join(", "));
        std::process::exit(2);
    }
    for (name, run) in BENCHMARKS.iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|it| it == name)) {
        println!("\n## {name}");
        run();
    }
}
