//! The kernels' samplers, one draw at a time, for statistical tests.

use super::{Cpu, CpuKernels, HostBuffer};
use crate::compile::{CompiledScene, Traversal};
use crate::device::Backend;
use crate::device::loaded::Loaded;
use crate::device::software_bvh::SoftwareBvh;
use crate::host_kernels::albedo_tables;
use crate::layout::{BsdfParameters, Hair, Hit, KernelScene, PatternSet, Ptr, Ray, RayQuery};
use glam::{Vec2, Vec3};
use std::marker::PhantomData;
use std::mem::MaybeUninit;

/// A BSDF, and the local directions that it is seen from and that its coat faces.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Lobes {
    pub parameters: BsdfParameters,
    pub out: Vec3,
    pub coat_normal: Vec3,
    pub open_pbr: PatternSet,
}

/// The kernels' own form of those, which refers to its scene.
#[repr(C)]
pub struct Bsdf<'a>([MaybeUninit<u64>; 64], PhantomData<&'a KernelScene>);

impl Bsdf<'_> {
    /// `None` for a direction that the integrator would discard.
    pub fn draw(&self, u: Vec3) -> Option<Vec3> {
        let mut direction = Vec3::ZERO;
        tetrace_sample_bsdf(self, &u, &mut direction).then_some(direction)
    }

    pub fn scattering(&self, direction: Vec3) -> Scattering {
        let mut scattering = Scattering::default();
        tetrace_evaluate_bsdf(self, &direction, &mut scattering);
        scattering
    }
}

/// A fibre along Z, as it is seen from a direction in the plane of X and Z.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Fibre {
    pub hair: Hair,
    pub color: Vec3,
    pub ior: f32,
    pub out: Vec3,
    /// How far from its axis the ray passes, from -1 to 1 along Y.
    pub offset: f32,
}

impl Fibre {
    pub fn draw(&self, u: Vec3) -> Vec3 {
        let mut direction = Vec3::ZERO;
        tetrace_sample_hair(self, &u, &mut direction);
        direction
    }

    pub fn scattering(&self, direction: Vec3) -> Scattering {
        let mut scattering = Scattering::default();
        tetrace_evaluate_hair(self, &direction, &mut scattering);
        scattering
    }
}

/// A BSDF's value and density for one direction.
#[repr(C)]
#[derive(Default)]
pub struct Scattering {
    pub value: Vec3,
    diffuse: Vec3,
    pub pdf: f32,
}

/// One draw of a light.
#[repr(C)]
#[derive(Default)]
pub struct LightSample {
    pub direction: Vec3,
    pub distance: f32,
    pub weight: Vec3,
    pub pdf: f32,
    /// The address of the light's controls.
    controls: u64,
}

// Every scene that this module passes is on its own device, every hit is its own, and these only read them.
unsafe extern "C" {
    safe fn tetrace_sobol(seed: u32, index: u32, dimension: u32, pair: &mut Vec2);
    safe fn tetrace_make_bsdf(scene: &KernelScene, lobes: &Lobes, bsdf: &mut Bsdf);
    safe fn tetrace_sample_bsdf(bsdf: &Bsdf, u: &Vec3, direction: &mut Vec3) -> bool;
    safe fn tetrace_evaluate_bsdf(bsdf: &Bsdf, direction: &Vec3, scattering: &mut Scattering);
    safe fn tetrace_sample_hair(fibre: &Fibre, u: &Vec3, direction: &mut Vec3);
    safe fn tetrace_evaluate_hair(fibre: &Fibre, direction: &Vec3, scattering: &mut Scattering);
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

/// The samplers of one scene, as they are seen from its camera. It must have the map or the lights that are asked for.
pub struct Samplers {
    backend: Loaded<Cpu, SoftwareBvh<HostBuffer>>,
    scene: KernelScene,
}

impl Samplers {
    pub fn new(compiled: &mut CompiledScene) -> Self {
        let mut backend = Loaded::new(Cpu::new(CpuKernels::best()));
        let tables = compiled.device_scene(Traversal::Software).unwrap();
        backend.upload(&tables).unwrap();
        backend.set_pose(&compiled.pose(0.0)).unwrap();
        for shape in backend.missing_world_fragments() {
            compiled.add_world_fragments(&tables, shape).unwrap();
        }
        backend.upload_world_fragments().unwrap();
        // Tests try glass whether or not the scene has any.
        let albedos = Ptr::new(albedo_tables(true, crate::layout::FEATURE_ALL).as_ptr() as u64);
        let (scene, _) = backend.posed_scene().unwrap();
        Self { backend, scene: KernelScene { albedos, ..scene } }
    }

    pub fn bsdf(&self, lobes: &Lobes) -> Bsdf<'_> {
        let mut bsdf = Bsdf([MaybeUninit::zeroed(); _], PhantomData);
        tetrace_make_bsdf(&self.scene, lobes, &mut bsdf);
        bsdf
    }

    pub fn sky(&self, u: Vec3) -> LightSample {
        let mut sample = LightSample::default();
        tetrace_sample_sky(&self.scene, &u, &mut sample);
        sample
    }

    pub fn sky_pdf(&self, direction: Vec3) -> f32 {
        tetrace_sky_pdf(&self.scene, &direction)
    }

    pub fn lights(&self, u: Vec3) -> LightSample {
        let mut sample = LightSample::default();
        tetrace_sample_lights(&self.scene, &u, &mut sample);
        sample
    }

    /// No emissive triangle may hide another.
    pub fn lights_pdfs(&mut self, directions: &[Vec3]) -> Vec<f32> {
        let query = |&direction| RayQuery { ray: Ray::endless(Vec3::ZERO, direction), options: 0, seed: 0 };
        let hits = self.backend.trace(&directions.iter().map(query).collect::<Vec<_>>()).unwrap();
        directions
            .iter()
            .zip(&hits)
            .map(|(direction, hit)| tetrace_lights_pdf(&self.scene, direction, hit))
            .collect()
    }
}
