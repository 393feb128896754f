//! The kernels' samplers, one draw at a time, for statistical tests.

use super::{Cpu, Kernels};
use crate::backend::Backend;
use crate::backend::own::Own;
use crate::layout::Scene;
use crate::pack::Packed;
use glam::{Vec2, Vec3};

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Lobes {
    pub out: Vec3,
    pub base_color: Vec3,
    pub metallic: f32,
    pub roughness: f32,
}

#[repr(C)]
#[derive(Default)]
pub struct LightSample {
    pub direction: Vec3,
    pub distance: f32,
    pub weight: Vec3,
    pub pdf: f32,
}

// Every scene that this module passes is resident, and these only read it.
unsafe extern "C" {
    safe fn tetrace_sobol(seed: u32, index: u32, dimension: u32, pair: &mut Vec2);
    safe fn tetrace_sample_bsdf(scene: &Scene, lobes: &Lobes, u: &Vec3, direction: &mut Vec3);
    safe fn tetrace_bsdf_pdf(scene: &Scene, lobes: &Lobes, direction: &Vec3) -> f32;
    safe fn tetrace_sample_sky(scene: &Scene, u: &Vec3, sample: &mut LightSample);
    safe fn tetrace_sky_pdf(scene: &Scene, direction: &Vec3) -> f32;
    safe fn tetrace_sample_lamps(scene: &Scene, u: &Vec3, sample: &mut LightSample);
}

pub fn sobol(seed: u32, index: u32, dimension: u32) -> Vec2 {
    let mut pair = Vec2::ZERO;
    tetrace_sobol(seed, index, dimension, &mut pair);
    pair
}

/// Lights are seen from the camera. The shot must have the sky image or the lamps that are asked for.
pub struct Samplers<'a>(Own<'a, Cpu>);

impl<'a> Samplers<'a> {
    pub fn new(packed: &'a Packed) -> Self {
        let mut cpu = Own::new(Cpu::new(Kernels::best().0), packed).unwrap();
        cpu.set_pose(&packed.pose(0.0)).unwrap();
        Self(cpu)
    }

    pub fn bsdf(&self, lobes: &Lobes, u: Vec3) -> Vec3 {
        let mut direction = Vec3::ZERO;
        tetrace_sample_bsdf(&self.0.resident.scene, lobes, &u, &mut direction);
        direction
    }

    pub fn bsdf_pdf(&self, lobes: &Lobes, direction: Vec3) -> f32 {
        tetrace_bsdf_pdf(&self.0.resident.scene, lobes, &direction)
    }

    pub fn sky(&self, u: Vec3) -> LightSample {
        let mut sample = LightSample::default();
        tetrace_sample_sky(&self.0.resident.scene, &u, &mut sample);
        sample
    }

    pub fn sky_pdf(&self, direction: Vec3) -> f32 {
        tetrace_sky_pdf(&self.0.resident.scene, &direction)
    }

    pub fn lamps(&self, u: Vec3) -> LightSample {
        let mut sample = LightSample::default();
        tetrace_sample_lamps(&self.0.resident.scene, &u, &mut sample);
        sample
    }
}
