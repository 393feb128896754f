//! The steps of a training: which rays each traces, its losses and rates, and when splats are pruned and added.

use super::pictures::{TrainingPlan, TrainingSet, pixel_count};
use super::score::{self, Score};
use super::{TILE_PIXELS, densify, initial};
use crate::asset::{Asset, Splats};
use crate::device::Device;
use crate::device::trainer::{Capacity, Trainer, TrainingImage, TrainingState};
use crate::error::Result;
use crate::import::capture::{Calibration, Photo};
use crate::layout::{self, TILE_SIDE, TrainingJob, TrainingTile, TrainingView};
use crate::random::Random;
use bytemuck::Zeroable;
use glam::{Vec2, Vec3};

/// The stages of one step.
const STEP_STAGES: [u32; 7] = [
    layout::TRAIN_REFIT,
    layout::TRAIN_FORWARD,
    layout::TRAIN_GUIDE,
    layout::TRAIN_WINDOWS,
    layout::TRAIN_BACKWARD,
    layout::TRAIN_PENALISE,
    layout::TRAIN_DESCEND,
];

/// Splats are pruned and added after each such share of the training, for this many rounds.
const ROUND_SHARE: f64 = 0.04;
const GROWING_ROUNDS: u32 = 17;
/// A round does not end before it has traced this many rays for each splat.
const LEAST_RAYS_PER_SPLAT: usize = 16;
/// The harmonics gain a degree this many times over the whole training, until they have them all.
const DEGREES_PER_TRAINING: f64 = 10.0;
/// The share of the tiles with a clear middle that are traced. The others teach little.
const CLEAR_TILE_SHARE: f64 = 0.25;

/// The losses' weights. That of normals starts after a share of the training.
const SSIM_SHARE: f32 = 0.2;
const NORMAL_WEIGHT: f32 = 1e-4;
const NORMALS_FROM_SHARE: f32 = 0.25;
const OPACITY_WEIGHT: f32 = 0.0055;
const SIZE_WEIGHT: f32 = 1e-4;

/// The rates at the start, and the share of them that is left at the end.
const CORNER_RATE: f32 = 0.006;
const OPACITY_RATE: f32 = 0.02;
const SIGMA_RATE: f32 = 0.006;
const COLOR_RATE: f32 = 0.005;
const HARMONIC_RATE: f32 = 0.0005;
const FINAL_RATE_SHARE: f32 = 0.1;
/// Low rates end closer, but a training of fewer steps than this has no time for them. Its rates rise by up to a factor.
const UNHURRIED_STEPS: f32 = 2000.0;
const MOST_HASTE: f32 = 3.0;
/// Adam's β₁ and β₂ (Kingma and Ba, 2015), which the kernels use too.
const ADAM_DECAYS: Vec2 = Vec2::new(0.9, 0.999);

/// How far a training has come.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Progress {
    pub steps: u32,
    pub rounds: u32,
    /// The share of the whole training that is done.
    pub share: f64,
    pub seconds: f64,
}

/// Splats on a device, with the pictures that they are trained on.
pub struct Optimiser<'a> {
    pub progress: Progress,
    /// How many splats there are now.
    pub splats: usize,
    trainer: Box<dyn Trainer>,
    photos: &'a [Photo],
    /// The numbers of the photos that are not held out.
    training_views: Vec<u32>,
    /// Whether any photo is partly clear.
    has_alpha: bool,
    plan: TrainingPlan,
    /// A pixel's width on the subject.
    pixel_width: f32,
    rays_this_round: usize,
}

/// A photo as a device takes it.
pub fn training_image(photo: &Photo) -> TrainingImage<'_> {
    let axes = photo.camera_to_world.matrix3.as_mat3();
    let Calibration { focal, centre, radial, tangential, is_fisheye } = photo.calibration;
    let view = TrainingView {
        origin: photo.camera_to_world.translation.as_vec3(),
        right: axes.x_axis.normalize(),
        down: -axes.y_axis.normalize(),
        forward: -axes.z_axis.normalize(),
        centre: centre.as_vec2(),
        focal: focal.as_vec2(),
        radial: radial.map(|coefficient| coefficient as f32),
        tangential: tangential.as_vec2(),
        is_fisheye: is_fisheye.into(),
        width: photo.picture.width(),
        ..TrainingView::zeroed()
    };
    TrainingImage { texels: photo.picture.as_raw(), view }
}

/// Where a tile starts along one side of a picture. It is drawn from a wider range and pushed back in,
/// so that the pixels at the edges are met often enough.
fn tile_start(side: u32, random: &mut Random) -> u32 {
    let drawn = random.below((side + TILE_SIDE / 2) as usize) as u32;
    drawn.saturating_sub(TILE_SIDE * 3 / 4).min(side - TILE_SIDE)
}

impl<'a> Optimiser<'a> {
    /// Starts from the set's points, unless there is earlier work to go on from.
    pub fn new(
        device: &Device,
        set: &'a TrainingSet,
        earlier: Option<(Progress, TrainingState)>,
    ) -> Result<Self> {
        let plan = set.plan;
        let photos = &set.capture.photos[..];
        let images: Vec<TrainingImage> = photos.iter().map(training_image).collect();
        let mut trainer =
            device.trainer(&images, Capacity { splats: plan.most_splats, rays: plan.tiles * TILE_PIXELS })?;
        let initial = initial::splats(set);
        let (progress, state) =
            earlier.unwrap_or_else(|| (Progress::default(), TrainingState::new(initial.splats)));
        trainer.load(&state)?;
        Ok(Self {
            progress,
            splats: state.splats.len(),
            trainer,
            photos,
            training_views: set.training_photos().map(|(view, _)| view).collect(),
            has_alpha: photos.iter().any(|photo| photo.picture.pixels().any(|texel| texel[3] < u8::MAX)),
            plan,
            pixel_width: initial.pixel_width,
            rays_this_round: 0,
        })
    }

