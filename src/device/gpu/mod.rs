//! The CUDA driver: one card, its memory and its kernels. The driver is loaded at run time.

mod module;
pub mod nvrtc;
pub mod ptx;

pub use module::{Kernel, Module};

use super::MemoryUse;
use super::buffer::{Buffer, Ledger};
use crate::error::{Error, Result};
use bytemuck::Pod;
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use cudarc::driver::{DriverError, result as cuda};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

/// CUDA 12.2, which driver 535 brought along with OptiX 8.0.
const LEAST_CUDA: i32 = 12_020;
const LEAST_CAPABILITY: (i32, i32) = (7, 5);

fn check<T>(action: &str, result: Result<T, DriverError>) -> Result<T> {
    result.map_err(|cause| {
        let message = format!("CUDA could not {action}: {:?}", cause.0);
        match cause.0 {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Error::Memory(message),
            CUresult::CUDA_ERROR_ILLEGAL_ADDRESS | CUresult::CUDA_ERROR_MISALIGNED_ADDRESS => {
                Error::Bug(message)
            }
            _ => Error::Device(message),
        }
    })
}

/// The compute chips have none (A100, H100, B200 and their kin), nor has the GTX 16 series.
fn has_rt_cores(name: &str, capability: (i32, i32)) -> bool {
    !matches!(capability, (8, 0) | (9 | 10, _)) && !name.contains("GTX")
}

pub struct Gpu {
    pub name: String,
    /// The newest CUDA that the driver takes, as 1000 × major + 10 × minor.
    pub cuda_version: i32,
    pub ledger: Ledger,
    pub has_rt_cores: bool,
    multiprocessors: u64,
    /// The `CUmodule` of each entry file that has been loaded, by its features.
    modules: Mutex<HashMap<(&'static str, u32), usize>>,
    device: sys::CUdevice,
    /// A `CUcontext`, which any thread may use.
    context: usize,
}

impl Gpu {
    /// Starts the driver, and gives its CUDA version and the number of visible cards. The inner error says why there are none.
    pub fn driver() -> Result<Result<(i32, u32), String>> {
        // SAFETY: loading the driver runs only its own initialisers.
        if !unsafe { sys::is_culib_present() } {
            return Ok(Err("no NVIDIA driver (libcuda.so.1) was found".into()));
        }
        match cuda::init() {
            Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE | CUresult::CUDA_ERROR_STUB_LIBRARY)) => {
                return Ok(Err("no NVIDIA GPU is visible".into()));
            }
            other => check("start", other)?,
        }
        let mut cuda_version = 0;
        // SAFETY: it writes one integer.
        check("tell its version", unsafe { sys::cuDriverGetVersion(&mut cuda_version) }.result())?;
        if cuda_version < LEAST_CUDA {
            let found = version_text(cuda_version);
            return Err(Error::Device(format!(
                "the NVIDIA driver supports CUDA {found}, and Tetrace needs 12.2: install driver 535 or later"
            )));
        }
        let count = check("count the GPUs", cuda::device::get_count())?;
        Ok(if count > 0 { Ok((cuda_version, count as u32)) } else { Err("no NVIDIA GPU is visible".into()) })
    }

    /// Cards are numbered from zero, among those that are visible.
    pub fn open(number: u32) -> Result<Result<Arc<Self>, String>> {
        let (cuda_version, count) = match Self::driver()? {
            Ok(driver) => driver,
            Err(absence) => return Ok(Err(absence)),
        };
        if number >= count {
            let visible = std::env::var("CUDA_VISIBLE_DEVICES")
                .map_or(String::new(), |cards| format!(" within CUDA_VISIBLE_DEVICES={cards}"));
            return Err(Error::Device(format!(
                "there is no GPU {number}: they are numbered 0 to {}{visible}",
                count - 1
            )));
        }
        let device = check("find a GPU", cuda::device::get(number as i32))?;
        let name = check("name the GPU", cuda::device::get_name(device))?;
        // SAFETY: the driver just gave us the device.
        let attribute =
            |which| check("describe the GPU", unsafe { cuda::device::get_attribute(device, which) });
        let (major, minor) = (
            attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        );
        if (major, minor) < LEAST_CAPABILITY {
            return Err(Error::Device(format!(
                "the {name} has compute capability {major}.{minor}, and Tetrace needs 7.5; use --device cpu"
            )));
        }
        let multiprocessors = attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as u64;
        let has_rt_cores = has_rt_cores(&name, (major, minor));
        // SAFETY: as above; `drop` releases it.
        let context = check("open the GPU", unsafe { cuda::primary_ctx::retain(device) })? as usize;
        let gpu = Self {
            name,
            cuda_version,
            ledger: Ledger::default(),
            has_rt_cores,
            multiprocessors,
            modules: Mutex::default(),
            device,
            context,
        };
        gpu.bind()?;
        Ok(Ok(Arc::new(gpu)))
    }

    pub fn context(&self) -> sys::CUcontext {
        self.context as sys::CUcontext
    }

    /// Makes this the calling thread's card.
    pub fn bind(&self) -> Result<()> {
        // SAFETY: the context lives as long as `self`.
        check("select the GPU", unsafe { cuda::ctx::set_current(self.context()) })
    }

    pub fn wait(&self) -> Result<()> {
        check("finish its work", cuda::ctx::synchronize())
    }

    /// Free and total bytes.
    pub fn memory(&self) -> Result<(usize, usize)> {
        check("measure its memory", cuda::mem_get_info())
    }

    pub fn usage(&self) -> Result<MemoryUse> {
        let (free, total) = self.memory()?;
        Ok(MemoryUse { buffers: self.ledger.peak(), card: Some((total - free) as u64) })
    }
}

