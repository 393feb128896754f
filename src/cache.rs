//! A disk cache of results that are slow to make. It never changes a result: an entry that is
//! missing or damaged is made again, and a folder that cannot be written costs one warning.

use crate::cancel::Interruption;
use crate::context::Warnings;
use crate::{error, files};
use serde::{Serialize, de::DeserializeOwned};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

/// Raise this when the same key would give another result.
const REVISION: u32 = 6;

/// The hash of everything that a result depends on.
#[derive(Clone)]
pub struct Key(Xxh3);

impl Key {
    pub fn new() -> Self {
        Self::for_every_release().with(env!("CARGO_PKG_VERSION").as_bytes()).with(&[REVISION])
    }

    /// A key that only its values decide.
    pub fn for_every_release() -> Self {
        Self(Xxh3::new())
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

/// An entry in any folder, or `None` if it is missing or damaged.
pub fn read_entry<T: DeserializeOwned>(folder: &Path, kind: &str, key: &Key) -> Option<T> {
    let bytes = std::fs::read(key.path(folder, kind)).ok()?;
    let (checksum, body) = bytes.split_first_chunk()?;
    (u128::from_le_bytes(*checksum) == xxh3_128(body)).then(|| postcard::from_bytes(body).ok())?
}

pub fn write_entry(folder: &Path, kind: &str, key: &Key, value: &impl Serialize) -> error::Result<()> {
    let body = postcard::to_allocvec(value).expect("plain data serialises");
    files::write_disposable(&key.path(folder, kind), |file| {
        file.write_all(&xxh3_128(&body).to_le_bytes())?;
        file.write_all(&body)
    })
}

/// The cache of one job.
#[derive(Clone)]
pub struct Cache {
    /// `None` if it is turned off.
    folder: Option<PathBuf>,
    warnings: Warnings,
    has_warned: Arc<AtomicBool>,
    /// All slow work is given the cache, and so learns here that its job has been cancelled.
    pub interruption: Interruption,
}

impl Cache {
    /// The cache that `TETRACE_CACHE` names, or else the user's own.
    pub fn from_environment(warnings: Warnings) -> Self {
        let folder = match std::env::var_os("TETRACE_CACHE") {
            // Unit tests must exercise the code, not an earlier run's results.
            _ if cfg!(test) => None,
            Some(folder) => (!folder.is_empty()).then(|| folder.into()),
            None => dirs::cache_dir().map(|folder| folder.join("tetrace")),
        };
        Self { folder, warnings, has_warned: Arc::default(), interruption: Interruption::default() }
    }

    /// The same cache, in this folder if one is given.
    pub fn moved_to(self, folder: Option<PathBuf>) -> Self {
        Self { folder: folder.or(self.folder), ..self }
    }

    /// The same job's cache, which neither reads nor writes.
    pub fn turned_off(&self) -> Self {
        Self { folder: None, ..self.clone() }
    }

    /// The same cache, which tells these warnings if it cannot be written.
    pub fn with_warnings(&self, warnings: Warnings) -> Self {
        Self { warnings, ..self.clone() }
    }

    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// The entry of this kind and key. If there is none, `make` makes it.
    pub fn get_or_make<T: Serialize + DeserializeOwned, E>(
        &self,
        kind: &str,
        key: &Key,
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let Some(folder) = self.folder() else { return make() };
        if let Some(value) = read_entry(folder, kind, key) {
            return Ok(value);
        }
        let value = make()?;
        // A cancelled job may have cut its work short.
        if self.interruption.check().is_ok()
            && let Err(cause) = write_entry(folder, kind, key, &value)
            && !self.has_warned.swap(true, Relaxed)
        {
            self.warnings.warn(format!("{cause}; set TETRACE_CACHE to a folder that can be written"));
        }
        Ok(value)
    }
}
