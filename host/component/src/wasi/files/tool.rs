//! `toolmoat:tool/workspace`: locate, redacted text, whole reads and the atomic replace.

use std::io;
use std::sync::Arc;

use rustix::io::Errno;
use toolmoat_core::context::{Abort, CallContext};
use toolmoat_core::workspace::{Expected, FsError, HandleSlot, Last, Name, Result, TextFile, View, path, version};
use toolmoat_policy::DenialKind;
use toolmoat_policy::workspace::Refusal;
use wasmtime::component::{Linker, Resource};

use self::bindings::toolmoat::tool::workspace::{self as wit, Error, Snapshot};
use super::state::FilesView;
use crate::wasi::refused::text_or_trap;

mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        inline: "package toolmoat:host; world files { import toolmoat:tool/workspace@0.1.0; }",
        imports: { default: trappable },
    });
}

/// Characters of a path that an error repeats.
const MAX_QUOTED: usize = 512;

type Answer<T> = wasmtime::Result<Result<T, Error>>;

pub(super) fn link<T>(linker: &mut Linker<T>, view: fn(&mut T) -> FilesView<'_>) -> wasmtime::Result<()> {
    wit::add_to_linker::<_, FilesView<'static>>(linker, view)
}

/// What a guest's `text-file` stands for.
struct Text {
    file: TextFile,
    path: String,
    _slot: HandleSlot,
}

impl FilesView<'_> {
    fn with_view<T>(&mut self, path: &str, act: impl FnOnce(&Arc<View>, Name<'_>) -> Result<T>) -> Answer<T> {
        if self.files.workspace.is_none() {
            let mut denial =
                Refusal::new(DenialKind::NotGranted, "is not granted: this tool may use no file").of(quotable(path));
            denial.target = path.to_owned();
            return Ok(Err(Error::Denied(text_or_trap(self.files.gate.deny(denial))?)));
        }
        answer(path, self.files.view().and_then(|view| act(&view, Name::typed(path))))
    }

    fn text(&mut self, text: &Resource<wit::TextFile>) -> wasmtime::Result<&mut Text> {
        Ok(self.table.get_mut(&Resource::new_borrow(text.rep()))?)
    }

    fn with_text<T>(
        &mut self,
        text: &Resource<wit::TextFile>,
        act: impl FnOnce(&mut TextFile, &CallContext) -> Result<io::Result<T>, Abort>,
    ) -> Answer<T> {
        let Text { file, path, .. } = self.table.get_mut(&Resource::new_borrow(text.rep()))?;
        let (context, before) = (self.files.gate.context(), file.redactions());
        let result = act(file, context)?;
        context.count_redactions(file.redactions() - before);
        answer(path, result.map_err(FsError::from))
    }
}

fn quotable(path: &str) -> &str {
    if path.chars().nth(MAX_QUOTED).is_none() { path } else { "(a long path)" }
}

fn answer<T>(path: &str, result: Result<T>) -> Answer<T> {
    let error = match result {
        Ok(value) => return Ok(Ok(value)),
        Err(error) => error,
    };
    let text = format!("{:?}: {error}", quotable(path));
    Ok(Err(match error {
        FsError::Aborted(abort) => return Err(abort.into()),
        FsError::Denied(text) => Error::Denied(text),
        FsError::Limit(_) => Error::Limit(text),
        FsError::Changed(_) => Error::Changed(text),
        FsError::Os(Errno::NOENT | Errno::NOTDIR) => Error::NotFound(text),
        FsError::Os(Errno::ISDIR) | FsError::Special => Error::NotAFile(text),
        FsError::Os(_) | FsError::Other(_) | FsError::NeedsApproval(_) => Error::Failed(text),
    }))
}

/// A call has one view, so every handle to it is the same, and none takes a place in the table.
impl wit::Host for FilesView<'_> {
    fn open(&mut self) -> wasmtime::Result<Resource<wit::View>> {
        Ok(Resource::new_own(0))
    }
}

impl wit::HostView for FilesView<'_> {
    fn locate(&mut self, _: Resource<wit::View>, path: String) -> Answer<String> {
        self.with_view(&path, |view, name| Ok(path::shown(&view.metadata(name, Last::Follow)?.path).to_owned()))
    }

    fn open_text(&mut self, _: Resource<wit::View>, path: String) -> Answer<Resource<wit::TextFile>> {
        let opened = self.with_view(&path, |view, name| {
            let _slot = view.handle_slot()?;
            let (file, stat) = view.open_file(name)?;
            Ok(Text { file: TextFile::open(file, &stat, view.context())?, path: path.clone(), _slot })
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

impl wit::HostTextFile for FilesView<'_> {
    fn encoding(&mut self, text: Resource<wit::TextFile>) -> wasmtime::Result<Option<String>> {
        Ok(self.text(&text)?.file.encoding().map(str::to_owned))
    }

    fn size(&mut self, text: Resource<wit::TextFile>) -> wasmtime::Result<u64> {
        Ok(self.text(&text)?.file.size())
    }

    fn skip_lines(&mut self, text: Resource<wit::TextFile>, count: u64) -> Answer<u64> {
        self.with_text(&text, |file, context| file.skip_lines(count, context))
    }

    fn read(&mut self, text: Resource<wit::TextFile>, most: u32) -> Answer<String> {
        self.with_text(&text, |file, context| file.read(most, context))
    }

    fn drop(&mut self, text: Resource<wit::TextFile>) -> wasmtime::Result<()> {
        self.table.delete(Resource::<Text>::new_own(text.rep()))?;
        Ok(())
    }
}
