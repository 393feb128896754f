//! A card's memory, and its streams.

use super::{Gpu, check, note_address_limit};
use crate::compile::TableBytes;
use crate::device::buffer::Buffer;
use crate::error::{Error, Result};
use bytemuck::Pod;
use cudarc::driver::sys::{CUresult, CUstream};
use cudarc::driver::{DriverError, result as cuda};
use std::sync::Arc;

/// One allocation on a card.
pub struct GpuBuffer {
    address: u64,
    bytes: usize,
    gpu: Arc<Gpu>,
}

impl Buffer for GpuBuffer {
    type Memory = Arc<Gpu>;
    type ReadOnly = Self;

    fn zeroed(gpu: &Arc<Gpu>, bytes: usize) -> Result<Self> {
        if bytes == 0 {
            return Ok(Self { address: 0, bytes, gpu: gpu.clone() });
        }
        gpu.bind()?;
        // SAFETY: the memory is cleared below, before anything reads it.
        let address = match unsafe { cuda::malloc_sync(bytes) } {
            Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => {
                let free = gpu.memory()?.free;
                let held = gpu.ledger.held();
                let remedy = "use fewer copies, coarser grids or a larger card";
                return Err(note_address_limit(Error::Memory(format!(
                    "out of GPU memory: {bytes} more bytes are needed, with {held} held and {free} free; {remedy}"
                ))));
            }
            other => check("allocate memory", other)?,
        };
        gpu.ledger.add(bytes);
        let mut buffer = Self { address, bytes, gpu: gpu.clone() };
        buffer.clear()?;
        Ok(buffer)
    }

    fn address(&self) -> u64 {
        self.address
    }

    fn bytes(&self) -> usize {
        self.bytes
    }

    fn write<T: Pod>(&mut self, offset: usize, values: &[T]) -> Result<()> {
        assert!(offset <= self.bytes && size_of_val(values) <= self.bytes - offset);
        if values.is_empty() {
            return Ok(());
        }
        self.gpu.bind()?;
        // SAFETY: the range is within the allocation.
        check("upload", unsafe { cuda::memcpy_htod_sync(self.address + offset as u64, values) })
    }

    fn read<T: Pod>(&self) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); self.bytes / size_of::<T>()];
        if !values.is_empty() {
            self.gpu.bind()?;
            // SAFETY: the allocation is at least this long, and any bytes are a valid `T`.
            check("download", unsafe { cuda::memcpy_dtoh_sync(&mut values, self.address) })?;
        }
        Ok(values)
    }

    fn read_idle(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        assert!(offset <= self.bytes && bytes.len() <= self.bytes - offset);
        // SAFETY: the range is within the allocation.
        unsafe { self.gpu.download(self.address + offset as u64, bytes) }
    }

    unsafe fn write_shared(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        assert!(offset <= self.bytes && bytes.len() <= self.bytes - offset);
        // SAFETY: the range is within the allocation.
        unsafe { self.gpu.upload(self.address + offset as u64, bytes) }
    }

    fn read_only(gpu: &Arc<Gpu>, table: &TableBytes) -> Result<(Self, u64)> {
        let buffer = Self::holding(gpu, table.bytes())?;
        let address = buffer.address;
        Ok((buffer, address))
    }
}

impl GpuBuffer {
    /// Makes it at least this long. If it has to grow, it is zeroed.
    pub fn reserve(&mut self, bytes: usize) -> Result<()> {
        if self.bytes < bytes {
            // The old memory is freed first.
            *self = Self::zeroed(&self.gpu, 0)?;
            *self = Self::zeroed(&self.gpu, bytes)?;
        }
        Ok(())
    }

    /// Its first value, once all that is queued on a stream is done. Other streams go on meanwhile.
    pub fn read_first<T: Pod>(&self, stream: &Stream) -> Result<T> {
        assert!(size_of::<T>() <= self.bytes);
        let mut value = [T::zeroed()];
        self.gpu.bind()?;
        // SAFETY: the allocation is this long, any bytes are a valid `T`, and the copy ends before `value` is used.
        check("download", unsafe {
            cuda::memcpy_dtoh_async(&mut value, self.address, stream.handle())
                .and(cuda::stream::synchronize(stream.handle()))
        })?;
        Ok(value[0])
    }

    pub fn clear(&mut self) -> Result<()> {
        self.gpu.bind()?;
        // SAFETY: the range is the allocation.
        check("clear memory", unsafe { cuda::memset_d8_sync(self.address, 0, self.bytes) })
    }
}

impl Drop for GpuBuffer {
    fn drop(&mut self) {
        if self.address != 0 {
            let _ = self.gpu.bind();
            // SAFETY: it is freed only here, and the driver first waits for work that uses it.
            let _ = unsafe { cuda::free_sync(self.address) };
            self.gpu.ledger.remove(self.bytes);
        }
    }
}

/// A queue of work that may run beside other streams'. The default stream waits for all of them.
pub struct Stream {
    /// A `CUstream`.
    handle: usize,
    gpu: Arc<Gpu>,
}

impl Stream {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        gpu.bind()?;
        let handle = check("make a stream", cuda::stream::create(cuda::stream::StreamKind::Default))?;
        Ok(Self { handle: handle as usize, gpu: gpu.clone() })
    }

    pub fn handle(&self) -> CUstream {
        self.handle as CUstream
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let _ = self.gpu.bind();
        // SAFETY: it is destroyed only here, and the driver lets its work finish.
        let _ = unsafe { cuda::stream::destroy(self.handle()) };
    }
}
