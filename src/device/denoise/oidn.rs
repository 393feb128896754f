//! Open Image Denoise 2 on the CPU, loaded at run time.

use super::{Denoiser, NoisyImage};
use crate::error::{Error, Result};
use glam::Vec3;
use libloading::Library;
use std::ffi::{CStr, c_char};

const LIBRARY: &str = "libOpenImageDenoise.so.2";
const DEVICE_CPU: i32 = 1;
const FORMAT_FLOAT3: i32 = 3;
const OUT_OF_MEMORY: i32 = 4;

/// The handle of a device or of a filter.
type Handle = usize;
type Action = unsafe extern "C" fn(Handle);

/// The functions of its C interface that Tetrace calls.
struct Functions {
    new_device: unsafe extern "C" fn(i32) -> Handle,
    commit_device: Action,
    release_device: Action,
    error: unsafe extern "C" fn(Handle, &mut *const c_char) -> i32,
    new_filter: unsafe extern "C" fn(Handle, *const c_char) -> Handle,
    set_image:
        unsafe extern "C" fn(Handle, *const c_char, *const Vec3, i32, usize, usize, usize, usize, usize),
    set_bool: unsafe extern "C" fn(Handle, *const c_char, bool),
    commit_filter: Action,
    execute_filter: Action,
    release_filter: Action,
}

impl Functions {
    fn load() -> Result<Self, libloading::Error> {
        // SAFETY: loading it runs only its own initialisers, and these are the functions' documented types.
        unsafe {
            // Its threads outlive its devices, so it stays for good.
            let library: &Library = Box::leak(Box::new(Library::new(LIBRARY)?));
            Ok(Self {
                new_device: *library.get("oidnNewDevice")?,
                commit_device: *library.get("oidnCommitDevice")?,
                release_device: *library.get("oidnReleaseDevice")?,
                error: *library.get("oidnGetDeviceError")?,
                new_filter: *library.get("oidnNewFilter")?,
                set_image: *library.get("oidnSetSharedFilterImage")?,
                set_bool: *library.get("oidnSetFilterBool")?,
                commit_filter: *library.get("oidnCommitFilter")?,
                execute_filter: *library.get("oidnExecuteFilter")?,
                release_filter: *library.get("oidnReleaseFilter")?,
            })
        }
    }
}

/// A CPU device of Open Image Denoise, with its filter for path-traced pictures.
pub struct Oidn {
    api: Functions,
    device: Handle,
    filter: Handle,
    width: usize,
    height: usize,
}

impl Oidn {
    pub fn new(width: usize, height: usize) -> Result<Self> {
        let api = Functions::load().map_err(|_| {
            Error::Device(format!("denoising on the CPU needs Open Image Denoise 2, and {LIBRARY} cannot be loaded. Install it, or add its folder to LD_LIBRARY_PATH"))
        })?;
        let mut denoiser = Self { api, device: 0, filter: 0, width, height };
        // SAFETY: each handle is checked before it is used.
        unsafe {
            denoiser.device = (denoiser.api.new_device)(DEVICE_CPU);
            denoiser.check()?;
            (denoiser.api.commit_device)(denoiser.device);
            denoiser.check()?;
            denoiser.filter = (denoiser.api.new_filter)(denoiser.device, c"RT".as_ptr());
        }
        denoiser.check().map(|()| denoiser)
    }

    fn check(&self) -> Result<()> {
        let mut cause = c"no cause was given".as_ptr();
        // SAFETY: a null device asks for the thread's own error.
        let status = unsafe { (self.api.error)(self.device, &mut cause) };
        if status == 0 {
            return Ok(());
        }
        // SAFETY: a message ends in a zero, and lasts until the next call.
        let cause = (!cause.is_null()).then(|| unsafe { CStr::from_ptr(cause) }.to_string_lossy());
        let message = format!("Open Image Denoise failed with error {status}: {}", cause.unwrap_or_default());
        Err(if status == OUT_OF_MEMORY { Error::Memory(message) } else { Error::Device(message) })
    }
}

impl Denoiser for Oidn {
    fn denoise(&mut self, noisy: NoisyImage) -> Result<Vec<Vec3>> {
        let Self { ref api, width, height, .. } = *self;
        assert!(
            [noisy.color, noisy.albedo, noisy.normal].iter().all(|pixels| pixels.len() == width * height)
        );
        let mut clean = vec![Vec3::ZERO; width * height];
        let images = [
            (c"color", noisy.color.as_ptr()),
            (c"albedo", noisy.albedo.as_ptr()),
            (c"normal", noisy.normal.as_ptr()),
            (c"output", clean.as_mut_ptr().cast_const()),
        ];
        // SAFETY: each picture has this size and outlives the run, which writes only the output.
        unsafe {
            for (name, pixels) in images {
                (api.set_image)(self.filter, name.as_ptr(), pixels, FORMAT_FLOAT3, width, height, 0, 0, 0);
            }
            (api.set_bool)(self.filter, c"hdr".as_ptr(), true);
            (api.commit_filter)(self.filter);
            (api.execute_filter)(self.filter);
        }
        self.check().map(|()| clean)
    }
}

impl Drop for Oidn {
    fn drop(&mut self) {
        for (handle, release) in
            [(self.filter, self.api.release_filter), (self.device, self.api.release_device)]
        {
            if handle != 0 {
                // SAFETY: each is released only here, the filter first.
                unsafe { release(handle) };
            }
        }
    }
}
