//! `get_file_info`, and the kinds of binary file that the tools can name.

use std::time::{Duration, UNIX_EPOCH};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolmoat_sdk::{Result, Structured, workspace};

use crate::disk::{self, DescriptorStat, DescriptorType, Disk};
use crate::{paths, read};

/// The largest file whose lines are counted.
const MAX_COUNTED: u64 = 64 * 1024 * 1024;
/// The start of the year 10000, which RFC 3339 cannot write.
const END_OF_TIME: u64 = 253_402_300_800;

/// Where a format's signature stands, the signature, and the media type.
const SIGNATURES: &[(usize, &[u8], &str)] = &[
    (0, b"\x89PNG\r\n\x1a\n", "image/png"),
    (0, b"\xff\xd8\xff", "image/jpeg"),
    (0, b"GIF87a", "image/gif"),
    (0, b"GIF89a", "image/gif"),
    (8, b"WEBPVP8", "image/webp"),
    (0, b"II*\0", "image/tiff"),
    (0, b"MM\0*", "image/tiff"),
    (4, b"ftypheic", "image/heic"),
    (4, b"ftypavif", "image/avif"),
    (4, b"ftyp", "video/mp4"),
    (8, b"WAVE", "audio/wav"),
    (0, b"ID3", "audio/mpeg"),
    (0, b"%PDF-", "application/pdf"),
    (0, b"PK\x03\x04", "application/zip"),
    (0, b"\x1f\x8b", "application/gzip"),
    (0, b"\x28\xb5\x2f\xfd", "application/zstd"),
    (0, b"\x7fELF", "application/x-elf"),
    (0, b"\0asm", "application/wasm"),
    (0, b"SQLite format 3\0", "application/vnd.sqlite3"),
];

/// Gives the type, size and time of last change of a file or directory, and the encoding and number of lines of a text
/// file. Links are followed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetFileInfo {
    /// The file or directory, relative to the workspace root or absolute.
    path: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Info {
    /// From the workspace root, after links.
    path: String,
    /// `file`, `directory` or `other`.
    r#type: &'static str,
    /// In bytes.
    size: u64,
    /// RFC 3339, in UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    modified: Option<String>,
    /// Of a text file.
    #[serde(skip_serializing_if = "Option::is_none")]
    encoding: Option<String>,
    /// Of a text file of up to 64 MiB.
    #[serde(skip_serializing_if = "Option::is_none")]
    lines: Option<u64>,
    /// Of a binary file.
    #[serde(skip_serializing_if = "Option::is_none")]
    media_type: Option<&'static str>,
}

pub fn get_file_info(args: GetFileInfo) -> Result<Structured<Info>> {
    let view = workspace::open();
    let path = paths::locate(&view, &paths::meant(&args.path))?;
    let disk = Disk::open()?;
    let stat = disk.stat(&path).map_err(|code| disk::failure("describe", &path, code))?;
    let (mut encoding, mut lines, mut media) = (None, None, None);
    let kind = match stat.type_ {
        DescriptorType::RegularFile => "file",
        DescriptorType::Directory => "directory",
        _ => "other",
    };
    // A file that cannot be opened still has a size and a time.
    if let Some(Ok(file)) = (stat.type_ == DescriptorType::RegularFile).then(|| view.open_text(&path)) {
        if file.encoding().is_none() {
            media = Some(media_type(&disk, &path)?);
        } else if stat.size <= MAX_COUNTED {
            lines = Some(read::count_lines(&view, &path, &file)?);
        }
        encoding = file.encoding();
    }
    let modified = modified(&stat);
    Ok(Structured::new(Info { path, r#type: kind, size: stat.size, modified, encoding, lines, media_type: media }))
}

pub fn modified(stat: &DescriptorStat) -> Option<String> {
    let seconds = stat.data_modification_timestamp.map(|time| time.seconds).filter(|seconds| *seconds < END_OF_TIME)?;
    Some(humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(seconds)).to_string())
}

/// What the first bytes of a binary file say that it is.
pub fn media_type(disk: &Disk, path: &str) -> Result<&'static str> {
    let start = disk.bytes(path, 0, 16)?;
    let known = SIGNATURES.iter().find(|(at, bytes, _)| start.get(*at..).is_some_and(|rest| rest.starts_with(bytes)));
    Ok(known.map_or("application/octet-stream", |(_, _, name)| name))
}
