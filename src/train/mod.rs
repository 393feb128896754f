//! Fits triangle splats to posed pictures, after UTrice (2026). docs/splats.md says where it differs.

pub mod checkpoint;
mod grow;
mod orbit;
pub mod score;
mod seed;

pub use orbit::{Orbit, photograph};

use crate::asset::{Asset, Splats};
use crate::device::Device;
use crate::device::trainer::{Picture, State, Trainer};
use crate::error::Result;
use crate::import::capture::{Calibration, Capture, Photo};
use crate::layout::{self, TILE_SIDE, TrainingJob, TrainingTile, TrainingView};
use crate::random::Random;
use bytemuck::Zeroable;
use glam::{Vec2, Vec3};
use score::Score;

pub const MAX_SPLATS: usize = 1 << 24;
pub const TILE_PIXELS: usize = (TILE_SIDE * TILE_SIDE) as usize;

/// Splats are pruned and added after each such share of the fit, up to the last.
const ROUND: f64 = 0.04;
const GROWING_ROUNDS: u32 = 17;

const STEP: [u32; 7] = [
    layout::TRAIN_REFIT,
    layout::TRAIN_FORWARD,
    layout::TRAIN_GUIDE,
    layout::TRAIN_WINDOWS,
    layout::TRAIN_BACKWARD,
    layout::TRAIN_PENALISE,
    layout::TRAIN_DESCEND,
];

#[derive(Clone, Copy)]
pub struct Plan {
    pub most_splats: usize,
    pub degree: u32,
    /// In each step.
    pub tiles: usize,
    pub seed: u64,
}

/// How far a fit has come.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub steps: u32,
    pub rounds: u32,
    /// Of the whole fit.
    pub share: f64,
    pub seconds: f64,
}

pub struct Fit<'a> {
    trainer: Box<dyn Trainer>,
    photos: &'a [Photo],
    /// The numbers of those that are not held out, and whether any of those is partly clear.
    training: Vec<u32>,
    has_alpha: bool,
    plan: Plan,
    pub progress: Progress,
    pub splats: usize,
    /// A pixel's width on the subject.
    pixel: f32,
    rays_this_round: usize,
}

pub fn picture(photo: &Photo) -> Picture<'_> {
    let (axes, Calibration { focal, centre, radial, tangential, is_fisheye }) =
        (photo.place.matrix3.as_mat3(), photo.calibration);
    let view = TrainingView {
        origin: photo.place.translation.as_vec3(),
        right: axes.x_axis.normalize(),
        down: -axes.y_axis.normalize(),
        forward: -axes.z_axis.normalize(),
        centre: centre.as_vec2(),
        focal: focal.as_vec2(),
        radial: radial.map(|own| own as f32),
        tangential: tangential.as_vec2(),
        is_fisheye: is_fisheye.into(),
        width: photo.picture.width(),
        ..TrainingView::zeroed()
    };
    (photo.picture.as_raw(), view)
}

impl<'a> Fit<'a> {
    /// At least two photos must be for training, and each must be as large as a tile.
    pub fn new(
        device: &Device,
        capture: &'a Capture,
        plan: Plan,
        earlier: Option<(Progress, State)>,
    ) -> Result<Self> {
        let photos = &capture.photos[..];
        let mut trainer = device.trainer(
            &Vec::from_iter(photos.iter().map(picture)),
            [plan.most_splats, plan.tiles * TILE_PIXELS],
        )?;
        let (seeds, pixel) = seed::splats(capture, plan);
        let blank = vec![Zeroable::zeroed(); seeds.len()];
        let (progress, state) =
            earlier.unwrap_or_else(|| (Progress::default(), [seeds, blank.clone(), blank]));
        trainer.load(&state)?;
        let training = (0..).zip(photos).filter(|own| !own.1.is_held_out).map(|own| own.0).collect();
        let has_alpha = photos.iter().any(|photo| photo.picture.pixels().any(|texel| texel[3] < 255));
        Ok(Self {
            trainer,
            photos,
            training,
            has_alpha,
            plan,
            progress,
            splats: state[0].len(),
            pixel,
            rays_this_round: 0,
        })
    }

