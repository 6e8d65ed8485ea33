//! `wasi:filesystem`, served from the view, and from the scratch directory for a descriptor that lies there.
//!
//! It implements the traits that wasmtime-wasi generated, and uses none of that crate's file code. Their resource types
//! are only labels here: the table holds our own values under the same numbers.

use std::sync::Arc;

use rustix::io::Errno;
use toolmoat_core::scratch::Handle;
use toolmoat_core::workspace::{self, Last, Listing, Name, OpenFile, Result, View, path};
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::sync::filesystem::types::{
    self, Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry, MetadataHashValue, NewTimestamp,
    OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{FsError, FsResult};
use wasmtime_wasi_io::streams::{DynInputStream, DynOutputStream};

use super::convert::{self, OrCode, last};
use super::descriptor::Descriptor;
use super::scratch;
use super::state::{FilesView, Recent};
use super::stream::{Reader, Writer};

type Fd = Resource<types::Descriptor>;
type Entries = Resource<types::DirectoryEntryStream>;

/// What a guest's `directory-entry-stream` stands for.
enum OpenListing {
    Workspace(Listing),
    Scratch(scratch::Entries),
}

pub(super) fn link<T>(linker: &mut Linker<T>, view: fn(&mut T) -> FilesView<'_>) -> wasmtime::Result<()> {
    types::add_to_linker::<_, FilesView<'static>>(linker, view)?;
    preopens::add_to_linker::<_, FilesView<'static>>(linker, view)
}

impl FilesView<'_> {
    fn descriptor(&self, fd: &Fd) -> FsResult<&Descriptor> {
        Ok(self.table.get(&Resource::new_borrow(fd.rep()))?)
    }

    fn scratch(&self, fd: &Fd) -> FsResult<Option<&Handle>> {
        self.scratch_file(fd, DescriptorFlags::empty())
    }

    fn scratch_file(&self, fd: &Fd, needed: DescriptorFlags) -> FsResult<Option<&Handle>> {
        self.descriptor(fd)?.in_scratch(needed).or_code()
    }

    fn file(&self, fd: &Fd, needed: DescriptorFlags) -> FsResult<Arc<OpenFile>> {
        self.descriptor(fd)?.file(needed).cloned().or_code()
    }

    /// Runs `act` on the view and the descriptor `fd`.
    fn on<T>(&mut self, fd: &Fd, act: impl FnOnce(&Arc<View>, &Descriptor) -> Result<T>) -> FsResult<T> {
        let view = self.files.view().or_code()?;
        act(&view, self.descriptor(fd)?).or_code()
    }

    /// Runs `act` on `path` as seen from the directory `fd`.
    fn at<T>(&mut self, fd: &Fd, path: &str, act: impl FnOnce(&Arc<View>, Name<'_>) -> Result<T>) -> FsResult<T> {
        self.on(fd, |view, dir| act(view, Name::at(dir.dir()?, path)))
    }

    fn hand_over<Ours: Send + 'static, Label>(&mut self, value: Ours) -> FsResult<Resource<Label>> {
        Ok(Resource::new_own(self.table.push(value)?.rep()))
    }

    fn writer(&mut self, fd: &Fd, offset: Option<u64>) -> FsResult<Resource<DynOutputStream>> {
        let stream: DynOutputStream = match self.scratch_file(fd, DescriptorFlags::WRITE)? {
            Some(file) => Box::new(scratch::Stream { file: file.clone(), offset }),
            None => Box::new(Writer { file: self.file(fd, DescriptorFlags::WRITE)?, offset }),
        };
        Ok(self.table.push(stream)?)
    }
}

impl preopens::Host for FilesView<'_> {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Fd, String)>> {
        self.files.asked_for_root = true;
        let roots = self.files.workspace.iter().flat_map(|workspace| {
            ["/"].into_iter().chain(workspace.root_paths().iter().map(String::as_str).filter(|root| *root != "/"))
        });
        let scratch =
            self.files.scratch.iter().map(|scratch| (Descriptor::scratch_dir(scratch.root()), scratch.path()));
        let hand_over =
            |(dir, name): (Descriptor, &str)| Ok((Resource::new_own(self.table.push(dir)?.rep()), name.to_owned()));
        roots.map(|name| (Descriptor::root(), name)).chain(scratch).map(hand_over).collect()
    }
}

impl types::Host for FilesView<'_> {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<types::ErrorCode> {
        Ok(error.downcast()?.into())
    }

    fn filesystem_error_code(
        &mut self,
        error: Resource<wasmtime::Error>,
    ) -> wasmtime::Result<Option<types::ErrorCode>> {
        Ok(self.table.get(&error)?.downcast_ref::<workspace::FsError>().map(|error| convert::error_code(error).into()))
    }
}

