//! Raw `wasi:filesystem` and `workspace` operations, on numbered handles.
//!
//! Handle 0 is the first preopened directory, and the default for `at`, `to_at` and `fd`. `open` and `open_text` put
//! what they open under the number `into`, and close it at once if there is none. An error of `wasi:filesystem` is the
//! name of its code, and one of `workspace` is `case: text`. File contents are text, with bad bytes replaced.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};
use wasip2::clocks::wall_clock::Datetime;
use wasip2::filesystem::preopens::get_directories;
use wasip2::filesystem::types::{
    Advice, Descriptor, DescriptorFlags, DescriptorStat, DescriptorType, ErrorCode, NewTimestamp, OpenFlags, PathFlags,
    filesystem_error_code,
};
use wasip2::io::streams::StreamError;

use crate::exports::toolmoat::tool::tools::{Failure, Output};
use crate::toolmoat::tool::workspace::{self, Error, Expected, TextFile};
use crate::{Answer, report};

/// Every operation takes the fields that it needs from the same set.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Op {
    op: String,
    at: u32,
    path: String,
    /// Whether a link at the end of `path` is followed. It is unless this says otherwise.
    follow: Option<bool>,
    to_at: u32,
    /// The new path of `rename` and `link`, or the target of `symlink`.
    to: String,
    /// Any of `read`, `write`, `create`, `exclusive`, `truncate` and `directory`.
    flags: Vec<String>,
    into: Option<u32>,
    fd: u32,
    /// A write with none appends.
    offset: Option<u64>,
    /// A length, a size, a count or a time.
    n: Option<u64>,
    text: String,
    /// How often `text` is repeated.
    times: Option<usize>,
    /// `absent`, `read` for the version that `snapshot` gave last, or a version.
    expected: Option<String>,
}

#[derive(Default)]
struct Handles {
    descriptors: HashMap<u32, Descriptor>,
    texts: HashMap<u32, TextFile>,
    version: String,
}

pub fn call(ops: Vec<Op>) -> Result<Output, Failure> {
    let mut handles = Handles::default();
    handles.descriptors.extend(get_directories().into_iter().take(1).map(|(root, _)| (0, root)));
    Ok(report(ops.iter().map(|op| handles.run(op))))
}

impl Op {
    fn bytes(&self) -> Vec<u8> {
        self.text.repeat(self.times.unwrap_or(1)).into_bytes()
    }

    fn follow(&self) -> PathFlags {
        if self.follow.unwrap_or(true) { PathFlags::SYMLINK_FOLLOW } else { PathFlags::empty() }
    }

    fn time(&self) -> NewTimestamp {
        self.n.map_or(NewTimestamp::Now, |seconds| NewTimestamp::Timestamp(Datetime { seconds, nanoseconds: 0 }))
    }
}

impl Handles {
    fn run(&mut self, op: &Op) -> Answer {
        match op.op.as_str() {
            "preopens" => Ok(get_directories().into_iter().map(|(_, name)| name).collect()),
            "close" => Ok(json!(self.descriptors.remove(&op.fd).is_some() | self.texts.remove(&op.fd).is_some())),
            "open" => {
                let flags: Vec<_> = op.flags.iter().map(String::as_str).collect();
                let opened = self.open(op, &flags)?;
                let kind = type_name(opened.get_type().map_err(code)?);
                self.descriptors.extend(op.into.map(|number| (number, opened)));
                Ok(json!(kind))
            }
            // Open, use and close in one step.
            "cat" => read_stream(&self.open(op, &["read"])?, op),
            "put" => write_stream(&self.open(op, &["write", "create", "truncate"])?, Some(0), &op.bytes()),
            "ls" => list(&self.open(op, &["read", "directory"])?),
            name if name.starts_with("std_") => through_libc(op).map_err(|error| format!("{:?}", error.kind())),
            _ => self.on_path(op).or_else(|| self.on_handle(op)).unwrap_or_else(|| self.on_view(op)),
        }
    }

    fn get(&self, number: u32) -> Result<&Descriptor, String> {
        self.descriptors.get(&number).ok_or_else(|| "no such handle".to_owned())
    }

    fn open(&self, op: &Op, names: &[&str]) -> Result<Descriptor, String> {
        let (mut how, mut flags) = (OpenFlags::empty(), DescriptorFlags::empty());
        for name in names {
            match *name {
                "read" => flags |= DescriptorFlags::READ,
                "write" => flags |= DescriptorFlags::WRITE,
                "create" => how |= OpenFlags::CREATE,
                "exclusive" => how |= OpenFlags::EXCLUSIVE,
                "truncate" => how |= OpenFlags::TRUNCATE,
                "directory" => how |= OpenFlags::DIRECTORY,
                other => return Err(format!("no flag is called {other}")),
            }
        }
        self.get(op.at)?.open_at(op.follow(), &op.path, how, flags).map_err(code)
    }

