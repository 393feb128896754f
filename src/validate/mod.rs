//! Checks that cages leak no light: first their cooked structure, then rays aimed at their seams.
//!
//! Each copy is tested alone, where it stands in the shot, so that nothing else can hide a leak.

mod borders;
mod caged_shape;
mod fault;
mod findings;
mod heat_map;
mod openings;
mod picture;
mod pixel_errors;
mod rays;
mod self_test;
mod structure;
mod test_motion;

pub use caged_shape::{CagedShape, ShapeVerdict};
pub use fault::{Fault, FaultKind, read_faults};
pub use findings::Findings;
pub use heat_map::heat_map;
pub use pixel_errors::{PixelError, PixelErrors};
pub use rays::RayPlan;
pub use self_test::SelfTest;
pub use test_motion::give_motion;

use crate::compile::{CompiledScene, DeviceKind};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::scene::{Frames, Mode};
use std::path::Path;

/// How thoroughly a scene is validated, and what passes.
#[derive(Clone)]
pub struct ValidationOptions {
    /// `None` spreads the poses over the scene's own frames.
    pub frames: Option<Frames>,
    /// The rays for all shapes together. `None` leaves that to the device.
    pub rays: Option<u64>,
    /// The share of the rays from inside a closed mesh that aim at seams.
    pub aimed: f32,
    pub seed: u64,
    /// Whether to search for the smallest overlap that leaks no ray.
    pub find_epsilon: bool,
    /// Whether a source mesh passes that is closed but for holes and cracks.
    pub allow_holes: bool,
}

impl ValidationOptions {
    pub const DEFAULT_AIMED: f32 = 0.75;
    /// How many rays are traced in all, unless the caller says.
    pub const CPU_RAYS: u64 = 2_000_000;
    const GPU_RAYS: u64 = 200_000_000;

    pub fn rays_on(&self, device: &Device) -> u64 {
        self.rays.unwrap_or(if device.kind() == DeviceKind::Cpu { Self::CPU_RAYS } else { Self::GPU_RAYS })
    }
}

impl Default for ValidationOptions {
    fn default() -> Self {
        Self {
            frames: None,
            rays: None,
            aimed: Self::DEFAULT_AIMED,
            seed: 0,
            find_epsilon: false,
            allow_holes: false,
        }
    }
}

/// What a validation tells its caller as it goes.
pub enum ValidationEvent<'a> {
    /// It has traced this many more rays at an asset.
    Traced {
        asset: &'a str,
        rays: u64,
    },
    Finished(&'a ShapeVerdict),
}

/// The verdict on a whole scene.
pub struct Verdict {
    pub passed: bool,
    pub total: Findings,
    pub shapes: Vec<ShapeVerdict>,
}

/// A scene in which every cage has some motion to be tested in.
pub struct Validator {
    compiled: CompiledScene,
}

impl Validator {
    /// With `every_clip`, each copy is tested in all of its model's clips, and not just its own.
    pub fn new(compiled: CompiledScene, every_clip: bool) -> Result<Self> {
        let options = compiled.options();
        let context = compiled.context().clone();
        let mut scene = compiled.into_scene();
        give_motion(&mut scene, every_clip, &context.cache)?;
        Ok(Self { compiled: CompiledScene::with_given_cages(scene, options, &context)? })
    }

    fn caged_shapes(&self) -> usize {
        self.compiled.arrangement().shapes.iter().filter(|shape| shape.cage.is_some()).count()
    }

    /// Refuses a scene that has nothing to test. `input` is what it was read from.
    pub fn check_has_cages(&self, input: &Path) -> Result<()> {
        if self.caged_shapes() == 0 {
            return Err(Error::input(input, "it places nothing with a cage to validate"));
        }
        Ok(())
    }

    /// Tests every caged shape. The rays are shared evenly among them.
    pub fn validate(
        &self,
        device: &Device,
        options: &ValidationOptions,
        on_event: &dyn Fn(ValidationEvent),
    ) -> Result<Verdict> {
        let spread_frames = || self.compiled.scene().frames.spread(RayPlan::POSES).collect();
        let plan = RayPlan {
            frames: options.frames.as_ref().map_or_else(spread_frames, |frames| frames.to_vec()),
            rays: options.rays_on(device).div_ceil(self.caged_shapes().max(1) as u64),
            aimed: options.aimed,
            seed: options.seed,
        };
        let mut total = Findings::default();
        let mut shapes = Vec::new();
        for shape in CagedShape::all(&self.compiled) {
            let asset = shape.name();
            let mut verdict =
                shape.validate(device, &plan, &|rays| on_event(ValidationEvent::Traced { asset, rays }))?;
            if options.find_epsilon && verdict.mode == Mode::Fast {
                verdict.smallest_epsilon = Some(shape.smallest_epsilon(device, &plan)?);
            }
            on_event(ValidationEvent::Finished(&verdict));
            total.add(&verdict.findings);
            shapes.push(verdict);
        }

        let seams_hold = total.leaks + total.double_hits + total.structure_faults == 0;
        let passed = seams_hold && (total.source_holes + total.source_cracks == 0 || options.allow_holes);
        Ok(Verdict { passed, total, shapes })
    }

    /// Traces the rays of earlier faults again, and gives each fault with whether it still happens.
    ///
    /// Returns `None` if no fault has a ray, or if some are of an asset that the scene lacks.
    pub fn replay<'a>(&self, device: &Device, faults: &'a [Fault]) -> Result<Option<Vec<(&'a Fault, bool)>>> {
        let mut outcomes = Vec::new();
        for shape in CagedShape::all(&self.compiled) {
            outcomes.extend(shape.replay(device, faults)?);
        }
        let with_rays = faults.iter().filter(|fault| fault.ray.is_some()).count();
        Ok((!outcomes.is_empty() && outcomes.len() >= with_rays).then_some(outcomes))
    }

    /// Renders the assets that have these faults, with each fault ringed.
    pub fn picture(&self, faults: &[Fault]) -> Result<image::RgbaImage> {
        picture::draw(self.compiled.scene(), faults, self.compiled.context())
    }
}
