//! Host memory that the CPU's kernels reach by address.

use crate::compile::{HUGE_PAGE_BYTES, TableBytes, huge_pages};
use crate::device::buffer::{Buffer, Ledger};
use crate::error::{Error, Result};
use bytemuck::Pod;
use memmap2::MmapRaw;
use std::alloc::Layout;
use std::sync::Arc;

/// The alignment that the kernels' widest struct needs.
const ALIGNMENT: usize = 16;

/// Some bytes' place in a ledger, for as long as this lives.
pub struct LedgerEntry {
    ledger: Arc<Ledger>,
    bytes: usize,
}

impl LedgerEntry {
    fn new(ledger: &Arc<Ledger>, bytes: usize) -> Self {
        ledger.add(bytes);
        Self { ledger: ledger.clone(), bytes }
    }
}

impl Drop for LedgerEntry {
    fn drop(&mut self) {
        self.ledger.remove(self.bytes);
    }
}

/// Where a buffer's bytes come from.
enum Allocation {
    Empty,
    /// Small buffers are on the heap, where AddressSanitizer can see their ends.
    Heap(Layout),
    Mapped(#[expect(dead_code, reason = "it is unmapped when it is dropped")] MmapRaw),
}

/// A buffer that kernels write through its address. So no Rust reference to its contents outlives a call.
pub struct HostBuffer {
    address: usize,
    allocation: Allocation,
    entry: LedgerEntry,
}

impl Buffer for HostBuffer {
    type Memory = Arc<Ledger>;
    type ReadOnly = (TableBytes, LedgerEntry);

    fn zeroed(ledger: &Arc<Ledger>, bytes: usize) -> Result<Self> {
        let exhausted = || {
            Error::Memory(format!(
                "out of memory: {bytes} more bytes are needed, with {} held",
                ledger.held()
            ))
        };
        let (start, allocation) = match bytes {
            0 => (std::ptr::null_mut(), Allocation::Empty),
            1..HUGE_PAGE_BYTES => {
                let layout = Layout::from_size_align(bytes, ALIGNMENT).expect("it is small");
                // SAFETY: the size is not zero.
                let start = unsafe { std::alloc::alloc_zeroed(layout) };
                if start.is_null() {
                    return Err(exhausted());
                }
                (start, Allocation::Heap(layout))
            }
            _ => {
                let pages = MmapRaw::from(huge_pages(bytes)?);
                (pages.as_mut_ptr(), Allocation::Mapped(pages))
            }
        };
        Ok(Self { address: start as usize, allocation, entry: LedgerEntry::new(ledger, bytes) })
    }

    fn address(&self) -> u64 {
        self.address as u64
    }

    fn bytes(&self) -> usize {
        self.entry.bytes
    }

    fn write<T: Pod>(&mut self, offset: usize, values: &[T]) -> Result<()> {
        self.write_idle(offset, bytemuck::cast_slice(values))
    }

    fn read<T: Pod>(&self) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); self.bytes() / size_of::<T>()];
        self.read_idle(0, bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }

    fn read_idle(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        assert!(offset <= self.bytes() && bytes.len() <= self.bytes() - offset);
        // SAFETY: the allocation is initialised, and the range is within it.
        unsafe {
            ((self.address + offset) as *const u8).copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len())
        };
        Ok(())
    }

    unsafe fn write_shared(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        assert!(offset <= self.bytes() && bytes.len() <= self.bytes() - offset);
        // SAFETY: the range is within the allocation, `bytes` cannot borrow from it, and nothing else uses it.
        unsafe { ((self.address + offset) as *mut u8).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    /// The CPU reads a table where it lies, so the scene is not held twice.
    fn read_only(ledger: &Arc<Ledger>, table: &TableBytes) -> Result<(Self::ReadOnly, u64)> {
        let bytes = table.bytes();
        let address = if bytes.is_empty() { 0 } else { bytes.as_ptr() as u64 };
        Ok(((table.clone(), LedgerEntry::new(ledger, bytes.len())), address))
    }
}

impl Drop for HostBuffer {
    fn drop(&mut self) {
        if let Allocation::Heap(layout) = self.allocation {
            // SAFETY: `zeroed` allocated it with this layout, and it is freed only here.
            unsafe { std::alloc::dealloc(self.address as *mut u8, layout) };
        }
    }
}
