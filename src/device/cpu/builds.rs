//! Other builds of the CPU's kernels, for tests. Those that the product lacks are compiled when they are first used.

use super::CpuKernels;
use crate::device::Device;
use crate::device::gpu::ptx::Entry;
use crate::host_kernels::{Kernels, SampleTile, TETRACE_PORTABLE};
use crate::layout::{
    FEATURE_ALL, FEATURE_ALPHA, FEATURE_DEEP, FEATURE_SPLATS, FEATURE_VOLUMES, FEATURE_WORLD_TETS,
};
use libloading::Library;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{LazyLock, OnceLock};

/// The flags that build.rs compiles the kernels with, which watertight and repeatable results rely on.
const FLAGS: &str = env!("TETRACE_KERNEL_FLAGS");

fn compiler() -> Command {
    Command::new(std::env::var_os("CXX").unwrap_or("c++".into()))
}

/// Compiles a file under kernels/device/cpu to a shared library, and loads that for good.
fn load(file: &str, flags: &[&str]) -> &'static Library {
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("kernels.so");
    let mut command = compiler();
    command.args(["-std=c++17", "-shared", "-fPIC", "-Ikernels", "-I", env!("OUT_DIR")]);
    command.args(["-Wall", "-Wextra", "-Werror"]).args(FLAGS.split(' ')).args(flags);
    command.arg(format!("kernels/device/cpu/{file}")).arg("-o").arg(&library);
    assert!(command.status().unwrap().success(), "{command:?}");
    // SAFETY: the kernels have no initialisers.
    Box::leak(Box::new(unsafe { Library::new(&library) }.unwrap()))
}

fn device(name: &'static str, for_features: fn(u32) -> Kernels) -> Device {
    Device::Cpu { kernels: CpuKernels { name, for_features }, reason: None }
}

/// The CPU as it runs where there is no AVX2.
pub fn portable() -> Device {
    device("portable", |_| TETRACE_PORTABLE)
}

/// The path tracer for each set of features, once a pose has needed it.
static VARIANTS: [OnceLock<SampleTile>; FEATURE_ALL as usize + 1] = [const { OnceLock::new() }; _];

pub fn has_used_variant(features: u32) -> bool {
    VARIANTS[features as usize].get().is_some()
}

/// The CPU with a path tracer that has only the features that each pose needs, as a GPU has.
pub fn specialised() -> Device {
    fn compile(features: u32) -> SampleTile {
        let define = format!("-DFEATURES={features}");
        // These two matter, or the variants would share functions whose bodies differ.
        let mut flags = vec!["-O2", &define, "-fvisibility-inlines-hidden", "-Wl,-Bsymbolic"];
        flags.extend((Kernels::best().1 == "AVX2").then_some("-march=haswell"));
        // SAFETY: this is the function's type.
        *unsafe { load("variant.cpp", &flags).get("tetrace_sample_tile") }.unwrap()
    }
    device("specialised", |features| {
        let mut kernels = *Kernels::best().0;
        // Shots with media or a deep film share a GPU's few variants, to save compiling one for each.
        let features = match features & (FEATURE_VOLUMES | FEATURE_DEEP) {
            0 => features,
            _ => {
                Entry::Shade.variant(features).features()
                    | FEATURE_WORLD_TETS
                    | FEATURE_ALPHA
                    | features & FEATURE_SPLATS
            }
        };
        if features & FEATURE_SPLATS == 0 {
            kernels.sample_tile = *VARIANTS[features as usize].get_or_init(|| compile(features));
        }
        kernels
    })
}

/// The CPU with the wavefront of a GPU in place of its own path loop.
pub fn wavefront() -> Device {
    static SAMPLE: LazyLock<SampleTile> = LazyLock::new(|| {
        // SAFETY: this is the function's type.
        *unsafe { load("wavefront.cpp", &["-O1"]).get("tetrace_sample_tile") }.unwrap()
    });
    device("wavefront", |_| {
        let mut kernels = *Kernels::best().0;
        kernels.sample_tile = *SAMPLE;
        kernels
    })
}

/// AddressSanitizer's run-time library, which a process must have in `LD_PRELOAD` to use `sanitized`.
pub fn sanitizer_runtime() -> PathBuf {
    let found = compiler().arg("-print-file-name=libasan.so").output().unwrap();
    String::from_utf8(found.stdout).unwrap().trim().into()
}

/// The CPU under AddressSanitizer and UndefinedBehaviorSanitizer. The first fault ends the process.
pub fn sanitized() -> Device {
    static KERNELS: LazyLock<Kernels> = LazyLock::new(|| {
        let checks = "-fsanitize=address,undefined,float-cast-overflow";
        let library = load("portable.cpp", &["-O1", "-g1", checks, "-fno-sanitize-recover=all"]);
        // SAFETY: the symbol is the table itself.
        unsafe { **library.get::<*const Kernels>("TETRACE_PORTABLE").unwrap() }
    });
    device("sanitized", |_| *KERNELS)
}

/// Has the sanitized kernels write one hit past the end of a buffer, to show that such a fault is caught.
pub fn overrun_a_buffer() {
    use crate::device::buffer::Buffer;
    use crate::layout::{Hit, KernelScene, NONE, STAGE_LOCATE, UpdateJob};
    use bytemuck::Zeroable;

    let Device::Cpu { kernels, .. } = sanitized() else { unreachable!() };
    let ledger = Default::default();
    let misses = super::HostBuffer::holding(&ledger, &[Hit { copy: NONE, ..Hit::zeroed() }; 3]).unwrap();
    let points = super::HostBuffer::array::<glam::Vec3>(&ledger, 2).unwrap();
    let job = UpdateJob {
        hits: misses.pointer(),
        points: points.pointer(),
        stage: STAGE_LOCATE,
        count: 3,
        width: 1,
        ..UpdateJob::zeroed()
    };
    // SAFETY: the sanitizer ends the process before the third point is written.
    unsafe { (kernels.whole().update)(&KernelScene::zeroed(), &job, 0, 3) }
}
