//! What a film sums, and the pixel filter that its samples are drawn from.

use super::Packed;
use crate::layout::{self, FILTER_STEPS, SUM_COUNT, SampleJob};
use crate::random::Random;
use crate::scene::{Denoise, Filter, Pass, Settings};
use bytemuck::Zeroable;
use glam::Vec2;
use std::f64::consts::PI;

/// Offsets from a pixel's centre that cut the filter into equal parts.
pub fn filter_table(settings: &Settings) -> Vec<f32> {
    const FINE: usize = 8192;
    // Each runs from -1 to 1 across its width.
    let (usual_width, weight): (f32, fn(f64) -> f64) = match settings.filter {
        Filter::Box => (1.0, |_| 1.0),
        Filter::Gaussian => (3.0, |x| (-4.5 * x * x).exp() - (-4.5_f64).exp()),
        Filter::BlackmanHarris => (3.0, |x| {
            0.35875
                + 0.48829 * (PI * x).cos()
                + 0.14128 * (2.0 * PI * x).cos()
                + 0.01168 * (3.0 * PI * x).cos()
        }),
    };
    let mut sums = vec![0.0];
    (0..FINE).for_each(|i| sums.push(sums[i] + weight((2 * i + 1) as f64 / FINE as f64 - 1.0)));
    let offset = |step: u32| {
        let wanted = sums[FINE] * f64::from(step) / f64::from(FILTER_STEPS);
        let cell = sums.partition_point(|&sum| sum <= wanted).min(FINE) - 1;
        ((cell as f64 + (wanted - sums[cell]) / (sums[cell + 1] - sums[cell])) / FINE as f64 - 0.5) as f32
    };
    (0..=FILTER_STEPS).map(|step| offset(step) * settings.filter_width.unwrap_or(usual_width)).collect()
}

impl Packed<'_> {
    /// With no samples yet, and no addresses.
    pub fn job(&self, frame: i32) -> SampleJob {
        let settings = &self.scene.settings;
        let (window, aovs, guides) = (settings.window(), settings.aovs, settings.denoise != Denoise::Off);
        let (mut passes, mut planes) = ([0; SUM_COUNT as usize], 1);
        for (pass, wanted, count) in [
            (layout::SUM_MOMENTS, settings.noise > 0.0 || aovs.has_any(&[Pass::Variance, Pass::Samples]), 1),
            (layout::SUM_ALBEDO, guides || aovs.has(Pass::Albedo), 1),
            (layout::SUM_NORMAL, guides || aovs.has(Pass::Normal), 1),
            (layout::SUM_CATCHER, self.flags & layout::COPY_CATCHER != 0, 2),
            (layout::SUM_SPLITS, aovs.has(Pass::Splits), layout::SPLIT_BACKGROUND + 1),
            (layout::SUM_MATTES, aovs.has(Pass::Cryptomatte), 3 * layout::MATTE_SLOTS / 2),
        ] {
            if wanted {
                (passes[pass as usize], planes) = (planes, planes + count);
            }
        }
        SampleJob {
            width: window.size.width,
            height: window.size.height,
            left: window.left as u32,
            top: window.top as u32,
            row_step: 1,
            picture: Vec2::new(settings.size.width as f32, settings.size.height as f32),
            seed: Random::new(settings.seed, frame as u64).bits() as u32,
            bounces: settings.bounces,
            bounce_limits: settings.bounce_limits.map(|limit| limit.unwrap_or(u32::MAX)),
            clamps: settings.clamps.map(|clamp| clamp.unwrap_or(f32::MAX)),
            noise: settings.noise,
            least_samples: settings.least_samples(),
            transparent: settings.transparent.into(),
            strategy: settings.strategy,
            first_planes: passes,
            planes,
            ..SampleJob::zeroed()
        }
    }

    /// What its kernel needs in every pose.
    pub fn features(&self) -> u32 {
        let (scene, settings) = (self.scene, &self.scene.settings);
        let morphs = |shape: &super::PackedShape| {
            let binding = &shape.mesh.binding;
            binding.has_keys()
                || !binding.offsets.is_empty()
                || !binding.normal_offsets.is_empty()
                || scene.models[shape.model].asset.is_simulated()
        };
        let rich = self.look.is_rich
            || !self.light_tree.nodes.is_empty()
            || self.flags != 0
            || self.shapes.iter().any(morphs)
            || !scene.camera.is_pinhole()
            || settings.space != Default::default()
            || (settings.bounce_limits, settings.clamps, settings.strategy)
                != ([None; 3], [None; 2], layout::STRATEGY_MIS);
        u32::from(rich) * layout::FEATURE_RICH + u32::from(self.job(0).planes > 1) * layout::FEATURE_PASSES
    }
}
