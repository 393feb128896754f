//! Tests that cross modules. Those of the command itself are in `tests/`.

/// Declares tests that take a device. Each runs on the CPU, and has ignored twins: one for each GPU back end,
/// and one on the CPU with the specialised variants of the kernels that a GPU would get.
macro_rules! on_each_device {
    ($(fn $name:ident($device:ident) $body:block)*) => {$(
        mod $name {
            use super::*;
            use crate::device::{Choice, Device};

            fn check($device: &Device) $body

            #[test]
            fn cpu() {
                check(&Device::cpu());
            }

            #[test]
            #[ignore = "compiles the kernels again for each set of features"]
            fn cpu_variants() {
                check(&crate::device::builds::specialised());
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn gpu_cuda() {
                check(&crate::tests::stage::open(Choice::Cuda));
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn gpu_optix() {
                check(&crate::tests::stage::open(Choice::Optix));
            }
        }
    )*};
}

mod alpha;
mod api;
mod backend;
mod blur;
mod builds;
mod camera;
mod cooking;
mod edits;
mod exact;
mod features;
mod fitting;
mod glass;
mod gltf;
mod hits;
mod interchange;
mod layers;
mod levels;
mod lighting;
mod lights;
mod limbs;
mod motion;
mod noise;
mod passes;
mod real_assets;
mod resume;
mod samplers;
mod scale;
mod scatter;
mod seams;
mod splats;
pub mod stage;
mod textures;
mod training;
mod travel;
mod usd;
mod wide;
