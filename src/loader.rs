//! Finds and reads the files that a shot and its models name, and keeps a graph of all that it has read.

use crate::arrays::Arrays;
use crate::asset::BodyShape;
use crate::cache::Key;
use crate::context::Context;
use crate::file_bytes::FileBytes;
use crate::files;
use crate::input_graph::{InputGraph, InputHash, name_seed};
use crate::numbered::Numbered;
use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};
use xxhash_rust::xxh3::{Xxh3, xxh3_128_with_seed};

/// `Loader::map` simply reads a file that is smaller than this.
const LEAST_MAPPED_BYTES: u64 = 16 << 20;

/// A mapped file is hashed in pieces of this size.
const HASHED_BYTES: usize = 1 << 18;

/// The cache keeps the digest of no smaller file, and of none that has changed more lately: within one tick of the file
/// system's clock, it could change again unseen.
const LEAST_BYTES_FOR_CACHED_DIGEST: u64 = 1 << 20;
const LEAST_AGE_FOR_CACHED_DIGEST: Duration = Duration::from_secs(3);

/// A file's path, its inode, its length and when it was last changed.
type FileVersion = (PathBuf, u64, u64, SystemTime);

/// A folder as it was written, and where it is on this machine.
#[derive(Clone, Debug)]
pub struct PathMap {
    from: PathBuf,
    to: PathBuf,
}

impl std::str::FromStr for PathMap {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (from, to) = text
            .split_once('=')
            .filter(|(from, to)| !from.is_empty() && !to.is_empty())
            .ok_or("expected FROM=TO")?;
        Ok(Self { from: from.replace('\\', "/").into(), to: to.into() })
    }
}

/// The reader of one job's input files. Its clones share one record of what was read.
#[derive(Clone, Default)]
pub struct Loader {
    pub context: Context,
    /// The blend shapes that the models which it reads must keep.
    pub body_shapes: Arc<[BodyShape]>,
    /// The level of subdivision that the job gives all its models.
    pub subdivision_level: Option<u8>,
    /// Whether a mesh that names no scheme may yet be subdivided, so that its reader must not warn of it.
    pub may_subdivide: bool,
    /// Whether any model so far is subdivided or displaced.
    has_tessellation: Arc<AtomicBool>,
    path_maps: Arc<[PathMap]>,
    /// What takes the place of the files that are written as these names.
    arrays: Arc<BTreeMap<PathBuf, Arrays>>,
    graph: Arc<Mutex<InputGraph>>,
    /// The digests of the files that were not read whole, so that each part of a shot need not hash them again.
    streamed_digests: Arc<Mutex<BTreeMap<FileVersion, u128>>>,
}

impl Loader {
    pub fn new(context: Context, path_maps: Vec<PathMap>) -> Self {
        Self { context, path_maps: path_maps.into(), ..Self::default() }
    }

    /// A loader for the same job, which has no record of what this one has read.
    pub fn anew(&self) -> Self {
        Self { graph: Arc::default(), has_tessellation: Arc::default(), ..self.clone() }
    }

    /// The same loader, for files that will be read more than once. It gives each warning only the first time.
    pub fn warning_once(&self) -> Self {
        Self { context: self.context.without_repeats(), ..self.clone() }
    }

    /// The same loader, for a model whose copies vary in these shapes.
    pub fn keeping(&self, body_shapes: Vec<BodyShape>) -> Self {
        Self { body_shapes: body_shapes.into(), ..self.clone() }
    }

    /// The same loader, with arrays in the place of some files.
    pub fn holding(&self, arrays: BTreeMap<PathBuf, Arrays>) -> Self {
        Self { arrays: arrays.into(), ..self.clone() }
    }

    /// The same loader, for a job that may fix the level of subdivision.
    pub fn at_level(self, level: Option<u8>) -> Self {
        Self { subdivision_level: level, ..self.subdividing(level.is_some()) }
    }

    /// The same loader, for a file of which a shot may ask subdivision.
    pub fn subdividing(&self, is_asked: bool) -> Self {
        Self { may_subdivide: self.may_subdivide || is_asked, ..self.clone() }
    }

    /// Notes that a model is subdivided or displaced, which counts among the inputs.
    pub fn record_tessellation(&self) {
        self.has_tessellation.store(true, Relaxed);
    }

