//! Notices a change to a project. It polls, which also works on a network drive and in a container's shared folder.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::build::files;

const POLL: Duration = Duration::from_millis(100);
/// A build writes these itself.
const WRITTEN_BY_BUILDS: [&str; 2] = ["Cargo.lock", "package-lock.json"];

/// The size and the time of the last change of each file that is watched.
#[derive(PartialEq)]
pub struct Snapshot(Vec<(PathBuf, u64, i64, i64)>);

impl Snapshot {
    pub fn take(dirs: &[PathBuf]) -> Self {
        // Our own output may be redirected into the project.
        let ours =
            ["/dev/fd/1", "/dev/fd/2"].map(|path| Path::new(path).metadata().ok().map(|it| (it.dev(), it.ino())));
        let listed =
            |dir: &PathBuf| Vec::from_iter(files::not_ignored(dir).into_iter().flatten().map(|it| dir.join(it)));
        let stamp = |path: PathBuf| {
            let file = path.metadata().ok().filter(|it| !ours.contains(&Some((it.dev(), it.ino()))))?;
            Some((path, file.len(), file.ctime(), file.ctime_nsec()))
        };
        let watched =
            dirs.iter().flat_map(listed).filter(|path| !WRITTEN_BY_BUILDS.iter().any(|it| path.ends_with(it)));
        Self(watched.filter_map(stamp).collect())
    }

    /// Waits until the files differ from this snapshot and have then stayed the same for a moment.
    pub async fn changed(&self, dirs: &[PathBuf]) {
        let mut last = Self::take(dirs);
        loop {
            tokio::time::sleep(POLL).await;
            let now = Self::take(dirs);
            if now != *self && now == last {
                return;
            }
            last = now;
        }
    }
}
