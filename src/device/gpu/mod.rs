//! The CUDA driver, which is loaded at run time: its cards, their memory and their kernels.
//!
//! Each call makes its own card the thread's current one first, so any thread may use any card.

mod buffer;
mod kernel;
pub mod nvrtc;
pub mod ptx;
mod transfer;
mod turns;

pub use buffer::{GpuBuffer, Stream};
pub use kernel::Kernel;
pub use turns::Turn;

use super::buffer::Ledger;
use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::memory::Room;
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use cudarc::driver::{DriverError, result as cuda};
use ptx::{Entry, Variant};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use transfer::Transfers;
use turns::Turns;

/// CUDA 12.2, which driver 535 brought along with OptiX 8.0.
const LEAST_CUDA: i32 = 12_020;
const LEAST_CAPABILITY: (i32, i32) = (7, 5);

/// Adds a `ulimit -v` to a failure of the driver, which gives no sign of its own that it ran out of addresses.
pub fn note_address_limit(failure: Error) -> Error {
    let Some(room) = Room::in_address_space() else { return failure };
    failure.with_remedy(&format!(
        "CUDA reserves far more addresses than it uses memory, and {room}. Lift that limit, or use a cgroup in its place"
    ))
}

fn check<T>(action: &str, result: Result<T, DriverError>) -> Result<T> {
    result.map_err(|DriverError(code)| {
        let message = format!("CUDA could not {action}: {code:?}");
        match code {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => note_address_limit(Error::Memory(message)),
            CUresult::CUDA_ERROR_ILLEGAL_ADDRESS | CUresult::CUDA_ERROR_MISALIGNED_ADDRESS => {
                Error::Bug(message)
            }
            _ => note_address_limit(Error::Device(message)),
        }
    })
}

/// A CUDA version, which is 1000 × major + 10 × minor, as people write it.
pub fn version_text(version: i32) -> String {
    format!("{}.{}", version / 1000, version % 1000 / 10)
}

/// The error for a toolkit's stub, which stands in front of any real driver and so hides whether there is a GPU.
fn stub_error() -> Error {
    let mappings = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let mut files = mappings.lines().filter_map(|line| Some(&line[line.find('/')?..]));
    let stub = files.find(|file| file.contains("/libcuda.so")).unwrap_or("libcuda.so");
    Error::Device(format!(
        "{stub} is the CUDA toolkit's stub, which hides the driver and any GPU. Take its folder out of LD_LIBRARY_PATH; --device cpu needs no driver"
    ))
}

/// Fails if the driver is there, and a `ulimit` leaves no room to load it. That must not pass for a node with no GPU.
fn check_room_for_driver() -> Result<()> {
    /// How glibc's loader says that it could not map a library.
    const MAPPING_FAILURES: [&str; 2] = ["failed to map segment", "cannot map zero-fill pages"];
    let Some(room) = Room::under_ulimits() else { return Ok(()) };
    // SAFETY: loading the driver runs only its own initialisers.
    let failure = format!("{:?}", unsafe { libloading::Library::new("libcuda.so.1") }.err());
    if !MAPPING_FAILURES.iter().any(|words| failure.contains(words)) {
        return Ok(());
    }
    Err(Error::Memory(format!(
        "out of memory: the process cannot load the NVIDIA driver, and {room}. Lift that limit; --device cpu needs no driver"
    )))
}

/// A driver that has started, and that sees some cards.
pub struct Driver {
    /// The newest CUDA that it takes.
    pub cuda_version: i32,
    pub gpus: u32,
}

