//! Between the operating system's values and those of `wasi:filesystem`.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use rustix::fs::{FileType, Stat, Timespec, Timestamps, UTIME_NOW, UTIME_OMIT};
use rustix::io::Errno;
use toolmoat_core::workspace::{FsError, Last, Result, size_of_file, type_of, widen};
use wasmtime_wasi::p2::FsResult;
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;
use wasmtime_wasi::p2::bindings::sync::filesystem::types::{
    DescriptorStat, DescriptorType, MetadataHashValue, NewTimestamp, PathFlags,
};

const NANOSECONDS: u32 = 1_000_000_000;

/// Turns the error of an operation on the view into that of `wasi:filesystem`.
pub(super) trait OrCode<T> {
    fn or_code(self) -> FsResult<T>;
}

impl<T> OrCode<T> for Result<T> {
    fn or_code(self) -> FsResult<T> {
        self.map_err(|error| match error {
            FsError::Aborted(abort) => wasmtime_wasi::p2::FsError::trap(abort),
            other => error_code(&other).into(),
        })
    }
}

/// `not-permitted` is kept for the policy's denials, so that a guest can tell them from a file's mode.
pub(super) fn error_code(error: &FsError) -> ErrorCode {
    match error {
        FsError::Denied(_) | FsError::NeedsApproval(_) => ErrorCode::NotPermitted,
        FsError::Limit(_) => ErrorCode::Quota,
        FsError::Special => ErrorCode::Unsupported,
        FsError::Changed(_) | FsError::Other(_) | FsError::Aborted(_) => ErrorCode::Io,
        FsError::Os(errno) => match *errno {
            Errno::ACCESS | Errno::PERM => ErrorCode::Access,
            Errno::AGAIN => ErrorCode::WouldBlock,
            Errno::BADF => ErrorCode::BadDescriptor,
            Errno::BUSY => ErrorCode::Busy,
            Errno::DQUOT | Errno::MFILE | Errno::NFILE => ErrorCode::Quota,
            Errno::EXIST => ErrorCode::Exist,
            Errno::FBIG => ErrorCode::FileTooLarge,
            Errno::ILSEQ => ErrorCode::IllegalByteSequence,
            Errno::INTR => ErrorCode::Interrupted,
            Errno::INVAL => ErrorCode::Invalid,
            Errno::ISDIR => ErrorCode::IsDirectory,
            Errno::LOOP => ErrorCode::Loop,
            Errno::MLINK => ErrorCode::TooManyLinks,
            Errno::NAMETOOLONG => ErrorCode::NameTooLong,
            Errno::NOENT => ErrorCode::NoEntry,
            Errno::NOMEM => ErrorCode::InsufficientMemory,
            Errno::NOSPC => ErrorCode::InsufficientSpace,
            Errno::NOTDIR => ErrorCode::NotDirectory,
            Errno::NOTEMPTY => ErrorCode::NotEmpty,
            Errno::NOTSUP | Errno::NXIO => ErrorCode::Unsupported,
            Errno::OVERFLOW => ErrorCode::Overflow,
            Errno::ROFS => ErrorCode::ReadOnly,
            Errno::TXTBSY => ErrorCode::TextFileBusy,
            Errno::XDEV => ErrorCode::CrossDevice,
            _ => ErrorCode::Io,
        },
    }
}

pub(super) fn last(flags: PathFlags) -> Last {
    if flags.contains(PathFlags::SYMLINK_FOLLOW) { Last::Follow } else { Last::Keep }
}

pub(super) fn descriptor_type(file_type: FileType) -> DescriptorType {
    match file_type {
        FileType::RegularFile => DescriptorType::RegularFile,
        FileType::Directory => DescriptorType::Directory,
        FileType::Symlink => DescriptorType::SymbolicLink,
        FileType::Fifo => DescriptorType::Fifo,
        FileType::Socket => DescriptorType::Socket,
        FileType::CharacterDevice => DescriptorType::CharacterDevice,
        FileType::BlockDevice => DescriptorType::BlockDevice,
        FileType::Unknown => DescriptorType::Unknown,
    }
}

pub(super) fn descriptor_stat(stat: &Stat) -> DescriptorStat {
    let is_dir = type_of(stat) == FileType::Directory;
    DescriptorStat {
        type_: descriptor_type(type_of(stat)),
        // A directory's count would tell how many hidden directories it holds.
        link_count: if is_dir { 1 } else { widen(stat.st_nlink) },
        size: size_of_file(stat),
        data_access_timestamp: datetime(stat.st_atime, stat.st_atime_nsec),
        data_modification_timestamp: datetime(stat.st_mtime, stat.st_mtime_nsec),
        status_change_timestamp: datetime(stat.st_ctime, stat.st_ctime_nsec),
    }
}

/// WASI has no time before 1970.
fn datetime(seconds: impl TryInto<u64>, nanoseconds: impl TryInto<u32>) -> Option<Datetime> {
    Some(Datetime { seconds: seconds.try_into().ok()?, nanoseconds: nanoseconds.try_into().ok()? })
}

/// A C library passes the lower half on as the inode number.
pub(super) fn identity(device: u64, inode: u64) -> MetadataHashValue {
    let hash = |half: u8| BuildHasherDefault::<DefaultHasher>::default().hash_one((half, device, inode));
    MetadataHashValue { lower: hash(0), upper: hash(1) }
}

pub(super) fn identity_of(stat: &Stat) -> MetadataHashValue {
    identity(widen(stat.st_dev), widen(stat.st_ino))
}

pub(super) fn timestamps(access: NewTimestamp, modification: NewTimestamp) -> Result<Timestamps> {
    let convert = |time| match time {
        NewTimestamp::NoChange => Ok(Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT }),
        NewTimestamp::Now => Ok(Timespec { tv_sec: 0, tv_nsec: UTIME_NOW }),
        NewTimestamp::Timestamp(Datetime { seconds, nanoseconds }) => match i64::try_from(seconds) {
            Ok(tv_sec) if nanoseconds < NANOSECONDS => {
                Ok(Timespec { tv_sec, tv_nsec: nanoseconds.cast_signed().into() })
            }
            _ => Err(Errno::OVERFLOW),
        },
    };
    Ok(Timestamps { last_access: convert(access)?, last_modification: convert(modification)? })
}
