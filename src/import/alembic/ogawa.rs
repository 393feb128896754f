//! Ogawa, Alembic's container: a tree of groups and blocks of data, found by their offsets in the file.

use crate::error::ensure;
use crate::import::bytes::{Cursor, cut_off};

/// Offsets and counts are little-endian integers of this many bytes.
const WORD_BYTES: usize = 8;

/// The place in the file's header of a byte that its writer sets to `FROZEN` when it closes the file.
const FROZEN_FLAG_AT: usize = 5;
const FROZEN: u8 = 0xff;

/// The place in the file's header of the root group's offset.
const ROOT_OFFSET_AT: usize = 8;

/// This bit of a child's offset is set for a block of data, and clear for a group.
const DATA_BIT: u64 = 1 << 63;

/// A list of children, each of which is a group or a block of data.
#[derive(Clone, Copy)]
pub struct Group<'a> {
    file: &'a [u8],
    /// Where the group is in the file.
    pub offset: usize,
    children: &'a [[u8; WORD_BYTES]],
}

/// A group's child, by its offset in the file.
enum Child {
    Group(usize),
    Data(usize),
}

impl<'a> Group<'a> {
    /// Checks the file's header, and finds its root group.
    pub fn root(file: &'a [u8]) -> Result<Self, String> {
        ensure!(
            !file.starts_with(b"\x89HDF"),
            "it is an HDF5 archive; convert it with `abcconvert -toOgawa`"
        );
        ensure!(file.starts_with(b"Ogawa"), "it is not an Alembic archive");
        ensure!(file.get(FROZEN_FLAG_AT) == Some(&FROZEN), "its writer never finished it");
        let offset = cursor_at(file, ROOT_OFFSET_AT).integer(WORD_BYTES)?;
        Self::at(file, offset)
    }

    fn at(file: &'a [u8], offset: usize) -> Result<Self, String> {
        let (children, _) = counted_items(file, offset, WORD_BYTES)?.as_chunks();
        Ok(Self { file, offset, children })
    }

    pub fn child_count(&self) -> usize {
        self.children.len()
    }

    pub fn is_empty(&self) -> bool {
        self.children.is_empty()
    }

    fn child(&self, index: usize) -> Option<Child> {
        let word = u64::from_le_bytes(*self.children.get(index)?);
        let offset = (word & !DATA_BIT) as usize;
        Some(if word & DATA_BIT == 0 { Child::Group(offset) } else { Child::Data(offset) })
    }

    /// The child at `index`, which must be a group.
    pub fn group(&self, index: usize) -> Result<Self, String> {
        match self.child(index) {
            Some(Child::Group(offset)) => Self::at(self.file, offset),
            _ => Err(cut_off()),
        }
    }

    /// The child at `index`, which must be a block of data.
    pub fn data(&self, index: usize) -> Result<&'a [u8], String> {
        match self.child(index) {
            Some(Child::Data(offset)) => counted_items(self.file, offset, 1),
            _ => Err(cut_off()),
        }
    }

    /// The last child, in which Alembic describes the others. It is empty unless that child is a block of data.
    pub fn headers(&self) -> Result<&'a [u8], String> {
        let last_child = self.child_count().checked_sub(1).and_then(|last| self.child(last));
        match last_child {
            Some(Child::Data(offset)) => counted_items(self.file, offset, 1),
            _ => Ok(&[]),
        }
    }
}

fn cursor_at(file: &[u8], offset: usize) -> Cursor<'_> {
    Cursor(file.get(offset..).unwrap_or_default())
}

/// The bytes of the items that follow their count at `offset`. Offset zero stands for no items.
fn counted_items(file: &[u8], offset: usize, item_bytes: usize) -> Result<&[u8], String> {
    if offset == 0 {
        return Ok(&[]);
    }
    let mut cursor = cursor_at(file, offset);
    let count = cursor.integer(WORD_BYTES)?;
    cursor.bytes(count.saturating_mul(item_bytes))
}
