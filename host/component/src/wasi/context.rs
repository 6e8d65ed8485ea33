//! `toolmoat:tool/context`: the call's limits, progress, log, redactor and variables.

use toolmoat_core::context::CallContext;
use toolmoat_core::gate::Gate;
use wasmtime::Result;
use wasmtime::component::{HasData, Linker};

use super::refused::text_or_trap;
use super::stdio::Transcript;
use crate::bindings::toolmoat::tool::context::{self, Level, Secret};

pub(crate) struct ContextView<'a> {
    pub(crate) gate: &'a Gate,
    pub(crate) context: &'a CallContext,
    pub(crate) transcript: &'a Transcript,
}

impl HasData for ContextView<'static> {
    type Data<'a> = ContextView<'a>;
}

pub(crate) fn link<T>(linker: &mut Linker<T>, view: fn(&mut T) -> ContextView<'_>) -> Result<()> {
    context::add_to_linker::<_, ContextView<'static>>(linker, view)
}

impl context::Host for ContextView<'_> {
    fn limit(&mut self, name: String) -> Result<Option<u64>> {
        Ok(self.context.limits().get(&name))
    }

    fn variable(&mut self, name: String) -> Result<Result<Option<String>, String>> {
        self.gate.variable(&name).map_or_else(|refused| text_or_trap(refused).map(Err), |value| Ok(Ok(value)))
    }

    fn time_left(&mut self) -> Result<u64> {
        Ok(self.context.clock().time_left().as_millis() as u64)
    }

    fn progress(&mut self, done: f64, total: Option<f64>, message: Option<String>) -> Result<()> {
        self.context.progress(done, total, message);
        Ok(())
    }

    fn log(&mut self, level: Level, message: String) -> Result<()> {
        let level = match level {
            Level::Debug => "debug",
            Level::Info => "info",
            Level::Warn => "warn",
            Level::Error => "error",
        };
        Ok(self.transcript.log(level, &message)?)
    }

    fn redact(&mut self, text: String) -> Result<String> {
        Ok(self.context.redact(text).into_string())
    }

    fn find_secrets(&mut self, text: String) -> Result<Vec<Secret>> {
        let found = self.context.redactor().find(text.as_bytes());
        let place = |found: &toolmoat_redact::Found| Secret {
            start: found.range.start as u64,
            end: found.range.end as u64,
            marker: found.marker(),
        };
        Ok(found.iter().map(place).collect())
    }
}
