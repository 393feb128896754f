//! Where an image file's bytes are: in memory, or still on disk.

use crate::error::ensure;
use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Seek};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

/// The bytes of one file.
#[derive(Clone)]
pub enum Source {
    Memory(Arc<[u8]>),
    /// A file that is opened anew for each read, since a shot may have more files than a process can hold open.
    Disk {
        path: PathBuf,
        length: u64,
        modified: SystemTime,
    },
}

/// A source that is being read.
pub enum OpenSource<'a> {
    Memory(&'a [u8]),
    Disk { file: File, length: u64 },
}

/// What a library reads a header from.
pub trait Stream: BufRead + Seek {}

impl<T: BufRead + Seek> Stream for T {}

fn unreadable(cause: io::Error) -> String {
    format!("it cannot be read: {cause}")
}

impl Source {
    pub fn on_disk(path: &Path) -> io::Result<Self> {
        let metadata = path.metadata()?;
        Ok(Self::Disk {
            path: std::path::absolute(path)?,
            length: metadata.len(),
            modified: metadata.modified()?,
        })
    }

    pub fn length(&self) -> u64 {
        match self {
            Self::Memory(bytes) => bytes.len() as u64,
            Self::Disk { length, .. } => *length,
        }
    }

    /// Fails if the file is no longer the one whose header was read, and which the frame's hash stands for.
    pub fn open(&self) -> Result<OpenSource<'_>, String> {
        match self {
            Self::Memory(bytes) => Ok(OpenSource::Memory(bytes)),
            Self::Disk { path, length, modified } => {
                let file = File::open(path).map_err(unreadable)?;
                let now = file.metadata().map_err(unreadable)?;
                ensure!(
                    now.len() == *length && now.modified().map_err(unreadable)? == *modified,
                    "it has changed since the shot was read; render again"
                );
                Ok(OpenSource::Disk { file, length: *length })
            }
        }
    }
}

impl<'a> OpenSource<'a> {
    pub fn length(&self) -> u64 {
        match self {
            Self::Memory(bytes) => bytes.len() as u64,
            Self::Disk { length, .. } => *length,
        }
    }

    /// Fails unless the file has these bytes.
    pub fn check_range(&self, offset: u64, count: u64) -> Result<(), String> {
        ensure!(offset.checked_add(count).is_some_and(|end| end <= self.length()), "it is cut off");
        Ok(())
    }

    pub fn read(&self, offset: u64, count: u64) -> Result<Cow<'a, [u8]>, String> {
        self.check_range(offset, count)?;
        match self {
            Self::Memory(bytes) => Ok(Cow::Borrowed(&bytes[offset as usize..][..count as usize])),
            Self::Disk { file, .. } => {
                crate::memory::check(count as usize, "bytes of its file", 1)?;
                let mut bytes = vec![0; count as usize];
                file.read_exact_at(&mut bytes, offset).map_err(unreadable)?;
                Ok(Cow::Owned(bytes))
            }
        }
    }

    pub fn read_all(&self) -> Result<Cow<'a, [u8]>, String> {
        self.read(0, self.length())
    }

    /// A stream that starts at this offset.
    pub fn stream(&self, offset: u64) -> Result<Box<dyn Stream + '_>, String> {
        let mut stream: Box<dyn Stream> = match self {
            Self::Memory(bytes) => Box::new(Cursor::new(*bytes)),
            Self::Disk { file, .. } => Box::new(BufReader::new(file)),
        };
        stream.seek(io::SeekFrom::Start(offset)).map_err(unreadable)?;
        Ok(stream)
    }
}
