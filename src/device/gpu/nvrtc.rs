//! Compiles the embedded kernel source to PTX with NVRTC.
//! `cudarc` is not used for this, because one build of it cannot find both NVRTC 12 and 13.

use super::version_text;
use crate::error::{Error, Result};
use libloading::Library;
use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::null_mut;

/// Each file under `kernels/` that a GPU can use, and the layout header.
pub const SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/gpu_sources.rs"));

type Program = *mut c_void;
type Names = *const *const c_char;

pub struct Nvrtc {
    library: Library,
    /// As 1000 × major + 10 × minor.
    pub version: c_int,
}

pub fn options(entry: &str, features: u32) -> Vec<String> {
    // OptiX rejects its own calls in PTX for newer targets. The driver compiles for the real card.
    let common = ["--gpu-architecture=compute_75", "--std=c++17", "--device-as-default-execution-space"];
    // Cages move in full precision. Tracing spells out the arithmetic that must be exact.
    let moves = matches!(entry, "device/cuda/update.cu" | "device/cuda/instances.cu");
    let flags = common.into_iter().chain((!moves).then_some("--use_fast_math")).map(String::from);
    flags.chain([format!("-DFEATURES={features}")]).collect()
}

fn c_strings<'a>(texts: impl IntoIterator<Item = &'a str>) -> (Vec<CString>, Vec<*const c_char>) {
    let owned: Vec<CString> =
        texts.into_iter().map(|text| CString::new(text).expect("our source has no zero byte")).collect();
    let pointers = owned.iter().map(|text| text.as_ptr()).collect();
    (owned, pointers)
}

impl Nvrtc {
    fn at(path: &str) -> Result<Self> {
        // SAFETY: loading NVRTC runs only its own initialisers.
        let library =
            unsafe { Library::new(path) }.map_err(|_| Error::Device(format!("{path} cannot be loaded")))?;
        let (mut nvrtc, mut major, mut minor) = (Self { library, version: 0 }, 0, 0);
        // SAFETY: this is its documented signature.
        unsafe {
            nvrtc.function::<unsafe extern "C" fn(&mut c_int, &mut c_int) -> c_int>("nvrtcVersion")?(
                &mut major, &mut minor,
            )
        };
        nvrtc.version = 1000 * major + 10 * minor;
        Ok(nvrtc)
    }

    /// The first NVRTC whose PTX a driver of this CUDA version accepts.
    pub fn find(driver: c_int) -> Result<Self> {
        let folders = ["", "/usr/local/cuda/lib64/"];
        let candidates = folders.map(|folder| [13, 12].map(|major| format!("{folder}libnvrtc.so.{major}")));
        let mut faults = Vec::new();
        for path in candidates.as_flattened() {
            match Self::at(path) {
                Ok(nvrtc) if nvrtc.version <= driver => return Ok(nvrtc),
                Ok(nvrtc) => faults.push(format!(
                    "{path} is version {}, newer than the driver",
                    version_text(nvrtc.version)
                )),
                Err(fault) => faults.push(fault.to_string()),
            }
        }
        Err(Error::Device(format!(
            "Tetrace needs NVRTC 12.0 to {} to compile its kernels for this driver ({}). Install it, or add its folder to LD_LIBRARY_PATH; --device cpu needs none",
            version_text(driver),
            faults.join("; ")
        )))
    }

    /// # Safety
    /// `F` must be the function's type.
    unsafe fn function<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: the caller vouches for the type, and calls it while `self` lives.
        unsafe { self.library.get::<F>(name) }
            .map(|symbol| *symbol)
            .map_err(|_| Error::Device(format!("the NVRTC library has no {name}")))
    }

    /// # Safety
    /// The program must be live, and `name` one of the pairs `nameSize` and `name`.
    unsafe fn text(&self, program: Program, name: &str) -> Result<String> {
        let mut size = 0;
        // SAFETY: these are the documented signatures, and the buffer has the size that NVRTC gave.
        unsafe {
            self.function::<unsafe extern "C" fn(Program, &mut usize) -> c_int>(&format!("{name}Size"))?(
                program, &mut size,
            );
            let mut bytes = vec![0; size.max(1)];
            self.function::<unsafe extern "C" fn(Program, *mut u8) -> c_int>(name)?(
                program,
                bytes.as_mut_ptr(),
            );
            Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned())
        }
    }

    /// Returns the PTX and the compiler's warnings.
    pub fn compile(&self, entry: &str, features: u32) -> Result<(String, String)> {
        let (_kept, names) = c_strings(SOURCES.iter().map(|source| source.0));
        let (_kept, texts) = c_strings(SOURCES.iter().map(|source| source.1));
        let (_kept, flags) = c_strings(options(entry, features).iter().map(String::as_str));
        let main = SOURCES
            .iter()
            .position(|source| source.0 == entry)
            .ok_or_else(|| Error::Bug(format!("there is no kernel {entry}")))?;
        let mut program = null_mut();
        // SAFETY: these are the documented signatures, and the strings outlive the program.
        unsafe {
            let create: unsafe extern "C" fn(
                &mut Program,
                *const c_char,
                *const c_char,
                c_int,
                Names,
                Names,
            ) -> c_int = self.function("nvrtcCreateProgram")?;
            let compile: unsafe extern "C" fn(Program, c_int, Names) -> c_int =
                self.function("nvrtcCompileProgram")?;
            let destroy: unsafe extern "C" fn(&mut Program) -> c_int =
                self.function("nvrtcDestroyProgram")?;
            let status = create(
                &mut program,
                texts[main],
                c"entry.cu".as_ptr(),
                names.len() as c_int,
                texts.as_ptr(),
                names.as_ptr(),
            );
            if status != 0 {
                return Err(Error::Device(format!("NVRTC could not start: error {status}")));
            }
            let status = compile(program, flags.len() as c_int, flags.as_ptr());
            let (ptx, log) = (self.text(program, "nvrtcGetPTX"), self.text(program, "nvrtcGetProgramLog"));
            destroy(&mut program);
            if status == 0 {
                Ok((ptx?, log?))
            } else {
                Err(Error::Device(format!("NVRTC could not compile {entry} (error {status}):\n{}", log?)))
            }
        }
    }
}
