//! What a film sums, how it is sampled, and the pixel filter that its samples are drawn from.

use super::CompiledScene;
use crate::layout::{self, FILTER_STEPS, SUM_COUNT, SampleJob};
use crate::random::Random;
use crate::scene::{
    Denoise, Filter, GROUP_PREFIX, Pass, PassFilter, PassInfo, Scene, Settings, VOLUME_SPLITS, color_channels,
};
use bytemuck::Zeroable;
use glam::{Vec2, Vec4};
use std::f64::consts::PI;
use std::ops::Range;

/// A film is developed in bands of about this many pixels, so the host never needs all of it at once.
pub const BAND_PIXELS: usize = 1 << 14;
/// The intervals in which a filter's weight is integrated.
const FILTER_INTERVALS: usize = 8192;

/// A filter's weight, from -1 to 1 across its width.
fn filter_weight(filter: Filter, x: f64) -> f64 {
    match filter {
        Filter::Box => 1.0,
        // It is cut off at three standard deviations, and lowered to end at zero there.
        Filter::Gaussian => (-4.5 * x * x).exp() - (-4.5_f64).exp(),
        Filter::BlackmanHarris => {
            0.35875
                + 0.48829 * (PI * x).cos()
                + 0.14128 * (2.0 * PI * x).cos()
                + 0.01168 * (3.0 * PI * x).cos()
        }
    }
}

/// The offsets from a pixel's centre that cut the filter into equal parts.
pub(super) fn filter_table(settings: &Settings) -> Vec<f32> {
    let usual_width = if settings.filter == Filter::Box { 1.0 } else { 3.0 };
    let width = settings.filter_width.unwrap_or(usual_width);
    let mut integral = vec![0.0];
    for interval in 0..FILTER_INTERVALS {
        let middle = (2 * interval + 1) as f64 / FILTER_INTERVALS as f64 - 1.0;
        integral.push(integral[interval] + filter_weight(settings.filter, middle));
    }
    let offset = |step: u32| {
        let wanted = integral[FILTER_INTERVALS] * f64::from(step) / f64::from(FILTER_STEPS);
        let interval = integral.partition_point(|&sum| sum <= wanted).min(FILTER_INTERVALS) - 1;
        let within = (wanted - integral[interval]) / (integral[interval + 1] - integral[interval]);
        ((interval as f64 + within) / FILTER_INTERVALS as f64 - 0.5) as f32
    };
    (0..=FILTER_STEPS).map(|step| offset(step) * width).collect()
}

/// Which sums a film has, and where. Each plane has four numbers for every pixel, and the beauty's comes first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FilmLayout {
    pub pixels: usize,
    pub planes: u32,
    /// The first plane of each `SUM_`, or zero if the film lacks it.
    first_planes: [u32; SUM_COUNT as usize],
    plane_counts: [u32; SUM_COUNT as usize],
}

/// Channels that are made from one `SUM_`, and belong to one pass.
pub struct SampledChannels {
    pub info: &'static PassInfo,
    pub sum: u32,
    pub names: Vec<String>,
}

impl CompiledScene {
    fn has_catchers(&self) -> bool {
        self.copy_flags & layout::COPY_CATCHER != 0
    }

    /// A frame's channels that are gathered from all of its samples. A denoiser needs the shadows of any catchers,
    /// and any aerial perspective.
    pub fn sampled_channels(&self) -> Vec<SampledChannels> {
        let settings = &self.scene.settings;
        let has_aerial = self.scene.atmosphere.as_ref().is_some_and(|atmosphere| atmosphere.aerial.is_some());
        let mut passes = settings.aovs;
        if settings.denoise != Denoise::Off {
            passes = passes.with(if self.has_catchers() {
                &[Pass::Aerial, Pass::Shadow]
            } else {
                &[Pass::Aerial]
            });
        }

        let mut sets = Vec::new();
        for info in passes.iter().filter(|info| info.pass != Pass::Aerial || has_aerial) {
            let PassFilter::Samples(sum) = info.filter else { continue };
            let names = match info.pass {
                Pass::Lights => self
                    .light_groups
                    .iter()
                    .flat_map(|group| color_channels(&format!("{GROUP_PREFIX}{group}")))
                    .collect(),
                _ => info.channel_names().collect(),
            };
            sets.push(SampledChannels { info, sum, names });
            if info.pass == Pass::Splits && self.scene.has_media() {
                let names = VOLUME_SPLITS.into_iter().flat_map(color_channels).collect();
                sets.push(SampledChannels { info, sum: layout::SUM_VOLUME_SPLITS, names });
            }
        }
        sets
    }