pub fn version_text(version: i32) -> String {
    format!("{}.{}", version / 1000, version % 1000 / 10)
}

impl Drop for Gpu {
    fn drop(&mut self) {
        for &module in self.modules.get_mut().unwrap_or_else(PoisonError::into_inner).values() {
            // SAFETY: its kernels hold an `Arc` of the card, so they are gone.
            let _ = unsafe { cuda::module::unload(module as sys::CUmodule) };
        }
        // SAFETY: everything made in the context holds an `Arc` of it, so all of that is gone.
        let _ = unsafe { cuda::primary_ctx::release(self.device) };
    }
}

pub struct GpuBuffer {
    address: u64,
    bytes: usize,
    gpu: Arc<Gpu>,
}

impl Buffer for GpuBuffer {
    type Memory = Arc<Gpu>;

    fn zeroed(gpu: &Arc<Gpu>, bytes: usize) -> Result<Self> {
        if bytes == 0 {
            return Ok(Self { address: 0, bytes, gpu: gpu.clone() });
        }
        // SAFETY: the memory is cleared below, before anything reads it.
        let address = match unsafe { cuda::malloc_sync(bytes) } {
            Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => {
                let (free, held) = (gpu.memory()?.0, gpu.ledger.held());
                let remedy = "use fewer copies, coarser grids or a larger card";
                return Err(Error::Memory(format!(
                    "out of GPU memory: {bytes} more bytes are needed, with {held} held and {free} free; {remedy}"
                )));
            }
            other => check("allocate memory", other)?,
        };
        gpu.ledger.add(bytes);
        let buffer = Self { address, bytes, gpu: gpu.clone() };
        // SAFETY: the range is the new allocation.
        check("clear memory", unsafe { cuda::memset_d8_sync(address, 0, bytes) })?;
        Ok(buffer)
    }

    fn address(&self) -> u64 {
        self.address
    }

    fn bytes(&self) -> usize {
        self.bytes
    }

    fn write<T: Pod>(&mut self, offset: usize, values: &[T]) -> Result<()> {
        assert!(offset + size_of_val(values) <= self.bytes);
        if values.is_empty() {
            return Ok(());
        }
        // SAFETY: the range is within the allocation.
        check("upload", unsafe { cuda::memcpy_htod_sync(self.address + offset as u64, values) })
    }

    fn read<T: Pod>(&self) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); self.bytes / size_of::<T>()];
        if !values.is_empty() {
            // SAFETY: the allocation is at least this long, and any bytes are a valid `T`.
            check("download", unsafe { cuda::memcpy_dtoh_sync(&mut values, self.address) })?;
        }
        Ok(values)
    }
}

impl Drop for GpuBuffer {
    fn drop(&mut self) {
        if self.address != 0 {
            // SAFETY: it is freed only here, and the driver first waits for work that uses it.
            let _ = unsafe { cuda::free_sync(self.address) };
            self.gpu.ledger.remove(self.bytes);
        }
    }
}

/// A queue of work that may run beside other streams'. The default stream waits for all of them.
pub struct Stream(pub sys::CUstream, #[expect(dead_code, reason = "it keeps the context alive")] Arc<Gpu>);

impl Stream {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        Ok(Self(
            check("make a stream", cuda::stream::create(cuda::stream::StreamKind::Default))?,
            gpu.clone(),
        ))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: it is destroyed only here, and the driver lets its work finish.
        let _ = unsafe { cuda::stream::destroy(self.0) };
    }
}
