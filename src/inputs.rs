//! Where this process finds the files that shots and models name, and a digest of all that it has read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128, xxh3_128_with_seed};

static MAPS: Mutex<Vec<PathMap>> = Mutex::new(Vec::new());
static READ: Mutex<BTreeSet<u128>> = Mutex::new(BTreeSet::new());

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

pub fn map_paths(maps: Vec<PathMap>) {
    MAPS.lock().unwrap_or_else(PoisonError::into_inner).extend(maps);
}

/// For a path that is written in a file in `folder`. The longest prefix that is mapped wins.
pub fn locate(folder: &Path, written: &Path) -> PathBuf {
    let forward = PathBuf::from(written.to_string_lossy().replace('\\', "/"));
    let maps = MAPS.lock().unwrap_or_else(PoisonError::into_inner);
    let mapped = maps.iter().filter_map(|map| Some((map, forward.strip_prefix(&map.from).ok()?)));
    match mapped.max_by_key(|(map, _)| map.from.components().count()) {
        Some((map, rest)) => map.to.components().chain(rest.components()).collect(),
        None => folder.join(written),
    }
}

/// Its folder has no say, since nodes may mount it anywhere.
pub fn record(path: &Path, bytes: &[u8]) {
    let digest = xxh3_128_with_seed(bytes, xxh3_64(path.file_name().unwrap_or_default().as_encoded_bytes()));
    READ.lock().unwrap_or_else(PoisonError::into_inner).insert(digest);
}

/// Of every file so far, in any order, and of `more`.
pub fn digest(more: &[u8]) -> u128 {
    let read = READ.lock().unwrap_or_else(PoisonError::into_inner);
    xxh3_128(
        &read.iter().flat_map(|digest| digest.to_le_bytes()).chain(more.iter().copied()).collect::<Vec<_>>(),
    )
}
