//! `wasi:filesystem`, served from the view.
//!
//! It implements the traits that wasmtime-wasi generated, and uses none of that crate's file code. Their resource types
//! are only labels here: the table holds our own values under the same numbers.

use std::sync::Arc;

use toolmoat_policy::workspace::Access;
use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::sync::filesystem::types::{
    self, Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry, MetadataHashValue, NewTimestamp,
    OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{FsError, FsResult};
use wasmtime_wasi_io::streams::{DynInputStream, DynOutputStream};

use super::convert::{self, last};
use super::descriptor::Descriptor;
use super::stream::{Reader, Writer};
use crate::guest::State;
use crate::workspace::fault::{Fault, Result};
use crate::workspace::file::OpenFile;
use crate::workspace::list::Listing;
use crate::workspace::path::{self, Name};
use crate::workspace::resolve::Last;
use crate::workspace::view::View;

type Fd = Resource<types::Descriptor>;
type Entries = Resource<types::DirectoryEntryStream>;

pub(super) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    types::add_to_linker::<_, HasSelf<_>>(linker, |state| state)?;
    preopens::add_to_linker::<_, HasSelf<_>>(linker, |state| state)
}

/// The entry that was just listed or looked at. A C library asks for its identity next, for every single entry.
pub(super) struct Recent {
    path: String,
    last: Last,
    identity: MetadataHashValue,
}

impl State {
    fn descriptor(&self, fd: &Fd) -> Result<&Descriptor> {
        Ok(self.table.get(&Resource::new_borrow(fd.rep()))?)
    }

    fn file(&self, fd: &Fd, needed: DescriptorFlags) -> Result<Arc<OpenFile>> {
        self.descriptor(fd)?.file(needed).cloned()
    }

    /// Runs `act` on `path` as seen from the directory `fd`.
    fn at<T>(&mut self, fd: &Fd, path: &str, act: impl FnOnce(&Arc<View>, Name<'_>) -> Result<T>) -> FsResult<T> {
        let view = self.view()?;
        Ok(act(&view, Name::at(self.descriptor(fd)?.dir()?, path))?)
    }

    fn hand_over<Ours: Send + 'static, Label>(&mut self, value: Ours) -> Result<Resource<Label>> {
        Ok(Resource::new_own(self.table.push(value)?.rep()))
    }

    fn writer(&mut self, fd: &Fd, offset: Option<u64>) -> FsResult<Resource<DynOutputStream>> {
        let stream: DynOutputStream = Box::new(Writer { file: self.file(fd, DescriptorFlags::WRITE)?, offset });
        Ok(self.table.push(stream)?)
    }
}

impl preopens::Host for State {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Fd, String)>> {
        if self.scope.entry().paths.is_empty() {
            self.scope.note_lack_of_files();
            return Ok(Vec::new());
        }
        let view = self.view()?;
        let spellings = view.shared.spellings.iter().map(String::as_str).filter(|root| *root != "/");
        let hand_over =
            |name: &str| Ok((Resource::new_own(self.table.push(Descriptor::root())?.rep()), name.to_owned()));
        ["/"].into_iter().chain(spellings).map(hand_over).collect()
    }
}

impl types::Host for State {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<types::ErrorCode> {
        Ok(error.downcast()?.into())
    }

    fn filesystem_error_code(
        &mut self,
        error: Resource<wasmtime::Error>,
    ) -> wasmtime::Result<Option<types::ErrorCode>> {
        Ok(self.table.get(&error)?.downcast_ref::<Fault>().map(|fault| convert::error_code(fault).into()))
    }
}

impl types::HostDescriptor for State {
    fn open_at(
        &mut self,
        fd: Fd,
        follow: PathFlags,
        path: String,
        how: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Fd> {
        let opened = self.at(&fd, &path, |view, name| Descriptor::open(view, name, last(follow), how, flags))?;
        Ok(self.hand_over(opened)?)
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        self.table.delete(Resource::<Descriptor>::new_own(fd.rep()))?;
        Ok(())
    }

    fn get_flags(&mut self, fd: Fd) -> FsResult<DescriptorFlags> {
        Ok(match self.descriptor(&fd)? {
            Descriptor::File { flags, .. } => *flags,
            _ if self.scope.entry().paths.can_write() => DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY,
            _ => DescriptorFlags::READ,
        })
    }

    fn get_type(&mut self, fd: Fd) -> FsResult<DescriptorType> {
        Ok(if self.descriptor(&fd)?.dir().is_ok() { DescriptorType::Directory } else { DescriptorType::RegularFile })
    }

    fn read(&mut self, fd: Fd, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        Ok(self.file(&fd, DescriptorFlags::READ)?.read(length.try_into().unwrap_or(usize::MAX), offset)?)
    }

    fn write(&mut self, fd: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        self.file(&fd, DescriptorFlags::WRITE)?.write(&bytes, Some(offset))?;
        Ok(bytes.len() as u64)
    }

    fn set_size(&mut self, fd: Fd, size: u64) -> FsResult<()> {
        Ok(self.file(&fd, DescriptorFlags::WRITE)?.set_size(size)?)
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        let stream: DynInputStream = Box::new(Reader::new(self.file(&fd, DescriptorFlags::READ)?, offset));
        Ok(self.table.push(stream)?)
    }

    fn write_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        self.writer(&fd, Some(offset))
    }

    fn append_via_stream(&mut self, fd: Fd) -> FsResult<Resource<DynOutputStream>> {
        self.writer(&fd, None)
    }