impl Driver {
    /// The inner error says why there is no driver, or no card. The outer one is for a driver that is unfit.
    pub fn start() -> Result<Result<Self, String>> {
        let no_card = || Ok(Err("no NVIDIA GPU is visible".into()));
        let hides_all = std::env::var_os("CUDA_VISIBLE_DEVICES").is_some_and(|cards| cards.is_empty());
        // SAFETY: loading the driver runs only its own initialisers.
        if !unsafe { sys::is_culib_present() } {
            if !hides_all {
                check_room_for_driver()?;
            }
            return Ok(Err("no NVIDIA driver (libcuda.so.1) was found".into()));
        }
        match cuda::init() {
            Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => return no_card(),
            Err(DriverError(CUresult::CUDA_ERROR_STUB_LIBRARY)) => {
                return if hides_all { no_card() } else { Err(stub_error()) };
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
        match check("count the GPUs", cuda::device::get_count())? {
            ..=0 => no_card(),
            gpus => Ok(Ok(Self { cuda_version, gpus: gpus as u32 })),
        }
    }
}

fn attribute(device: sys::CUdevice, which: Attribute) -> Result<i32> {
    // SAFETY: it writes one integer, and refuses a device that the driver has not given out.
    check("describe the GPU", unsafe { cuda::device::get_attribute(device, which) })
}

/// A card's name and its compute capability.
fn describe(device: sys::CUdevice) -> Result<(String, (i32, i32))> {
    let name = check("name the GPU", cuda::device::get_name(device))?;
    let major = attribute(device, Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let minor = attribute(device, Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    Ok((name, (major, minor)))
}

/// Whether a card is known to have no RT cores without asking OptiX. That is so for the compute chips (A100, H100,
/// B200 and their kin) and for the GTX 16 series.
fn surely_lacks_rt_cores(name: &str, capability: (i32, i32)) -> bool {
    matches!(capability, (8, 0) | (9 | 10, _)) || name.contains("GTX")
}

/// The bytes on a card.
pub struct CardMemory {
    pub free: u64,
    pub total: u64,
}

/// One card, with its primary context.
pub struct Gpu {
    pub name: String,
    /// The newest CUDA that its driver takes.
    pub cuda_version: i32,
    pub ledger: Ledger,
    capability: (i32, i32),
    pub multiprocessors: u64,
    /// Where its compiled kernels are kept.
    cache: Cache,
    /// The `CUmodule` of each variant that has been loaded.
    modules: Mutex<HashMap<Variant, usize>>,
    transfers: Transfers,
    turns: Arc<Turns>,
    device: sys::CUdevice,
    /// A `CUcontext`.
    context: usize,
}

impl Gpu {
    /// Opens a card by its number among the visible ones, from zero. The inner error says why there are none.
    pub fn open(number: u32, cache: &Cache) -> Result<Result<Arc<Self>, String>> {
        let Driver { cuda_version, gpus } = match Driver::start()? {
            Ok(driver) => driver,
            Err(absence) => return Ok(Err(absence)),
        };
        if number >= gpus {
            let visible = std::env::var("CUDA_VISIBLE_DEVICES");
            let within =
                visible.map(|cards| format!(" within CUDA_VISIBLE_DEVICES={cards}")).unwrap_or_default();
            let last = gpus - 1;
            return Err(Error::Device(format!(
                "there is no GPU {number}: they are numbered 0 to {last}{within}"
            )));
        }

        let device = check("find a GPU", cuda::device::get(number as i32))?;
        let (name, (major, minor)) = describe(device)?;
        if (major, minor) < LEAST_CAPABILITY {
            return Err(Error::Device(format!(
                "the {name} has compute capability {major}.{minor}, and Tetrace needs 7.5; use --device cpu"
            )));
        }
        let gpu = Self {
            capability: (major, minor),
            name,
            cuda_version,
            ledger: Ledger::default(),
            multiprocessors: attribute(device, Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as u64,
            cache: cache.clone(),
            modules: Mutex::default(),
            transfers: Transfers::default(),
            turns: Arc::default(),
            device,
            // SAFETY: the driver has just given us the device, and `drop` releases its context.
            context: check("open the GPU", unsafe { cuda::primary_ctx::retain(device) })? as usize,
        };
        gpu.bind()?;
        Ok(Ok(Arc::new(gpu)))
    }

    pub fn surely_lacks_rt_cores(&self) -> bool {
        surely_lacks_rt_cores(&self.name, self.capability)
    }

    /// The same of the first visible card, which need not be open. Returns `None` if there is none that can be used.
    pub fn first_surely_lacks_rt_cores() -> Option<bool> {
        Driver::start().ok()?.ok()?;
        let (name, capability) = describe(cuda::device::get(0).ok()?).ok()?;
        Some(surely_lacks_rt_cores(&name, capability))
    }

    /// Loads the module that serves these features before it is needed. If that fails, so will its first use.
    pub fn preload(&self, entry: Entry, features: u32) {
        let _ = self.bind().and_then(|()| kernel::load_module(self, entry, features));
    }

    pub fn context(&self) -> sys::CUcontext {
        self.context as sys::CUcontext
    }

    /// Makes this the calling thread's card.
    pub fn bind(&self) -> Result<()> {
        // SAFETY: the context lives as long as `self`.
        check("select the GPU", unsafe { cuda::ctx::set_current(self.context()) })
    }

    /// Returns once all that is queued on it is done.
    pub fn wait(&self) -> Result<()> {
        self.bind()?;
        check("finish its work", cuda::ctx::synchronize())
    }

    pub fn memory(&self) -> Result<CardMemory> {
        self.bind()?;
        let (free, total) = check("measure its memory", cuda::mem_get_info())?;
        Ok(CardMemory { free: free as u64, total: total as u64 })
    }

    pub fn ptx(&self, variant: Variant) -> Result<String> {
        variant.ptx(self.cuda_version, &self.cache)
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        let _ = self.bind();
        self.transfers.release();
        for &module in self.modules.get_mut().unwrap_or_else(PoisonError::into_inner).values() {
            // SAFETY: its kernels hold an `Arc` of the card, so they are gone.
            let _ = unsafe { cuda::module::unload(module as sys::CUmodule) };
        }
        // SAFETY: everything made in the context holds an `Arc` of the card, so all of that is gone.
        let _ = unsafe { cuda::primary_ctx::release(self.device) };
    }
}
