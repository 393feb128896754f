//! Compiled CUDA kernels. A card loads each variant's module once, when it is first asked for.

use super::ptx::Entry;
use super::{Gpu, Stream, check};
use crate::error::{Error, Result};
use crate::layout::BLOCK_THREADS;
use bytemuck::Pod;
use cudarc::driver::{result as cuda, sys};
use std::collections::hash_map;
use std::ffi::{CStr, CString};
use std::sync::{Arc, PoisonError};

/// One entry point of a loaded module.
pub struct Kernel {
    /// A `CUfunction`, which lives as long as its card.
    function: usize,
    gpu: Arc<Gpu>,
}

pub(super) fn load_module(gpu: &Gpu, entry: Entry, features: u32) -> Result<sys::CUmodule> {
    let variant = entry.variant(features);
    let mut loaded = gpu.modules.lock().unwrap_or_else(PoisonError::into_inner);
    let module = match loaded.entry(variant) {
        hash_map::Entry::Occupied(found) => *found.get(),
        hash_map::Entry::Vacant(place) => {
            let ptx = CString::new(gpu.ptx(variant)?).map_err(|cause| Error::Bug(cause.to_string()))?;
            // SAFETY: the image is PTX text that ends in a zero. Dropping the card unloads it.
            let module = check("load our kernels", unsafe { cuda::module::load_data(ptx.as_ptr().cast()) })?;
            *place.insert(module as usize)
        }
    };
    Ok(module as sys::CUmodule)
}

impl Kernel {
    /// The function of this name in the variant of an entry file that suits these features.
    pub fn load(gpu: &Arc<Gpu>, entry: Entry, features: u32, name: &CStr) -> Result<Self> {
        gpu.bind()?;
        let module = load_module(gpu, entry, features)?;
        // SAFETY: the module lives as long as its card.
        let function = check("find a kernel", unsafe { cuda::module::get_function(module, name.into()) })?;
        Ok(Self { function: function as usize, gpu: gpu.clone() })
    }

    pub fn gpu(&self) -> &Arc<Gpu> {
        &self.gpu
    }

    /// As many threads as the card can run at once.
    pub fn resident_threads(&self) -> Result<u64> {
        self.gpu.bind()?;
        let function = self.function as sys::CUfunction;
        // SAFETY: the function lives as long as its card.
        let blocks = unsafe {
            cuda::occupancy::max_active_block_per_multiprocessor(function, BLOCK_THREADS as i32, 0)
        };
        Ok(check("size a launch", blocks)? as u64 * u64::from(BLOCK_THREADS) * self.gpu.multiprocessors)
    }

    /// Queues whole blocks, enough for this many threads.
    ///
    /// # Safety
    /// The kernel must take exactly these two values, and their addresses must be valid for it.
    pub unsafe fn launch<A: Pod, B: Pod>(&self, threads: u64, first: A, second: B) -> Result<()> {
        // SAFETY: the caller vouches for the arguments.
        unsafe { self.launch_on(None, threads, first, second) }
    }

    /// The same on a stream, or else on the default one.
    ///
    /// # Safety
    /// As for `launch`.
    pub unsafe fn launch_on<A: Pod, B: Pod>(
        &self,
        stream: Option<&Stream>,
        threads: u64,
        mut first: A,
        mut second: B,
    ) -> Result<()> {
        if threads == 0 {
            return Ok(());
        }
        self.gpu.bind()?;
        let function = self.function as sys::CUfunction;
        let grid = (threads.div_ceil(BLOCK_THREADS.into()) as u32, 1, 1);
        let block = (BLOCK_THREADS, 1, 1);
        let mut arguments = [(&raw mut first).cast(), (&raw mut second).cast()];
        // SAFETY: the function is live, and the caller vouches for the arguments.
        let launched = unsafe {
            cuda::launch_kernel(
                function,
                grid,
                block,
                0,
                stream.map_or(cuda::stream::null(), Stream::handle),
                &mut arguments,
            )
        };
        check("launch a kernel", launched)
    }
}
