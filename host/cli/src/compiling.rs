//! Tells a person at a terminal why the first use of a component takes seconds.

use std::io::{self, IsTerminal};

use tracing::span::{Attributes, Id};
use tracing::{Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::output;

/// From here on, each compilation is announced on stderr, if that is a terminal.
pub fn announce() {
    if io::stderr().is_terminal() {
        // A program that embeds the command line keeps its own subscriber.
        _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(Announcer));
    }
}

struct Announcer;

impl<S: Subscriber> Layer<S> for Announcer {
    fn enabled(&self, metadata: &Metadata<'_>, _: Context<'_, S>) -> bool {
        metadata.name() == "compile" && metadata.target().starts_with("toolmoat")
    }

    fn on_new_span(&self, span: &Attributes<'_>, _: &Id, _: Context<'_, S>) {
        span.record(&mut |_: &tracing::field::Field, component: &dyn std::fmt::Debug| {
            output::note(format!("compiling {component:?}; later runs take it from the cache"));
        });
    }
}
