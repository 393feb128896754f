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
mod strands;
mod structure;
mod test_motion;

pub use caged_shape::{CagedShape, ShapeVerdict};
pub use fault::{Fault, FaultKind, frames_of, read_faults};
pub use findings::Findings;
pub use heat_map::{heat_color, heat_map, heat_steps};
pub use pixel_errors::{PixelError, PixelErrors, Seen, errors_in_frame};
pub use rays::RayPlan;
pub use self_test::SelfTest;
pub use test_motion::give_motion;

use crate::compile::{CompiledScene, DeviceKind};
use crate::context::Context;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::prepare::TraceOptions;
use crate::scene::{Frames, Mode, Scene};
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
    /// The scene as it came, if frames of several blocks will need levels of detail and overlaps of their own.
    source: Option<CompiledScene>,
    every_clip: bool,
}

/// Compiles a scene once each of its cages has some motion.
fn in_motion(
    mut scene: Scene,
    every_clip: bool,
    options: TraceOptions,
    context: &Context,
) -> Result<CompiledScene> {
    give_motion(&mut scene, every_clip, &context.cache)?;
    CompiledScene::with_given_cages(scene, options, context)
}

impl Validator {
    /// With `every_clip`, each copy is tested in all of its model's clips, and not just its own. `frames` are those
    /// that will be tested, or none for the scene's own.
    pub fn new(mut source: CompiledScene, every_clip: bool, frames: &[i32]) -> Result<Self> {
        if let Some(&first) = frames.first() {
            source.choose_for(first)?;
        }
        let options = source.options();
        let context = source.context().clone();
        let (scene, source) = match source.scene().blocks().split(frames).count() {
            0 | 1 => (source.into_scene(), None),
            _ => (source.scene().clone(), Some(source)),
        };
        Ok(Self { compiled: in_motion(scene, every_clip, options, &context)?, source, every_clip })
    }

    /// Splits frames into runs that each share their levels of detail and their overlaps.
    fn runs<'a>(&self, frames: &'a [i32]) -> Vec<&'a [i32]> {
        match &self.source {
            Some(source) => source.scene().blocks().split(frames).collect(),
            None => vec![frames],
        }
    }

    /// Takes on the levels of detail and the overlaps that this frame is rendered with.
    fn choose_for(&mut self, frame: i32) -> Result<()> {
        let Some(source) = &mut self.source else { return Ok(()) };
        source.choose_for(frame)?;
        if source.scene().block != self.compiled.scene().block {
            self.compiled =
                in_motion(source.scene().clone(), self.every_clip, source.options(), source.context())?;
        }
        Ok(())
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

    /// Tests every caged shape. The rays are shared evenly among the frames and among the shapes.
    pub fn validate(
        &mut self,
        device: &Device,
        options: &ValidationOptions,
        on_event: &dyn Fn(ValidationEvent),
    ) -> Result<Verdict> {
        let spread_frames = || self.compiled.scene().frames.spread(RayPlan::POSES).collect();
        let frames: Vec<i32> = options.frames.as_ref().map_or_else(spread_frames, |frames| frames.to_vec());
        let mut total = Findings::default();
        let mut shapes = Vec::new();
        for run in self.runs(&frames) {
            self.choose_for(run[0])?;
            let rays_of_run = options.rays_on(device) as f64 * (run.len() as f64 / frames.len() as f64);
            let plan = RayPlan {
                frames: run.to_vec(),
                rays: (rays_of_run / self.caged_shapes().max(1) as f64).ceil() as u64,
                aimed: options.aimed,
                seed: options.seed,
            };
            for shape in CagedShape::all(&self.compiled) {
                let asset = shape.name();
                let mut verdict = shape
                    .validate(device, &plan, &|rays| on_event(ValidationEvent::Traced { asset, rays }))?;
                if options.find_epsilon && verdict.mode == Mode::Fast {
                    verdict.smallest_epsilon = Some(shape.smallest_epsilon(device, &plan)?);
                }
                on_event(ValidationEvent::Finished(&verdict));
                total.add(&verdict.findings);
                shapes.push(verdict);
            }
        }

        let seams_hold = total.leaks + total.double_hits + total.structure_faults == 0;
        let passed = seams_hold && (total.source_holes + total.source_cracks == 0 || options.allow_holes);
        Ok(Verdict { passed, total, shapes })
    }

    /// Traces the rays of earlier faults again, and gives each fault with whether it still happens.
    ///
    /// Returns `None` if no fault has a ray, or if some are of an asset that the scene lacks.
    pub fn replay<'a>(
        &mut self,
        device: &Device,
        faults: &'a [Fault],
    ) -> Result<Option<Vec<(&'a Fault, bool)>>> {
        let mut outcomes = Vec::new();
        for run in self.runs(&frames_of(faults)).into_iter().filter(|run| !run.is_empty()) {
            self.choose_for(run[0])?;
            let of_run =
                || faults.iter().filter(|fault| fault.frame.is_some_and(|frame| run.contains(&frame)));
            for shape in CagedShape::all(&self.compiled) {
                outcomes.extend(shape.replay(device, of_run())?);
            }
        }
        let with_rays = faults.iter().filter(|fault| fault.ray.is_some()).count();
        Ok((!outcomes.is_empty() && outcomes.len() >= with_rays).then_some(outcomes))
    }

    /// Renders the assets that have these faults, with each fault ringed.
    pub fn picture(&self, faults: &[Fault]) -> Result<image::RgbaImage> {
        picture::draw(self.compiled.scene(), faults, self.compiled.context())
    }
}