    fn random_tile(&self, random: &mut Random) -> TrainingTile {
        loop {
            let view = self.training_views[random.below(self.training_views.len())];
            let picture = &self.photos[view as usize].picture;
            let left = tile_start(picture.width(), random);
            let top = tile_start(picture.height(), random);
            let [.., middle_alpha] = picture[(left + TILE_SIDE / 2, top + TILE_SIDE / 2)].0;
            if middle_alpha > 0 || random.uniform() < CLEAR_TILE_SHARE {
                // A background that keeps changing can be matched only with the right alpha.
                let background =
                    Vec3::from_array(std::array::from_fn(|_| random.range(0.0, self.has_alpha.into())));
                return TrainingTile { view, left, top, background };
            }
        }
    }

    /// How many terms of the harmonics are being trained by now.
    fn harmonic_terms(&self) -> u32 {
        let degree = self.plan.degree.min((self.progress.share * DEGREES_PER_TRAINING) as u32);
        (degree + 1).pow(2)
    }

    /// The weights and the rates of the next step.
    fn job(&self) -> TrainingJob {
        let share = self.progress.share as f32;
        let step = self.progress.steps as i32 + 1;
        // The paper's losses are means, and ours are sums.
        let rays_per_splat = (self.plan.tiles * TILE_PIXELS) as f32 / self.splats as f32;
        let haste = (UNHURRIED_STEPS * share / step as f32).sqrt().clamp(1.0, MOST_HASTE);
        let settling = haste * FINAL_RATE_SHARE.powf(share * share);
        TrainingJob {
            terms: self.harmonic_terms(),
            ssim_share: SSIM_SHARE,
            normal_weight: if share > NORMALS_FROM_SHARE { NORMAL_WEIGHT } else { 0.0 },
            opacity_weight: OPACITY_WEIGHT * rays_per_splat,
            size_weight: SIZE_WEIGHT * self.pixel_width * self.pixel_width * rays_per_splat,
            corner_rate: CORNER_RATE * haste * FINAL_RATE_SHARE.powf(share),
            opacity_rate: OPACITY_RATE * settling,
            sigma_rate: SIGMA_RATE * settling,
            color_rate: COLOR_RATE * settling,
            harmonic_rate: HARMONIC_RATE * settling,
            corrections: ADAM_DECAYS.map(|decay| 1.0 - decay.powi(step)).recip(),
            ..TrainingJob::zeroed()
        }
    }

    fn end_round(&mut self, random: &mut Random) -> Result<()> {
        let pixels: usize =
            self.training_views.iter().map(|&view| pixel_count(&self.photos[view as usize])).sum();
        let round = densify::Round {
            // With too few rays, a splat that none met may still be needed.
            is_thorough: 2 * self.rays_this_round >= pixels,
            rounds_left: GROWING_ROUNDS.saturating_sub(self.progress.rounds),
            most_splats: self.plan.most_splats,
        };
        let state = round.prune_and_grow(self.trainer.state()?, &self.trainer.usages()?, random);
        self.splats = state.splats.len();
        self.rays_this_round = 0;
        self.trainer.load(&state)
    }

    /// Takes one step, after which this share of the training is done.
    pub fn step(&mut self, share: f64) -> Result<()> {
        let mut random = Random::new(self.plan.seed, self.progress.steps.into());
        let tiles: Vec<TrainingTile> = (0..self.plan.tiles).map(|_| self.random_tile(&mut random)).collect();
        self.trainer.aim(&tiles)?;
        self.trainer.run(self.job(), &STEP_STAGES)?;
        self.progress.steps += 1;
        self.progress.share = share;
        self.rays_this_round += tiles.len() * TILE_PIXELS;

        let rounds = (share / ROUND_SHARE) as u32;
        if rounds > self.progress.rounds
            && self.progress.rounds <= GROWING_ROUNDS
            && self.rays_this_round >= LEAST_RAYS_PER_SPLAT * self.splats
        {
            self.progress.rounds = rounds;
            self.end_round(&mut random)?;
        }
        Ok(())
    }

    pub(super) fn state(&self) -> Result<TrainingState> {
        self.trainer.state()
    }

    /// How well the splats match the photos that are held out, if any are.
    pub fn score(&mut self) -> Result<Option<Score>> {
        let job = TrainingJob { terms: self.harmonic_terms(), ..TrainingJob::zeroed() };
        score::of_held_out(&mut *self.trainer, job, self.photos, Vec3::splat(self.has_alpha.into()))
    }

    /// The splats as they are now, as an asset that can be rendered or written.
    pub fn asset(&self) -> Result<Asset> {
        let splats = self.trainer.state()?.splats;
        let terms = (self.plan.degree as usize + 1).pow(2);
        Ok(Splats::asset(
            splats.iter().flat_map(|splat| splat.corners).collect(),
            splats.iter().map(|splat| Splats::window(splat.opacity, splat.sigma)).collect(),
            splats.iter().flat_map(|splat| &splat.harmonics[..terms]).copied().collect(),
        ))
    }
}
