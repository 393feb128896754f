//! Keeps the pages that had to be made, since their files have no such tiles or levels.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The bytes of pages that stay in memory. All later ones go to a temporary file.
const MOST_BYTES_IN_MEMORY: u64 = if cfg!(test) { 1 << 20 } else { 256 << 20 };

/// A page in a `PageStore`.
pub enum StoredPage {
    Memory(Vec<u8>),
    Disk { offset: u64, length: usize },
}

/// The made pages of all of a scene's images.
#[derive(Default)]
pub struct PageStore {
    stored_bytes: AtomicU64,
    /// It has no name, so it goes when the process does.
    file: OnceLock<Result<File, String>>,
}

fn cannot_keep(cause: impl std::fmt::Display) -> String {
    format!(
        "the pages made of untiled textures cannot be kept in {}: {cause}; set TMPDIR, or convert them with maketx",
        std::env::temp_dir().display()
    )
}

impl PageStore {
    fn file(&self) -> Result<&File, String> {
        Ok(self.file.get_or_init(|| tempfile::tempfile().map_err(cannot_keep)).as_ref()?)
    }

    pub(super) fn add(&self, bytes: Vec<u8>) -> Result<StoredPage, String> {
        let before = self.stored_bytes.fetch_add(bytes.len() as u64, Relaxed);
        let Some(offset) = before.checked_sub(MOST_BYTES_IN_MEMORY) else {
            return Ok(StoredPage::Memory(bytes));
        };
        self.file()?.write_all_at(&bytes, offset).map_err(cannot_keep)?;
        Ok(StoredPage::Disk { offset, length: bytes.len() })
    }

    pub(super) fn read(&self, page: &StoredPage) -> Result<Vec<u8>, String> {
        match *page {
            StoredPage::Memory(ref bytes) => Ok(bytes.clone()),
            StoredPage::Disk { offset, length } => {
                let mut bytes = vec![0; length];
                self.file()?.read_exact_at(&mut bytes, offset).map_err(cannot_keep)?;
                Ok(bytes)
            }
        }
    }
}
