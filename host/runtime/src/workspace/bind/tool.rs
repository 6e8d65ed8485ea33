//! `toolmoat:tool/workspace`: locate, redacted text, whole reads and the atomic replace.

use std::io;
use std::sync::Arc;

use rustix::io::Errno;
use toolmoat_policy::workspace::{self as policy, Access};
use wasmtime::component::{HasSelf, Linker, Resource};

use self::bindings::toolmoat::tool::workspace::{self as wit, Error, Snapshot};
use crate::call::{Scope, Stop};
use crate::guest::State;
use crate::workspace::budget::Slot;
use crate::workspace::fault::{Fault, Result};
use crate::workspace::path::{self, Name};
use crate::workspace::replace::{Expected, version};
use crate::workspace::resolve::Last;
use crate::workspace::text::TextFile;
use crate::workspace::view::View;

mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        inline: "package toolmoat:host; world room { import toolmoat:tool/workspace@0.1.0; }",
        imports: { default: trappable },
    });
}

/// Characters of a path that an error repeats.
const MAX_QUOTED: usize = 512;

type Answer<T> = wasmtime::Result<Result<T, Error>>;

pub(super) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    wit::add_to_linker::<_, HasSelf<_>>(linker, |state| state)
}

/// What a guest's `text-file` stands for.
struct Text {
    file: TextFile,
    path: String,
    slot: Slot,
}

impl State {
    fn with_view<T>(&mut self, path: &str, act: impl FnOnce(&Arc<View>, Name<'_>) -> Result<T>) -> Answer<T> {
        if self.scope.entry().paths.is_empty() {
            let mut denial = policy::refusal(quotable(path), "is not granted: this tool may use no file");
            denial.target = path.to_owned();
            return Ok(Err(Error::Denied(self.scope.deny(denial)?)));
        }
        answer(path, self.view().and_then(|view| act(&view, Name::typed(path))))
    }

    fn text(&mut self, text: &Resource<wit::TextFile>) -> wasmtime::Result<&mut Text> {
        Ok(self.table.get_mut(&Resource::new_borrow(text.rep()))?)
    }

    fn with_text<T>(
        &mut self,
        text: &Resource<wit::TextFile>,
        act: impl FnOnce(&mut TextFile, &Scope) -> Result<io::Result<T>, Stop>,
    ) -> Answer<T> {
        let Text { file, path, slot } = self.text(text)?;
        let (scope, before) = (&slot.view.scope, file.redactions());
        let result = act(file, scope)?;
        scope.count_redactions(file.redactions() - before);
        answer(path, result.map_err(Fault::from))
    }
}

fn quotable(path: &str) -> &str {
    if path.chars().nth(MAX_QUOTED).is_none() { path } else { "(a long path)" }
}

fn answer<T>(path: &str, result: Result<T>) -> Answer<T> {
    let fault = match result {
        Ok(value) => return Ok(Ok(value)),
        Err(fault) => fault,
    };
    let text = format!("{:?}: {fault}", quotable(path));
    Ok(Err(match fault {
        Fault::Trap(trap) => return Err(trap),
        Fault::Denied(text) => Error::Denied(text),
        Fault::Limit(_) => Error::Limit(text),
        Fault::Changed(_) => Error::Changed(text),
        Fault::Os(Errno::NOENT | Errno::NOTDIR) => Error::NotFound(text),
        Fault::Os(Errno::ISDIR) | Fault::Special => Error::NotAFile(text),
        Fault::Os(_) | Fault::Other(_) => Error::Failed(text),
    }))
}

/// A call has one view, so every handle to it is the same, and none takes a place in the table.
impl wit::Host for State {
    fn open(&mut self) -> wasmtime::Result<Resource<wit::View>> {
        Ok(Resource::new_own(0))
    }
}

impl wit::HostView for State {
    fn locate(&mut self, _: Resource<wit::View>, path: String) -> Answer<String> {
        self.with_view(&path, |view, name| {
            let found = view.sight().resolve(name, Last::Follow, Access::Read)?;
            found.existing()?;
            Ok(path::shown(&found.path).to_owned())
        })
    }

    fn open_text(&mut self, _: Resource<wit::View>, path: String) -> Answer<Resource<wit::TextFile>> {
        let opened = self.with_view(&path, |view, name| {
            let slot = view.slot()?;
            let (file, _) = view.sight().open(name, Last::Follow, false)?.into_file()?;
            Ok(Text { file: TextFile::open(file, view.scope.redactor().clone())?, path: path.clone(), slot })
        })?;
        Ok(match opened {
            Ok(text) => Ok(Resource::new_own(self.table.push(text)?.rep())),
            Err(error) => Err(error),
        })
    }

    fn read(&mut self, _: Resource<wit::View>, path: String) -> Answer<Snapshot> {
        self.with_view(&path, |view, name| {
            view.read_whole(name).map(|contents| Snapshot { version: version(&contents), contents })
        })
    }

    fn replace(
        &mut self,
        _: Resource<wit::View>,
        path: String,
        contents: Vec<u8>,
        expected: wit::Expected,
    ) -> Answer<()> {
        let expected = match expected {
            wit::Expected::Anything => Expected::Anything,
            wit::Expected::Absent => Expected::Absent,
            wit::Expected::Version(version) => Expected::Version(version),
        };
        self.with_view(&path, |view, name| view.replace(name, &contents, &expected))
    }

    fn drop(&mut self, _: Resource<wit::View>) -> wasmtime::Result<()> {
        Ok(())
    }
}

impl wit::HostTextFile for State {
    fn encoding(&mut self, text: Resource<wit::TextFile>) -> wasmtime::Result<Option<String>> {
        Ok(self.text(&text)?.file.encoding().map(str::to_owned))
    }

    fn size(&mut self, text: Resource<wit::TextFile>) -> wasmtime::Result<u64> {
        Ok(self.text(&text)?.file.size())
    }

    fn skip_lines(&mut self, text: Resource<wit::TextFile>, count: u64) -> Answer<u64> {
        self.with_text(&text, |file, scope| file.skip_lines(count, || scope.check()))
    }

    fn read(&mut self, text: Resource<wit::TextFile>, most: u32) -> Answer<String> {
        self.with_text(&text, |file, scope| file.read(most, || scope.check()))
    }

    fn drop(&mut self, text: Resource<wit::TextFile>) -> wasmtime::Result<()> {
        self.table.delete(Resource::<Text>::new_own(text.rep()))?;
        Ok(())
    }
}
