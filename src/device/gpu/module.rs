//! Compiled CUDA kernels. A card loads each entry file once, when it is first asked for.

use super::{Gpu, check, ptx};
use crate::error::{Error, Result};
use bytemuck::Pod;
use cudarc::driver::{result as cuda, sys};
use std::collections::hash_map::Entry;
use std::ffi::{CStr, CString};
use std::sync::{Arc, PoisonError};

pub struct Module {
    module: sys::CUmodule,
    gpu: Arc<Gpu>,
}

pub struct Kernel {
    function: sys::CUfunction,
    gpu: Arc<Gpu>,
}

impl Module {
    pub fn of(gpu: &Arc<Gpu>, entry: &'static str) -> Result<Self> {
        Self::with(gpu, entry, crate::layout::FEATURE_ALL_SURFACES)
    }

    pub fn with(gpu: &Arc<Gpu>, entry: &'static str, features: u32) -> Result<Self> {
        let mut loaded = gpu.modules.lock().unwrap_or_else(PoisonError::into_inner);
        let module = match loaded.entry((entry, features)) {
            Entry::Occupied(found) => *found.get(),
            Entry::Vacant(place) => {
                let ptx = CString::new(ptx::get(entry, features, gpu.cuda_version)?)
                    .map_err(|cause| Error::Bug(cause.to_string()))?;
                // SAFETY: the image is PTX text that ends in a zero. Dropping the card unloads it.
                let module =
                    check("load our kernels", unsafe { cuda::module::load_data(ptx.as_ptr().cast()) })?;
                *place.insert(module as usize)
            }
        };
        Ok(Self { module: module as sys::CUmodule, gpu: gpu.clone() })
    }

    pub fn kernel(&self, name: &CStr) -> Result<Kernel> {
        // SAFETY: the module lives as long as its card.
        let function =
            check("find a kernel", unsafe { cuda::module::get_function(self.module, name.into()) })?;
        Ok(Kernel { function, gpu: self.gpu.clone() })
    }
}

impl Kernel {
    /// Threads in a block.
    pub const BLOCK: u64 = 128;

    /// As many as the card can run at once.
    pub fn resident_threads(&self) -> Result<u64> {
        // SAFETY: the function lives as long as its card.
        let blocks = unsafe {
            cuda::occupancy::max_active_block_per_multiprocessor(self.function, Self::BLOCK as i32, 0)
        };
        Ok(check("size a launch", blocks)? as u64 * Self::BLOCK * self.gpu.multiprocessors)
    }

    /// Queues whole blocks, enough for this many threads.
    ///
    /// # Safety
    /// The kernel must take exactly these two values, and their addresses must be valid for it.
    pub unsafe fn launch<A: Pod, B: Pod>(&self, threads: u64, mut first: A, mut second: B) -> Result<()> {
        if threads == 0 {
            return Ok(());
        }
        let (grid, block) = ((threads.div_ceil(Self::BLOCK) as u32, 1, 1), (Self::BLOCK as u32, 1, 1));
        let mut arguments = [(&raw mut first).cast(), (&raw mut second).cast()];
        // SAFETY: the function is live, and the caller vouches for the arguments.
        check("launch a kernel", unsafe {
            cuda::launch_kernel(self.function, grid, block, 0, cuda::stream::null(), &mut arguments)
        })
    }
}
