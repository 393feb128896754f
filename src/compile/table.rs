//! The arrays that a `DeviceScene` is made of.

use crate::error::{Error, Result};
use crate::memory::Room;
use bytemuck::Pod;
use memmap2::MmapMut;
use std::marker::PhantomData;
use std::sync::Arc;

/// The size of a huge page. A smaller table could not use one.
pub const HUGE_PAGE_BYTES: usize = 2 << 20;

/// The contents of a table of any type. They never change and never move.
#[derive(Clone)]
pub struct TableBytes(Arc<dyn AsRef<[u8]> + Send + Sync>);

impl TableBytes {
    /// A number that no other table has while this one lives.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub fn bytes(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}

/// A table's values on the heap.
struct Boxed<T>(Box<[T]>);

impl<T: Pod> AsRef<[u8]> for Boxed<T> {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

/// An array that never changes, and whose clones share it.
///
/// A device that has uploaded a table knows it again by its identity, so it uploads only what an edit has replaced.
/// The CPU's kernels read it where it lies.
#[derive(Clone)]
pub struct Table<T> {
    contents: TableBytes,
    element: PhantomData<T>,
}

impl<T: Pod + Send + Sync> Table<T> {
    /// A copy of the values, for rays to read.
    pub fn copy_of(values: &[T]) -> Result<Self> {
        Self::concatenating(&[values])
    }

    /// The parts, end to end, for rays to read.
    pub fn concatenating(parts: &[&[T]]) -> Result<Self> {
        let bytes: usize = parts.iter().map(|part| size_of_val(*part)).sum();
        if bytes < HUGE_PAGE_BYTES {
            return Ok(parts.concat().into());
        }
        let mut pages = huge_pages(bytes)?;
        let mut unfilled: &mut [T] = bytemuck::cast_slice_mut(&mut pages);
        for part in parts {
            unfilled.split_off_mut(..part.len()).expect("it has room for all").copy_from_slice(part);
        }
        Ok(Self { contents: TableBytes(Arc::new(pages)), element: PhantomData })
    }

    pub fn contents(&self) -> &TableBytes {
        &self.contents
    }

    /// Whether one is a clone of the other.
    pub fn is(&self, other: &Self) -> bool {
        self.contents.identity() == other.contents.identity()
    }
}

/// Zeroed memory. Rays read all over a large table, and with small pages would miss the TLB at most steps.
pub fn huge_pages(bytes: usize) -> Result<MmapMut> {
    let pages = MmapMut::map_anon(bytes).map_err(|_| {
        Error::Memory(format!("out of memory: the process needs {bytes} more bytes, and {}", Room::now()))
    })?;
    // It is only a hint, so a refusal does not matter.
    #[cfg(target_os = "linux")]
    let _ = pages.advise(memmap2::Advice::HugePage);
    Ok(pages)
}

impl<T: Pod + Send + Sync> From<Vec<T>> for Table<T> {
    fn from(values: Vec<T>) -> Self {
        Self { contents: TableBytes(Arc::new(Boxed(values.into_boxed_slice()))), element: PhantomData }
    }
}

impl<T: Pod + Send + Sync> FromIterator<T> for Table<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

impl<T: Pod + Send + Sync> Default for Table<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T: Pod> std::ops::Deref for Table<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(self.contents.bytes())
    }
}