    /// Advice may be ignored, and a guest has no business steering the host's page cache.
    fn advise(&mut self, fd: Fd, _offset: u64, _length: u64, _advice: Advice) -> FsResult<()> {
        Ok(self.file(&fd, DescriptorFlags::empty()).map(drop)?)
    }

    fn sync(&mut self, fd: Fd) -> FsResult<()> {
        let view = self.view()?;
        Ok(self.descriptor(&fd)?.sync(&view)?)
    }

    fn sync_data(&mut self, fd: Fd) -> FsResult<()> {
        self.sync(fd)
    }

    fn read_directory(&mut self, fd: Fd) -> FsResult<Entries> {
        let listing = self.at(&fd, ".", |view, name| Listing::open(view, name.base))?;
        Ok(self.hand_over(listing)?)
    }

    fn stat(&mut self, fd: Fd) -> FsResult<DescriptorStat> {
        let view = self.view()?;
        Ok(convert::descriptor_stat(&self.descriptor(&fd)?.stat(&view)?))
    }

    fn stat_at(&mut self, fd: Fd, follow: PathFlags, path: String) -> FsResult<DescriptorStat> {
        let (asked, stat) = self.at(&fd, &path, |view, name| {
            Ok((name.to_string(), *view.sight().resolve(name, last(follow), Access::Read)?.existing()?))
        })?;
        self.room()?.recent = Some(Recent { path: asked, last: last(follow), identity: convert::identity_of(&stat) });
        Ok(convert::descriptor_stat(&stat))
    }

    fn metadata_hash(&mut self, fd: Fd) -> FsResult<MetadataHashValue> {
        let view = self.view()?;
        Ok(convert::identity_of(&self.descriptor(&fd)?.stat(&view)?))
    }

    fn metadata_hash_at(&mut self, fd: Fd, follow: PathFlags, path: String) -> FsResult<MetadataHashValue> {
        let recent = self.room()?.recent.take();
        self.at(&fd, &path, |view, name| match recent {
            Some(recent) if recent.last == last(follow) && recent.path == name.to_string() => Ok(recent.identity),
            _ => Ok(convert::identity_of(view.sight().resolve(name, last(follow), Access::Read)?.existing()?)),
        })
    }

    fn is_same_object(&mut self, fd: Fd, other: Fd) -> wasmtime::Result<bool> {
        let (this, other) = (self.metadata_hash(fd), self.metadata_hash(other));
        Ok(matches!((this, other), (Ok(a), Ok(b)) if (a.lower, a.upper) == (b.lower, b.upper)))
    }

    fn readlink_at(&mut self, fd: Fd, path: String) -> FsResult<String> {
        self.at(&fd, &path, |view, name| view.sight().read_link(name))
    }

    fn set_times(&mut self, fd: Fd, access: NewTimestamp, modification: NewTimestamp) -> FsResult<()> {
        let (view, times) = (self.view()?, convert::timestamps(access, modification)?);
        Ok(match self.descriptor(&fd)? {
            Descriptor::File { file, .. } => view.set_times_of(file, &times),
            Descriptor::Dir { path, .. } => view.set_times(Name::at("", path::shown(path)), Last::Keep, &times),
        }?)
    }

    fn set_times_at(
        &mut self,
        fd: Fd,
        follow: PathFlags,
        path: String,
        access: NewTimestamp,
        modification: NewTimestamp,
    ) -> FsResult<()> {
        let times = convert::timestamps(access, modification)?;
        self.at(&fd, &path, |view, name| view.set_times(name, last(follow), &times))
    }

    fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        self.at(&fd, &path, |view, name| view.create_directory(name))
    }

    fn remove_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        self.at(&fd, &path, |view, name| view.remove(name, true))
    }

    fn unlink_file_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        self.at(&fd, &path, |view, name| view.remove(name, false))
    }

    fn symlink_at(&mut self, fd: Fd, target: String, path: String) -> FsResult<()> {
        self.at(&fd, &path, |view, name| view.create_link(&target, name))
    }

    fn link_at(&mut self, fd: Fd, follow: PathFlags, path: String, new_fd: Fd, new_path: String) -> FsResult<()> {
        let new_dir = self.descriptor(&new_fd)?.dir()?.clone();
        self.at(&fd, &path, |view, name| view.hard_link(name, last(follow), Name::at(&new_dir, &new_path)))
    }

    fn rename_at(&mut self, fd: Fd, path: String, new_fd: Fd, new_path: String) -> FsResult<()> {
        let new_dir = self.descriptor(&new_fd)?.dir()?.clone();
        self.at(&fd, &path, |view, name| view.rename(name, Name::at(&new_dir, &new_path)))
    }
}

impl types::HostDirectoryEntryStream for State {
    fn read_directory_entry(&mut self, entries: Entries) -> FsResult<Option<DirectoryEntry>> {
        let listing: &mut Listing = self.table.get_mut(&Resource::new_borrow(entries.rep()))?;
        let Some(entry) = listing.next()? else { return Ok(None) };
        let identity = convert::identity(listing.device, entry.inode);
        self.room()?.recent = Some(Recent { path: entry.path, last: Last::Keep, identity });
        Ok(Some(DirectoryEntry { type_: convert::descriptor_type(entry.file_type), name: entry.name }))
    }

    fn drop(&mut self, entries: Entries) -> wasmtime::Result<()> {
        self.table.delete(Resource::<Listing>::new_own(entries.rep()))?;
        Ok(())
    }
}
