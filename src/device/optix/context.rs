//! Loads OptiX from the driver, and turns its failures into errors that carry its log.

use super::api::{self, Functions, Object, Status};
use crate::device::gpu::{Gpu, version_text};
use crate::error::{Error, Result};
use libloading::Library;
use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::ptr::null;
use std::sync::{Arc, Mutex, PoisonError};

const LIBRARY: &str = "libnvoptix.so.1";
const LOG_ERRORS: i32 = 2;

/// What OptiX has said since the last failure.
static LOG: Mutex<String> = Mutex::new(String::new());

unsafe extern "C" fn log(_level: u32, _tag: *const c_char, message: *const c_char, _data: usize) {
    // SAFETY: OptiX passes a string that ends in a zero.
    let message = unsafe { CStr::from_ptr(message) }.to_string_lossy();
    LOG.lock().unwrap_or_else(PoisonError::into_inner).extend(["\n", message.trim_end()]);
}

pub struct Context {
    pub api: Functions,
    pub object: Object,
    pub gpu: Arc<Gpu>,
}

fn load_functions(gpu: &Gpu) -> Result<Functions> {
    // SAFETY: loading the driver's library runs only its own initialisers.
    let library = unsafe { Library::new(LIBRARY) }.map_err(|_| {
        Error::Device(format!(
            "the driver's OptiX library, {LIBRARY}, cannot be loaded. In a container, add `graphics` to NVIDIA_DRIVER_CAPABILITIES; --device cpu needs no GPU"
        ))
    })?;
    let mut functions = MaybeUninit::<Functions>::uninit();
    // SAFETY: this is the entry point's type, and the table has the size that we tell it.
    let status = unsafe {
        let query = library
            .get::<api::QueryFunctions>("optixQueryFunctionTable")
            .map_err(|_| Error::Device(format!("{LIBRARY} is not OptiX")))?;
        query(api::ABI, 0, null(), null(), functions.as_mut_ptr(), size_of::<Functions>())
    };
    // The table points into the library, which therefore stays for good.
    std::mem::forget(library);
    match status {
        // SAFETY: on success, every entry has been filled in.
        0 => Ok(unsafe { functions.assume_init() }),
        api::UNSUPPORTED_ABI => {
            let found = version_text(gpu.cuda_version);
            Err(Error::Device(format!(
                "this NVIDIA driver (CUDA {found}) does not offer OptiX 8.0; Tetrace needs driver 535 or later"
            )))
        }
        other => Err(Error::Device(format!("OptiX could not start: error {other}"))),
    }
}

impl Context {
    pub fn new(gpu: Arc<Gpu>) -> Result<Arc<Self>> {
        let mut context = Self { api: load_functions(&gpu)?, object: 0, gpu };
        // OptiX's own checks are slow, so only tests pay for them.
        let validation =
            if cfg!(test) && std::env::var_os("TETRACE_CHECK_OPTIX").is_some() { u32::MAX } else { 0 };
        let options = api::ContextOptions { log, log_data: 0, log_level: LOG_ERRORS, validation };
        // SAFETY: the CUDA context outlives this one, which holds it.
        let status =
            unsafe { (context.api.context_create)(context.gpu.context(), &options, &mut context.object) };
        context.check("start", status)?;
        Ok(Arc::new(context))
    }

    pub fn check(&self, action: &str, status: Status) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: OptiX names every status with a static string.
        let name = unsafe { CStr::from_ptr((self.api.error_name)(status)) }.to_string_lossy();
        let message = format!(
            "OptiX could not {action}: {name}{}",
            std::mem::take(&mut *LOG.lock().unwrap_or_else(PoisonError::into_inner))
        );
        Err(if matches!(status, api::HOST_OUT_OF_MEMORY | api::DEVICE_OUT_OF_MEMORY) {
            Error::Memory(message)
        } else {
            Error::Device(message)
        })
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if self.object != 0 {
            // SAFETY: everything made in the context holds an `Arc` of it, so all of that is gone.
            unsafe { (self.api.context_destroy)(self.object) };
        }
    }
}
