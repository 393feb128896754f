//! Ogawa, Alembic's container: a tree of groups and blocks of data, found by their offsets in the file.

use crate::error::ensure;
use crate::import::bytes::{Cursor, cut_off};

const IS_DATA: u64 = 1 << 63;

#[derive(Clone, Copy)]
pub struct Group<'a> {
    file: &'a [u8],
    pub offset: usize,
    children: &'a [[u8; 8]],
}

impl<'a> Group<'a> {
    pub fn root(file: &'a [u8]) -> Result<Self, String> {
        ensure!(
            !file.starts_with(b"\x89HDF"),
            "it is an HDF5 archive; convert it with `abcconvert -toOgawa`"
        );
        ensure!(file.starts_with(b"Ogawa"), "it is not an Alembic archive");
        ensure!(file.get(5) == Some(&0xff), "its writer never finished it");
        Self::at(file, Cursor(file.get(8..).unwrap_or_default()).integer(8)?)
    }

    /// What follows a count at an offset, with `each` bytes to the count. Offset zero has nothing.
    fn counted(file: &'a [u8], offset: usize, each: usize) -> Result<&'a [u8], String> {
        if offset == 0 {
            return Ok(&[]);
        }
        let mut cursor = Cursor(file.get(offset..).unwrap_or_default());
        let count = cursor.integer(8)?;
        cursor.bytes(count.saturating_mul(each))
    }

    fn at(file: &'a [u8], offset: usize) -> Result<Self, String> {
        Ok(Self { file, offset, children: Self::counted(file, offset, 8)?.as_chunks().0 })
    }

    pub fn count(&self) -> usize {
        self.children.len()
    }

    fn child(&self, place: usize, kind: u64) -> Result<usize, String> {
        let entry = self.children.get(place).map(|&bytes| u64::from_le_bytes(bytes));
        entry
            .filter(|entry| entry & IS_DATA == kind)
            .map(|entry| (entry & !IS_DATA) as usize)
            .ok_or_else(cut_off)
    }

    pub fn group(&self, place: usize) -> Result<Self, String> {
        Self::at(self.file, self.child(place, 0)?)
    }

    pub fn data(&self, place: usize) -> Result<&'a [u8], String> {
        Self::counted(self.file, self.child(place, IS_DATA)?, 1)
    }

    /// The last child, which describes the others. A group that has none gives nothing.
    pub fn headers(&self) -> Result<&'a [u8], String> {
        let last = self.count().checked_sub(1).filter(|&last| self.child(last, IS_DATA).is_ok());
        last.map_or(Ok(&[]), |last| self.data(last))
    }
}
