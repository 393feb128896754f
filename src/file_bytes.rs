//! The bytes of an input file. A large one is mapped, so that only the parts that are looked at take memory.

use memmap2::Mmap;
use std::fs::File;
use std::io;

/// A whole file, as a slice.
pub enum FileBytes {
    Read(Vec<u8>),
    Mapped(Mmap),
}

impl FileBytes {
    pub fn map(file: &File) -> io::Result<Self> {
        // SAFETY: The map is never written to, and lasts only while a stage is read. No other program may rewrite the
        // file in place meanwhile, as OpenUSD, which maps its layers too, also requires. Replacing it is safe.
        #[allow(unsafe_code)]
        unsafe { Mmap::map(file) }.map(Self::Mapped)
    }
}

impl Default for FileBytes {
    fn default() -> Self {
        Self::Read(Vec::new())
    }
}

impl AsRef<[u8]> for FileBytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl std::ops::Deref for FileBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Read(bytes) => bytes,
            Self::Mapped(map) => map,
        }
    }
}