impl types::HostDescriptor for FilesView<'_> {
    fn open_at(
        &mut self,
        fd: Fd,
        follow: PathFlags,
        path: String,
        how: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Fd> {
        if let Some(dir) = self.scratch(&fd)? {
            let opened = Descriptor::open_in_scratch(dir, &path, how, flags).or_code()?;
            return self.hand_over(opened);
        }
        let opened = self.at(&fd, &path, |view, name| Descriptor::open(view, name, last(follow), how, flags))?;
        self.hand_over(opened)
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        self.table.delete(Resource::<Descriptor>::new_own(fd.rep()))?;
        Ok(())
    }

    fn get_flags(&mut self, fd: Fd) -> FsResult<DescriptorFlags> {
        Ok(match self.descriptor(&fd)? {
            Descriptor::File { flags, .. } | Descriptor::Scratch { flags, .. } => *flags,
            _ if self.files.gate.config().paths.can_write() => {
                DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY
            }
            _ => DescriptorFlags::READ,
        })
    }

    fn get_type(&mut self, fd: Fd) -> FsResult<DescriptorType> {
        if let Some(handle) = self.scratch(&fd)? {
            return Ok(scratch::stat(handle).or_code()?.type_);
        }
        Ok(if self.descriptor(&fd)?.dir().is_ok() { DescriptorType::Directory } else { DescriptorType::RegularFile })
    }

    fn read(&mut self, fd: Fd, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        if let Some(file) = self.scratch_file(&fd, DescriptorFlags::READ)? {
            return file.read(length.try_into().unwrap_or(usize::MAX), offset).or_code();
        }
        self.file(&fd, DescriptorFlags::READ)?.read(length.try_into().unwrap_or(usize::MAX), offset).or_code()
    }

    fn write(&mut self, fd: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        if let Some(file) = self.scratch_file(&fd, DescriptorFlags::WRITE)? {
            return file.write(&bytes, Some(offset)).map(|()| bytes.len() as u64).or_code();
        }
        self.file(&fd, DescriptorFlags::WRITE)?.write(&bytes, Some(offset)).or_code()?;
        Ok(bytes.len() as u64)
    }

    fn set_size(&mut self, fd: Fd, size: u64) -> FsResult<()> {
        if let Some(file) = self.scratch_file(&fd, DescriptorFlags::WRITE)? {
            return file.set_size(size).or_code();
        }
        self.file(&fd, DescriptorFlags::WRITE)?.set_size(size).or_code()
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        let stream: DynInputStream = match self.scratch_file(&fd, DescriptorFlags::READ)? {
            Some(file) => Box::new(scratch::Stream { file: file.clone(), offset: Some(offset) }),
            None => Box::new(Reader::new(self.file(&fd, DescriptorFlags::READ)?, offset)),
        };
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
        if self.scratch(&fd)?.is_some() { Ok(()) } else { self.file(&fd, DescriptorFlags::empty()).map(drop) }
    }

    fn sync(&mut self, fd: Fd) -> FsResult<()> {
        if self.scratch(&fd)?.is_some() { Ok(()) } else { self.on(&fd, |view, descriptor| descriptor.sync(view)) }
    }

    fn sync_data(&mut self, fd: Fd) -> FsResult<()> {
        self.sync(fd)
    }

    fn read_directory(&mut self, fd: Fd) -> FsResult<Entries> {
        if let Some(dir) = self.scratch(&fd)? {
            let entries = scratch::Entries { dir: dir.find(".").or_code()?, last: String::new() };
            return self.hand_over(OpenListing::Scratch(entries));
        }
        let listing = self.at(&fd, ".", |view, name| Listing::open(view, name.base))?;
        self.hand_over(OpenListing::Workspace(listing))
    }

    fn stat(&mut self, fd: Fd) -> FsResult<DescriptorStat> {
        if let Some(handle) = self.scratch(&fd)? {
            return scratch::stat(handle).or_code();
        }
        self.on(&fd, |view, descriptor| Ok(convert::descriptor_stat(&descriptor.stat(view)?)))
    }

    fn stat_at(&mut self, fd: Fd, follow: PathFlags, path: String) -> FsResult<DescriptorStat> {
        if let Some(dir) = self.scratch(&fd)? {
            return dir.find(&path).and_then(|found| scratch::stat(&found)).or_code();
        }
        let (asked, stat) =
            self.at(&fd, &path, |view, name| Ok((name.to_string(), *view.metadata(name, last(follow))?.existing()?)))?;
        self.files.recent = Some(Recent { path: asked, last: last(follow), identity: convert::identity_of(&stat) });
        Ok(convert::descriptor_stat(&stat))
    }

    fn metadata_hash(&mut self, fd: Fd) -> FsResult<MetadataHashValue> {
        if let Some(handle) = self.scratch(&fd)? {
            return scratch::identity(handle).or_code();
        }
        self.on(&fd, |view, descriptor| Ok(convert::identity_of(&descriptor.stat(view)?)))
    }

    fn metadata_hash_at(&mut self, fd: Fd, follow: PathFlags, path: String) -> FsResult<MetadataHashValue> {
        if let Some(dir) = self.scratch(&fd)? {
            return dir.find(&path).and_then(|found| scratch::identity(&found)).or_code();
        }
        let recent = self.files.recent.take();
        self.at(&fd, &path, |view, name| match recent {
            Some(recent) if recent.last == last(follow) && recent.path == name.to_string() => Ok(recent.identity),
            _ => Ok(convert::identity_of(view.metadata(name, last(follow))?.existing()?)),
        })
    }

    fn is_same_object(&mut self, fd: Fd, other: Fd) -> wasmtime::Result<bool> {
        let (this, other) = (self.metadata_hash(fd), self.metadata_hash(other));
        Ok(matches!((this, other), (Ok(a), Ok(b)) if (a.lower, a.upper) == (b.lower, b.upper)))
    }

    fn readlink_at(&mut self, fd: Fd, path: String) -> FsResult<String> {
        if let Some(dir) = self.scratch(&fd)? {
            return dir.find(&path).and(Err(Errno::INVAL.into())).or_code();
        }
        self.at(&fd, &path, |view, name| view.read_link(name))
    }

    fn set_times(&mut self, fd: Fd, access: NewTimestamp, modification: NewTimestamp) -> FsResult<()> {
        if let Some(handle) = self.scratch(&fd)? {
            return scratch::set_modified(handle, modification).or_code();
        }
        let times = convert::timestamps(access, modification).or_code()?;
        self.on(&fd, |view, descriptor| match descriptor {
            Descriptor::File { file, .. } => view.set_times_of(file, &times),
            Descriptor::Dir { path, .. } => view.set_times(Name::at("", path::shown(path)), Last::Keep, &times),
            Descriptor::Scratch { .. } => Err(Errno::BADF.into()),
        })
    }

    fn set_times_at(
        &mut self,
        fd: Fd,
        follow: PathFlags,
        path: String,
        access: NewTimestamp,
        modification: NewTimestamp,
    ) -> FsResult<()> {
        if let Some(dir) = self.scratch(&fd)? {
            return dir.find(&path).and_then(|found| scratch::set_modified(&found, modification)).or_code();
        }
        let times = convert::timestamps(access, modification).or_code()?;
        self.at(&fd, &path, |view, name| view.set_times(name, last(follow), &times))
    }

    fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        if let Some(dir) = self.scratch(&fd)? {
            return dir.create_directory(&path).or_code();
        }
        self.at(&fd, &path, |view, name| view.create_directory(name))
    }

    fn remove_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        if let Some(dir) = self.scratch(&fd)? {
            return dir.remove(&path, true).or_code();
        }
        self.at(&fd, &path, |view, name| view.remove(name, true))
    }

    fn unlink_file_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        if let Some(dir) = self.scratch(&fd)? {
            return dir.remove(&path, false).or_code();
        }
        self.at(&fd, &path, |view, name| view.remove(name, false))
    }

    fn symlink_at(&mut self, fd: Fd, target: String, path: String) -> FsResult<()> {
        if let Some(dir) = self.scratch(&fd)? {
            return Err(dir.refuse_link(&path)).or_code();
        }
        self.at(&fd, &path, |view, name| view.create_link(&target, name))
    }

    fn link_at(&mut self, fd: Fd, follow: PathFlags, path: String, new_fd: Fd, new_path: String) -> FsResult<()> {
        if let Some((dir, path)) = self.scratch(&fd)?.zip(Some(&path)).or(self.scratch(&new_fd)?.zip(Some(&new_path))) {
            return Err(dir.refuse_link(path)).or_code();
        }
        let new_dir = self.descriptor(&new_fd)?.dir().or_code()?.clone();
        self.at(&fd, &path, |view, name| view.hard_link(name, last(follow), Name::at(&new_dir, &new_path)))
    }

    fn rename_at(&mut self, fd: Fd, path: String, new_fd: Fd, new_path: String) -> FsResult<()> {
        if let Some((dir, new_dir)) = self.scratch(&fd)?.zip(self.scratch(&new_fd)?) {
            return dir.rename(&path, new_dir, &new_path).or_code();
        }
        let new_dir = self.descriptor(&new_fd)?.dir().or_code()?.clone();
        self.at(&fd, &path, |view, name| view.rename(name, Name::at(&new_dir, &new_path)))
    }
}

impl types::HostDirectoryEntryStream for FilesView<'_> {
    fn read_directory_entry(&mut self, entries: Entries) -> FsResult<Option<DirectoryEntry>> {
        let listing = match self.table.get_mut(&Resource::<OpenListing>::new_borrow(entries.rep()))? {
            OpenListing::Workspace(listing) => listing,
            OpenListing::Scratch(entries) => return entries.next_entry().or_code(),
        };
        let Some(entry) = listing.next_entry().or_code()? else { return Ok(None) };
        let identity = convert::identity(listing.device, entry.inode);
        self.files.recent = Some(Recent { path: entry.path, last: Last::Keep, identity });
        Ok(Some(DirectoryEntry { type_: convert::descriptor_type(entry.file_type), name: entry.name }))
    }

    fn drop(&mut self, entries: Entries) -> wasmtime::Result<()> {
        self.table.delete(Resource::<OpenListing>::new_own(entries.rep()))?;
        Ok(())
    }
}
