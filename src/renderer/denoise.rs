//! Denoises a frame: its beauty and, as far as it is asked, its alpha, its shadows and its passes of light.

use crate::device::{Denoiser, NoisyImage};
use crate::error::Result;
use crate::output::{Channel, FrameImage};
use crate::scene::{AERIAL_LAYER, GROUP_PREFIX, Pass, Scene, VOLUME_SPLITS};
use glam::{IVec2, Vec3, Vec4};
use rayon::prelude::*;

/// Where a denoised frame keeps the beauty that it had, and the alpha if that has changed.
pub const RAW_CHANNELS: [&str; 3] = ["raw.R", "raw.G", "raw.B"];
pub const RAW_ALPHA: &str = "raw.A";
const SHADOW: &str = "shadow";
const SHADOW_ALPHA: &str = "shadow.A";

/// A value that is the same for this many pixels all around has no noise, and stays as it is.
const EVEN_REACH: i32 = 2;

/// What a denoiser takes.
pub struct DenoiserInputs {
    pub color: Vec<Vec3>,
    pub albedo: Vec<Vec3>,
    pub normal: Vec<Vec3>,
}

/// What is denoised beside the beauty and any shadows.
#[derive(Clone, Copy)]
pub struct DenoiseScope {
    pub alpha: bool,
    /// The splits and the groups of lights.
    pub passes: bool,
}

impl DenoiseScope {
    pub fn of(scene: &Scene) -> Self {
        let passes = scene.settings.denoise_passes;
        Self { alpha: passes || (scene.has_media() && scene.settings.transparent), passes }
    }
}

/// A denoiser, with the guides that it is given for some pictures.
struct Guided<'a> {
    denoiser: &'a mut dyn Denoiser,
    albedo: &'a [Vec3],
    normal: &'a [Vec3],
    size: IVec2,
}

impl Guided<'_> {
    fn denoise(&mut self, color: &[Vec3]) -> Result<Vec<Vec3>> {
        let mut clean =
            self.denoiser.denoise(NoisyImage { color, albedo: self.albedo, normal: self.normal })?;
        clean.par_iter_mut().for_each(|pixel| *pixel = pixel.max(Vec3::ZERO));
        Ok(clean)
    }

    /// The same for a picture with a smooth part, which would make the noise of the rest look like detail.
    fn denoise_apart(&mut self, color: &[Vec3], part: &[Vec3]) -> Result<Vec<Vec3>> {
        let rest = Vec::from_iter(color.iter().zip(part).map(|(color, part)| (color - part).max(Vec3::ZERO)));
        let mut clean = self.denoise(&rest)?;

        // The surfaces' guides would print their patterns on that part.
        let [albedo, normal] = [Vec3::ONE, Vec3::ZERO].map(|even| vec![even; part.len()]);
        let mut unguided =
            Guided { denoiser: self.denoiser, albedo: &albedo, normal: &normal, size: self.size };
        clean.iter_mut().zip(unguided.denoise(part)?).for_each(|(clean, part)| *clean += part);
        Ok(clean)
    }

    /// The same for shares of light or of a pixel, which stay exact wherever they are even.
    fn denoise_shares(&mut self, shares: &[Vec3]) -> Result<Vec<Vec3>> {
        if shares.iter().all(|&share| share == shares[0]) {
            return Ok(shares.into());
        }
        let size = self.size;
        let mut clean = self.denoise(shares)?;
        clean.par_iter_mut().enumerate().for_each(|(index, clean)| {
            let place = IVec2::new(index as i32 % size.x, index as i32 / size.x);
            let first = (place - EVEN_REACH).max(IVec2::ZERO);
            let last = (place + EVEN_REACH).min(size - 1);
            let row = |y: i32| &shares[(y * size.x + first.x) as usize..=(y * size.x + last.x) as usize];
            if (first.y..=last.y).flat_map(row).all(|&other| other == shares[index]) {
                *clean = shares[index];
            }
        });
        Ok(clean)
    }

    fn denoise_alpha(&mut self, alphas: impl Iterator<Item = f32>) -> Result<Vec<f32>> {
        let clean = self.denoise_shares(&Vec::from_iter(alphas.map(Vec3::splat)))?;
        Ok(clean.into_iter().map(|grey| grey.y.min(1.0)).collect())
    }
}

/// The names of a frame's layers of light, in the sets that each add up to its beauty.
pub fn light_layers(image: &FrameImage) -> [Vec<String>; 2] {
    let layers = image.channels.iter().filter_map(|channel| channel.name.strip_suffix(".R"));
    let layers = layers.filter(|layer| image.layer(layer).is_some());
    let is_split = |layer: &&str| Pass::Splits.info().layers.contains(layer) || VOLUME_SPLITS.contains(layer);
    [
        layers.clone().filter(is_split).map(String::from).collect(),
        layers.filter(|layer| layer.starts_with(GROUP_PREFIX)).map(String::from).collect(),
    ]
}

