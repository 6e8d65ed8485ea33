//! A plain statement of the view's rules, over a tree in memory. It shares no code with the host.
//!
//! Its policy hides `sec/` and protects `Makefile`, beside the built-in `.env`, `.git` and `.github/workflows`.

use std::collections::{BTreeMap, VecDeque};

use serde_json::{Value, json};

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Dir,
    /// An index into `Model::contents`. Hard links share one.
    File(usize),
    Link(String),
}

/// Every error that is not the policy's counts as `Failed`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum No {
    Denied,
    Failed,
}
use No::{Denied, Failed};

pub type Answer<T = Value> = Result<T, No>;

#[derive(Clone)]
pub struct Model {
    pub root: String,
    pub read: &'static [&'static str],
    pub write: &'static [&'static str],
    /// By path from the root, which is the empty path.
    pub tree: BTreeMap<String, Node>,
    pub contents: Vec<String>,
}

/// How a path is looked up.
#[derive(Clone, Copy)]
struct How {
    follow: bool,
    write: bool,
    /// Through `toolmoat:tool/workspace`, where even an absent name outside the grant is a denial.
    typed: bool,
}

const LOOK: How = How { follow: true, write: false, typed: false };
const LOOK_AT_LINK: How = How { follow: false, ..LOOK };
const TYPED: How = How { typed: true, ..LOOK };
const WRITE: How = How { write: true, ..LOOK };
const CHANGE: How = How { follow: false, ..WRITE };

