//! Compiles the embedded kernel source to PTX with NVRTC.
//!
//! `cudarc` is not used for this, because one build of it cannot find both NVRTC 12 and 13.

use super::{note_address_limit, version_text};
use crate::error::{Error, Result};
use libloading::Library;
use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::null_mut;

/// The name and the text of each file under `kernels/` that a GPU can use, and of the layout's header.
pub const SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/gpu_sources.rs"));

/// One of NVIDIA's Python packages of NVRTC.
struct Wheel {
    requirement: &'static str,
    /// Where its library is, under `site-packages`.
    folder: &'static str,
}

/// The CUDA of driver 580.
const CUDA_13: c_int = 13_000;
/// The wheels that suit every driver from 580 on, and from 535 on. The newest wheel suits only the newest driver.
const WHEEL_13: Wheel = Wheel { requirement: "nvidia-cuda-nvrtc==13.0.88", folder: "nvidia/cu13/lib" };
const WHEEL_12: Wheel =
    Wheel { requirement: "nvidia-cuda-nvrtc-cu12==12.2.140", folder: "nvidia/cuda_nvrtc/lib" };

type Program = *mut c_void;
type Strings = *const *const c_char;

// The types of NVRTC's functions, as its manual gives them.
type Version = unsafe extern "C" fn(&mut c_int, &mut c_int) -> c_int;
type Create =
    unsafe extern "C" fn(&mut Program, *const c_char, *const c_char, c_int, Strings, Strings) -> c_int;
type Compile = unsafe extern "C" fn(Program, c_int, Strings) -> c_int;
type Destroy = unsafe extern "C" fn(&mut Program) -> c_int;
type GetSize = unsafe extern "C" fn(Program, &mut usize) -> c_int;
type GetText = unsafe extern "C" fn(Program, *mut u8) -> c_int;

/// The NVRTC library, loaded at run time.
pub struct Nvrtc {
    library: Library,
    /// As 1000 × major + 10 × minor.
    pub version: c_int,
}

/// What NVRTC made of an entry file.
pub struct Compiled {
    pub ptx: String,
    pub warnings: String,
}

/// A list of strings as C takes it.
struct CStrings {
    pointers: Vec<*const c_char>,
    _owned: Vec<CString>,
}

impl CStrings {
    fn new<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let owned: Vec<CString> =
            texts.map(|text| CString::new(text).expect("our source has no zero byte")).collect();
        Self { pointers: owned.iter().map(|text| text.as_ptr()).collect(), _owned: owned }
    }

    fn count(&self) -> c_int {
        self.pointers.len() as c_int
    }
}

impl Nvrtc {
    fn load(path: &str) -> Result<Self> {
        // SAFETY: loading NVRTC runs only its own initialisers.
        let library =
            unsafe { Library::new(path) }.map_err(|_| Error::Device(format!("{path} cannot be loaded")))?;
        let nvrtc = Self { library, version: 0 };
        let (mut major, mut minor) = (0, 0);
        // SAFETY: this is its documented type.
        unsafe { nvrtc.function::<Version>("nvrtcVersion")?(&mut major, &mut minor) };
        Ok(Self { version: 1000 * major + 10 * minor, ..nvrtc })
    }

    /// The first NVRTC whose PTX a driver of this CUDA version accepts.
    pub fn find(driver: c_int) -> Result<Self> {
        let mut faults = Vec::new();
        for folder in ["", "/usr/local/cuda/lib64/"] {
            for major in [13, 12] {
                let path = format!("{folder}libnvrtc.so.{major}");
                faults.push(match Self::load(&path) {
                    Ok(nvrtc) if nvrtc.version <= driver => return Ok(nvrtc),
                    Ok(nvrtc) => {
                        format!("{path} is version {}, newer than the driver", version_text(nvrtc.version))
                    }
                    Err(fault) => fault.to_string(),
                });
            }
        }
        let Wheel { requirement: wheel, folder } = if driver >= CUDA_13 { WHEEL_13 } else { WHEEL_12 };
        Err(note_address_limit(Error::Device(format!(
            "Tetrace needs NVRTC 12.0 to {} to compile its kernels for this driver ({}). Run `pip install {wheel}`, and add its {folder} to LD_LIBRARY_PATH; --device cpu needs none",
            version_text(driver),
            faults.join("; ")
        ))))
    }

    /// # Safety
    /// `F` must be the function's type, and it must be called only while `self` lives.
    unsafe fn function<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: the caller vouches for the type.
        let symbol = unsafe { self.library.get::<F>(name) };
        symbol.map(|symbol| *symbol).map_err(|_| Error::Device(format!("the NVRTC library has no {name}")))
    }

    /// # Safety
    /// The program must be live, and NVRTC must have both `getter` and `getterSize`.
    unsafe fn text(&self, program: Program, getter: &str) -> Result<String> {
        let mut size = 0;
        // SAFETY: these are the documented types, and the buffer has the size that NVRTC gave.
        unsafe {
            self.function::<GetSize>(&format!("{getter}Size"))?(program, &mut size);
            let mut bytes = vec![0; size.max(1)];
            self.function::<GetText>(getter)?(program, bytes.as_mut_ptr());
            Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned())
        }
    }

    /// Compiles one of the `SOURCES`, which may include any other.
    pub fn compile(&self, file: &str, options: &[String]) -> Result<Compiled> {
        let names = CStrings::new(SOURCES.iter().map(|&(name, _)| name));
        let texts = CStrings::new(SOURCES.iter().map(|&(_, text)| text));
        let options = CStrings::new(options.iter().map(String::as_str));
        let index = SOURCES.iter().position(|&(name, _)| name == file);
        let source = texts.pointers[index.ok_or_else(|| Error::Bug(format!("there is no kernel {file}")))?];

        // SAFETY: these are the documented types, and the strings outlive the program.
        unsafe {
            let create: Create = self.function("nvrtcCreateProgram")?;
            let compile: Compile = self.function("nvrtcCompileProgram")?;
            let destroy: Destroy = self.function("nvrtcDestroyProgram")?;

            let mut program = null_mut();
            let name = c"entry.cu".as_ptr();
            let status = create(
                &mut program,
                source,
                name,
                names.count(),
                texts.pointers.as_ptr(),
                names.pointers.as_ptr(),
            );
            if status != 0 {
                return Err(Error::Device(format!("NVRTC could not start: error {status}")));
            }
            let status = compile(program, options.count(), options.pointers.as_ptr());
            let ptx = self.text(program, "nvrtcGetPTX");
            let log = self.text(program, "nvrtcGetProgramLog");
            destroy(&mut program);
            if status != 0 {
                return Err(Error::Device(format!(
                    "NVRTC could not compile {file} (error {status}):\n{}",
                    log?
                )));
            }
            Ok(Compiled { ptx: ptx?, warnings: log? })
        }
    }
}