    fn on_path(&self, op: &Op) -> Option<Answer> {
        let (path, follow) = (&op.path, op.follow());
        let at = |act: &dyn Fn(&Descriptor) -> Result<Value, ErrorCode>| act(self.get(op.at)?).map_err(code);
        let to = || self.get(op.to_at);
        Some(match op.op.as_str() {
            "stat" => at(&|dir| dir.stat_at(follow, path).map(stat)),
            "hash" => at(&|dir| dir.metadata_hash_at(follow, path).map(|hash| json!(hash.lower))),
            "readlink" => at(&|dir| dir.readlink_at(path).map(Value::from)),
            "mkdir" => at(&|dir| dir.create_directory_at(path).map(Value::from)),
            "rmdir" => at(&|dir| dir.remove_directory_at(path).map(Value::from)),
            "unlink" => at(&|dir| dir.unlink_file_at(path).map(Value::from)),
            "symlink" => at(&|dir| dir.symlink_at(&op.to, path).map(Value::from)),
            "touch" => at(&|dir| dir.set_times_at(follow, path, op.time(), op.time()).map(Value::from)),
            "rename" => to().and_then(|to| at(&|dir| dir.rename_at(path, to, &op.to).map(Value::from))),
            "link" => to().and_then(|to| at(&|dir| dir.link_at(follow, path, to, &op.to).map(Value::from))),
            _ => return None,
        })
    }

    fn on_handle(&self, op: &Op) -> Option<Answer> {
        let on = |act: &dyn Fn(&Descriptor) -> Result<Value, ErrorCode>| act(self.get(op.fd)?).map_err(code);
        let (offset, n) = (op.offset.unwrap_or(0), op.n.unwrap_or(u64::MAX));
        Some(match op.op.as_str() {
            "read" => on(&|fd| fd.read(n, offset).map(|(bytes, end)| json!([String::from_utf8_lossy(&bytes), end]))),
            "write" => on(&|fd| fd.write(&op.bytes(), offset).map(Value::from)),
            "set_size" => on(&|fd| fd.set_size(n).map(Value::from)),
            "set_times" => on(&|fd| fd.set_times(op.time(), op.time()).map(Value::from)),
            "fstat" => on(&|fd| fd.stat().map(stat)),
            "fhash" => on(&|fd| fd.metadata_hash().map(|hash| json!(hash.lower))),
            "flags" => on(&|fd| fd.get_flags().map(|flags| json!(flags.bits()))),
            "sync" => on(&|fd| fd.sync_data().and_then(|()| fd.sync()).map(Value::from)),
            "advise" => on(&|fd| fd.advise(offset, n, Advice::WillNeed).map(Value::from)),
            "same" => self.get(op.to_at).and_then(|other| on(&|fd| Ok(json!(fd.is_same_object(other))))),
            "list" => self.get(op.fd).and_then(list),
            "read_stream" => self.get(op.fd).and_then(|fd| read_stream(fd, op)),
            "write_stream" => self.get(op.fd).and_then(|fd| write_stream(fd, op.offset, &op.bytes())),
            _ => return None,
        })
    }

    fn on_view(&mut self, op: &Op) -> Answer {
        let view = workspace::open();
        let text = || self.texts.get(&op.fd).ok_or("no such handle");
        let answer = match op.op.as_str() {
            "locate" => view.locate(&op.path).map(Value::from),
            "skip_lines" => text()?.skip_lines(op.n.unwrap_or(1)).map(Value::from),
            "read_text" => text()?.read(op.n.map_or(u32::MAX, |most| most as u32)).map(Value::from),
            "open_text" => view.open_text(&op.path).map(|file| {
                let facts = json!({ "encoding": file.encoding(), "size": file.size() });
                self.texts.extend(op.into.map(|number| (number, file)));
                facts
            }),
            "snapshot" => view.read(&op.path).map(|snapshot| {
                self.version.clone_from(&snapshot.version);
                json!({ "text": String::from_utf8_lossy(&snapshot.contents), "version": snapshot.version })
            }),
            "replace" => {
                let expected = match op.expected.as_deref() {
                    None => Expected::Anything,
                    Some("absent") => Expected::Absent,
                    Some("read") => Expected::Version(self.version.clone()),
                    Some(version) => Expected::Version(version.to_owned()),
                };
                view.replace(&op.path, &op.bytes(), &expected).map(Value::from)
            }
            // Adds `text` to the end of a file as an editing tool would, and says how many tries that took.
            "edit" => edit(&view, op),
            other => return Err(format!("no operation is called {other}")),
        };
        answer.map_err(|error| match error {
            Error::Denied(text) => format!("denied: {text}"),
            Error::NotFound(text) => format!("not-found: {text}"),
            Error::NotAFile(text) => format!("not-a-file: {text}"),
            Error::Changed(text) => format!("changed: {text}"),
            Error::Limit(text) => format!("limit: {text}"),
            Error::Failed(text) => format!("failed: {text}"),
        })
    }
}