pub fn join(dir: &str, name: &str) -> String {
    format!("{dir}/{name}").trim_start_matches('/').to_owned()
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

fn within(path: &str, dir: &str) -> bool {
    dir.is_empty() || format!("{path}/").starts_with(&format!("{dir}/"))
}

fn names(path: &str) -> impl DoubleEndedIterator<Item = String> {
    path.split('/').filter(|name| !matches!(*name, "" | ".")).map(str::to_owned)
}

/// Where `names` lead from `start` if none is a link.
fn as_written(start: &str, names: impl IntoIterator<Item = String>) -> Option<String> {
    names.into_iter().try_fold(start.to_owned(), |at, name| match name.as_str() {
        ".." => (!at.is_empty()).then(|| parent(&at).to_owned()),
        _ => Some(join(&at, &name)),
    })
}

fn hidden(path: &str, is_dir: bool) -> bool {
    let path = format!("/{}", path.to_lowercase());
    format!("{path}/").contains("/.env/") || path.contains("/sec/") || (is_dir && path.ends_with("/sec"))
}

fn protected(path: &str) -> bool {
    let path = path.to_lowercase();
    names(&path).any(|name| name == ".git" || name == "makefile") || within(&path, ".github/workflows")
}

fn require(holds: bool, otherwise: No) -> Answer<()> {
    if holds { Ok(()) } else { Err(otherwise) }
}

impl Model {
    pub fn readable(&self, path: &str, is_dir: bool) -> bool {
        let mut places = self.read.iter().chain(self.write);
        !hidden(path, is_dir) && places.any(|place| within(path, place) || (is_dir && within(place, path)))
    }

    pub fn writable(&self, path: &str, is_dir: bool) -> bool {
        !hidden(path, is_dir) && !protected(path) && self.write.iter().any(|place| within(path, place))
    }

    /// Asks `may` about `path` holding `node`. A link has to pass as a file and as a directory.
    pub fn allows(&self, may: fn(&Self, &str, bool) -> bool, path: &str, node: Option<&Node>) -> bool {
        match node {
            Some(Node::Link(_)) => may(self, path, false) && may(self, path, true),
            _ => may(self, path, node == Some(&Node::Dir)),
        }
    }

    fn may_write(&self, path: &str, node: Option<&Node>) -> Answer<()> {
        require(self.allows(Self::writable, path, node), Denied)
    }

    fn begin(&self, at: &mut String, ahead: &mut VecDeque<String>, mut path: &str) -> Answer<()> {
        if path.starts_with('/') {
            require(within(path, &self.root), Denied)?;
            path = &path[self.root.len()..];
            at.clear();
        }
        names(path).rev().for_each(|name| ahead.push_front(name));
        Ok(())
    }

    /// The real path that `path` reaches. Every entry on the way has to be in view.
    fn resolve(&self, base: &str, path: &str, how: How) -> Answer<String> {
        let (mut at, mut ahead, mut links) = (base.to_owned(), VecDeque::new(), 0);
        self.begin(&mut at, &mut ahead, path)?;
        while let Some(name) = ahead.pop_front() {
            let here = as_written(&at, [name]).ok_or(Denied)?;
            let (node, last) = (self.tree.get(&here), ahead.is_empty());
            let aim = as_written(&here, ahead.iter().cloned());
            let guarded = |is_dir| aim.as_ref().is_some_and(|aim| hidden(aim, is_dir) || (how.write && protected(aim)));
            let may = if how.write { Self::writable } else { Self::readable };
            let aim_is_allowed = aim.as_ref().is_some_and(|aim| may(self, aim, false));
            let unknown = match (last, how.write) {
                (false, _) => Node::Dir,
                (true, true) => Node::File(0),
                (true, false) => Node::Link(String::new()),
            };
            if !self.allows(Self::readable, &here, node.or(Some(&unknown))) {
                let is_a_probe = node.is_none() && !how.typed && !how.write && !guarded(true);
                return Err(if is_a_probe { Failed } else { Denied });
            }
            match node {
                Some(Node::Link(target)) if !last || how.follow => {
                    require(!guarded(true) || aim_is_allowed, Denied)?;
                    links += 1;
                    require(links <= 40, Failed)?;
                    self.begin(&mut at, &mut ahead, target)?;
                }
                Some(Node::Dir) => at = here,
                _ if last => return Ok(here),
                _ => return Err(if aim_is_allowed { Failed } else { Denied }),
            }
        }
        Ok(at)
    }

    fn existing(&self, base: &str, path: &str, how: How) -> Answer<(String, &Node)> {
        let path = self.resolve(base, path, how)?;
        let node = self.tree.get(&path).ok_or(Failed)?;
        Ok((path, node))
    }

    fn beneath(&self, dir: &str) -> Vec<(String, Node)> {
        let entries = self.tree.iter().filter(|(path, _)| *path != dir && within(path, dir));
        entries.map(|(path, node)| (path.clone(), node.clone())).collect()
    }

    fn leads_into_view(&self, link: &str, target: &str) -> Answer<()> {
        require(self.resolve(parent(link), target, TYPED) != Err(Denied), Denied)
    }

    fn may_link(&self, link: &str, target: &str) -> Answer<()> {
        self.leads_into_view(link, target)?;
        let climbs_late = names(target).skip_while(|name| name == "..").any(|name| name == "..");
        require(!climbs_late && link != ".github", Denied)
    }

    pub fn add_file(&mut self, path: String, text: &str) {
        self.tree.insert(path, Node::File(self.contents.len()));
        self.contents.push(text.to_owned());
    }

    /// What the hostile guest's `op` gives, on `path` from the directory `base`.
    pub fn apply(&mut self, op: &str, base: &str, path: &str, other: &str) -> Answer {
        match op {
            "put" => self.put(base, path, other),
            "replace" => self.replace(path, other),
            "mkdir" => self.mkdir(base, path),
            "rmdir" | "unlink" => self.remove(base, path, op == "rmdir"),
            "symlink" => self.symlink(base, path, other),
            "link" => self.link(base, path, other),
            "rename" => self.rename(base, path, other),
            _ => return self.inspect(op, base, path),
        }
        .map(|()| Value::Null)
    }

    fn inspect(&self, op: &str, base: &str, path: &str) -> Answer {
        let (base, how) = match op {
            "locate" => ("", TYPED),
            "lstat" | "readlink" => (base, LOOK_AT_LINK),
            _ => (base, LOOK),
        };
        let (path, node) = self.existing(base, path, how)?;
        match (op, node) {
            ("locate", _) => Ok(json!(if path.is_empty() { "." } else { &path })),
            ("stat" | "lstat", Node::Dir) => Ok(json!("dir")),
            ("stat" | "lstat", Node::File(_)) => Ok(json!("file")),
            ("lstat", Node::Link(_)) => Ok(json!("link")),
            ("cat", Node::File(file)) => Ok(json!(self.contents[*file])),
            ("readlink", Node::Link(target)) => self.leads_into_view(&path, target).map(|()| json!(target)),
            ("ls", Node::Dir) => Ok(json!(self.list(&path))),
            _ => Err(Failed),
        }
    }

    fn list(&self, dir: &str) -> Vec<String> {
        let entries = self.beneath(dir).into_iter().filter(|(path, _)| parent(path) == dir);
        let shown = entries.filter(|(path, _)| self.resolve("", path, TYPED) != Err(Denied));
        let name = |(path, node): (String, Node)| {
            let mark = match node {
                Node::Dir => "/",
                Node::Link(_) => "@",
                Node::File(_) => "",
            };
            names(&path).next_back().unwrap() + mark
        };
        let mut names: Vec<_> = shown.map(name).collect();
        names.sort();
        names
    }

    fn put(&mut self, base: &str, path: &str, text: &str) -> Answer<()> {
        let path = self.resolve(base, path, WRITE)?;
        require(self.tree.get(&path) != Some(&Node::Dir), Failed)?;
        self.may_write(&path, None)?;
        let Some(&Node::File(file)) = self.tree.get(&path) else {
            self.add_file(path, text);
            return Ok(());
        };
        require(self.tree.values().filter(|node| **node == Node::File(file)).count() == 1, Denied)?;
        self.contents[file] = text.to_owned();
        Ok(())
    }

    fn replace(&mut self, path: &str, text: &str) -> Answer<()> {
        let path = self.resolve("", path, How { typed: true, ..WRITE })?;
        self.may_write(&path, self.tree.get(&path))?;
        require(self.tree.get(&path) != Some(&Node::Dir), Failed)?;
        self.add_file(path, text);
        Ok(())
    }

    fn mkdir(&mut self, base: &str, path: &str) -> Answer<()> {
        require(self.existing(base, path, LOOK_AT_LINK).is_err(), Failed)?;
        let path = self.resolve(base, path, CHANGE)?;
        self.may_write(&path, Some(&Node::Dir))?;
        self.tree.insert(path, Node::Dir);
        Ok(())
    }

    fn remove(&mut self, base: &str, path: &str, directory: bool) -> Answer<()> {
        let path = self.resolve(base, path, CHANGE)?;
        self.may_write(&path, self.tree.get(&path).or(directory.then_some(&Node::Dir)))?;
        let is_dir = *self.tree.get(&path).ok_or(Failed)? == Node::Dir;
        require(is_dir == directory && !path.is_empty() && self.beneath(&path).is_empty(), Failed)?;
        self.tree.remove(&path);
        Ok(())
    }

    fn symlink(&mut self, base: &str, path: &str, target: &str) -> Answer<()> {
        let (path, link) = (self.resolve(base, path, CHANGE)?, Node::Link(target.to_owned()));
        self.may_write(&path, Some(&link))?;
        require(!self.tree.contains_key(&path), Failed)?;
        self.may_link(&path, target)?;
        self.tree.insert(path, link);
        Ok(())
    }

    fn link(&mut self, base: &str, old: &str, new: &str) -> Answer<()> {
        let old = self.resolve(base, old, WRITE)?;
        self.may_write(&old, self.tree.get(&old))?;
        let new = self.resolve("", new, CHANGE)?;
        self.may_write(&new, None)?;
        let Some(file @ Node::File(_)) = self.tree.get(&old).cloned() else { return Err(Failed) };
        require(!self.tree.contains_key(&new), Failed)?;
        self.tree.insert(new, file);
        Ok(())
    }

    fn rename(&mut self, base: &str, old: &str, new: &str) -> Answer<()> {
        let old = self.resolve(base, old, CHANGE)?;
        let node = self.tree.get(&old).cloned();
        self.may_write(&old, node.as_ref())?;
        let new = self.resolve("", new, CHANGE)?;
        let displaced = self.tree.get(&new).cloned();
        self.may_write(&new, node.as_ref())?;
        displaced.iter().try_for_each(|displaced| self.may_write(&new, Some(displaced)))?;
        let node = node.ok_or(Failed)?;
        require(!old.is_empty() && !new.is_empty(), Failed)?;
        if let Node::Link(target) = &node {
            self.may_link(&new, target)?;
        }
        let carried = self.beneath(&old);
        let moved = |path: &str| format!("{new}{}", &path[old.len()..]);
        carried.iter().try_for_each(|(path, node)| self.may_carry(path, &moved(path), node))?;

        if old == new || (matches!(node, Node::File(_)) && displaced.as_ref() == Some(&node)) {
            return Ok(());
        }
        let fits = displaced.is_none_or(|other| (other == Node::Dir) == (node == Node::Dir));
        require(fits && !within(&new, &old) && self.beneath(&new).is_empty(), Failed)?;
        for (path, node) in carried.into_iter().chain([(old.clone(), node)]) {
            self.tree.remove(&path);
            self.tree.insert(moved(&path), node);
        }
        Ok(())
    }

    fn may_carry(&self, old: &str, new: &str, node: &Node) -> Answer<()> {
        self.may_write(old, Some(node))?;
        self.may_write(new, Some(node))?;
        let Node::Link(target) = node else { return Ok(()) };
        let stays = |link| as_written(parent(link), names(target)).is_some();
        require(target.starts_with('/') || !stays(old) || stays(new), Denied)
    }
}