    /// Most tiles that are clear in the middle are drawn again, since they teach little.
    fn tile(&self, random: &mut Random) -> TrainingTile {
        loop {
            let view = self.training[random.below(self.training.len())];
            let picture = &self.photos[view as usize].picture;
            let corner = |side: u32| {
                (random.below((side + TILE_SIDE / 2) as usize) as u32)
                    .saturating_sub(TILE_SIDE * 3 / 4)
                    .min(side - TILE_SIDE)
            };
            let [left, top] = [picture.width(), picture.height()].map(corner);
            if picture[(left + TILE_SIDE / 2, top + TILE_SIDE / 2)][3] > 0 || random.unit() < 0.25 {
                // A background that keeps changing can be matched only with the right alpha.
                let background = Vec3::from_array([0; 3].map(|_| random.range(0.0, self.has_alpha.into())));
                return TrainingTile { view, left, top, background };
            }
        }
    }

    fn terms(&self) -> u32 {
        (self.plan.degree.min((self.progress.share * 10.0) as u32) + 1).pow(2)
    }

    fn job(&self) -> TrainingJob {
        let (share, steps) = (self.progress.share as f32, self.progress.steps as i32 + 1);
        // The paper's losses are means, and ours are sums.
        let per_splat = (self.plan.tiles * TILE_PIXELS) as f32 / self.splats as f32;
        // Low rates end closer, but a fit of few steps has no time for them.
        let haste = (2000.0 * share / steps as f32).sqrt().clamp(1.0, 3.0);
        let settling = haste * 0.1_f32.powf(share * share);
        TrainingJob {
            terms: self.terms(),
            ssim_share: 0.2,
            normal_weight: if share > 0.25 { 1e-4 } else { 0.0 },
            opacity_weight: 0.0055 * per_splat,
            size_weight: 1e-4 * self.pixel * self.pixel * per_splat,
            corner_rate: 0.006 * haste * 0.1_f32.powf(share),
            opacity_rate: 0.02 * settling,
            sigma_rate: 0.006 * settling,
            color_rate: 0.005 * settling,
            harmonic_rate: 0.0005 * settling,
            corrections: Vec2::new(1.0 - 0.9_f32.powi(steps), 1.0 - 0.999_f32.powi(steps)).recip(),
            ..TrainingJob::zeroed()
        }
    }

    fn end_round(&mut self, random: &mut Random) -> Result<()> {
        let pixels: usize =
            self.training.iter().map(|&view| self.photos[view as usize].picture.len() / 4).sum();
        let rounds_left = GROWING_ROUNDS.saturating_sub(self.progress.rounds);
        let round = grow::Round {
            // With too few rays, a splat that none met may still be needed.
            is_thorough: 2 * self.rays_this_round >= pixels,
            rounds_left,
            most_splats: self.plan.most_splats,
        };
        let state = round.regrow(self.trainer.state()?, &self.trainer.usages()?, random);
        (self.splats, self.rays_this_round) = (state[0].len(), 0);
        self.trainer.load(&state)
    }

    /// One step, after which this share of the fit is done.
    pub fn step(&mut self, share: f64) -> Result<()> {
        let mut random = Random::new(self.plan.seed, self.progress.steps.into());
        let tiles: Vec<TrainingTile> = (0..self.plan.tiles).map(|_| self.tile(&mut random)).collect();
        self.trainer.aim(&tiles)?;
        self.trainer.run(self.job(), &STEP)?;
        (self.progress.steps, self.progress.share) = (self.progress.steps + 1, share);
        self.rays_this_round += tiles.len() * TILE_PIXELS;
        let rounds = (share / ROUND) as u32;
        if rounds > self.progress.rounds
            && self.progress.rounds <= GROWING_ROUNDS
            && self.rays_this_round >= 16 * self.splats
        {
            self.progress.rounds = rounds;
            self.end_round(&mut random)?;
        }
        Ok(())
    }

    pub fn state(&self) -> Result<State> {
        self.trainer.state()
    }

    /// `None` if no photo is held out.
    pub fn score(&mut self) -> Result<Option<Score>> {
        let job = TrainingJob { terms: self.terms(), ..TrainingJob::zeroed() };
        score::of(&mut *self.trainer, job, self.photos, Vec3::splat(self.has_alpha.into()))
    }

    pub fn asset(&self) -> Result<Asset> {
        let ([splats, ..], terms) = (self.trainer.state()?, (self.plan.degree as usize + 1).pow(2));
        let (corners, windows) = (
            splats.iter().flat_map(|own| own.corners),
            splats.iter().map(|own| Splats::window(own.opacity, own.sigma)),
        );
        Ok(Splats::asset(
            corners.collect(),
            windows.collect(),
            splats.iter().flat_map(|own| &own.harmonics[..terms]).copied().collect(),
        ))
    }
}