    pub fn film_layout(&self) -> FilmLayout {
        let settings = &self.scene.settings;
        let channels = self.sampled_channels();
        let is_needed = |sum: u32| {
            let for_a_pass = channels.iter().any(|channels| channels.sum == sum);
            match sum {
                layout::SUM_MOMENTS => for_a_pass || settings.noise > 0.0,
                layout::SUM_ALBEDO | layout::SUM_NORMAL => for_a_pass || settings.denoise != Denoise::Off,
                layout::SUM_CATCHER => self.has_catchers(),
                layout::SUM_SHADOW => for_a_pass && self.has_catchers(),
                layout::SUM_DEEP => settings.is_deep,
                _ => for_a_pass,
            }
        };
        let planes_of = |sum: u32| match sum {
            layout::SUM_CATCHER => layout::CATCHER_PLANES,
            layout::SUM_SPLITS => layout::SPLIT_PLANES,
            layout::SUM_MATTES => layout::MATTE_KINDS * layout::MATTE_SLOTS / 2,
            layout::SUM_GROUPS => self.light_groups.len() as u32,
            layout::SUM_VOLUME_SPLITS => layout::VOLUME_PLANES,
            layout::SUM_SHADOW => layout::SHADOW_PLANES,
            layout::SUM_DEEP => settings.deep_bins() + settings.deep_bins() / 2,
            _ => 1,
        };
        let pixels = settings.window().pixels();
        let mut film = FilmLayout { pixels, planes: 1, first_planes: [0; _], plane_counts: [0; _] };
        for sum in (0..SUM_COUNT).filter(|&sum| is_needed(sum)) {
            film.first_planes[sum as usize] = film.planes;
            film.plane_counts[sum as usize] = planes_of(sum);
            film.planes += planes_of(sum);
        }
        film
    }
}

impl FilmLayout {
    /// How many planes it has of a sum, which may be none.
    pub fn planes_of(&self, sum: u32) -> u32 {
        self.plane_counts[sum as usize]
    }

    /// The layout of a part of the film.
    pub fn with_pixels(self, pixels: usize) -> Self {
        Self { pixels, ..self }
    }

    /// Where all the planes of a sum lie in the film, if it has them.
    pub fn range_of(&self, sum: u32) -> Option<Range<usize>> {
        let first = self.first_planes[sum as usize];
        let start_of = |plane: u32| plane as usize * self.pixels;
        (first != 0).then(|| start_of(first)..start_of(first + self.planes_of(sum)))
    }

    pub fn bytes(&self) -> usize {
        self.pixels * self.planes as usize * size_of::<Vec4>()
    }
}

/// The seed of a frame's samples.
pub fn sample_seed(settings: &Settings, frame: i32) -> u32 {
    Random::new(settings.seed, frame as u64).bits() as u32
}

/// The job for the whole film, with no samples, no seed and no addresses.
pub(super) fn sample_job(scene: &Scene, film: FilmLayout) -> SampleJob {
    let settings = &scene.settings;
    let window = settings.window();

    // The film is exposed only when it is developed, but the clamps and the noise are meant for the exposed light.
    let frames = scene.frames_chosen_for();
    let exposure_scales = frames.iter().map(|&frame| scene.exposure_scale(frame) as f32);
    let exposure_scale = exposure_scales.fold(f32::MIN_POSITIVE, f32::max);
    SampleJob {
        width: window.size.width,
        height: window.size.height,
        left: window.left as u32,
        top: window.top as u32,
        row_step: 1,
        picture: Vec2::new(settings.size.width as f32, settings.size.height as f32),
        steady_seed: sample_seed(settings, 0),
        bounces: settings.bounces,
        bounce_limits: settings.bounce_limits.map(|limit| limit.unwrap_or(u32::MAX)),
        clamps: settings.clamps.map(|clamp| clamp.map_or(f32::MAX, |clamp| clamp / exposure_scale)),
        noise: settings.noise / exposure_scale.sqrt(),
        least_samples: settings.least_samples(),
        transparent: settings.transparent.into(),
        strategy: settings.strategy,
        first_planes: film.first_planes,
        planes: film.planes,
        deep_bins: settings.deep_bins(),
        deep_tolerance: settings.deep_tolerance,
        ..SampleJob::zeroed()
    }
}
