//! The kernels' samplers, one draw at a time, for statistical tests.

use super::{Cpu, Kernels};
use crate::compile::Packed;
use crate::device::Backend;
use crate::device::own::Own;
use crate::layout::{BsdfParameters, Hit, KernelScene, Ray, RayQuery};
use glam::{Vec2, Vec3};

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Lobes {
    pub finish: BsdfParameters,
    pub out: Vec3,
    pub coat_normal: Vec3,
}

#[repr(C)]
#[derive(Default)]
pub struct Scattering {
    pub value: Vec3,
    diffuse: Vec3,
    pub pdf: f32,
}

#[repr(C)]
#[derive(Default)]
pub struct LightSample {
    pub direction: Vec3,
    pub distance: f32,
    pub weight: Vec3,
    pub pdf: f32,
}

// Every scene that this module passes is resident, every hit is its own, and these only read them.
unsafe extern "C" {
    safe fn tetrace_sobol(seed: u32, index: u32, dimension: u32, pair: &mut Vec2);
    safe fn tetrace_sample_bsdf(scene: &KernelScene, lobes: &Lobes, u: &Vec3, direction: &mut Vec3) -> bool;
    safe fn tetrace_evaluate_bsdf(
        scene: &KernelScene,
        lobes: &Lobes,
        direction: &Vec3,
        scattering: &mut Scattering,
    );
    safe fn tetrace_sample_sky(scene: &KernelScene, u: &Vec3, sample: &mut LightSample);
    safe fn tetrace_sky_pdf(scene: &KernelScene, direction: &Vec3) -> f32;
    safe fn tetrace_sample_lights(scene: &KernelScene, u: &Vec3, sample: &mut LightSample);
    safe fn tetrace_lights_pdf(scene: &KernelScene, direction: &Vec3, hit: &Hit) -> f32;
}

pub fn sobol(seed: u32, index: u32, dimension: u32) -> Vec2 {
    let mut pair = Vec2::ZERO;
    tetrace_sobol(seed, index, dimension, &mut pair);
    pair
}

/// Lights are seen from the camera. The shot must have the sky image or the lights that are asked for.
pub struct Samplers<'a>(Own<'a, Cpu>, KernelScene);

impl<'a> Samplers<'a> {
    pub fn new(packed: &'a Packed) -> Self {
        let mut cpu = Own::new(Cpu::new(Kernels::best().0), packed).unwrap();
        cpu.set_pose(&packed.pose(0.0)).unwrap();
        let scene = KernelScene {
            albedos: cpu.resident.keep(super::kernels::albedos(true)).unwrap(),
            ..cpu.resident.scene
        };
        Self(cpu, scene)
    }

    /// `None` for a direction that the integrator would discard.
    pub fn bsdf(&self, lobes: &Lobes, u: Vec3) -> Option<Vec3> {
        let mut direction = Vec3::ZERO;
        tetrace_sample_bsdf(&self.1, lobes, &u, &mut direction).then_some(direction)
    }

    pub fn scattering(&self, lobes: &Lobes, direction: Vec3) -> Scattering {
        let mut scattering = Scattering::default();
        tetrace_evaluate_bsdf(&self.1, lobes, &direction, &mut scattering);
        scattering
    }

    pub fn sky(&self, u: Vec3) -> LightSample {
        let mut sample = LightSample::default();
        tetrace_sample_sky(&self.1, &u, &mut sample);
        sample
    }

    pub fn sky_pdf(&self, direction: Vec3) -> f32 {
        tetrace_sky_pdf(&self.1, &direction)
    }

    pub fn lights(&self, u: Vec3) -> LightSample {
        let mut sample = LightSample::default();
        tetrace_sample_lights(&self.1, &u, &mut sample);
        sample
    }

    /// No emissive triangle may hide another.
    pub fn lights_pdfs(&mut self, directions: &[Vec3]) -> Vec<f32> {
        let probe = |&direction| RayQuery {
            ray: Ray { origin: Vec3::ZERO, t_min: 0.0, direction, t_max: 1e30 },
            options: 0,
            seed: 0,
        };
        let hits = self.0.trace(&directions.iter().map(probe).collect::<Vec<_>>()).unwrap();
        directions
            .iter()
            .zip(&hits)
            .map(|(direction, hit)| tetrace_lights_pdf(&self.1, direction, hit))
            .collect()
    }
}
