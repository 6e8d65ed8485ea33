//! File operations, on paths and on a few handles that are reused long after their entries have moved or gone.

use super::{Dice, quoted};

const OPERATIONS: usize = 600;
const HANDLES: u32 = 5;
const SIZES: &[u64] = &[0, 0, 0, 1, 1, 7, 7, 30, 999, 1 << 21, 1 << 21, 1 << 21, 1 << 40, 1 << 63, u64::MAX];
#[rustfmt::skip]
const FLAGS: &[&str] = &[
    r#""read""#, r#""read","directory""#, r#""read","write""#, r#""read","write""#, r#""write","create""#,
    r#""read","write","create""#, r#""write","truncate""#,
    r#""write","create","exclusive""#, r#""read","truncate""#, r#""create""#, "",
];
#[rustfmt::skip]
const ON_HANDLE: &[&str] = &[
    "read", "read", "read_stream", "write", "write", "write_stream", "set_size", "set_times", "fstat", "fhash", "flags",
    "advise", "same", "list",
];

impl Dice<'_> {
    pub(super) fn fs_call(&mut self) -> Vec<String> {
        (0..OPERATIONS).map(|_| self.fs_op()).collect()
    }

    fn fs_op(&mut self) -> String {
        let handle = self.rng.u32(1..=HANDLES);
        match self.rng.u8(..100) {
            0..28 => {
                let op = self.pick(&["cat", "cat", "stat", "stat", "ls", "hash", "readlink"]);
                self.on_path(op, Self::loose)
            }
            28..38 => {
                let op = self.pick(&["put", "put", "unlink", "rmdir", "touch"]);
                format!("{},{}", self.on_path(op, Self::loose), self.text())
            }
            38..42 => self.on_path("mkdir", Self::path),
            42..54 => {
                self.opened = handle;
                format!(r#"{},"flags":[{}],"into":{handle}"#, self.on_path("open", Self::path), self.pick(FLAGS))
            }
            54..66 => {
                let op = self.pick(&["symlink", "symlink", "rename", "rename", "link"]);
                let to_at = if self.one_in(6) { format!(r#","to_at":{handle}"#) } else { String::new() };
                format!(r#"{},"to":{}{to_at}"#, self.on_path(op, Self::path), quoted(self.path()))
            }
            66..87 => {
                let (op, n, offset) = (self.pick(ON_HANDLE), self.pick(SIZES), self.pick(SIZES));
                let fd = if self.one_in(12) { 0 } else { self.pick(&[handle, self.opened]) };
                format!(r#""op":"{op}","fd":{fd},"n":{n},"offset":{offset},{}"#, self.text())
            }
            87..93 => {
                let op = self.pick(&["locate", "snapshot", "open_text"]);
                format!(r#""op":"{op}","path":{},"into":{handle}"#, quoted(self.loose()))
            }
            93..96 => {
                let op = self.pick(&["read_text", "read_text", "skip_lines", "close"]);
                format!(r#""op":"{op}","fd":{handle},"n":{}"#, self.pick(SIZES))
            }
            _ => self.whole_op(),
        }
    }

    /// Operations that make or remove several entries, which therefore get no `..`.
    fn whole_op(&mut self) -> String {
        let op = self.pick(&["replace", "replace", "edit", "std_read", "std_write", "std_copy", "std_create_dir_all"]);
        let op = if self.one_in(40) { "std_remove_dir_all" } else { op };
        let (path, to) = (quoted(self.inside()), quoted(self.inside()));
        let expected = self.pick(&["null", "null", r#""absent""#, r#""read""#, r#""stale""#]);
        format!(r#""op":"{op}","path":{path},"to":{to},"expected":{expected},{}"#, self.text())
    }

    fn on_path(&mut self, op: &str, path: fn(&mut Self) -> String) -> String {
        let follow = if self.one_in(5) { r#","follow":false"# } else { "" };
        if !self.one_in(6) {
            return format!(r#""op":"{op}","path":{}{follow}"#, quoted(path(self)));
        }
        let path = if self.rng.bool() { self.name().to_owned() } else { path(self) };
        format!(r#""op":"{op}","at":{},"path":{}{follow}"#, self.rng.u32(1..=HANDLES), quoted(path))
    }

    fn text(&mut self) -> String {
        let times = if self.one_in(400) { 20_000 } else { 1 };
        format!(r#""text":"{}","times":{times}"#, self.pick(&["written\\n", "written", "", "[REDACTED:pattern]"]))
    }
}
