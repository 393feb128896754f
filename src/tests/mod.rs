//! Tests that cross modules. Those of the command itself are in `tests/`.

/// Makes tests of the named functions, each of which takes a `&Device`.
///
/// Each function gets a module of the same name. It holds a test on the CPU and three ignored twins: one on
/// the CPU with the specialised variants of the kernels that a GPU would get, and one for each GPU back end.
macro_rules! on_each_device {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            use crate::device::{Choice, Device};

            #[test]
            fn cpu() {
                super::$name(&Device::cpu());
            }

            #[test]
            #[ignore = "compiles the kernels again for each set of features"]
            fn cpu_variants() {
                super::$name(&crate::device::builds::specialised());
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn gpu_cuda() {
                super::$name(&crate::tests::fixtures::open(Choice::Cuda));
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn gpu_optix() {
                super::$name(&crate::tests::fixtures::open(Choice::Optix));
            }
        }
    )+};
}

mod alpha;
mod api;
mod backend;
mod blur;
mod branches;
mod builds;
mod camera;
mod close_copies;
mod cooking;
mod cracks;
mod crowds;
mod curves;
mod cutouts;
mod deep;
mod displacement;
mod dual_quaternions;
mod edits;
mod exact;
mod features;
mod fitting;
pub mod fixtures;
mod foliage;
mod glass;
mod gltf;
mod grooms;
mod hair;
mod hits;
mod interchange;
mod layers;
mod levels;
mod light_control;
mod lighting;
mod lights;
mod limbs;
mod live;
mod materialx;
mod media;
mod motion;
mod noise;
mod open_pbr;
mod openusd;
mod passes;
mod progressive;
mod real_assets;
mod resume;
mod rigs;
mod samplers;
mod scale;
mod scatter;
mod seams;
mod sequences;
mod splats;
mod stage_cameras;
mod stage_composition;
mod stage_lights;
mod stage_looks;
mod stage_motion;
mod stage_primvars;
mod subdivision;
mod subsurface;
mod texture_files;
mod textures;
mod training;
mod travel;
mod travellers;
mod usd;
mod variety;
mod warnings;
mod whole_plants;
mod wide;
mod wind;
