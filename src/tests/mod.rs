//! Tests that cross modules. Those of the command itself are in `tests/`.

/// Declares tests that take a device. Each runs on the CPU, and has an ignored twin for each GPU back end.
macro_rules! on_each_device {
    ($(fn $name:ident($device:ident) $body:block)*) => {$(
        mod $name {
            use super::*;
            use crate::device::{Choice, Device};

            fn check($device: &Device) $body

            #[test]
            fn cpu() {
                check(&Device::Cpu(None));
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn gpu_cuda() {
                check(&Device::open(Choice::Cuda).unwrap());
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn gpu_optix() {
                check(&Device::open(Choice::Optix).unwrap());
            }
        }
    )*};
}

mod alpha;
mod api;
mod blur;
mod camera;
mod cooking;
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
mod stage;
mod textures;
mod training;
mod travel;
mod usd;
mod wide;