/// Denoises each of some layers, and then shares the frame's beauty out among them in those proportions.
fn denoise_layers(image: &mut FrameImage, layers: &[String], guided: &mut Guided) -> Result<()> {
    /// Each layer counts for at least this share of its mean, so that no pixel of the beauty is left to none.
    const LEAST_SHARE: f32 = 1e-6;
    let mut totals = vec![Vec3::ZERO; image.pixels.len()];
    let mut lit = Vec::new();
    for name in layers {
        let noisy = image.layer(name).expect("the frame has that layer");
        let mean = noisy.iter().sum::<Vec3>() / noisy.len() as f32;
        if mean != Vec3::ZERO {
            let least = (mean * LEAST_SHARE).max(Vec3::splat(f32::MIN_POSITIVE));
            let mut clean = guided.denoise(&noisy)?;
            for (clean, total) in clean.iter_mut().zip(&mut totals) {
                *clean = clean.max(least);
                *total += *clean;
            }
            image.set_layer(name, &clean);
            lit.push(name);
        }
    }
    for name in lit {
        let mut layer = image.layer(name).expect("the frame has that layer");
        for ((value, total), beauty) in layer.iter_mut().zip(&totals).zip(&image.pixels) {
            *value = beauty.truncate() * (*value / *total);
        }
        image.set_layer(name, &layer);
    }
    Ok(())
}

/// Denoises a frame's shadows, in its `shadow` pass and in its alpha. `covered` is the alpha of its copies alone.
/// Returns the share of the plate that the alpha then lets through where those do not cover it.
///
/// Both are denoised as a white plate would show them, with black copies before it.
fn denoise_shadows(image: &mut FrameImage, covered: &[f32], guided: &mut Guided) -> Result<Vec<f32>> {
    /// Where less of the plate shows than this, the shadow stays as it is.
    const LEAST_CLEAR: f32 = 0.1;
    let plate = Vec::from_iter(covered.iter().map(|covered| Vec3::splat(1.0 - covered)));
    let normal = Vec::from_iter(plate.iter().map(|&clear| Vec3::Y * clear));
    let mut guided = Guided { denoiser: guided.denoiser, albedo: &plate, normal: &normal, size: guided.size };
    let mut denoise_lit = |lit: Vec<Vec3>| {
        let shown = Vec::from_iter(lit.iter().zip(&plate).map(|(lit, clear)| lit * clear));
        let clean = guided.denoise_shares(&shown)?;
        let lit_at = |pixel: usize| {
            if plate[pixel].x < LEAST_CLEAR { lit[pixel] } else { clean[pixel] / plate[pixel] }
        };
        Ok(Vec::from_iter((0..lit.len()).map(lit_at)))
    };

    let shadow = image.layer(SHADOW).expect("the frame has that layer");
    let lit: Vec<Vec3> = denoise_lit(shadow.into_iter().map(|shadow| 1.0 - shadow).collect())?;
    image.set_layer(SHADOW, &Vec::from_iter(lit.into_iter().map(|lit| 1.0 - lit)));

    let in_alpha = |(pixel, clear): (&Vec4, &Vec3)| {
        ((1.0 - pixel.w) / clear.max(Vec3::splat(f32::MIN_POSITIVE))).min(Vec3::ONE)
    };
    let lit: Vec<Vec3> = denoise_lit(image.pixels.iter().zip(&plate).map(in_alpha).collect())?;
    Ok(lit.into_iter().map(|grey| grey.y.clamp(0.0, 1.0)).collect())
}

/// Denoises a frame's alpha, and any shadows. It keeps the raw alpha if that changes.
fn denoise_alpha(image: &mut FrameImage, with_copies: bool, guided: &mut Guided) -> Result<()> {
    let raw = Vec::from_iter(image.pixels.iter().map(|pixel| pixel.w));
    let has_shadows = image.layer(SHADOW).is_some() && image.channel(SHADOW_ALPHA).is_some();
    let mut alphas = image.channel(SHADOW_ALPHA).filter(|_| has_shadows).unwrap_or(&raw).to_vec();
    let lit = has_shadows.then(|| denoise_shadows(image, &alphas, guided)).transpose()?;
    if with_copies {
        alphas = guided.denoise_alpha(alphas.into_iter())?;
    }
    if let Some(lit) = lit {
        image.set_channel(SHADOW_ALPHA, alphas.clone());
        for (alpha, lit) in alphas.iter_mut().zip(lit) {
            *alpha = 1.0 - (1.0 - *alpha) * lit;
        }
    }
    for (pixel, alpha) in image.pixels.iter_mut().zip(alphas) {
        pixel.w = alpha;
    }
    // Whether a frame has this channel must not depend on what that one frame shows.
    if image.channel(RAW_ALPHA).is_none() {
        image.channels.push(Channel::color(RAW_ALPHA.into(), raw));
    }
    Ok(())
}

pub fn denoise(
    image: &mut FrameImage,
    inputs: &DenoiserInputs,
    scope: DenoiseScope,
    denoiser: &mut dyn Denoiser,
) -> Result<()> {
    let size = IVec2::new(image.size.width as i32, image.size.height as i32);
    let guided = &mut Guided { denoiser, albedo: &inputs.albedo, normal: &inputs.normal, size };
    if scope.alpha || image.channel(SHADOW_ALPHA).is_some() {
        denoise_alpha(image, scope.alpha, guided)?;
    }
    let clean = match image.layer(AERIAL_LAYER) {
        Some(aerial) => guided.denoise_apart(&inputs.color, &aerial)?,
        None => guided.denoise(&inputs.color)?,
    };
    image.pixels.par_iter_mut().zip(clean).for_each(|(pixel, clean)| {
        // Nothing may bleed into what is clear, or it would show over the plate.
        if *pixel != Vec4::ZERO {
            *pixel = clean.extend(pixel.w);
        }
    });
    if scope.passes {
        for layers in light_layers(image) {
            denoise_layers(image, &layers, guided)?;
        }
    }
    Ok(())
}
