//! [`Tree`]: the files and directories of one scratch directory. They lie side by side, so no depth costs any stack.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;
use std::time::SystemTime;

use rustix::io::Errno;
use toolmoat_policy::Limits;

use crate::ambient;

/// Numbers an entry. No number is used twice.
pub(super) type Id = u64;
pub(super) const ROOT: Id = 0;
/// Bytes in a name, and in a path.
const MAX_NAME: usize = 255;
const MAX_PATH: usize = 4096;

/// Why an operation on the tree did not happen.
pub(super) enum TreeError {
    Os(Errno),
    /// The path climbs above the root.
    Outside,
    TooLarge,
    TooMany,
}

impl From<Errno> for TreeError {
    fn from(errno: Errno) -> Self {
        Self::Os(errno)
    }
}

type Result<T> = std::result::Result<T, TreeError>;

/// What there is to know of an entry of a scratch directory.
#[derive(Clone, Copy)]
pub struct Metadata {
    /// Tells it from every other entry.
    pub id: u64,
    /// It is a directory, and not a file.
    pub is_dir: bool,
    /// A file's length in bytes.
    pub size: u64,
    /// When it was made or last written.
    pub modified: SystemTime,
}

enum Contents {
    File(Vec<u8>),
    Dir(BTreeMap<String, Id>),
}

struct Node {
    contents: Contents,
    /// None for the root, and for an entry that was removed.
    parent: Option<Id>,
    handles: usize,
    modified: SystemTime,
}

/// Where a path leads.
pub(super) struct Place<'a> {
    dir: Id,
    /// None if the path ends in `.` or `..`.
    name: Option<&'a str>,
    /// What is there now.
    pub(super) id: Option<Id>,
    /// The path ends in `/`.
    pub(super) wants_dir: bool,
}

pub(super) struct Tree {
    nodes: HashMap<Id, Node>,
    last: Id,
    /// In all files.
    bytes: u64,
    limits: Limits,
}

impl Tree {
    pub(super) fn new(limits: Limits) -> Self {
        // The handle that it starts with is never closed.
        let root =
            Node { contents: Contents::Dir(BTreeMap::new()), parent: None, handles: 1, modified: ambient::now() };
        Self { nodes: HashMap::from([(ROOT, root)]), last: ROOT, bytes: 0, limits }
    }