fn edit(view: &workspace::View, op: &Op) -> Result<Value, Error> {
    let mut tries = 1;
    loop {
        let old = view.read(&op.path)?;
        match view.replace(&op.path, &[old.contents, op.bytes()].concat(), &Expected::Version(old.version)) {
            Err(Error::Changed(_)) => tries += 1,
            done => return done.map(|()| json!(tries)),
        }
    }
}

/// What an ordinary program does, by way of its C library.
fn through_libc(op: &Op) -> std::io::Result<Value> {
    use std::fs;
    match op.op.as_str() {
        "std_read" => fs::read_to_string(&op.path).map(Value::from),
        "std_write" => fs::write(&op.path, op.bytes()).map(Value::from),
        "std_exists" => fs::exists(&op.path).map(Value::from),
        "std_copy" => fs::copy(&op.path, &op.to).map(Value::from),
        "std_rename" => fs::rename(&op.path, &op.to).map(Value::from),
        "std_create_dir_all" => fs::create_dir_all(&op.path).map(Value::from),
        "std_remove_dir_all" => fs::remove_dir_all(&op.path).map(Value::from),
        "std_walk" => {
            let (mut unread, mut files) = (vec![std::path::PathBuf::from(&op.path)], Vec::new());
            while let Some(path) = unread.pop() {
                if fs::metadata(&path)?.is_dir() {
                    unread.extend(
                        fs::read_dir(&path)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?,
                    );
                } else {
                    fs::read(&path)?;
                    files.push(path.display().to_string());
                }
            }
            files.sort();
            Ok(json!(files))
        }
        _ => Err(std::io::ErrorKind::Unsupported.into()),
    }
}

/// The names in a directory, sorted. That of a directory ends in `/`, and that of a link in `@`.
fn list(dir: &Descriptor) -> Answer {
    let (entries, mut names) = (dir.read_directory().map_err(code)?, Vec::new());
    while let Some(entry) = entries.read_directory_entry().map_err(code)? {
        names.push(match entry.type_ {
            DescriptorType::Directory => entry.name + "/",
            DescriptorType::SymbolicLink => entry.name + "@",
            _ => entry.name,
        });
    }
    names.sort();
    Ok(json!(names))
}

fn read_stream(file: &Descriptor, op: &Op) -> Answer {
    let (stream, mut bytes) = (file.read_via_stream(op.offset.unwrap_or(0)).map_err(code)?, Vec::new());
    loop {
        match stream.blocking_read(op.n.unwrap_or(u64::MAX).max(1)) {
            Ok(piece) => bytes.extend(piece),
            Err(StreamError::Closed) => return Ok(json!(String::from_utf8_lossy(&bytes))),
            Err(error) => return Err(stream_code(error)),
        }
    }
}

fn write_stream(file: &Descriptor, offset: Option<u64>, bytes: &[u8]) -> Answer {
    let stream =
        offset.map_or_else(|| file.append_via_stream(), |offset| file.write_via_stream(offset)).map_err(code)?;
    bytes
        .chunks(4096)
        .try_for_each(|piece| stream.blocking_write_and_flush(piece))
        .map(Value::from)
        .map_err(stream_code)
}

fn stat(stat: DescriptorStat) -> Value {
    let modified = stat.data_modification_timestamp.map(|time| time.seconds);
    json!({ "type": type_name(stat.type_), "size": stat.size, "links": stat.link_count, "modified": modified })
}

fn type_name(kind: DescriptorType) -> &'static str {
    match kind {
        DescriptorType::RegularFile => "file",
        DescriptorType::Directory => "dir",
        DescriptorType::SymbolicLink => "link",
        _ => "special",
    }
}

fn code(error: ErrorCode) -> String {
    error.name().to_owned()
}

fn stream_code(error: StreamError) -> String {
    match error {
        StreamError::Closed => "closed".to_owned(),
        StreamError::LastOperationFailed(error) => {
            filesystem_error_code(&error).map_or_else(|| "failed".to_owned(), code)
        }
    }
}
