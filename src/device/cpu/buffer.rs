//! Host memory that the CPU's kernels reach by address.

use crate::device::buffer::{Buffer, Ledger};
use crate::error::{Error, Result};
use bytemuck::Pod;
use memmap2::{MmapOptions, MmapRaw};
use std::sync::Arc;

/// Kernels write through its address, so no Rust reference to its contents outlives a call.
pub struct HostBuffer {
    /// `None` if it is empty.
    map: Option<MmapRaw>,
    ledger: Arc<Ledger>,
}

impl Buffer for HostBuffer {
    type Memory = Arc<Ledger>;

    fn zeroed(ledger: &Arc<Ledger>, bytes: usize) -> Result<Self> {
        let exhausted = |_| {
            Error::Memory(format!(
                "out of memory: {bytes} more bytes are needed, with {} held",
                ledger.held()
            ))
        };
        let map = (bytes > 0)
            .then(|| MmapOptions::new().len(bytes).map_anon().map(MmapRaw::from))
            .transpose()
            .map_err(exhausted)?;
        // Rays read all over a tree, and would miss the TLB at most steps with small pages. It is only a hint.
        #[cfg(target_os = "linux")]
        let _ = map.as_ref().map(|map| map.advise(memmap2::Advice::HugePage));
        ledger.add(bytes);
        Ok(Self { map, ledger: ledger.clone() })
    }

    fn address(&self) -> u64 {
        self.map.as_ref().map_or(0, |map| map.as_mut_ptr() as u64)
    }

    fn bytes(&self) -> usize {
        self.map.as_ref().map_or(0, MmapRaw::len)
    }

    fn write<T: Pod>(&mut self, offset: usize, values: &[T]) -> Result<()> {
        assert!(offset + size_of_val(values) <= self.bytes());
        // SAFETY: the range is within the allocation, and `values` cannot borrow from it.
        unsafe {
            ((self.address() as usize + offset) as *mut u8)
                .copy_from_nonoverlapping(values.as_ptr().cast(), size_of_val(values))
        };
        Ok(())
    }

    fn read<T: Pod>(&self) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); self.bytes() / size_of::<T>()];
        // SAFETY: the allocation is initialised and at least this long, and any bytes are a valid `T`.
        unsafe {
            (self.address() as *const u8)
                .copy_to_nonoverlapping(values.as_mut_ptr().cast(), size_of_val(&values[..]))
        };
        Ok(values)
    }
}

impl Drop for HostBuffer {
    fn drop(&mut self) {
        self.ledger.remove(self.bytes());
    }
}
