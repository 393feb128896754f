//! Memory that kernels can address, on any device, and a count of how much of it is held.

use crate::compile::TableBytes;
use crate::error::Result;
use crate::layout::Ptr;
use bytemuck::Pod;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A count of the bytes that one device's buffers hold.
#[derive(Default)]
pub struct Ledger {
    allocated: AtomicU64,
    freed: AtomicU64,
    peak: AtomicU64,
}

impl Ledger {
    pub fn add(&self, bytes: usize) {
        self.allocated.fetch_add(bytes as u64, Relaxed);
        self.peak.fetch_max(self.held(), Relaxed);
    }

    pub fn remove(&self, bytes: usize) {
        self.freed.fetch_add(bytes as u64, Relaxed);
    }

    pub fn restart_peak(&self) {
        self.peak.store(self.held(), Relaxed);
    }

    /// The bytes of every buffer so far, freed or not.
    pub fn allocated(&self) -> u64 {
        self.allocated.load(Relaxed)
    }

    pub fn held(&self) -> u64 {
        self.allocated().saturating_sub(self.freed.load(Relaxed))
    }

    pub fn peak(&self) -> u64 {
        self.peak.load(Relaxed)
    }
}

/// Memory that kernels can address, freed when it is dropped. An empty buffer's address is null.
pub trait Buffer: Sized + Send + Sync + 'static {
    /// What it is allocated from.
    type Memory: Clone + Send;
    /// A table where kernels can read it.
    type ReadOnly: Send;

    fn zeroed(memory: &Self::Memory, bytes: usize) -> Result<Self>;
    fn address(&self) -> u64;
    fn bytes(&self) -> usize;
    /// Panics if the values do not fit.
    fn write<T: Pod>(&mut self, offset: usize, values: &[T]) -> Result<()>;
    fn read<T: Pod>(&self) -> Result<Vec<T>>;
    /// Reads a part of a buffer that no queued work uses, and so waits for no such work. Panics if it has too few bytes.
    fn read_idle(&self, offset: usize, bytes: &mut [u8]) -> Result<()>;
    /// Writes a part of a buffer while its other parts may be in use. Panics if the bytes do not fit.
    ///
    /// # Safety
    /// No thread and no queued work may use that part meanwhile.
    unsafe fn write_shared(&self, offset: usize, bytes: &[u8]) -> Result<()>;
    /// Puts a table where kernels can read it. Also returns its address, which is null if it is empty.
    fn read_only(memory: &Self::Memory, table: &TableBytes) -> Result<(Self::ReadOnly, u64)>;

    /// Writes a part of a buffer that no queued work uses. Panics if the bytes do not fit.
    fn write_idle(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        // SAFETY: no other thread has the buffer.
        unsafe { self.write_shared(offset, bytes) }
    }

    /// Room for `count` zeroed values.
    fn array<T>(memory: &Self::Memory, count: u64) -> Result<Self> {
        Self::zeroed(memory, count as usize * size_of::<T>())
    }

    fn holding<T: Pod>(memory: &Self::Memory, values: &[T]) -> Result<Self> {
        let mut buffer = Self::zeroed(memory, size_of_val(values))?;
        buffer.write(0, values)?;
        Ok(buffer)
    }

    /// `count` values, of which `fill` is asked for the next few until there are enough. It is given an empty list.
    fn from_pieces<T: Pod>(
        memory: &Self::Memory,
        count: usize,
        mut fill: impl FnMut(&mut Vec<T>),
    ) -> Result<Self> {
        let mut buffer = Self::array::<T>(memory, count as u64)?;
        let mut piece = Vec::new();
        let mut written = 0;
        while written < count {
            fill(&mut piece);
            assert!(!piece.is_empty(), "there are too few values");
            buffer.write(written * size_of::<T>(), &piece)?;
            written += piece.len();
            piece.clear();
        }
        Ok(buffer)
    }

    /// The values, `times` over. Neither may be none.
    fn repeating<T: Pod>(memory: &Self::Memory, values: &[T], times: usize) -> Result<Self> {
        const BYTES_PER_WRITE: usize = 16 << 20;
        let bytes = size_of_val(values);
        let mut buffer = Self::zeroed(memory, bytes * times)?;
        let per_write = (BYTES_PER_WRITE / bytes).clamp(1, times);
        let repeated = values.repeat(per_write);
        for first in (0..times).step_by(per_write) {
            let count = per_write.min(times - first);
            buffer.write(first * bytes, &repeated[..count * values.len()])?;
        }
        Ok(buffer)
    }

    fn pointer<T>(&self) -> Ptr<T> {
        Ptr::new(self.address())
    }
}
