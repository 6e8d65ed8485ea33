//! `toolmoat:tool/context`: the call's limits, progress, log and redactor.

use wasmtime::Result;
use wasmtime::component::{HasSelf, Linker};

use super::State;
use super::bindings::toolmoat::tool::context::{self, Level, Secret};

pub(super) fn link(linker: &mut Linker<State>) -> Result<()> {
    context::add_to_linker::<_, HasSelf<_>>(linker, |state| state)
}

impl context::Host for State {
    fn limit(&mut self, name: String) -> Result<Option<u64>> {
        Ok(self.scope.limits().get(&name))
    }

    fn time_left(&mut self) -> Result<u64> {
        Ok(self.scope.time_left().as_millis() as u64)
    }

    fn progress(&mut self, done: f64, total: Option<f64>, message: Option<String>) -> Result<()> {
        self.scope.progress(done, total, message);
        Ok(())
    }

    fn log(&mut self, level: Level, message: String) -> Result<()> {
        let level = match level {
            Level::Debug => "debug",
            Level::Info => "info",
            Level::Warn => "warn",
            Level::Error => "error",
        };
        Ok(self.scope.transcript().log(level, &message)?)
    }

    fn redact(&mut self, text: String) -> Result<String> {
        Ok(self.scope.redact(text).into_string())
    }

    fn find_secrets(&mut self, text: String) -> Result<Vec<Secret>> {
        let found = self.scope.redactor().find(text.as_bytes());
        let place = |found: &toolmoat_redact::Found| Secret {
            start: found.range.start as u64,
            end: found.range.end as u64,
            marker: found.marker(),
        };
        Ok(found.iter().map(place).collect())
    }
}
