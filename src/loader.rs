//! Finds and reads the files that a shot and its models name, and keeps a digest of all that it has read.

use crate::context::Context;
use crate::files;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128, xxh3_128_with_seed};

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
    path_maps: Arc<[PathMap]>,
    file_digests: Arc<Mutex<BTreeSet<u128>>>,
}

impl Loader {
    pub fn new(context: Context, path_maps: Vec<PathMap>) -> Self {
        Self { context, path_maps: path_maps.into(), file_digests: Arc::default() }
    }

    /// The folder that the paths in `file` are relative to.
    pub fn folder_of(&self, file: &Path) -> Folder {
        self.folder(files::folder_of(file))
    }

    pub fn folder(&self, path: &Path) -> Folder {
        Folder { loader: self.clone(), path: path.into() }
    }

    /// Reads a whole file, and counts it among the inputs.
    pub fn read(&self, path: &Path) -> Result<Vec<u8>, String> {
        files::read(path).inspect(|bytes| self.record(path, bytes))
    }

    /// Counts a file among the inputs. Its folder has no say, since nodes may mount it anywhere.
    pub fn record(&self, path: &Path, bytes: &[u8]) {
        let name = path.file_name().unwrap_or_default();
        let digest = xxh3_128_with_seed(bytes, xxh3_64(name.as_encoded_bytes()));
        self.file_digests.lock().unwrap_or_else(PoisonError::into_inner).insert(digest);
    }

    /// The hash of every file read so far, in any order, and of `more`. Stored frames and checkpoints hold it.
    pub fn digest(&self, more: &[u8]) -> u128 {
        let digests = self.file_digests.lock().unwrap_or_else(PoisonError::into_inner);
        let mut bytes: Vec<u8> = digests.iter().flat_map(|digest| digest.to_le_bytes()).collect();
        bytes.extend(more);
        xxh3_128(&bytes)
    }
}

/// The folder of a file that names other files, with the loader that reads those.
#[derive(Clone)]
pub struct Folder {
    pub loader: Loader,
    pub path: PathBuf,
}

impl Folder {
    /// Where a path that was written in this folder leads. The longest prefix that is mapped wins.
    pub fn locate(&self, written: &Path) -> PathBuf {
        let with_slashes = PathBuf::from(written.to_string_lossy().replace('\\', "/"));
        let maps = self.loader.path_maps.iter();
        let mapped = maps.filter_map(|map| Some((map, with_slashes.strip_prefix(&map.from).ok()?)));
        match mapped.max_by_key(|(map, _)| map.from.components().count()) {
            Some((map, rest)) => map.to.components().chain(rest.components()).collect(),
            None => self.path.join(written),
        }
    }
}