    pub fn has_tessellation(&self) -> bool {
        self.has_tessellation.load(Relaxed)
    }

    /// The folder that the paths in `file` are relative to.
    pub fn folder_of(&self, file: &Path) -> Folder {
        Folder { loader: self.clone(), path: files::folder_of(file).into(), referrer: file.into() }
    }

    /// A folder for paths that are written in no file.
    pub fn folder(&self, path: &Path) -> Folder {
        Folder { loader: self.clone(), path: path.into(), referrer: path.into() }
    }

    /// Whether arrays take a file's place.
    pub fn holds(&self, path: &Path) -> bool {
        self.arrays.contains_key(path)
    }

    /// The arrays that take a file's place, if any do. They then count among the inputs.
    pub fn read_arrays(&self, path: &Path) -> Option<&Arrays> {
        let arrays = self.arrays.get(path)?;
        let digest = arrays.digest(name_seed(path));
        self.graph().add_file(path, digest);
        Some(arrays)
    }

    /// Reads a whole file, and counts it among the inputs.
    pub fn read(&self, path: &Path) -> Result<Vec<u8>, String> {
        self.context.interruption().check()?;
        files::read(path).inspect(|bytes| self.record(path, bytes))
    }

    /// Opens a file of which only a part may be needed, and counts all of it among the inputs.
    pub fn map(&self, path: &Path) -> Result<FileBytes, String> {
        self.context.interruption().check()?;
        let is_large = path.metadata().is_ok_and(|file| file.is_file() && file.len() >= LEAST_MAPPED_BYTES);
        // Some file systems cannot map.
        if is_large && let Ok(bytes) = self.map_and_record(path) {
            return Ok(bytes);
        }
        self.read(path).map(FileBytes::Read)
    }

    fn map_and_record(&self, path: &Path) -> io::Result<FileBytes> {
        let file = File::open(path)?;
        let bytes = FileBytes::map(&file)?;
        self.record_open_file(path, file, |file, _| streamed_digest(file, name_seed(path)))?;
        Ok(bytes)
    }

    /// Counts a file among the inputs, without holding it.
    ///
    /// A shot may have far more texture than it reads, so the cache keeps a large file's digest for as long as the file
    /// system says that it is unchanged.
    pub fn count(&self, path: &Path) -> Result<(), String> {
        self.context.interruption().check()?;
        let cannot = |cause: io::Error| format!("cannot be read: {cause}");
        crate::error::ensure!(path.metadata().map_err(cannot)?.is_file(), "is not a file");
        let digest = |file: File, metadata: &Metadata| {
            let hash = || streamed_digest(file, name_seed(path));
            match lasting_key(path, metadata) {
                Some(key) => self.context.cache.get_or_make("digest", &key, hash),
                None => hash(),
            }
        };
        File::open(path).and_then(|file| self.record_open_file(path, file, digest)).map_err(cannot)
    }

    /// Counts a file among the inputs. Unless this job knows its digest already, `digest` finds that.
    fn record_open_file(
        &self,
        path: &Path,
        file: File,
        digest: impl FnOnce(File, &Metadata) -> io::Result<u128>,
    ) -> io::Result<()> {
        let metadata = file.metadata()?;
        let version = (path.into(), metadata.ino(), metadata.len(), metadata.modified()?);
        let digests = || self.streamed_digests.lock().unwrap_or_else(PoisonError::into_inner);
        let known = digests().get(&version).copied();
        let digest = known.map_or_else(|| digest(file, &metadata), Ok)?;
        digests().insert(version, digest);
        self.graph().add_file(path, digest);
        Ok(())
    }

    /// Counts a file among the inputs. Its folder has no say, since nodes may mount it anywhere.
    pub fn record(&self, path: &Path, bytes: &[u8]) {
        let digest = xxh3_128_with_seed(bytes, name_seed(path));
        self.graph().add_file(path, digest);
    }

    /// Notes that the text `written`, in the file `referrer`, leads to `target`. `Folder::locate` does so itself.
    pub fn record_reference(&self, referrer: &Path, written: impl AsRef<Path>, target: &Path) {
        self.graph().add_reference(referrer, written.as_ref().as_os_str().as_encoded_bytes(), target);
    }