    pub(super) fn find<'a>(&self, mut dir: Id, path: &'a str) -> Result<Place<'a>> {
        if path.len() >= MAX_PATH || path.split('/').any(|name| name.len() > MAX_NAME) {
            return Err(Errno::NAMETOOLONG.into());
        } else if path.contains('\0') {
            return Err(Errno::ILSEQ.into());
        } else if path.starts_with('/') {
            return Err(TreeError::Outside);
        }
        let mut names = path.split('/').filter(|name| !name.is_empty());
        let last = names.next_back().ok_or(Errno::NOENT)?;
        for name in names {
            dir = self.step(dir, name)?.ok_or(Errno::NOENT)?;
        }
        let (id, wants_dir) = (self.step(dir, last)?, path.ends_with('/'));
        if let Some(id) = id.filter(|_| wants_dir) {
            self.entries(id)?;
        }
        Ok(Place { dir, name: Some(last).filter(|name| !matches!(*name, "." | "..")), id, wants_dir })
    }

    fn step(&self, dir: Id, name: &str) -> Result<Option<Id>> {
        let entries = self.entries(dir)?;
        match name {
            "." => Ok(Some(dir)),
            ".." if dir == ROOT => Err(TreeError::Outside),
            ".." => Ok(self.node(dir)?.parent),
            _ => Ok(entries.get(name).copied()),
        }
    }

    pub(super) fn metadata(&self, id: Id) -> Result<Metadata> {
        let Node { contents, modified, .. } = self.node(id)?;
        let size = if let Contents::File(bytes) = contents { Some(bytes.len() as u64) } else { None };
        Ok(Metadata { id, is_dir: size.is_none(), size: size.unwrap_or(0), modified: *modified })
    }

    /// The entry of `dir` whose name comes next after `after`.
    pub(super) fn next_entry(&self, dir: Id, after: &str) -> Result<Option<(String, Metadata)>> {
        let next = self.entries(dir)?.range::<str, _>((Bound::Excluded(after), Bound::Unbounded)).next();
        next.map(|(name, id)| Ok((name.clone(), self.metadata(*id)?))).transpose()
    }

    pub(super) fn create(&mut self, place: &Place<'_>, is_dir: bool) -> Result<Id> {
        let name = place.name.filter(|_| place.id.is_none()).ok_or(Errno::EXIST)?;
        self.check_attached(place.dir)?;
        // The root is among the nodes, and does not count.
        if self.nodes.len() as u64 > self.limits.scratch_entries {
            return Err(TreeError::TooMany);
        }
        self.last += 1;
        let (id, contents) =
            (self.last, if is_dir { Contents::Dir(BTreeMap::new()) } else { Contents::File(Vec::new()) });
        self.nodes.insert(id, Node { contents, parent: Some(place.dir), handles: 0, modified: ambient::now() });
        self.entries_mut(place.dir)?.insert(name.to_owned(), id);
        Ok(id)
    }

    pub(super) fn remove(&mut self, place: &Place<'_>, is_dir: bool) -> Result<()> {
        let (id, name) = (place.id.ok_or(Errno::NOENT)?, place.name.ok_or(Errno::INVAL)?);
        match &self.node(id)?.contents {
            Contents::File(_) if is_dir => return Err(Errno::NOTDIR.into()),
            Contents::Dir(_) if !is_dir => return Err(Errno::ISDIR.into()),
            Contents::Dir(entries) if !entries.is_empty() => return Err(Errno::NOTEMPTY.into()),
            _ => {}
        }
        self.entries_mut(place.dir)?.remove(name);
        self.node_mut(id)?.parent = None;
        self.free_if_unused(id);
        Ok(())
    }

    pub(super) fn rename(&mut self, from: &Place<'_>, to: &Place<'_>) -> Result<()> {
        let id = from.id.ok_or(Errno::NOENT)?;
        let ((old, new), is_dir) = (from.name.zip(to.name).ok_or(Errno::INVAL)?, self.metadata(id)?.is_dir);
        self.check_attached(to.dir)?;
        if to.id == Some(id) {
            return Ok(());
        } else if to.wants_dir && !is_dir {
            return Err(Errno::NOTDIR.into());
        } else if std::iter::successors(Some(to.dir), |dir| self.nodes.get(dir)?.parent).any(|above| above == id) {
            return Err(Errno::INVAL.into());
        } else if to.id.is_some() {
            self.remove(to, is_dir)?;
        }
        self.entries_mut(from.dir)?.remove(old);
        self.entries_mut(to.dir)?.insert(new.to_owned(), id);
        self.node_mut(id)?.parent = Some(to.dir);
        Ok(())
    }

    pub(super) fn contents(&self, id: Id) -> Result<&[u8]> {
        let Contents::File(bytes) = &self.node(id)?.contents else { return Err(Errno::ISDIR.into()) };
        Ok(bytes)
    }

    /// Cuts a file or extends it with zeros, and returns its contents to be written.
    pub(super) fn resize(&mut self, id: Id, size: u64) -> Result<&mut [u8]> {
        let node = self.nodes.get_mut(&id).ok_or(Errno::BADF)?;
        let Contents::File(bytes) = &mut node.contents else { return Err(Errno::ISDIR.into()) };
        let total = (self.bytes - bytes.len() as u64).saturating_add(size);
        let size =
            usize::try_from(size).ok().filter(|_| total <= self.limits.scratch_size).ok_or(TreeError::TooLarge)?;
        let shrinks = size < bytes.len();
        bytes.try_reserve(size.saturating_sub(bytes.len())).map_err(|_| Errno::NOMEM)?;
        bytes.resize(size, 0);
        // Or else each emptied file would keep its memory, and count for nothing.
        if shrinks {
            bytes.shrink_to_fit();
        }
        (self.bytes, node.modified) = (total, ambient::now());
        Ok(bytes)
    }

    pub(super) fn set_modified(&mut self, id: Id, time: SystemTime) -> Result<()> {
        self.node_mut(id).map(|node| node.modified = time)
    }

    pub(super) fn open(&mut self, id: Id) {
        self.nodes.entry(id).and_modify(|node| node.handles += 1);
    }

    pub(super) fn close(&mut self, id: Id) {
        self.nodes.entry(id).and_modify(|node| node.handles -= 1);
        self.free_if_unused(id);
    }

    fn free_if_unused(&mut self, id: Id) {
        if self.nodes.get(&id).is_some_and(|node| node.parent.is_none() && node.handles == 0)
            && let Some(Node { contents: Contents::File(bytes), .. }) = self.nodes.remove(&id)
        {
            self.bytes -= bytes.len() as u64;
        }
    }

    /// A directory that was removed takes no new entry, which nothing would ever free.
    fn check_attached(&self, dir: Id) -> Result<()> {
        if dir == ROOT || self.node(dir)?.parent.is_some() { Ok(()) } else { Err(Errno::NOENT.into()) }
    }

    fn node(&self, id: Id) -> Result<&Node> {
        Ok(self.nodes.get(&id).ok_or(Errno::BADF)?)
    }

    fn node_mut(&mut self, id: Id) -> Result<&mut Node> {
        Ok(self.nodes.get_mut(&id).ok_or(Errno::BADF)?)
    }

    fn entries(&self, dir: Id) -> Result<&BTreeMap<String, Id>> {
        let Contents::Dir(entries) = &self.node(dir)?.contents else { return Err(Errno::NOTDIR.into()) };
        Ok(entries)
    }

    fn entries_mut(&mut self, dir: Id) -> Result<&mut BTreeMap<String, Id>> {
        let Contents::Dir(entries) = &mut self.node_mut(dir)?.contents else { return Err(Errno::NOTDIR.into()) };
        Ok(entries)
    }
}
