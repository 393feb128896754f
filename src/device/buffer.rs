//! Memory that kernels can address, on any device, and a count of how much of it is held.

use crate::error::Result;
use crate::layout::Ptr;
use bytemuck::Pod;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Counts the bytes that one memory's buffers hold.
#[derive(Default)]
pub struct Ledger {
    held: AtomicU64,
    peak: AtomicU64,
}

impl Ledger {
    pub fn add(&self, bytes: usize) {
        self.peak.fetch_max(self.held.fetch_add(bytes as u64, Relaxed) + bytes as u64, Relaxed);
    }

    pub fn remove(&self, bytes: usize) {
        self.held.fetch_sub(bytes as u64, Relaxed);
    }

    /// Starts a new peak.
    pub fn forget(&self) {
        self.peak.store(self.held(), Relaxed);
    }

    pub fn held(&self) -> u64 {
        self.held.load(Relaxed)
    }

    pub fn peak(&self) -> u64 {
        self.peak.load(Relaxed)
    }
}

/// Memory that kernels can address, freed when it is dropped. An empty buffer's address is null.
pub trait Buffer: Sized {
    type Memory: Clone;

    fn zeroed(memory: &Self::Memory, bytes: usize) -> Result<Self>;
    fn address(&self) -> u64;
    fn bytes(&self) -> usize;
    /// Panics if the values do not fit.
    fn write<T: Pod>(&mut self, offset: usize, values: &[T]) -> Result<()>;
    fn read<T: Pod>(&self) -> Result<Vec<T>>;

    fn array<T>(memory: &Self::Memory, count: u64) -> Result<Self> {
        Self::zeroed(memory, count as usize * size_of::<T>())
    }

    fn holding<T: Pod>(memory: &Self::Memory, values: &[T]) -> Result<Self> {
        let mut buffer = Self::zeroed(memory, size_of_val(values))?;
        buffer.write(0, values)?;
        Ok(buffer)
    }

    /// The values, `times` over.
    fn repeating<T: Pod>(memory: &Self::Memory, values: &[T], times: usize) -> Result<Self> {
        const RUN_BYTES: usize = 16 << 20;
        let bytes = size_of_val(values);
        let (mut buffer, run) = (Self::zeroed(memory, bytes * times)?, (RUN_BYTES / bytes).clamp(1, times));
        let repeated = values.repeat(run);
        for first in (0..times).step_by(run) {
            buffer.write(first * bytes, &repeated[..run.min(times - first) * values.len()])?;
        }
        Ok(buffer)
    }

    fn pointer<T>(&self) -> Ptr<T> {
        Ptr::new(self.address())
    }
}
