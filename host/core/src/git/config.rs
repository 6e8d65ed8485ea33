//! Reads git's configuration files, with those that they include.

use std::iter::Peekable;
use std::path::{Path, PathBuf};
use std::str::Chars;

use crate::ambient;

/// Bytes in one file.
const MAX_SIZE: u64 = 1 << 20;
/// Files in one configuration.
const MAX_FILES: usize = 64;

/// One setting. Its section and name are in lower case, and a subsection between them is as written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Setting {
    pub(super) key: String,
    pub(super) value: String,
}

#[derive(Default)]
pub(super) struct Config {
    /// In the order in which git applies them.
    pub(super) settings: Vec<Setting>,
    /// Every file that was named, whether or not it exists.
    pub(super) files: Vec<PathBuf>,
}

impl Config {
    /// The system's and the user's files. `applies` judges the condition of an `includeIf`.
    pub(super) fn of_user(applies: &dyn Fn(&str) -> bool) -> Self {
        let mut config = Self::default();
        let system = ambient::variable("GIT_CONFIG_NOSYSTEM").is_none().then(|| PathBuf::from("/etc/gitconfig"));
        let global = match ambient::variable("GIT_CONFIG_GLOBAL") {
            Some(file) => [Some(file.into()), None],
            None => [user_file("config"), ambient::home().map(|home| home.join(".gitconfig"))],
        };
        system.into_iter().chain(global.into_iter().flatten()).for_each(|file| config.add(&file, applies));
        config
    }

    pub(super) fn add(&mut self, file: &Path, applies: &dyn Fn(&str) -> bool) {
        if self.files.len() >= MAX_FILES {
            return;
        }
        self.files.push(file.to_owned());
        for setting in parse(&read_text(file).unwrap_or_default()) {
            let condition = setting.key.strip_prefix("includeif.").and_then(|rest| rest.strip_suffix(".path"));
            if setting.key == "include.path" || condition.is_some_and(applies) {
                self.add(&path_from(file.parent().unwrap_or(file), &setting.value), applies);
            } else {
                self.settings.push(setting);
            }
        }
    }

    /// The value that git would use.
    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.settings.iter().rfind(|setting| setting.key == key).map(|setting| setting.value.as_str())
    }
}

/// A file in git's directory under `XDG_CONFIG_HOME`.
pub(super) fn user_file(name: &str) -> Option<PathBuf> {
    let dir =
        ambient::variable("XDG_CONFIG_HOME").map(PathBuf::from).or_else(|| Some(ambient::home()?.join(".config")));
    Some(dir?.join("git").join(name))
}

/// The path that a setting names. A relative one starts at `dir`.
pub(super) fn path_from(dir: &Path, value: &str) -> PathBuf {
    value.strip_prefix("~/").and_then(|rest| Some(ambient::home()?.join(rest))).unwrap_or_else(|| dir.join(value))
}

/// The contents of an ordinary file. A workspace can name any path, so a device, a pipe or a file of `/proc` is not read.
pub(super) fn read(path: &Path, most: u64) -> Option<Vec<u8>> {
    ambient::file_size(path).filter(|size| *size > 0).and_then(|_| ambient::read(path, most).ok())
}

/// Git skips a byte-order mark only at the start of a file, and this text may be appended to another.
pub(super) fn read_text(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&read(path, MAX_SIZE)?).trim_start_matches('\u{feff}').to_owned())
}

/// What git would refuse as malformed is passed over.
fn parse(text: &str) -> Vec<Setting> {
    let (mut settings, mut section, mut rest) = (Vec::new(), String::new(), text.chars().peekable());
    while let Some(first) = rest.next() {
        match first {
            '#' | ';' => while rest.next_if(|next| *next != '\n').is_some() {},
            '[' => {
                let header = words(&mut rest, ']');
                section = match header.split_once([' ', '\t']) {
                    Some((name, subsection)) => format!("{}.{}", name.to_lowercase(), subsection.trim_start()),
                    None => header.to_lowercase(),
                };
            }
            _ if first.is_ascii_alphabetic() => {
                let more = std::iter::from_fn(|| rest.next_if(|next| next.is_ascii_alphanumeric() || *next == '-'));
                let name: String = [first].into_iter().chain(more).collect();
                while rest.next_if(|next| matches!(next, ' ' | '\t')).is_some() {}
                let value = rest.next_if_eq(&'=').map_or_else(|| "true".to_owned(), |_| words(&mut rest, '\n'));
                settings.push(Setting { key: format!("{section}.{}", name.to_lowercase()), value });
            }
            _ => {}
        }
    }
    settings
}

/// The text up to `end` or a comment, without its quotes, its escapes and the space around it.
fn words(rest: &mut Peekable<Chars>, end: char) -> String {
    let (mut text, mut kept, mut quoted) = (String::new(), 0, false);
    while let Some(next) = rest.next_if(|next| *next != '\n' && (quoted || !matches!(next, '#' | ';'))) {
        match next {
            _ if next == end && !quoted => break,
            '"' => quoted = !quoted,
            '\\' => match rest.next() {
                Some('\r') => drop(rest.next_if_eq(&'\n')),
                Some('\n') | None => {}
                Some('n') => text.push('\n'),
                Some('t') => text.push('\t'),
                Some(other) => text.push(other),
            },
            _ if next.is_whitespace() && !quoted => {
                text.extend((!text.is_empty()).then_some(next));
                continue;
            }
            _ => text.push(next),
        }
        kept = text.len();
    }
    text.truncate(kept);
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_are_read_as_git_reads_them() {
        for (text, key, value) in [
            ("[Core]\n\tHooksPath = scripts/hooks  \n", "core.hookspath", "scripts/hooks"),
            ("\u{feff}[core]\r\nhooksPath=a b # why\r\n", "core.hookspath", "a b"),
            ("[core] hooksPath = \"a;#\\\"\" ; why", "core.hookspath", "a;#\""),
            ("# [other]\n[core]\nhooksPath = a\\\nb", "core.hookspath", "ab"),
            ("[includeIf \"gitdir:~/A]/\"]\npath = x", "includeif.gitdir:~/A]/.path", "x"),
            ("[filter.LFS]\nrequired\n", "filter.lfs.required", "true"),
        ] {
            assert_eq!(parse(text), [Setting { key: key.into(), value: value.into() }], "{text}");
        }
    }

    #[test]
    fn a_file_that_includes_itself_is_read_a_bounded_number_of_times() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text = format!("[include]\npath = {0}\npath = {0}\n[a]\nb = c", file.path().display());
        std::io::Write::write_all(&mut &file, text.as_bytes()).unwrap();
        let mut config = Config::default();
        config.add(file.path(), &|_| true);
        assert_eq!((config.files.len(), config.get("a.b")), (MAX_FILES, Some("c")));
    }
}
