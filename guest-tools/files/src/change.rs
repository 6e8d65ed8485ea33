//! `write_file`, `create_directory`, `move_file` and `delete_file`.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::Deserialize;
use toolmoat_sdk::workspace::{self, Expected, View};
use toolmoat_sdk::{Error, Result};

use crate::disk::{self, DescriptorType, Disk, ErrorCode};
use crate::edit::Form;
use crate::page::counted;
use crate::paths;

/// Creates a file, or replaces the whole of one, all at once or not at all. Missing directories are created. A file
/// keeps its encoding. To change a part of one, use edit_file, which also keeps its line ends and any redacted credential.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WriteFile {
    /// The file, relative to the workspace root or absolute.
    path: String,
    /// The whole text. A new file is UTF-8.
    content: String,
    /// Writes plain UTF-8, even in place of a file that has another encoding or a byte-order mark.
    #[serde(default)]
    as_utf8: bool,
}

pub fn write_file(args: WriteFile) -> Result<String> {
    let (view, path) = (workspace::open(), paths::meant(&args.path));
    if path.ends_with('/') {
        paths::deepest(&view, &path)?;
        return Err(Error::invalid(format!("{path:?} names a directory; add the name of the file")));
    }
    let write = |bytes: &[u8], expected| view.replace(&path, bytes, &expected);
    let (mut bytes, mut note) = (Cow::from(args.content.as_bytes()), String::new());
    // Only a file that is there, and may be written, is looked at.
    match write(&bytes, if args.as_utf8 { Expected::Anything } else { Expected::Absent }) {
        Err(workspace::Error::NotFound(_)) => {
            with_directories(&view, paths::split(&path).0, |_| Ok(write(&bytes, Expected::Anything)?))?;
        }
        Err(workspace::Error::Changed(_)) => {
            if let Some(form) = Form::of(&view, &path) {
                (bytes, note) = form.encode(&args.content);
            }
            write(&bytes, Expected::Anything)?;
        }
        written => written?,
    }
    Ok(format!("Wrote {} to {path:?}{note}.", counted(bytes.len() as u64, "byte")))
}

/// Creates a directory, and any that are missing above it. One that exists already is left as it is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateDirectory {
    /// The directory, relative to the workspace root or absolute.
    path: String,
}

pub fn create_directory(args: CreateDirectory) -> Result<String> {
    let (view, path) = (workspace::open(), paths::meant(&args.path));
    let existed = paths::deepest(&view, &path)?.1.is_empty();
    let real = with_directories(&view, &path, |real| Ok(real.to_owned()))?;
    Ok(if existed { format!("{real:?} exists already.") } else { format!("Created {real:?}.") })
}

/// Moves or renames a file or a directory. It never overwrites: the destination must not exist. Missing directories
/// above the destination are created.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MoveFile {
    /// What to move, relative to the workspace root or absolute.
    source: String,
    /// Its whole new path, including its name.
    destination: String,
}

pub fn move_file(args: MoveFile) -> Result<String> {
    let (view, destination) = (workspace::open(), paths::meant(&args.destination));
    let (disk, source, kind) = entry(&view, &paths::meant(&args.source))?;
    let (directory, name) = paths::split(&destination);
    let missing = paths::deepest(&view, &destination)?.1;
    let taken = || {
        let advice = "give the whole new path including the name, or delete what is there first";
        Error::conflict(format!("{destination:?} exists already, so nothing was moved; {advice}"))
    };
    if missing.is_empty() {
        // This writes nothing where something exists, but has the host judge and log the attempt.
        return Err(match view.replace(&destination, &[], &Expected::Absent) {
            Err(denial @ workspace::Error::Denied(_)) => denial.into(),
            _ => taken(),
        });
    }
    if destination.ends_with('/') && kind != DescriptorType::Directory {
        return Err(Error::invalid(format!("{destination:?} names a directory; add the name of the file")));
    }
    with_directories(&view, directory, |directory| {
        let target = paths::join(directory, name);
        if target.strip_prefix(&source).is_some_and(|rest| rest.starts_with('/')) {
            return Err(Error::invalid(format!("cannot move {source:?} into itself")));
        }
        // A link that leads nowhere is still there.
        if disk.stat(&target).is_ok() {
            return Err(taken());
        }
        disk.0.rename_at(&source, &disk.0, &target).map_err(|code| disk::failure("move", &source, code))?;
        Ok(format!("Moved {source:?} to {target:?}."))
    })
}

/// Deletes a file, a link or an empty directory. This cannot be undone.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DeleteFile {
    /// What to delete, relative to the workspace root or absolute. For a link it is the link, not what it leads to.
    path: String,
}

pub fn delete_file(args: DeleteFile) -> Result<String> {
    let (disk, path, kind) = entry(&workspace::open(), &paths::meant(&args.path))?;
    let deleted = match kind {
        DescriptorType::Directory => disk.0.remove_directory_at(&path),
        _ => disk.0.unlink_file_at(&path),
    };
    deleted.map_err(|code| disk::failure("delete", &path, code))?;
    Ok(format!("Deleted {path:?}."))
}

/// The entry that `path` names, which is the link itself if it is one.
fn entry(view: &View, path: &str) -> Result<(Disk, String, DescriptorType)> {
    let (disk, (directory, name)) = (Disk::open()?, paths::split(path));
    let is_link = |path: &str| disk.stat(path).is_ok_and(|stat| stat.type_ == DescriptorType::SymbolicLink);
    let real = match is_link(&paths::join(directory, name)) {
        true => paths::join(&paths::locate(view, directory)?, name),
        false => paths::locate(view, path)?,
    };
    if real == "." {
        return Err(Error::invalid("the workspace root cannot be moved or deleted"));
    }
    // `locate` also finds a name in another Unicode form, and if that is a link, `real` is what it leads to.
    if !path.is_ascii() && disk.stat(&paths::join(directory, name)).is_err() {
        let directory = view.locate(directory)?;
        let entries = disk.list(&directory).map_err(|code| disk::failure("list", &directory, code))?;
        let links = entries.iter().filter(|entry| entry.type_ == DescriptorType::SymbolicLink);
        let mut links = links.map(|entry| paths::join(&directory, &entry.name));
        if let Some(link) = links.find(|link| view.locate(link).is_ok_and(|target| target == real)) {
            return Err(Error::invalid(format!("{path:?} may mean {real:?} or the link {link:?}; name one exactly")));
        }
    }
    let stat = disk.stat(&real).map_err(|code| disk::failure("find", &real, code))?;
    Ok((disk, real, stat.type_))
}

/// Makes sure of the directory `path`, and runs `action` on its path from the root. After a failure, the directories
/// that were made for it are taken away again.
fn with_directories<T>(view: &View, path: &str, action: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let (mut real, missing) = paths::deepest(view, path)?;
    if missing.contains(&"..") {
        return Err(Error::invalid(format!("{path:?} has `..` after a directory that does not exist; leave both out")));
    }
    let (disk, mut made) = (Disk::open()?, Vec::new());
    let make = || {
        for name in missing {
            real = paths::join(&real, name);
            match disk.0.create_directory_at(&real) {
                Ok(()) => made.push(real.clone()),
                Err(ErrorCode::Exist) => {}
                Err(code) => return Err(disk::failure("create", &real, code)),
            }
        }
        if !disk.stat(&real).is_ok_and(|stat| stat.type_ == DescriptorType::Directory) {
            return Err(Error::conflict(format!("{real:?} exists, and is not a directory")));
        }
        action(&real)
    };
    make().inspect_err(|_| {
        for path in made.iter().rev() {
            disk.0.remove_directory_at(path).ok();
        }
    })
}
