//! A disk cache of results that are slow to make. It never changes a result: an entry that is
//! missing or damaged is made again, and a folder that cannot be written costs one warning.

use crate::{error, files};
use serde::{Serialize, de::DeserializeOwned};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Once;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

/// Raise this when the same key would give another result.
const REVISION: u32 = 4;

/// The hash of everything that a result depends on.
#[derive(Clone)]
pub struct Key(Xxh3);

impl Key {
    pub fn new() -> Self {
        Self(Xxh3::new()).with(env!("CARGO_PKG_VERSION").as_bytes()).with(&[REVISION])
    }

    pub fn with<T: bytemuck::NoUninit>(mut self, values: &[T]) -> Self {
        self.0.update(&(values.len() as u64).to_le_bytes());
        self.0.update(bytemuck::cast_slice(values));
        self
    }

    pub fn digest(&self) -> u128 {
        self.0.digest128()
    }

    fn path(&self, folder: &Path, kind: &str) -> PathBuf {
        folder.join(format!("{:032x}.{kind}", self.digest()))
    }
}

pub fn folder() -> Option<PathBuf> {
    match std::env::var_os("TETRACE_CACHE") {
        // Unit tests must exercise the code, not an earlier run's results.
        _ if cfg!(test) => None,
        Some(folder) => (!folder.is_empty()).then(|| folder.into()),
        None => Some(dirs::cache_dir()?.join("tetrace")),
    }
}

/// `None` if it is missing or damaged.
pub fn read_entry<T: DeserializeOwned>(folder: &Path, kind: &str, key: &Key) -> Option<T> {
    let bytes = std::fs::read(key.path(folder, kind)).ok()?;
    let (checksum, body) = bytes.split_first_chunk()?;
    (u128::from_le_bytes(*checksum) == xxh3_128(body)).then(|| postcard::from_bytes(body).ok())?
}

pub fn write_entry(folder: &Path, kind: &str, key: &Key, value: &impl Serialize) -> error::Result<()> {
    let body = postcard::to_allocvec(value).expect("plain data serialises");
    files::write_atomically(&key.path(folder, kind), |file| {
        file.write_all(&xxh3_128(&body).to_le_bytes())?;
        file.write_all(&body)
    })
}

pub fn get_or_make<T: Serialize + DeserializeOwned, E>(
    kind: &str,
    key: &Key,
    make: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    let Some(folder) = folder() else { return make() };
    if let Some(value) = read_entry(&folder, kind, key) {
        return Ok(value);
    }
    let value = make()?;
    if let Err(cause) = write_entry(&folder, kind, key, &value) {
        static WARNED: Once = Once::new();
        WARNED
            .call_once(|| error::warn(format!("{cause}; set TETRACE_CACHE to a folder that can be written")));
    }
    Ok(value)
}