    /// The frames that a sequence has on disk. `pattern` is its name, which counts as referring to their files.
    pub fn list_frames(&self, pattern: &Path, numbered: &Numbered) -> Result<Vec<i32>, String> {
        let frames = numbered.frames(&self.context.listings)?;
        for &frame in &frames {
            self.record_reference(pattern, frame.to_string(), &numbered.of(frame));
        }
        Ok(frames)
    }

    /// The hash of every file read so far, of the references to those, and of the text of some settings.
    pub fn hash(&self, settings: &[u8]) -> InputHash {
        self.graph().hash(settings)
    }

    /// Every file that has been read or named so far.
    pub fn files(&self) -> Vec<PathBuf> {
        self.graph().files().cloned().collect()
    }

    fn graph(&self) -> MutexGuard<'_, InputGraph> {
        self.graph.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The key of a file's digest in the cache, if it may have one. No program can set the time of a file's last change.
fn lasting_key(path: &Path, metadata: &Metadata) -> Option<Key> {
    let changed = SystemTime::UNIX_EPOCH + Duration::from_secs(metadata.ctime().try_into().ok()?);
    let is_settled = changed.elapsed().is_ok_and(|age| age >= LEAST_AGE_FOR_CACHED_DIGEST);
    let absolute = std::path::absolute(path).ok()?;
    (is_settled && metadata.len() >= LEAST_BYTES_FOR_CACHED_DIGEST).then(|| {
        Key::new()
            .with(absolute.as_os_str().as_encoded_bytes())
            .with(&[metadata.ino(), metadata.len()])
            .with(&[metadata.mtime(), metadata.mtime_nsec(), metadata.ctime(), metadata.ctime_nsec()])
    })
}

/// The digest that `Loader::record` gives a file. Hashing its map instead would bring all of it into memory.
fn streamed_digest(file: File, seed: u64) -> io::Result<u128> {
    let mut hasher = Xxh3::with_seed(seed);
    let mut reader = BufReader::with_capacity(HASHED_BYTES, file);
    while let piece @ [_, ..] = reader.fill_buf()? {
        hasher.update(piece);
        let length = piece.len();
        reader.consume(length);
    }
    Ok(hasher.digest128())
}

/// The folder of a file that names other files, with the loader that reads those.
#[derive(Clone)]
pub struct Folder {
    pub loader: Loader,
    pub path: PathBuf,
    /// The file that the paths are written in.
    referrer: PathBuf,
}

impl Folder {
    /// The same folder, with `Loader::subdividing`.
    pub fn subdividing(&self, is_asked: bool) -> Self {
        Self { loader: self.loader.subdividing(is_asked), ..self.clone() }
    }

    /// Where a path that was written in this folder leads. Whatever is read from there is tied to this reference.
    pub fn locate(&self, written: &Path) -> PathBuf {
        self.refer(written, self.resolve(written))
    }

    /// Ties a reference to the file that a search has found for it, and returns that.
    pub fn refer(&self, written: impl AsRef<Path>, found: PathBuf) -> PathBuf {
        self.loader.record_reference(&self.referrer, written, &found);
        found
    }

    /// Where a path leads, for a search that may yet look elsewhere. The longest prefix that is mapped wins.
    pub fn resolve(&self, written: &Path) -> PathBuf {
        if self.loader.holds(written) {
            return written.into();
        }
        let with_slashes = PathBuf::from(written.to_string_lossy().replace('\\', "/"));
        let maps = self.loader.path_maps.iter();
        let mapped = maps.filter_map(|map| Some((map, with_slashes.strip_prefix(&map.from).ok()?)));
        match mapped.max_by_key(|(map, _)| map.from.components().count()) {
            Some((map, rest)) => map.to.components().chain(rest.components()).collect(),
            None => self.path.join(written),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mapped_file_has_the_digest_of_one_that_is_read() {
        let bytes: Vec<u8> = (0..LEAST_MAPPED_BYTES + 77).map(|index| (index % 251) as u8).collect();
        let folder = crate::tests::fixtures::folder(&[("cache.abc", &bytes)]);
        let path = folder.path().join("cache.abc");
        let reader = Loader::default();
        reader.read(&path).unwrap();

        // The second of these has the digest from the first.
        let first = Loader::default();
        for mapper in [first.anew(), first] {
            assert!(matches!(mapper.map(&path).unwrap(), FileBytes::Mapped(map) if *map == *bytes));
            assert_eq!(mapper.hash(&[]), reader.hash(&[]));
        }
    }
}
