//! Reads input files, and writes outputs so that a final name never holds a partial file.

use crate::context::Warnings;
use crate::error::{Error, Result};
use std::collections::HashMap;
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Read, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed, Ordering::SeqCst};
use std::sync::{PoisonError, RwLock};
use std::time::{Duration, Instant};

/// How the name of a file that is not whole yet starts and ends.
const PART_PREFIX: &str = ".tetrace-";
const PART_SUFFIX: &str = ".part";

/// Held for reading while a temporary file exists.
static WRITING: RwLock<()> = RwLock::new(());
/// Set once the process is about to stop.
static GIVING_UP: AtomicBool = AtomicBool::new(false);

/// Set once the process is ending with no time to take a lock.
static IS_ENDING: AtomicBool = AtomicBool::new(false);
/// How many threads are making a temporary file, which may have no descriptor yet.
static CREATING: AtomicUsize = AtomicUsize::new(0);

/// A file that fails once the process is about to stop, so that a long write does not hold it up.
pub struct Output<'a>(&'a File);

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if GIVING_UP.load(Relaxed) {
            Err(io::Error::other("the process is stopping"))
        } else {
            self.0.write(bytes)
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Read for Output<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.0.read(bytes)
    }
}

impl Seek for Output<'_> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

/// Reads a whole file that no frame is made from. A `Loader` reads the others.
pub fn read(path: &Path) -> Result<Vec<u8>, String> {
    let cannot = |cause: io::Error| format!("cannot be read: {cause}");
    // A device or a pipe could go on for ever.
    crate::error::ensure!(fs::metadata(path).map_err(cannot)?.is_file(), "is not a file");
    fs::read(path).map_err(cannot)
}

/// The text of a file in UTF-8, or in whatever a byte order mark says.
pub fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Reads a checkpoint. One that is there but cannot be used costs a warning, which says that `work` starts again.
pub fn read_checkpoint<T>(
    path: &Path,
    work: &str,
    warnings: &Warnings,
    decode: impl FnOnce(&[u8]) -> Result<T, String>,
) -> Option<T> {
    let bytes = path.is_file().then(|| fs::read(path).map_err(|cause| cause.to_string()))?;
    let decoded = bytes.and_then(|bytes| decode(&bytes));
    decoded
        .inspect_err(|cause| warnings.warn(format!("{}: {cause}, so {work} starts again", path.display())))
        .ok()
}

/// Finds where paths lead, and looks at each folder only once.
#[derive(Default)]
pub struct Places {
    real_folders: HashMap<PathBuf, PathBuf>,
}

impl Places {
    /// A file's absolute path, with no dots and no links among its folders. Neither it nor they need exist yet.
    pub fn of(&mut self, path: &Path) -> PathBuf {
        let Some(name) = path.file_name() else { return real_folder(path) };
        let folder = folder_of(path);
        self.real_folders.entry(folder.into()).or_insert_with(|| real_folder(folder)).join(name)
    }
}

/// Where a folder is, or will be once it has been made.
fn real_folder(folder: &Path) -> PathBuf {
    if let Ok(real) = folder.canonicalize() {
        return real;
    }
    let mut real = PathBuf::new();
    for component in std::path::absolute(folder).unwrap_or_else(|_| folder.into()).components() {
        match component {
            Component::ParentDir => _ = real.pop(),
            other => real.push(other),
        }
        real = real.canonicalize().unwrap_or(real);
    }
    real
}

/// A path's extension, in lower case.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Refuses an output name that has another extension.
pub fn check_extension(path: &Path, expected: &str) -> Result<()> {
    if extension(path) == expected {
        return Ok(());
    }
    Err(Error::Usage(format!("the output name {} must end in .{expected}", path.display())))
}

/// The folder that a file is in, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub fn is_part_file(name: &[u8]) -> bool {
    name.starts_with(PART_PREFIX.as_bytes()) && name.ends_with(PART_SUFFIX.as_bytes())
}

fn temporary_beside(path: &Path) -> io::Result<tempfile::NamedTempFile> {
    if path.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    fs::create_dir_all(folder_of(path))?;
    let ordinary = Permissions::from_mode(0o666);
    CREATING.fetch_add(1, SeqCst);
    if IS_ENDING.load(SeqCst) {
        CREATING.fetch_sub(1, SeqCst);
        loop {
            std::thread::park();
        }
    }
    let temporary = tempfile::Builder::new()
        .prefix(PART_PREFIX)
        .suffix(PART_SUFFIX)
        .permissions(ordinary)
        .tempfile_in(folder_of(path));
    CREATING.fetch_sub(1, SeqCst);
    temporary
}

/// Stops any thread that would make another temporary file, for good. It allocates nothing and takes no lock.
pub fn forbid_part_files() {
    /// The wait is bounded, since this very thread may be one that is making a file.
    const PATIENCE: Duration = Duration::from_millis(500);
    IS_ENDING.store(true, SeqCst);
    let start = Instant::now();
    while CREATING.load(SeqCst) > 0 && start.elapsed() < PATIENCE {
        std::thread::yield_now();
    }
}

pub fn cannot_write(path: &Path, cause: &io::Error) -> Error {
    Error::Write(format!("cannot write {}: {cause}", path.display()))
}

/// Fails now if writing `path` later is bound to.
pub fn check_writable(path: &Path) -> Result<()> {
    let _writing = WRITING.read().unwrap_or_else(PoisonError::into_inner);
    temporary_beside(path).map(drop).map_err(|cause| cannot_write(path, &cause))
}

/// The same for several paths, such as an `Option` of one.
pub fn check_all_writable(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    paths.into_iter().try_for_each(|path| check_writable(path.as_ref()))
}

/// Has `fill` write a temporary file, which takes the final name only once it is whole.
pub fn write_atomically(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<Output>) -> io::Result<()>,
) -> Result<()> {
    write_and_rename(path, true, fill)
}

/// The same without waiting for the disk, for a file whose reader can tell that a crash has damaged it.
pub fn write_disposable(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<Output>) -> io::Result<()>,
) -> Result<()> {
    write_and_rename(path, false, fill)
}

fn write_and_rename(
    path: &Path,
    waits_for_disk: bool,
    fill: impl FnOnce(&mut BufWriter<Output>) -> io::Result<()>,
) -> Result<()> {
    let _writing = WRITING.read().unwrap_or_else(PoisonError::into_inner);
    let attempt = || -> io::Result<()> {
        let temporary = temporary_beside(path)?;
        let mut writer = BufWriter::new(Output(temporary.as_file()));
        fill(&mut writer)
            .and_then(|()| writer.flush())
            .and_then(|()| if waits_for_disk { temporary.as_file().sync_all() } else { Ok(()) })
            .map_err(|cause| {
                let written = temporary.as_file().metadata().map_or(0, |file| file.len());
                io::Error::new(cause.kind(), format!("{cause}, after {written} bytes"))
            })?;
        drop(writer);
        temporary.persist(path)?;
        Ok(())
    };
    attempt().map_err(|cause| cannot_write(path, &cause))
}

pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    write_atomically(path, |file| file.write_all(bytes.as_ref()))
}

/// Makes each file that is being written reach its name or vanish, and runs `stop` before another can begin.
pub fn between_writes(stop: impl FnOnce()) {
    GIVING_UP.store(true, Relaxed);
    let _idle = WRITING.write().unwrap_or_else(PoisonError::into_inner);
    stop();
}
