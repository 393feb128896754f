//! Notices when any of a shot's files is saved.
//!
//! It polls, since a network file system sends no events for what another machine writes. Each file is opened by its
//! name, which makes NFS ask its server, and which also finds the new file of an editor that saves by renaming.

use crate::numbered::Numbered;
use indexmap::IndexMap;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// Each poll looks at the shot and at the file that changed last, and then at others in turn for this long.
const TIME_FOR_OTHERS: Duration = Duration::from_micros(400);
/// A file that has changed is read once it has stayed the same for this long.
const SETTLING_TIME: Duration = Duration::from_millis(10);
/// A file's time may lag the clock by this much.
const CLOCK_TICK: Duration = Duration::from_millis(10);

/// What tells one state of a file from another.
#[derive(Clone, Copy, PartialEq)]
enum Version {
    Missing,
    Present {
        inode: u64,
        bytes: u64,
        modified: [i64; 2],
        changed: SystemTime,
    },
    /// It may have changed while it was being read.
    Unknown,
}

impl Version {
    /// The name of a sequence or of a set of tiles stands for its folder, which changes when a file comes or goes.
    fn of(path: &Path) -> Self {
        // Opening a pipe must not wait for its writer.
        let open =
            |path: &Path| std::fs::File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path);
        let is_pattern = || {
            Numbered::parse(path).is_some()
                || path.file_name().is_some_and(|name| name.as_encoded_bytes().contains(&b'<'))
        };
        let file = open(path)
            .or_else(|cause| if is_pattern() { open(crate::files::folder_of(path)) } else { Err(cause) });
        let Ok(file) = file.and_then(|file| file.metadata()) else { return Self::Missing };
        Self::Present {
            inode: file.ino(),
            bytes: file.len(),
            modified: [file.mtime(), file.mtime_nsec()],
            changed: SystemTime::UNIX_EPOCH
                + Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32),
        }
    }

    /// The version of a file that a reading found, which began at `start`.
    fn as_read(path: &Path, start: SystemTime) -> Self {
        match Self::of(path) {
            Self::Present { changed, .. } if changed + CLOCK_TICK >= start => Self::Unknown,
            version => version,
        }
    }
}

/// The files that are watched, each with the version that was last seen. The shot's own is the first.
pub struct Watcher(Mutex<IndexMap<PathBuf, Version>>);

impl Watcher {
    /// It must be made before the shot is first read.
    pub fn new(shot: &Path) -> Self {
        Self(Mutex::new([(shot.into(), Version::of(shot))].into()))
    }

    fn files(&self) -> MutexGuard<'_, IndexMap<PathBuf, Version>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Watches the files of a reading that began at `start`. Only one that `is_whole` tells that no others matter.
    pub fn follow(&self, paths: Vec<PathBuf>, start: SystemTime, is_whole: bool) {
        let mut files = self.files();
        let kept = if is_whole { 1 } else { files.len() };
        let earlier = files.split_off(kept);
        for path in paths {
            let version =
                |path: &PathBuf| earlier.get(path).copied().unwrap_or_else(|| Version::as_read(path, start));
            files.entry(path).or_insert_with_key(version);
        }
    }

    /// The path of the file in this place of the list, if it has changed.
    fn changed(&self, index: usize) -> Option<PathBuf> {
        let files = self.files();
        let (path, &version) = files.get_index(index % files.len())?;
        (Version::of(path) != version).then(|| path.clone())
    }

    /// Waits until a file's writer seems to be done, and then takes all files as they are.
    fn settle(&self, path: &Path) {
        let mut version = Version::Unknown;
        while std::mem::replace(&mut version, Version::of(path)) != version {
            std::thread::sleep(SETTLING_TIME);
        }
        self.files().iter_mut().for_each(|(path, version)| *version = Version::of(path));
    }

    /// Looks at files in turn from the one after `place`: at one at least, however slow the file system is.
    /// If one has changed, `place` is left at it.
    fn changed_in_turn(&self, place: &mut usize) -> Option<PathBuf> {
        let start = Instant::now();
        let count = self.files().len();
        for _ in 0..count {
            *place = (*place + 1) % count;
            let changed = self.changed(*place);
            if changed.is_some() || start.elapsed() > TIME_FOR_OTHERS {
                return changed;
            }
        }
        None
    }

    /// Calls `on_change` after each change, for good.
    pub fn keep_watching(&self, on_change: impl Fn()) {
        let mut last_changed = 0;
        let mut place = 0;
        loop {
            std::thread::sleep(POLL_INTERVAL);
            let likely = self.changed(0).or_else(|| self.changed(last_changed));
            let changed =
                likely.or_else(|| self.changed_in_turn(&mut place).inspect(|_| last_changed = place));
            if let Some(path) = changed {
                self.settle(&path);
                on_change();
            }
        }
    }
}
