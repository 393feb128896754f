//! Host memory that the CPU's kernels reach by address.

use crate::backend::resident::{Buffer, Ledger};
use crate::error::{Error, Result};
use bytemuck::Pod;
use std::alloc::{self, Layout};
use std::sync::Arc;

/// Kernels write through its address, so no Rust reference to its contents outlives a call.
pub struct HostBuffer {
    address: usize,
    layout: Layout,
    ledger: Arc<Ledger>,
}

impl Buffer for HostBuffer {
    type Memory = Arc<Ledger>;

    fn zeroed(ledger: &Arc<Ledger>, bytes: usize) -> Result<Self> {
        let exhausted = || {
            Error::Memory(format!(
                "out of memory: {bytes} more bytes are needed, with {} held",
                ledger.held()
            ))
        };
        let layout = Layout::from_size_align(bytes, 64).map_err(|_| exhausted())?;
        // SAFETY: the size is not zero.
        let address = if bytes == 0 { 0 } else { unsafe { alloc::alloc_zeroed(layout) as usize } };
        if address == 0 && bytes > 0 {
            return Err(exhausted());
        }
        ledger.add(bytes);
        Ok(Self { address, layout, ledger: ledger.clone() })
    }

    fn address(&self) -> u64 {
        self.address as u64
    }

    fn bytes(&self) -> usize {
        self.layout.size()
    }

    fn write<T: Pod>(&mut self, offset: usize, values: &[T]) -> Result<()> {
        assert!(offset + size_of_val(values) <= self.bytes());
        // SAFETY: the range is within the allocation, and `values` cannot borrow from it.
        unsafe {
            ((self.address + offset) as *mut u8)
                .copy_from_nonoverlapping(values.as_ptr().cast(), size_of_val(values))
        };
        Ok(())
    }

    fn read<T: Pod>(&self) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); self.bytes() / size_of::<T>()];
        // SAFETY: the allocation is initialised and at least this long, and any bytes are a valid `T`.
        unsafe {
            (self.address as *const u8)
                .copy_to_nonoverlapping(values.as_mut_ptr().cast(), size_of_val(&values[..]))
        };
        Ok(values)
    }
}

impl Drop for HostBuffer {
    fn drop(&mut self) {
        if self.address != 0 {
            // SAFETY: it was allocated with this layout, and is freed only here.
            unsafe { alloc::dealloc(self.address as *mut u8, self.layout) };
        }
        self.ledger.remove(self.bytes());
    }
}
